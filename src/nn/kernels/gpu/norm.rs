//! Batch norm in training. A cube takes a band of one network's rows, and each thread four columns of it.
//!
//! Positions count [`Quad`]s. A norm is stored as a row of means and a row of inverse deviations. Matrices are a whole number of cubes wide.

use cubecl::prelude::*;

use super::stack::{MOMENTUM, Site, real_setting};
use super::tensors::{Quad, cubes};
use crate::nn::kernels::batch::BATCH_SIZE;
use crate::nn::kernels::fused::NORM_EPSILON;

/// The vectors across a cube.
const CUBE_WIDTH: usize = 8;
/// The threads of a cube that share a column.
pub const CUBE_HEIGHT: usize = 16;
/// A band is as many rows as a batch has balls. So a layer on balls sums and applies its statistics in one launch.
pub const ROWS_PER_THREAD: usize = BATCH_SIZE / CUBE_HEIGHT;

pub fn cube_dim() -> CubeDim {
    CubeDim::new_2d(CUBE_WIDTH as u32, CUBE_HEIGHT as u32)
}

pub fn cubes_for_bands(columns: usize, bands: usize, networks: usize) -> CubeCount {
    cubes(columns / 4 / CUBE_WIDTH, bands, networks)
}

/// The row of this thread at one `step` of its loop, among the rows of all networks.
#[cube]
pub fn thread_row(step: usize) -> usize {
    (band() * ROWS_PER_THREAD + step) * CUBE_HEIGHT + UNIT_POS_Y as usize
}

#[cube]
fn band() -> usize {
    (CUBE_POS_Z * CUBE_COUNT_Y + CUBE_POS_Y) as usize
}

/// Two sums over rows of one column.
#[derive(CubeType, CubeTypeMut)]
pub struct Sums {
    pub first: Quad,
    pub second: Quad,
}

#[cube]
pub fn no_sums() -> Sums {
    Sums {
        first: Quad::new(0.0f32),
        second: Quad::new(0.0f32),
    }
}

/// Adds up the sums of the threads of the cube that share a column.
#[cube]
pub fn reduce_column(sums: &Sums) -> Sums {
    let mut shared = SharedMemory::<Quad>::new(comptime!(2 * CUBE_WIDTH * CUBE_HEIGHT));
    shared[UNIT_POS as usize] = sums.first;
    shared[comptime!(CUBE_WIDTH * CUBE_HEIGHT) + UNIT_POS as usize] = sums.second;
    sync_cube();
    let mut total = no_sums();
    #[unroll]
    for thread in 0..CUBE_HEIGHT {
        total.first += shared[thread * CUBE_WIDTH + UNIT_POS_X as usize];
        total.second += shared[(CUBE_HEIGHT + thread) * CUBE_WIDTH + UNIT_POS_X as usize];
    }
    total
}

#[cube]
pub fn write_band(bands: &mut Array<Quad>, columns: usize, sums: &Sums) {
    let total = reduce_column(sums);
    if UNIT_POS_Y == 0 {
        let at = 2 * band() * columns + ABSOLUTE_POS_X as usize;
        bands[at] = total.first;
        bands[at + columns] = total.second;
    }
}

/// Adds this thread's share of what [`write_band`] wrote for its network and column.
#[cube]
pub fn add_bands(bands: &Array<Quad>, columns: usize, sums: &mut Sums) {
    let first = (CUBE_POS_Z * CUBE_COUNT_Y) as usize;
    for band in range_stepped(UNIT_POS_Y as usize, CUBE_COUNT_Y as usize, CUBE_HEIGHT) {
        let at = 2 * (first + band) * columns + ABSOLUTE_POS_X as usize;
        sums.first += bands[at];
        sums.second += bands[at + columns];
    }
}

/// The batch norm of one column.
#[derive(CubeType)]
pub struct Norm {
    pub mean: Quad,
    inverse: Quad,
    pub gain: Quad,
    shift: Quad,
}

#[cube]
pub fn normalised(norm: &Norm, value: Quad) -> Quad {
    (value - norm.mean) * norm.gain + norm.shift
}

#[cube]
pub fn relu(values: Quad) -> Quad {
    max(values, Quad::new(0.0f32))
}

/// `gradient` after the ReLU of the normalised `values`.
#[cube]
pub fn through_relu(norm: &Norm, values: Quad, gradient: Quad) -> Quad {
    let zero = Quad::new(0.0f32);
    select_many(normalised(norm, values).greater_than(zero), gradient, zero)
}

#[cube]
fn norm_with(state: &Array<Quad>, site: &Site, mean: Quad, inverse: Quad) -> Norm {
    let layer = CUBE_POS_Z as usize * site.state_width + site.values;
    let scale_at = layer + site.inputs * site.columns + ABSOLUTE_POS_X as usize;
    Norm {
        mean,
        inverse,
        gain: state[scale_at] * inverse,
        shift: state[scale_at + site.columns],
    }
}

#[cube]
fn norm_at(site: &Site) -> usize {
    2 * CUBE_POS_Z as usize * site.columns + ABSOLUTE_POS_X as usize
}

/// The norm of this thread's column, from its `sums` of values and of squares, measured from `origin`, over `rows`.
/// One thread per column stores it, and updates the running statistics.
#[cube]
pub fn forward(
    sums: &Sums,
    origin: Quad,
    rows: f32,
    table: &Array<u32>,
    state: &mut Array<Quad>,
    norms: &mut Array<Quad>,
    site: &Site,
) -> Norm {
    let (total, rows) = (reduce_column(sums), Quad::new(rows));
    let offset = total.first / rows;
    let mean = origin + offset;
    let variance = relu(total.second / rows - offset * offset);
    let inverse = Quad::new(1.0f32) / Quad::sqrt(variance + Quad::new(NORM_EPSILON));
    if ABSOLUTE_POS_Y == 0 {
        norms[norm_at(site)] = mean;
        norms[norm_at(site) + site.columns] = inverse;
        let network = CUBE_POS_Z as usize;
        let momentum = Quad::new(real_setting(table, network, MOMENTUM));
        let rest = Quad::new(1.0f32) - momentum;
        let at = network * site.state_width + site.statistics + ABSOLUTE_POS_X as usize;
        state[at] = state[at] * rest + mean * momentum;
        state[at + site.columns] = state[at + site.columns] * rest + variance * momentum;
    }
    norm_with(state, site, mean, inverse)
}

/// What [`forward`] stored.
#[cube]
pub fn stored(norms: &Array<Quad>, state: &Array<Quad>, site: &Site) -> Norm {
    let at = norm_at(site);
    norm_with(state, site, norms[at], norms[at + site.columns])
}

/// Adds one `value`, with the `gradient` of its normalised value, to the sums that [`backward`] takes.
#[cube]
pub fn add_gradient(norm: &Norm, value: Quad, gradient: Quad, sums: &mut Sums) {
    sums.first += gradient * (value - norm.mean);
    sums.second += gradient;
}

/// Through the statistics, each value z of a column gets the gradient `-offset - (z - mean) × slope`.
#[derive(CubeType)]
pub struct NormGradient {
    pub offset: Quad,
    pub slope: Quad,
}

/// The [`NormGradient`] of this thread's column. One thread per column writes the gradients of the scale and the shift.
#[cube]
pub fn backward(
    norm: &Norm,
    sums: &Sums,
    rows: f32,
    gradients: &mut Array<Quad>,
    site: &Site,
) -> NormGradient {
    let (total, rows) = (reduce_column(sums), Quad::new(rows));
    let scale_gradient = total.first * norm.inverse;
    if ABSOLUTE_POS_Y == 0 {
        let layer = CUBE_POS_Z as usize * site.gradient_width + site.gradient;
        let at = layer + site.inputs * site.columns + ABSOLUTE_POS_X as usize;
        gradients[at] = scale_gradient;
        gradients[at + site.columns] = total.second;
    }
    NormGradient {
        offset: norm.gain * total.second / rows,
        slope: norm.gain * scale_gradient * norm.inverse / rows,
    }
}
