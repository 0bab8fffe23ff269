//! Multiplying the points of each ball by the ball's own matrix.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::stack::{ORTHOGONALITY, Step, real_setting};
use super::tensors::{BallRows, GpuMatrix, ball, cubes_for, index_array, line_dim};
use crate::nn::kernels::batch::BATCH_SIZE;

/// The points that one thread transforms, reading each entry of the matrix once for them all.
const GROUP: usize = 8;

/// The points of each ball times its matrix, or times the transpose of it.
pub fn apply<R: CubeRuntime>(
    points: &GpuMatrix<R>,
    matrices: &GpuMatrix<R>,
    rows: &BallRows<R>,
    transposed: bool,
) -> GpuMatrix<R> {
    let (width, output) = (points.columns, points.empty(points.rows, points.columns));
    let groups = rows.slots.div_ceil(GROUP);
    let (term_stride, column_stride) = if transposed { (1, width) } else { (width, 1) };
    transform_kernel::launch(
        points.client(),
        cubes_for(matrices.rows * groups * width),
        line_dim(),
        points.array(),
        matrices.array(),
        index_array(rows.table),
        output.array(),
        matrices.rows,
        groups,
        if rows.trains { rows.slots } else { 0 },
        width,
        term_stride,
        column_stride,
    );
    output
}

/// A ball of fewer than `padded_size` points is filled up with zeros.
#[cube(launch)]
fn transform_kernel(
    points: &Array<f32>,
    matrices: &Array<f32>,
    table: &Array<u32>,
    output: &mut Array<f32>,
    balls: usize,
    groups: usize,
    padded_size: usize,
    width: usize,
    term_stride: usize,
    column_stride: usize,
) {
    let (group, column) = (ABSOLUTE_POS / width, ABSOLUTE_POS % width);
    let (index, first_slot) = (group / groups, group % groups * GROUP);
    if index >= balls {
        terminate!();
    }
    let ball = ball(table, index);
    let mut sums = Array::<f32>::new(GROUP);
    #[unroll]
    for slot in 0..GROUP {
        sums[slot] = 0.0;
    }
    for term in 0..width {
        let entry = matrices[index * width * width + term * term_stride + column * column_stride];
        #[unroll]
        for slot in 0..GROUP {
            sums[slot] += entry
                * points[(ball.first_row + usize::min(first_slot + slot, ball.size - 1)) * width
                    + term];
        }
    }
    #[unroll]
    for offset in 0..GROUP {
        let slot = first_slot + offset;
        if slot < usize::max(ball.size, padded_size) {
            output[(ball.first_row + slot) * width + column] =
                select(slot < ball.size, sums[offset], 0.0f32);
        }
    }
}

/// The gradient of the matrices of [`apply`], with that of each network's regulariser if `is_regularised`.
pub fn matrix_gradient<R: CubeRuntime>(
    step: &Step<R>,
    points: &GpuMatrix<R>,
    matrices: &GpuMatrix<R>,
    gradient: &GpuMatrix<R>,
    is_regularised: bool,
) -> GpuMatrix<R> {
    let (client, width) = (points.client(), points.columns);
    let empty = || matrices.empty(matrices.rows, matrices.columns);
    let count = || cubes_for(matrices.count());
    let residual = is_regularised.then(empty).inspect(|residual| {
        residual_kernel::launch(
            client,
            count(),
            line_dim(),
            matrices.array(),
            residual.array(),
            width,
        );
    });
    let output = empty();
    matrix_gradient_kernel::launch(
        client,
        count(),
        line_dim(),
        points.array(),
        gradient.array(),
        matrices.array(),
        residual.as_ref().unwrap_or(matrices).array(),
        step.table(),
        output.array(),
        width,
        is_regularised,
    );
    output
}

/// The ball, row and column of the entry that this thread takes in a stack of square matrices.
#[cube]
fn thread_entry(width: usize) -> (usize, usize, usize) {
    (
        ABSOLUTE_POS / (width * width),
        ABSOLUTE_POS / width % width,
        ABSOLUTE_POS % width,
    )
}

/// AᵀA − I for each matrix A.
#[cube(launch)]
fn residual_kernel(matrices: &Array<f32>, residual: &mut Array<f32>, width: usize) {
    if ABSOLUTE_POS < residual.len() {
        let (index, row, column) = thread_entry(width);
        let mut sum = select(row == column, -1.0f32, 0.0f32);
        for term in index * width..(index + 1) * width {
            sum += matrices[term * width + row] * matrices[term * width + column];
        }
        residual[ABSOLUTE_POS] = sum;
    }
}

#[cube(launch)]
fn matrix_gradient_kernel(
    points: &Array<f32>,
    gradient: &Array<f32>,
    matrices: &Array<f32>,
    residual: &Array<f32>,
    table: &Array<u32>,
    output: &mut Array<f32>,
    width: usize,
    #[comptime] is_regularised: bool,
) {
    if ABSOLUTE_POS < output.len() {
        let (index, row, column) = thread_entry(width);
        let mut sum = 0.0f32;
        if is_regularised {
            // The gradient of ½‖AAᵀ − I‖² is 2A(AᵀA − I).
            for term in 0..width {
                sum += matrices[(index * width + row) * width + term]
                    * residual[(index * width + term) * width + column];
            }
            sum *= 2.0 * real_setting(table, index / BATCH_SIZE, ORTHOGONALITY);
        }
        let ball = ball(table, index);
        for point in ball.first_row..ball.first_row + ball.size {
            sum += points[point * width + row] * gradient[point * width + column];
        }
        output[ABSOLUTE_POS] = sum;
    }
}
