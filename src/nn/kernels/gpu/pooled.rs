//! The last shared layer with its batch norm, ReLU and max pool, in training. As on the CPU, the points × channels
//! product is never stored, and neither is its gradient.
//!
//! That gradient has two terms. Through the maximum it reaches one point per ball and channel. Through the statistics
//! it is an affine function of the input X: [X 1]V. So the input gets [X 1](VWᵀ), and the weights get (Xᵀ[X 1])V.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::affine;
use super::matmul::sum_parts;
use super::maxima::{self, EXTREME, FINDINGS, SLOT, SQUARES, SUM};
use super::norm::{self, CUBE_HEIGHT, ROWS_PER_THREAD, cubes_for_bands, no_sums, thread_row};
use super::product::{Epilogue, Product, parts_for};
use super::stack::{Place, Site, Step, point_count};
use super::tensor_cores::{
    self,
    tower::{self, Packed},
};
use super::tensors::{GpuMatrix, Quad, cubes};
use super::tile::TILE_ROWS;
use crate::nn::kernels::batch::BATCH_SIZE;

/// In the kernels that follow each maximum to its point, a thread takes four inputs, and this many threads lie side by side.
const THREADS_ACROSS: usize = 8;
/// The balls of a cube of [`scatter_kernel`], and the vectors of channels of one of [`gather_kernel`].
const SCATTERED_BALLS: usize = 4;
const GATHERED_VECTORS: usize = 32;
/// The vectors of channels, or the balls, whose loads are in flight together there.
const UNROLLED: usize = 4;

/// The parts of the gradient of a layer of this shape: one through the statistics, and the rest through the maxima. A
/// small layer has too few weights to keep the device busy unless its balls are divided too.
pub fn gradient_parts([rows, outputs]: [usize; 2]) -> usize {
    1 + if rows * outputs < 1 << 16 { 8 } else { 1 }
}

/// What the backward pass needs.
pub struct Pooled<R: CubeRuntime> {
    input: GpuMatrix<R>,
    findings: GpuMatrix<R>,
    norms: GpuMatrix<R>,
}

impl<R: CubeRuntime> Pooled<R> {
    pub fn forward(step: &Step<R>, place: &Place, input: GpuMatrix<R>) -> (GpuMatrix<R>, Self) {
        let (networks, columns) = (step.networks, place.outputs);
        let (weights, rows) = (step.weights(place), step.ball_rows());
        let findings = if tensor_cores::are_usable(input.client()) {
            let packed = Packed::new(&weights, [place.inputs, columns], networks, true);
            tower::launch(&input, None, &packed, &rows)
        } else {
            maxima::launch(&input, weights, columns, &rows)
        };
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
                inputs / 4 / THREADS_ACROSS,
                networks * BATCH_SIZE / SCATTERED_BALLS,
                step.slots.div_ceil(TILE_ROWS),
            ),
            CubeDim::new_2d(THREADS_ACROSS as u32, SCATTERED_BALLS as u32),
            self.findings.array(),
            of_maxima.array(),
            by_channel.array(),
            input_gradient.array(),
            inputs / 4,
            columns / 4,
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
            cubes(
                inputs / 4 / THREADS_ACROSS,
                place.outputs / 4 / GATHERED_VECTORS,
                networks * (place.parts - 1),
            ),
            CubeDim::new_2d(THREADS_ACROSS as u32, GATHERED_VECTORS as u32),
            self.findings.array(),
            of_maxima.array(),
            input.array(),
            step.gradients.array(),
            step.site(place),
            step.slots,
            place.parts - 1,
        );
    }
}

#[cube]
fn finding(
    findings: &Array<Quad>,
    ball: usize,
    kind: usize,
    columns: usize,
    column: usize,
) -> Quad {
    findings[(ball * FINDINGS + kind) * columns + column]
}

#[cube(launch)]
fn activate_kernel(
    findings: &Array<Quad>,
    table: &Array<u32>,
    state: &mut Array<Quad>,
    norms: &mut Array<Quad>,
    output: &mut Array<Quad>,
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
    let norm = norm::forward(&sums, Quad::new(0.0f32), points, table, state, norms, site);
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let ball = thread_row(step);
        let extreme = finding(findings, ball, EXTREME, columns, column);
        output[ball * columns + column] = norm::relu(norm::normalised(&norm, extreme));
    }
}

/// Writes the transpose of a 4 × 4 `block` from `first` on, in rows that are `stride` vectors apart.
#[cube]
fn write_transposed(block: &Array<Quad>, matrix: &mut Array<Quad>, first: usize, stride: usize) {
    #[unroll]
    for row in 0..4usize {
        let mut values = Quad::empty();
        #[unroll]
        for entry in 0..4usize {
            let column = block[entry];
            values[entry] = column[row];
        }
        matrix[first + row * stride] = values;
    }
}

/// Writes the two terms of the product's gradient: `of_maxima`, and V as `slopes`. `by_channel` becomes Wᵀ.
#[cube(launch)]
fn split_gradient_kernel(
    findings: &Array<Quad>,
    gradient: &Array<Quad>,
    norms: &Array<Quad>,
    table: &Array<u32>,
    state: &Array<Quad>,
    gradients: &mut Array<Quad>,
    of_maxima: &mut Array<Quad>,
    slopes: &mut Array<Quad>,
    by_channel: &mut Array<Quad>,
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
        let passed = norm::through_relu(&norm, extreme, gradient[ball * columns + column]);
        norm::add_gradient(&norm, extreme, passed, &mut sums);
        of_maxima[ball * columns + column] = norm.gain * passed;
    }
    let through = norm::backward(&norm, &sums, point_count(table, network), gradients, site);

    let first = network * (inputs + 1) * columns + column;
    let layer = network * site.state_width + site.values + column;
    for block in range_stepped(UNIT_POS_Y as usize, inputs / 4, CUBE_HEIGHT) {
        let mut weights = Array::<Quad>::new(4usize);
        #[unroll]
        for row in 0..4usize {
            let at = (4 * block + row) * columns;
            weights[row] = state[layer + at];
            slopes[first + at] = Quad::new(0.0f32) - weights[row] * through.slope;
        }
        write_transposed(
            &weights,
            by_channel,
            (network * columns + column) * inputs + block,
            inputs / 4,
        );
    }
    if UNIT_POS_Y == 0 {
        slopes[first + inputs * columns] = norm.mean * through.slope - through.offset;
    }
}

/// Adds the weights of each channel to the gradient of the point that has its maximum. A thread takes four inputs of
/// some slots of one ball, so no two write to one place. `inputs` and `columns` count vectors.
#[cube(launch)]
fn scatter_kernel(
    findings: &Array<Quad>,
    of_maxima: &Array<Quad>,
    by_channel: &Array<Quad>,
    input_gradient: &mut Array<Quad>,
    inputs: usize,
    columns: usize,
    slots: usize,
) {
    let (input, ball, window) = (
        ABSOLUTE_POS_X as usize,
        ABSOLUTE_POS_Y as usize,
        CUBE_POS_Z as usize,
    );
    let (own, threads) = (
        UNIT_POS as usize,
        comptime!(THREADS_ACROSS * SCATTERED_BALLS),
    );
    let mut sums = SharedMemory::<Quad>::new(comptime!(TILE_ROWS * threads));
    for slot in 0..TILE_ROWS {
        sums[slot * threads + own] = Quad::new(0.0f32);
    }
    let weights = ball / BATCH_SIZE * 4 * columns * inputs + input;
    for first in range_stepped(0usize, columns, UNROLLED) {
        let mut terms = Array::<Quad>::new(comptime!(4 * UNROLLED));
        let mut targets = Array::<usize>::new(comptime!(4 * UNROLLED));
        #[unroll]
        for offset in 0..UNROLLED {
            let best = finding(findings, ball, SLOT, columns, first + offset);
            let gradients = of_maxima[ball * columns + first + offset];
            #[unroll]
            for entry in 0..4usize {
                let (slot, at) = (best[entry] as usize, 4 * offset + entry);
                let gradient = select(slot / TILE_ROWS == window, gradients[entry], 0.0f32);
                terms[at] = Quad::new(gradient) * by_channel[weights + (4 * first + at) * inputs];
                targets[at] = slot % TILE_ROWS * threads + own;
            }
        }
        #[unroll]
        for at in 0..comptime!(4 * UNROLLED) {
            sums[targets[at]] = sums[targets[at]] + terms[at];
        }
    }
    for slot in window * TILE_ROWS..usize::min((window + 1) * TILE_ROWS, slots) {
        input_gradient[(ball * slots + slot) * inputs + input] +=
            sums[slot % TILE_ROWS * threads + own];
    }
}

/// The gradient of each channel's weights from the points that have its maximum, in one of `parts` of the balls. A
/// thread takes four inputs of four channels.
#[cube(launch)]
fn gather_kernel(
    findings: &Array<Quad>,
    of_maxima: &Array<Quad>,
    points: &Array<Quad>,
    gradients: &mut Array<Quad>,
    site: &Site,
    slots: usize,
    parts: usize,
) {
    let (input, column, share) = (
        ABSOLUTE_POS_X as usize,
        ABSOLUTE_POS_Y as usize,
        CUBE_POS_Z as usize,
    );
    let (inputs, columns, balls) = (site.inputs / 4, site.columns, BATCH_SIZE / parts);
    let mut sums = Array::<Quad>::new(4usize);
    #[unroll]
    for entry in 0..4usize {
        sums[entry] = Quad::new(0.0f32);
    }
    for first in range_stepped(share * balls, (share + 1) * balls, UNROLLED) {
        #[unroll]
        for offset in 0..UNROLLED {
            let ball = first + offset;
            let best = finding(findings, ball, SLOT, columns, column);
            let factors = of_maxima[ball * columns + column];
            #[unroll]
            for entry in 0..4usize {
                let point = points[(ball * slots + best[entry] as usize) * inputs + input];
                sums[entry] += Quad::new(factors[entry]) * point;
            }
        }
    }
    let layer = share / parts * site.gradient_width + site.gradient;
    let part = layer + (1 + share % parts) * (site.inputs + 2) * columns;
    write_transposed(
        &sums,
        gradients,
        part + 4 * input * columns + column,
        columns,
    );
}
