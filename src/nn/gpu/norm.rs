//! Batch norm in training. In each direction one kernel sums over bands of rows, and the next applies the totals.
//!
//! A norm is stored as a row of means and a row of inverse deviations. Matrices are a whole number of cubes wide.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::tensors::{Flat, cubes};
use crate::nn::fused::NORM_EPSILON;

/// The columns of a cube.
const ACROSS: usize = 32;
/// The threads of a cube that share a column.
const DOWN: usize = 8;
/// The rows that each thread takes in a band.
pub const TURNS: usize = 16;

pub fn cube() -> CubeDim {
    CubeDim::new_2d(ACROSS as u32, DOWN as u32)
}

/// Enough of [`cube`] for `rows`, if each thread takes `turns` of them.
pub fn cover_rows(rows: usize, columns: usize, turns: usize) -> CubeCount {
    cubes(columns / ACROSS, rows.div_ceil(DOWN * turns), 1)
}

/// The sums that [`forward`] takes.
pub fn moments<R: CubeRuntime>(product: &Flat<R>) -> Flat<R> {
    let (count, sums) = bands(product);
    moments_kernel::launch(
        product.client(),
        count,
        cube(),
        product.array(),
        sums.array(),
        product.rows,
        product.columns,
    );
    sums
}

/// The sums that [`backward`] takes, from the `gradient` in the `output` that `product` led to.
pub fn gradient_sums<R: CubeRuntime>(
    product: &Flat<R>,
    output: &Flat<R>,
    gradient: &Flat<R>,
    norm: &Flat<R>,
    kept: f32,
) -> Flat<R> {
    let (count, sums) = bands(product);
    gradient_sums_kernel::launch(
        product.client(),
        count,
        cube(),
        product.array(),
        output.array(),
        gradient.array(),
        norm.array(),
        sums.array(),
        product.rows,
        product.columns,
        kept,
    );
    sums
}

fn bands<R: CubeRuntime>(matrix: &Flat<R>) -> (CubeCount, Flat<R>) {
    let sums = matrix.sibling(2 * matrix.rows.div_ceil(DOWN * TURNS), matrix.columns);
    (cover_rows(matrix.rows, matrix.columns, TURNS), sums)
}

/// The row that this thread takes in its `turn`.
#[cube]
pub fn own_row(turn: usize) -> usize {
    (CUBE_POS_Y as usize * TURNS + turn) * DOWN + UNIT_POS_Y as usize
}

/// Adds up two values over the threads of the cube that share a column.
#[cube]
fn down_the_cube(first: f32, second: f32) -> (f32, f32) {
    let mut shares = SharedMemory::<f32>::new(comptime!(2 * ACROSS * DOWN));
    shares[UNIT_POS as usize] = first;
    shares[comptime!(ACROSS * DOWN) + UNIT_POS as usize] = second;
    sync_cube();
    let mut first = 0.0f32;
    let mut second = 0.0f32;
    #[unroll]
    for thread in 0..DOWN {
        first += shares[thread * ACROSS + UNIT_POS_X as usize];
        second += shares[(DOWN + thread) * ACROSS + UNIT_POS_X as usize];
    }
    (first, second)
}

#[cube]
fn write_band(sums: &mut Array<f32>, columns: usize, first: f32, second: f32) {
    let (first, second) = down_the_cube(first, second);
    if UNIT_POS_Y == 0 {
        let at = 2 * CUBE_POS_Y as usize * columns + ABSOLUTE_POS_X as usize;
        sums[at] = first;
        sums[at + columns] = second;
    }
}

/// The totals of what [`write_band`] wrote for this column.
#[cube]
fn read_bands(sums: &Array<f32>, columns: usize) -> (f32, f32) {
    let mut first = 0.0f32;
    let mut second = 0.0f32;
    for band in range_stepped(UNIT_POS_Y as usize, sums.len() / (2 * columns), DOWN) {
        let at = 2 * band * columns + ABSOLUTE_POS_X as usize;
        first += sums[at];
        second += sums[at + columns];
    }
    down_the_cube(first, second)
}

/// Sums each column and its squares, measured from the first row so that a large mean costs no precision.
#[cube(launch)]
fn moments_kernel(product: &Array<f32>, sums: &mut Array<f32>, rows: usize, columns: usize) {
    let column = ABSOLUTE_POS_X as usize;
    let origin = product[column];
    let mut sum = 0.0f32;
    let mut squares = 0.0f32;
    #[unroll]
    for turn in 0..TURNS {
        let row = own_row(turn);
        let value = product[select(row < rows, row, 0) * columns + column] - origin;
        sum += value;
        squares += value * value;
    }
    write_band(sums, columns, sum, squares);
}

#[cube(launch)]
fn gradient_sums_kernel(
    product: &Array<f32>,
    output: &Array<f32>,
    gradient: &Array<f32>,
    norm: &Array<f32>,
    sums: &mut Array<f32>,
    rows: usize,
    columns: usize,
    kept: f32,
) {
    let column = ABSOLUTE_POS_X as usize;
    let mean = norm[column];
    let mut in_scale = 0.0f32;
    let mut in_shift = 0.0f32;
    #[unroll]
    for turn in 0..TURNS {
        let row = own_row(turn);
        let unit = usize::min(row, rows - 1) * columns + column;
        let passed = select(output[unit] > 0.0 && row < rows, gradient[unit], 0.0);
        in_scale += passed * (product[unit] - mean);
        in_shift += passed;
    }
    write_band(
        sums,
        columns,
        in_scale * norm[columns + column] / kept,
        in_shift / kept,
    );
}

/// The mean, gain and shift of this thread's column: the norm of z is `(z - mean) × gain + shift`. One thread a column
/// stores the norm and moves the running statistics.
#[cube]
pub fn forward(
    product: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    running: &mut Array<f32>,
    norm: &mut Array<f32>,
    columns: usize,
    momentum: f32,
) -> (f32, f32, f32) {
    let (column, rows) = (ABSOLUTE_POS_X as usize, (product.len() / columns) as f32);
    let (sum, squares) = read_bands(sums, columns);
    let offset = sum / rows;
    let (mean, variance) = (
        product[column] + offset,
        f32::max(squares / rows - offset * offset, 0.0),
    );
    let inverse = 1.0 / f32::sqrt(variance + NORM_EPSILON);
    if ABSOLUTE_POS_Y == 0 {
        norm[column] = mean;
        norm[columns + column] = inverse;
        running[column] = running[column] * (1.0 - momentum) + mean * momentum;
        running[columns + column] =
            running[columns + column] * (1.0 - momentum) + variance * momentum;
    }
    let scale_at = layer.len() - 2 * columns + column;
    (mean, layer[scale_at] * inverse, layer[scale_at + columns])
}

/// How the gradient passes back through the norm of one column.
#[derive(CubeType)]
pub struct Slope {
    mean: f32,
    gain: f32,
    offset: f32,
    slope: f32,
}

/// The gradient in `value`, from the gradient in its norm.
#[cube]
pub fn through(slope: &Slope, value: f32, gradient: f32) -> f32 {
    slope.gain * (gradient - slope.offset - (value - slope.mean) * slope.slope)
}

/// The [`Slope`] of this thread's column. One thread a column writes the gradients in the scale and the shift.
#[cube]
pub fn backward(
    norm: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    in_layer: &mut Array<f32>,
    rows: usize,
    columns: usize,
) -> Slope {
    let column = ABSOLUTE_POS_X as usize;
    let (in_scale, in_shift) = read_bands(sums, columns);
    let (scale_at, inverse) = (layer.len() - 2 * columns + column, norm[columns + column]);
    if ABSOLUTE_POS_Y == 0 {
        in_layer[scale_at] = in_scale;
        in_layer[scale_at + columns] = in_shift;
    }
    Slope {
        mean: norm[column],
        gain: layer[scale_at] * inverse,
        offset: in_shift / rows as f32,
        slope: in_scale * inverse / rows as f32,
    }
}
