//! The last shared layer with its batch norm, ReLU and max pool, in training. As on the CPU, the points × channels
//! product is never stored, and neither is its gradient.
//!
//! That gradient has two terms. Through the maximum it reaches one point per ball and channel. Through the statistics
//! it is an affine function of the input X: [X 1]V. So the input gets [X 1](VWᵀ), and the weights get (Xᵀ[X 1])V.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::affine;
use super::matmul::{Epilogue, Product, parts_for, sum_parts};
use super::maxima::{self, EXTREME, FINDINGS, SLOT, SQUARES, SUM};
use super::norm::{self, CUBE_HEIGHT, ROWS_PER_THREAD, cubes_for_bands, no_sums, thread_row};
use super::stack::{Place, Site, Step, point_count};
use super::tensors::{GpuMatrix, cubes};
use super::tile::TILE_ROWS;
use crate::nn::kernels::batch::BATCH_SIZE;

/// The inputs that a cube takes in the kernels that follow each maximum to its point. A layer has a multiple of them.
const CUBE_INPUTS: usize = 64;
/// The terms whose loads are in flight together there.
const UNROLLED: usize = 8;

/// What the backward pass needs.
pub struct Pooled<R: CubeRuntime> {
    input: GpuMatrix<R>,
    findings: GpuMatrix<R>,
    norms: GpuMatrix<R>,
}

impl<R: CubeRuntime> Pooled<R> {
    pub fn forward(step: &Step<R>, place: &Place, input: GpuMatrix<R>) -> (GpuMatrix<R>, Self) {
        let (networks, columns) = (step.networks, place.outputs);

        let findings = maxima::launch(&input, step.weights(place), columns, &step.ball_rows());
        let [output, norms] = [BATCH_SIZE, 2].map(|rows| input.empty(networks * rows, columns));
        activate_kernel::launch(
            input.client(),
            cubes_for_bands(columns, 1, networks),
            norm::cube_dim(),
            findings.array(),
            step.table(),
            step.state.array(),
            norms.array(),
            output.array(),
            step.site(place),
        );
        (
            output,
            Self {
                input,
                findings,
                norms,
            },
        )
    }

    /// Writes the gradient of the layer, and returns that of the input.
    pub fn backward(self, step: &Step<R>, place: &Place, gradient: &GpuMatrix<R>) -> GpuMatrix<R> {
        let (input, networks, inputs, columns) =
            (&self.input, step.networks, place.inputs, place.outputs);
        let [of_maxima, slopes] =
            [BATCH_SIZE, inputs + 1].map(|rows| input.empty(networks * rows, columns));
        let by_channel = input.empty(networks * columns, inputs);
        split_gradient_kernel::launch(
            input.client(),
            cubes_for_bands(columns, 1, networks),
            norm::cube_dim(),
            self.findings.array(),
            gradient.array(),
            self.norms.array(),
            step.table(),
            step.state.array(),
            step.gradients.array(),
            of_maxima.array(),
            slopes.array(),
            by_channel.array(),
            step.site(place),
        );
        self.weight_gradient(step, place, &of_maxima, &slopes);

        let mixing = affine::input_gradient(step, place, &slopes);
        let input_gradient = input.empty(input.rows, inputs);
        let product = Product {
            epilogue: Epilogue::Bias,
            ..Product::new(networks, [input.rows / networks, inputs, inputs])
        };
        product.launch(
            step.each(input),
            step.each(&mixing),
            step.each(&input_gradient),
        );
        scatter_kernel::launch(
            input.client(),
            cubes(
                inputs / CUBE_INPUTS,
                networks * BATCH_SIZE,
                step.slots.div_ceil(TILE_ROWS),
            ),
            CubeDim::new_1d(CUBE_INPUTS as u32),
            self.findings.array(),
            of_maxima.array(),
            by_channel.array(),
            input_gradient.array(),
            inputs,
            columns,
            step.slots,
        );
        input_gradient
    }

    fn weight_gradient(
        &self,
        step: &Step<R>,
        place: &Place,
        of_maxima: &GpuMatrix<R>,
        slopes: &GpuMatrix<R>,
    ) {
        let (input, networks, inputs) = (&self.input, step.networks, place.inputs);
        let rows = input.rows / networks;
        let parts = input.empty(networks * parts_for(rows), (inputs + 1) * inputs);
        let product = Product {
            left_transposed: Some(inputs),
            part_stride: Some(parts.columns),
            ..Product::new(networks, [inputs + 1, rows, inputs])
        };
        product.launch(step.each(input), step.each(input), step.each(&parts));
        let gram = sum_parts(&parts, networks);
        let product = Product {
            left_transposed: Some(inputs),
            ..Product::new(networks, [inputs, inputs + 1, place.outputs])
        };
        product.launch(
            step.each(&gram),
            step.each(slopes),
            step.weight_gradients(place),
        );
        gather_kernel::launch(
            input.client(),
            cubes(inputs / CUBE_INPUTS, place.outputs, networks),
            CubeDim::new_1d(CUBE_INPUTS as u32),
            self.findings.array(),
            of_maxima.array(),
            input.array(),
            step.gradients.array(),
            step.site(place),
            step.slots,
        );
    }
}

#[cube]
fn finding(findings: &Array<f32>, ball: usize, kind: usize, columns: usize, column: usize) -> f32 {
    findings[(ball * FINDINGS + kind) * columns + column]
}

#[cube(launch)]
fn activate_kernel(
    findings: &Array<f32>,
    table: &Array<u32>,
    state: &mut Array<f32>,
    norms: &mut Array<f32>,
    output: &mut Array<f32>,
    site: &Site,
) {
    let (columns, column) = (site.columns, ABSOLUTE_POS_X as usize);
    let mut sums = no_sums();
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        sums.first += finding(findings, thread_row(step), SUM, columns, column);
        sums.second += finding(findings, thread_row(step), SQUARES, columns, column);
    }
    let points = point_count(table, CUBE_POS_Z as usize);
    let norm = norm::forward(&sums, 0.0f32, points, table, state, norms, site);
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let ball = thread_row(step);
        let extreme = finding(findings, ball, EXTREME, columns, column);
        output[ball * columns + column] = f32::max(norm::normalised(&norm, extreme), 0.0);
    }
}

/// Writes the two terms of the product's gradient: `of_maxima`, and V as `slopes`. `by_channel` becomes Wᵀ.
#[cube(launch)]
fn split_gradient_kernel(
    findings: &Array<f32>,
    gradient: &Array<f32>,
    norms: &Array<f32>,
    table: &Array<u32>,
    state: &Array<f32>,
    gradients: &mut Array<f32>,
    of_maxima: &mut Array<f32>,
    slopes: &mut Array<f32>,
    by_channel: &mut Array<f32>,
    site: &Site,
) {
    let (network, column) = (CUBE_POS_Z as usize, ABSOLUTE_POS_X as usize);
    let (inputs, columns) = (site.inputs, site.columns);
    let norm = norm::stored(norms, state, site);
    let mut sums = no_sums();
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let ball = thread_row(step);
        let extreme = finding(findings, ball, EXTREME, columns, column);
        let is_active = norm::normalised(&norm, extreme) > 0.0;
        let passed = select(is_active, gradient[ball * columns + column], 0.0f32);
        norm::add_gradient(&norm, extreme, passed, &mut sums);
        of_maxima[ball * columns + column] = norm.gain * passed;
    }
    let through = norm::backward(&norm, &sums, point_count(table, network), gradients, site);

    let first = network * (inputs + 1) * columns + column;
    for input in range_stepped(UNIT_POS_Y as usize, inputs, CUBE_HEIGHT) {
        let weight = state[network * site.state_width + site.values + input * columns + column];
        slopes[first + input * columns] = -weight * through.slope;
        by_channel[(network * columns + column) * inputs + input] = weight;
    }
    if UNIT_POS_Y == 0 {
        slopes[first + inputs * columns] = norm.mean * through.slope - through.offset;
    }
}

/// Adds the weights of each channel to the gradient of the point that has its maximum. A thread takes one input of
/// some slots of one ball, so no two write to one place.
#[cube(launch)]
fn scatter_kernel(
    findings: &Array<f32>,
    of_maxima: &Array<f32>,
    by_channel: &Array<f32>,
    input_gradient: &mut Array<f32>,
    inputs: usize,
    columns: usize,
    slots: usize,
) {
    let (input, ball, window) = (
        ABSOLUTE_POS_X as usize,
        CUBE_POS_Y as usize,
        CUBE_POS_Z as usize,
    );
    let own = UNIT_POS as usize;
    let mut sums = SharedMemory::<f32>::new(comptime!(TILE_ROWS * CUBE_INPUTS));
    for slot in 0..TILE_ROWS {
        sums[slot * CUBE_INPUTS + own] = 0.0;
    }
    let weights = ball / BATCH_SIZE * columns * inputs + input;
    for first in range_stepped(0usize, columns, UNROLLED) {
        #[unroll]
        for offset in 0..UNROLLED {
            let column = first + offset;
            let slot = finding(findings, ball, SLOT, columns, column) as usize;
            let term = of_maxima[ball * columns + column] * by_channel[weights + column * inputs];
            let at = slot % TILE_ROWS * CUBE_INPUTS + own;
            sums[at] = sums[at] + select(slot / TILE_ROWS == window, term, 0.0f32);
        }
    }
    for slot in window * TILE_ROWS..usize::min((window + 1) * TILE_ROWS, slots) {
        input_gradient[(ball * slots + slot) * inputs + input] +=
            sums[slot % TILE_ROWS * CUBE_INPUTS + own];
    }
}

/// Adds the point that has a channel's maximum, in each ball, to the gradient of that channel's weights.
#[cube(launch)]
fn gather_kernel(
    findings: &Array<f32>,
    of_maxima: &Array<f32>,
    points: &Array<f32>,
    gradients: &mut Array<f32>,
    site: &Site,
    slots: usize,
) {
    let (input, column, network) = (
        ABSOLUTE_POS_X as usize,
        CUBE_POS_Y as usize,
        CUBE_POS_Z as usize,
    );
    let mut sum = 0.0f32;
    for first in range_stepped(network * BATCH_SIZE, (network + 1) * BATCH_SIZE, UNROLLED) {
        #[unroll]
        for offset in 0..UNROLLED {
            let ball = first + offset;
            let slot = finding(findings, ball, SLOT, site.columns, column) as usize;
            sum += of_maxima[ball * site.columns + column]
                * points[(ball * slots + slot) * site.inputs + input];
        }
    }
    gradients[network * site.gradient_width + site.gradient + input * site.columns + column] += sum;
}
