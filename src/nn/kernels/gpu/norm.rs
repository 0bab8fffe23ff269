//! Batch norm in training. In each direction one kernel sums over bands of rows, and the next applies the totals.
//!
//! A norm is stored as a row of means and a row of inverse deviations. Matrices are a whole number of cubes wide.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::tensors::{GpuMatrix, cubes};
use crate::nn::kernels::fused::NORM_EPSILON;

/// The columns of a cube.
const CUBE_WIDTH: usize = 32;
/// The threads of a cube that share a column.
const CUBE_HEIGHT: usize = 8;
/// The rows that each thread takes in a band.
pub const ROWS_PER_THREAD: usize = 16;

pub fn cube_dim() -> CubeDim {
    CubeDim::new_2d(CUBE_WIDTH as u32, CUBE_HEIGHT as u32)
}

/// Enough cubes for `rows`, if each thread takes `per_thread` of them.
pub fn cubes_for_rows(rows: usize, columns: usize, per_thread: usize) -> CubeCount {
    cubes(
        columns / CUBE_WIDTH,
        rows.div_ceil(CUBE_HEIGHT * per_thread),
        1,
    )
}

/// The sums that [`forward`] takes.
pub fn moments<R: CubeRuntime>(product: &GpuMatrix<R>) -> GpuMatrix<R> {
    let (count, sums) = bands(product);
    moments_kernel::launch(
        product.client(),
        count,
        cube_dim(),
        product.array(),
        sums.array(),
        product.rows,
        product.columns,
    );
    sums
}

/// The sums that [`backward`] takes, from the `gradient` of the `output` that was computed from `product`.
pub fn gradient_sums<R: CubeRuntime>(
    product: &GpuMatrix<R>,
    output: &GpuMatrix<R>,
    gradient: &GpuMatrix<R>,
    norm: &GpuMatrix<R>,
    keep_probability: f32,
) -> GpuMatrix<R> {
    let (count, sums) = bands(product);
    gradient_sums_kernel::launch(
        product.client(),
        count,
        cube_dim(),
        product.array(),
        output.array(),
        gradient.array(),
        norm.array(),
        sums.array(),
        product.rows,
        product.columns,
        keep_probability,
    );
    sums
}

fn bands<R: CubeRuntime>(matrix: &GpuMatrix<R>) -> (CubeCount, GpuMatrix<R>) {
    let sums = matrix.empty(
        2 * matrix.rows.div_ceil(CUBE_HEIGHT * ROWS_PER_THREAD),
        matrix.columns,
    );
    (
        cubes_for_rows(matrix.rows, matrix.columns, ROWS_PER_THREAD),
        sums,
    )
}

/// The row of this thread at one `step` of its loop.
#[cube]
pub fn thread_row(step: usize) -> usize {
    (CUBE_POS_Y as usize * ROWS_PER_THREAD + step) * CUBE_HEIGHT + UNIT_POS_Y as usize
}

/// Adds up two values over the threads of the cube that share a column.
#[cube]
fn reduce_column(first: f32, second: f32) -> (f32, f32) {
    let mut shared = SharedMemory::<f32>::new(comptime!(2 * CUBE_WIDTH * CUBE_HEIGHT));
    shared[UNIT_POS as usize] = first;
    shared[comptime!(CUBE_WIDTH * CUBE_HEIGHT) + UNIT_POS as usize] = second;
    sync_cube();
    let mut first = 0.0f32;
    let mut second = 0.0f32;
    #[unroll]
    for thread in 0..CUBE_HEIGHT {
        first += shared[thread * CUBE_WIDTH + UNIT_POS_X as usize];
        second += shared[(CUBE_HEIGHT + thread) * CUBE_WIDTH + UNIT_POS_X as usize];
    }
    (first, second)
}

#[cube]
fn write_band(sums: &mut Array<f32>, columns: usize, first: f32, second: f32) {
    let (first, second) = reduce_column(first, second);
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
    for band in range_stepped(UNIT_POS_Y as usize, sums.len() / (2 * columns), CUBE_HEIGHT) {
        let at = 2 * band * columns + ABSOLUTE_POS_X as usize;
        first += sums[at];
        second += sums[at + columns];
    }
    reduce_column(first, second)
}

/// Sums each column and its squares, measured from the first row so that a large mean costs no precision.
#[cube(launch)]
fn moments_kernel(product: &Array<f32>, sums: &mut Array<f32>, rows: usize, columns: usize) {
    let column = ABSOLUTE_POS_X as usize;
    let origin = product[column];
    let mut sum = 0.0f32;
    let mut squares = 0.0f32;
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let row = thread_row(step);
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
    keep_probability: f32,
) {
    let column = ABSOLUTE_POS_X as usize;
    let mean = norm[column];
    let mut scale_grad = 0.0f32;
    let mut shift_grad = 0.0f32;
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let row = thread_row(step);
        let unit = usize::min(row, rows - 1) * columns + column;
        let masked = select(output[unit] > 0.0 && row < rows, gradient[unit], 0.0);
        scale_grad += masked * (product[unit] - mean);
        shift_grad += masked;
    }
    write_band(
        sums,
        columns,
        scale_grad * norm[columns + column] / keep_probability,
        shift_grad / keep_probability,
    );
}

/// The mean, gain and shift of this thread's column: z is normalised to `(z - mean) × gain + shift`. One thread per
/// column stores the norm and updates the running statistics.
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

/// The coefficients of the backward pass through the batch norm of one column.
#[derive(CubeType)]
pub struct NormGradient {
    mean: f32,
    gain: f32,
    offset: f32,
    slope: f32,
}

/// The gradient of `value`, from the gradient of its normalised value.
#[cube]
pub fn input_gradient(norm: &NormGradient, value: f32, gradient: f32) -> f32 {
    norm.gain * (gradient - norm.offset - (value - norm.mean) * norm.slope)
}

/// The [`NormGradient`] of this thread's column. One thread per column writes the gradients of the scale and the shift.
#[cube]
pub fn backward(
    norm: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    layer_grad: &mut Array<f32>,
    rows: usize,
    columns: usize,
) -> NormGradient {
    let column = ABSOLUTE_POS_X as usize;
    let (scale_grad, shift_grad) = read_bands(sums, columns);
    let (scale_at, inverse) = (layer.len() - 2 * columns + column, norm[columns + column]);
    if ABSOLUTE_POS_Y == 0 {
        layer_grad[scale_at] = scale_grad;
        layer_grad[scale_at + columns] = shift_grad;
    }
    NormGradient {
        mean: norm[column],
        gain: layer[scale_at] * inverse,
        offset: shift_grad / rows as f32,
        slope: scale_grad * inverse / rows as f32,
    }
}
