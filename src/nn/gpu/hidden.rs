//! A layer with batch norm and ReLU, in training. Each direction sums over bands of rows, and then applies the sums.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::Gpu;
use super::product::{self, Finish};
use super::tensors::{Flat, cubes, uniform};
use crate::nn::fused::{Gradients, NORM_EPSILON, Running};
use crate::nn::noise::KEPT;

/// The columns of a cube.
const ACROSS: usize = 32;
/// The threads of a cube that share a column.
const DOWN: usize = 8;
/// The rows of a cube.
const BAND: usize = 128;

/// What the backward pass needs.
pub struct State<R: CubeRuntime> {
    /// The input times the weights.
    product: Flat<R>,
    pub output: Flat<R>,
    /// A row of means, and a row of inverse deviations.
    norm: Flat<R>,
    kept: f32,
}

pub fn forward<R: CubeRuntime>(
    input: &Flat<R>,
    layer: &Flat<R>,
    running: Running<Gpu<R>>,
    dropout: Option<u32>,
) -> State<R> {
    let product = product::forward(input, layer, Finish::Nothing);
    let (rows, columns, client) = (product.rows, product.columns, input.client());
    let (count, cube, sums) = bands(&product);
    moments_kernel::launch(
        client,
        count.clone(),
        cube,
        product.array(),
        sums.array(),
        rows,
        columns,
    );

    let (output, norm) = (input.sibling(rows, columns), input.sibling(2, columns));
    let kept = if dropout.is_some() { KEPT } else { 1.0 };
    normalise_kernel::launch(
        client,
        count,
        cube,
        product.array(),
        sums.array(),
        layer.array(),
        Flat::edit(running.statistics).array(),
        norm.array(),
        output.array(),
        rows,
        columns,
        running.momentum,
        kept,
        dropout.unwrap_or_default(),
    );
    State {
        product,
        output,
        norm,
        kept,
    }
}

pub fn backward<R: CubeRuntime>(
    input: &Flat<R>,
    layer: &Flat<R>,
    state: State<R>,
    gradient: &Flat<R>,
) -> Gradients<Gpu<R>> {
    let State {
        product,
        output,
        norm,
        kept,
    } = state;
    let (rows, columns, client) = (product.rows, product.columns, input.client());
    let (count, cube, sums) = bands(&product);
    gradient_sums_kernel::launch(
        client,
        count.clone(),
        cube,
        product.array(),
        output.array(),
        gradient.array(),
        norm.array(),
        sums.array(),
        rows,
        columns,
        kept,
    );

    let in_layer = input.sibling(layer.rows, columns);
    into_product_gradient_kernel::launch(
        client,
        count,
        cube,
        product.array(),
        output.array(),
        gradient.array(),
        norm.array(),
        sums.array(),
        layer.array(),
        in_layer.array(),
        rows,
        columns,
        kept,
    );
    let in_input = product::backward(input, layer, &product, &in_layer);
    Gradients {
        input: in_input.matrix(),
        weights: in_layer.matrix(),
    }
}

/// The launch that covers `matrix`, which is a whole number of cubes wide, and room for two sums a band and column.
fn bands<R: CubeRuntime>(matrix: &Flat<R>) -> (CubeCount, CubeDim, Flat<R>) {
    let bands = matrix.rows.div_ceil(BAND);
    let cube = CubeDim::new_2d(ACROSS as u32, DOWN as u32);
    (
        cubes(matrix.columns / ACROSS, bands, 1),
        cube,
        matrix.sibling(2 * bands, matrix.columns),
    )
}

/// The row that this thread takes in its `turn`.
#[cube]
fn own_row(turn: usize) -> usize {
    CUBE_POS_Y as usize * BAND + turn * DOWN + UNIT_POS_Y as usize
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
    for band in range_stepped(UNIT_POS_Y as usize, CUBE_COUNT_Y as usize, DOWN) {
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
    for turn in 0..comptime!(BAND / DOWN) {
        let row = own_row(turn);
        let value = product[select(row < rows, row, 0) * columns + column] - origin;
        sum += value;
        squares += value * value;
    }
    write_band(sums, columns, sum, squares);
}

#[cube(launch)]
fn normalise_kernel(
    product: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    running: &mut Array<f32>,
    norm: &mut Array<f32>,
    output: &mut Array<f32>,
    rows: usize,
    columns: usize,
    momentum: f32,
    kept: f32,
    seed: u32,
) {
    let column = ABSOLUTE_POS_X as usize;
    let (sum, squares) = read_bands(sums, columns);
    let offset = sum / rows as f32;
    let (mean, variance) = (
        product[column] + offset,
        f32::max(squares / rows as f32 - offset * offset, 0.0),
    );
    let inverse = 1.0 / f32::sqrt(variance + NORM_EPSILON);
    if ABSOLUTE_POS_Y == 0 {
        norm[column] = mean;
        norm[columns + column] = inverse;
        running[column] = running[column] * (1.0 - momentum) + mean * momentum;
        running[columns + column] =
            running[columns + column] * (1.0 - momentum) + variance * momentum;
    }
    let (gain, shift) = (
        layer[layer.len() - 2 * columns + column] * inverse,
        layer[layer.len() - columns + column],
    );
    #[unroll]
    for turn in 0..comptime!(BAND / DOWN) {
        let row = own_row(turn);
        let unit = usize::min(row, rows - 1) * columns + column;
        let value = f32::max((product[unit] - mean) * gain + shift, 0.0) / kept;
        if row < rows {
            output[unit] = select(uniform(seed, unit) < kept, value, 0.0);
        }
    }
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
    for turn in 0..comptime!(BAND / DOWN) {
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

/// Replaces `product` by the gradient in it, and writes the gradients in the scale and the shift.
#[cube(launch)]
fn into_product_gradient_kernel(
    product: &mut Array<f32>,
    output: &Array<f32>,
    gradient: &Array<f32>,
    norm: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    in_layer: &mut Array<f32>,
    rows: usize,
    columns: usize,
    kept: f32,
) {
    let column = ABSOLUTE_POS_X as usize;
    let (in_scale, in_shift) = read_bands(sums, columns);
    let scale_at = layer.len() - 2 * columns + column;
    if ABSOLUTE_POS_Y == 0 {
        in_layer[scale_at] = in_scale;
        in_layer[scale_at + columns] = in_shift;
    }
    let (mean, inverse) = (norm[column], norm[columns + column]);
    let (gain, offset, slope) = (
        layer[scale_at] * inverse,
        in_shift / rows as f32,
        in_scale * inverse / rows as f32,
    );
    #[unroll]
    for turn in 0..comptime!(BAND / DOWN) {
        let row = own_row(turn);
        if row < rows {
            let unit = row * columns + column;
            let passed = select(output[unit] > 0.0, gradient[unit] / kept, 0.0);
            product[unit] = gain * (passed - offset - (product[unit] - mean) * slope);
        }
    }
}
