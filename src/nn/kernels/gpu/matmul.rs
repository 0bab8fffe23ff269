//! Matrix products.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::tensors::{Gpu, GpuMatrix, ball, cubes, cubes_for, line_dim, table};
use super::tile::{Operand, TILE_ROWS, Tiling, corner, tile};
use crate::nn::kernels::batch::Batch;
use crate::nn::kernels::fused::Gradients;

/// Split-K: a sum over many rows is cut into parts of this many, so that it keeps many cubes busy.
const PART_TERMS: usize = 256;

/// The operations fused onto a product before it is stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Epilogue {
    None,
    /// The row after the weights is added.
    Bias,
    BiasAndRelu,
}

/// `input` times the weights of `layer`.
pub fn forward<R: CubeRuntime>(
    input: &GpuMatrix<R>,
    layer: &GpuMatrix<R>,
    epilogue: Epilogue,
) -> GpuMatrix<R> {
    let output = input.empty(input.rows, layer.columns);
    let tiling = Tiling::fitting(output.rows, output.columns, 1);
    let sizes = [output.rows, input.columns, output.columns];
    launch(tiling, [input, layer, &output], sizes, 1, epilogue);
    output
}

/// The backward pass of [`forward`]. It fills the weights' rows of `layer_grad`, whose other rows are already written.
pub fn backward<R: CubeRuntime>(
    input: &GpuMatrix<R>,
    layer: &GpuMatrix<R>,
    gradient: &GpuMatrix<R>,
    layer_grad: GpuMatrix<R>,
) -> Gradients<Gpu<R>> {
    let (rows, inputs, outputs) = (input.rows, input.columns, layer.columns);
    let parts = rows.div_ceil(PART_TERMS);
    let tiling = Tiling {
        left_transposed: true,
        ..Tiling::fitting(inputs, outputs, parts)
    };
    let weight_product = |out: &GpuMatrix<R>| {
        let sizes = [inputs, rows, outputs];
        launch(tiling, [input, gradient, out], sizes, parts, Epilogue::None);
    };
    if parts == 1 {
        weight_product(&layer_grad);
    } else {
        let partial_sums = input.empty(parts, inputs * outputs);
        weight_product(&partial_sums);
        sum_rows(&partial_sums, &layer_grad, 0);
    }

    let input_grad = input.empty(rows, inputs);
    let tiling = Tiling {
        right_transposed: true,
        ..Tiling::fitting(rows, inputs, 1)
    };
    let operands = [gradient, layer, &input_grad];
    launch(tiling, operands, [rows, outputs, inputs], 1, Epilogue::None);
    Gradients {
        input: input_grad.matrix(),
        weights: layer_grad.matrix(),
    }
}

/// [`forward`] with bias and ReLU, and the maximum over each ball, without storing the product.
pub fn pooled<R: CubeRuntime>(
    input: &GpuMatrix<R>,
    layer: &GpuMatrix<R>,
    batch: &Batch<Gpu<R>>,
) -> GpuMatrix<R> {
    let (output, tiling) = (input.empty(batch.balls(), layer.columns), Tiling::WIDE);
    let count = cubes(layer.columns.div_ceil(tiling.columns()), batch.balls(), 1);
    pooled_kernel::launch(
        input.client(),
        count,
        tiling.cube_dim(),
        input.array(),
        layer.array(),
        table(batch),
        output.array(),
        input.columns,
        layer.columns,
        tiling,
    );
    output
}

/// Writes the sum of all `rows` to `total`, from `offset` on.
pub fn sum_rows<R: CubeRuntime>(rows: &GpuMatrix<R>, total: &GpuMatrix<R>, offset: usize) {
    sum_rows_kernel::launch(
        rows.client(),
        cubes_for(rows.columns),
        line_dim(),
        rows.array(),
        total.array(),
        rows.rows,
        rows.columns,
        offset,
    );
}

fn launch<R: CubeRuntime>(
    tiling: Tiling,
    [left, right, out]: [&GpuMatrix<R>; 3],
    [rows, terms, columns]: [usize; 3],
    parts: usize,
    epilogue: Epilogue,
) {
    product_kernel::launch(
        out.client(),
        cubes(
            columns.div_ceil(tiling.columns()),
            rows.div_ceil(TILE_ROWS),
            parts,
        ),
        tiling.cube_dim(),
        left.array(),
        right.array(),
        out.array(),
        rows,
        terms,
        columns,
        if parts == 1 { terms } else { PART_TERMS },
        u32::from(epilogue >= Epilogue::Bias),
        u32::from(epilogue == Epilogue::BiasAndRelu),
        tiling,
    );
}

#[cube(launch)]
fn product_kernel(
    left: &Array<f32>,
    right: &Array<f32>,
    out: &mut Array<f32>,
    rows: usize,
    terms: usize,
    columns: usize,
    part_terms: usize,
    has_bias: u32,
    has_relu: u32,
    #[comptime] tiling: Tiling,
) {
    let first_row = CUBE_POS_Y as usize * TILE_ROWS;
    let first_column = CUBE_POS_X as usize * comptime!(tiling.columns());
    let first_term = CUBE_POS_Z as usize * part_terms;
    let end_term = usize::min(first_term + part_terms, terms);
    let left_operand = Operand {
        first_line: first_row,
        end_line: rows,
        end_term,
        stride: if tiling.left_transposed { rows } else { terms },
    };
    let right_operand = Operand {
        first_line: first_column,
        end_line: columns,
        end_term,
        stride: if tiling.right_transposed {
            terms
        } else {
            columns
        },
    };
    let sums = tile(
        left,
        &left_operand,
        right,
        &right_operand,
        first_term,
        tiling,
    );

    let (row, column) = corner(tiling);
    #[unroll]
    for down in 0..tiling.thread_rows {
        #[unroll]
        for across in 0..tiling.thread_columns {
            let (row, column) = (first_row + row + down, first_column + column + across);
            if row < rows && column < columns {
                let mut value = sums[down * tiling.thread_columns + across];
                if has_bias != 0 {
                    value += right[terms * columns + column];
                }
                out[(CUBE_POS_Z as usize * rows + row) * columns + column] =
                    select(has_relu != 0, f32::max(value, 0.0), value);
            }
        }
    }
}

#[cube(launch)]
fn pooled_kernel(
    input: &Array<f32>,
    layer: &Array<f32>,
    table: &Array<u32>,
    out: &mut Array<f32>,
    terms: usize,
    columns: usize,
    #[comptime] tiling: Tiling,
) {
    let (width, groups) = comptime!((tiling.columns(), TILE_ROWS / tiling.thread_rows));
    let ball = ball(table, CUBE_POS_Y as usize);
    let first_column = CUBE_POS_X as usize * width;
    let left_operand = Operand {
        first_line: ball.first_row,
        end_line: ball.first_row + ball.size,
        end_term: terms,
        stride: terms,
    };
    let right_operand = Operand {
        first_line: first_column,
        end_line: columns,
        end_term: terms,
        stride: columns,
    };
    let sums = tile(input, &left_operand, layer, &right_operand, 0usize, tiling);

    let mut best_of_group = SharedMemory::<f32>::new(comptime!(groups * width));
    let (row, column) = corner(tiling);
    #[unroll]
    for across in 0..tiling.thread_columns {
        let mut best = f32::new(f32::MIN);
        #[unroll]
        for down in 0..tiling.thread_rows {
            if row + down < ball.size {
                best = f32::max(best, sums[down * tiling.thread_columns + across]);
            }
        }
        best_of_group[row / tiling.thread_rows * width + column + across] = best;
    }
    sync_cube();

    // The wide tiling has a thread for each column.
    let own = UNIT_POS as usize;
    if first_column + own < columns {
        let mut best = best_of_group[own];
        #[unroll]
        for group in 1..groups {
            best = f32::max(best, best_of_group[group * width + own]);
        }
        out[CUBE_POS_Y as usize * columns + first_column + own] =
            f32::max(best + layer[terms * columns + first_column + own], 0.0);
    }
}

#[cube(launch)]
fn sum_rows_kernel(
    values: &Array<f32>,
    total: &mut Array<f32>,
    rows: usize,
    columns: usize,
    offset: usize,
) {
    if ABSOLUTE_POS < columns {
        let mut sum = 0.0f32;
        for row in 0..rows {
            sum += values[row * columns + ABSOLUTE_POS];
        }
        total[offset + ABSOLUTE_POS] = sum;
    }
}
