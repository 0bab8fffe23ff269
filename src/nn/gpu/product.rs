//! Matrix products.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::Gpu;
use super::tensors::{Flat, ball, cover, cubes, line, table};
use super::tile::{Band, Plan, TILE_ROWS, corner, tile};
use crate::nn::fused::{BatchOn, Gradients};

/// A sum over many rows is cut into parts of this many, so that it keeps many cubes busy.
const PART_TERMS: usize = 256;

/// What happens to a product before it is stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Finish {
    Nothing,
    /// The row after the weights is added.
    Bias,
    BiasAndRelu,
}

/// `input` times the weights of `layer`.
pub fn forward<R: CubeRuntime>(input: &Flat<R>, layer: &Flat<R>, finish: Finish) -> Flat<R> {
    let output = input.sibling(input.rows, layer.columns);
    let plan = Plan::fitting(output.rows, output.columns, 1);
    launch(
        plan,
        [input, layer, &output],
        [output.rows, input.columns, output.columns],
        1,
        finish,
    );
    output
}

/// From the `gradient` in [`forward`], those in the input and the layer. `in_layer` lacks only the weights' rows.
pub fn backward<R: CubeRuntime>(
    input: &Flat<R>,
    layer: &Flat<R>,
    gradient: &Flat<R>,
    in_layer: Flat<R>,
) -> Gradients<Gpu<R>> {
    let (rows, inputs, outputs) = (input.rows, input.columns, layer.columns);
    let parts = rows.div_ceil(PART_TERMS);
    let plan = Plan {
        left_transposed: true,
        ..Plan::fitting(inputs, outputs, parts)
    };
    if parts == 1 {
        launch(
            plan,
            [input, gradient, &in_layer],
            [inputs, rows, outputs],
            1,
            Finish::Nothing,
        );
    } else {
        let in_parts = input.sibling(parts, inputs * outputs);
        launch(
            plan,
            [input, gradient, &in_parts],
            [inputs, rows, outputs],
            parts,
            Finish::Nothing,
        );
        sum_rows(&in_parts, &in_layer, 0);
    }

    let in_input = input.sibling(rows, inputs);
    let plan = Plan {
        right_transposed: true,
        ..Plan::fitting(rows, inputs, 1)
    };
    launch(
        plan,
        [gradient, layer, &in_input],
        [rows, outputs, inputs],
        1,
        Finish::Nothing,
    );
    Gradients {
        input: in_input.matrix(),
        weights: in_layer.matrix(),
    }
}

/// [`forward`] with bias and ReLU, and the maximum over each ball, without storing the product.
pub fn pooled<R: CubeRuntime>(
    input: &Flat<R>,
    layer: &Flat<R>,
    batch: &BatchOn<Gpu<R>>,
) -> Flat<R> {
    let (output, plan) = (input.sibling(batch.balls(), layer.columns), Plan::WIDE);
    let count = cubes(layer.columns.div_ceil(plan.columns()), batch.balls(), 1);
    pooled_kernel::launch(
        input.client(),
        count,
        plan.cube(),
        input.array(),
        layer.array(),
        table(batch),
        output.array(),
        input.columns,
        layer.columns,
        plan,
    );
    output
}

/// Writes the sum of all `rows` to `total`, from `offset` on.
pub fn sum_rows<R: CubeRuntime>(rows: &Flat<R>, total: &Flat<R>, offset: usize) {
    sum_rows_kernel::launch(
        rows.client(),
        cover(rows.columns),
        line(),
        rows.array(),
        total.array(),
        rows.rows,
        rows.columns,
        offset,
    );
}

fn launch<R: CubeRuntime>(
    plan: Plan,
    [left, right, out]: [&Flat<R>; 3],
    [rows, terms, columns]: [usize; 3],
    parts: usize,
    finish: Finish,
) {
    product_kernel::launch(
        out.client(),
        cubes(
            columns.div_ceil(plan.columns()),
            rows.div_ceil(TILE_ROWS),
            parts,
        ),
        plan.cube(),
        left.array(),
        right.array(),
        out.array(),
        rows,
        terms,
        columns,
        if parts == 1 { terms } else { PART_TERMS },
        u32::from(finish >= Finish::Bias),
        u32::from(finish == Finish::BiasAndRelu),
        plan,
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
    rectifies: u32,
    #[comptime] plan: Plan,
) {
    let (first_row, first_column) = (
        CUBE_POS_Y as usize * TILE_ROWS,
        CUBE_POS_X as usize * comptime!(plan.columns()),
    );
    let first_term = CUBE_POS_Z as usize * part_terms;
    let end_term = usize::min(first_term + part_terms, terms);
    let row_band = Band {
        first_line: first_row,
        end_line: rows,
        end_term,
        stride: if plan.left_transposed { rows } else { terms },
    };
    let column_band = Band {
        first_line: first_column,
        end_line: columns,
        end_term,
        stride: if plan.right_transposed {
            terms
        } else {
            columns
        },
    };
    let sums = tile(left, &row_band, right, &column_band, first_term, plan);

    let (row, column) = corner(plan);
    #[unroll]
    for down in 0..plan.thread_rows {
        #[unroll]
        for across in 0..plan.thread_columns {
            let (row, column) = (first_row + row + down, first_column + column + across);
            if row < rows && column < columns {
                let mut value = sums[down * plan.thread_columns + across];
                if has_bias != 0 {
                    value += right[terms * columns + column];
                }
                out[(CUBE_POS_Z as usize * rows + row) * columns + column] =
                    select(rectifies != 0, f32::max(value, 0.0), value);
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
    #[comptime] plan: Plan,
) {
    let (width, groups) = comptime!((plan.columns(), TILE_ROWS / plan.thread_rows));
    let ball = ball(table, CUBE_POS_Y as usize);
    let first_column = CUBE_POS_X as usize * width;
    let row_band = Band {
        first_line: ball.first_row,
        end_line: ball.first_row + ball.size,
        end_term: terms,
        stride: terms,
    };
    let column_band = Band {
        first_line: first_column,
        end_line: columns,
        end_term: terms,
        stride: columns,
    };
    let sums = tile(input, &row_band, layer, &column_band, 0usize, plan);

    let mut best_of_group = SharedMemory::<f32>::new(comptime!(groups * width));
    let (row, column) = corner(plan);
    #[unroll]
    for across in 0..plan.thread_columns {
        let mut best = f32::new(f32::MIN);
        #[unroll]
        for down in 0..plan.thread_rows {
            if row + down < ball.size {
                best = f32::max(best, sums[down * plan.thread_columns + across]);
            }
        }
        best_of_group[row / plan.thread_rows * width + column + across] = best;
    }
    sync_cube();

    // The wide plan has a thread for each column.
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
