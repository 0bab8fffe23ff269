//! Matrix products. A cube takes 32 rows, which is also the most that a ball has.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::Gpu;
use super::tensors::{Flat, ball, cover, cubes, line, table};
use crate::geometry::BALL_SIZE;
use crate::nn::fused::BatchOn;

const TILE_ROWS: usize = BALL_SIZE;
/// The terms that are in shared memory at once.
const STAGE: usize = 32;
/// Spreads the rows of a staged tile over the memory banks, and keeps them aligned for vector loads.
const PADDING: usize = 4;
/// A sum over many rows is cut into parts of this many, so that it keeps many cubes busy.
const PART_TERMS: usize = 256;

/// How a cube's threads share its tile, and which operand is stored transposed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Plan {
    thread_rows: usize,
    thread_columns: usize,
    threads_across: usize,
    left_transposed: bool,
    right_transposed: bool,
}

impl Plan {
    /// Much work for each thread, for large products.
    const WIDE: Self = Self {
        thread_rows: 8,
        thread_columns: 4,
        threads_across: 32,
        left_transposed: false,
        right_transposed: false,
    };
    /// Many threads, for small ones.
    const NARROW: Self = Self {
        thread_rows: 2,
        thread_columns: 2,
        threads_across: 16,
        ..Self::WIDE
    };

    fn fitting(rows: usize, columns: usize, parts: usize) -> Self {
        let wide_cubes = rows.div_ceil(TILE_ROWS) * (columns / Self::WIDE.columns()) * parts;
        if wide_cubes >= 256 {
            Self::WIDE
        } else {
            Self::NARROW
        }
    }

    const fn columns(self) -> usize {
        self.thread_columns * self.threads_across
    }

    const fn threads(self) -> usize {
        self.threads_across * TILE_ROWS / self.thread_rows
    }

    fn cube(self) -> CubeDim {
        CubeDim::new_1d(self.threads() as u32)
    }
}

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

/// From the `gradient` in [`forward`], writes that in the weights to `in_layer`, and returns that in the input.
pub fn backward<R: CubeRuntime>(
    input: &Flat<R>,
    layer: &Flat<R>,
    gradient: &Flat<R>,
    in_layer: &Flat<R>,
) -> Flat<R> {
    let (rows, inputs, outputs) = (input.rows, input.columns, layer.columns);
    let parts = rows.div_ceil(PART_TERMS);
    let plan = Plan {
        left_transposed: true,
        ..Plan::fitting(inputs, outputs, parts)
    };
    if parts == 1 {
        launch(
            plan,
            [input, gradient, in_layer],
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
        sum_rows(&in_parts, in_layer, 0);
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
    in_input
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

/// The part of an operand that a cube reads. A line is a row of the left operand or a column of the right.
#[derive(CubeType)]
struct Band {
    first_line: usize,
    end_line: usize,
    end_term: usize,
    /// The length of a stored row.
    stride: usize,
}

/// Reads this thread's share of one stage. Neighbouring threads read neighbouring memory.
#[cube]
fn fetch(
    source: &Array<f32>,
    band: &Band,
    first_term: usize,
    share: &mut Array<f32>,
    #[comptime] lines: usize,
    #[comptime] along_terms: bool,
    #[comptime] threads: usize,
) {
    #[unroll]
    for index in 0..comptime!(lines * STAGE / threads) {
        let entry = UNIT_POS as usize + index * threads;
        let mut value = 0.0f32;
        if along_terms {
            let (line, term) = (band.first_line + entry / STAGE, first_term + entry % STAGE);
            if line < band.end_line && term < band.end_term {
                value = source[line * band.stride + term];
            }
        } else {
            let (line, term) = (band.first_line + entry % lines, first_term + entry / lines);
            if line < band.end_line && term < band.end_term {
                value = source[term * band.stride + line];
            }
        }
        share[index] = value;
    }
}

/// Writes what [`fetch`] read to shared memory, a row for each term.
#[cube]
fn stage(
    share: &Array<f32>,
    staged: &mut SharedMemory<f32>,
    #[comptime] lines: usize,
    #[comptime] along_terms: bool,
    #[comptime] threads: usize,
) {
    #[unroll]
    for index in 0..comptime!(lines * STAGE / threads) {
        let entry = UNIT_POS as usize + index * threads;
        if along_terms {
            staged[entry % STAGE * comptime!(lines + PADDING) + entry / STAGE] = share[index];
        } else {
            staged[entry / lines * comptime!(lines + PADDING) + entry % lines] = share[index];
        }
    }
}

/// The first row and column of this thread within its tile.
#[cube]
fn corner(#[comptime] plan: Plan) -> (usize, usize) {
    let thread = UNIT_POS as usize;
    (
        thread / plan.threads_across * plan.thread_rows,
        thread % plan.threads_across * plan.thread_columns,
    )
}

/// This thread's entries of the cube's tile, row by row.
#[cube]
fn tile(
    left: &Array<f32>,
    rows: &Band,
    right: &Array<f32>,
    columns: &Band,
    first_term: usize,
    #[comptime] plan: Plan,
) -> Array<f32> {
    let (width, threads) = comptime!((plan.columns(), plan.threads()));
    let (left_along, right_along) = comptime!((!plan.left_transposed, plan.right_transposed));
    let mut left_stage =
        SharedMemory::<f32>::new_aligned(comptime!(STAGE * (TILE_ROWS + PADDING)), 16usize);
    let mut right_stage =
        SharedMemory::<f32>::new_aligned(comptime!(STAGE * (width + PADDING)), 16usize);
    let mut left_share = Array::<f32>::new(comptime!(TILE_ROWS * STAGE / threads));
    let mut right_share = Array::<f32>::new(comptime!(width * STAGE / threads));
    let mut sums = Array::<f32>::new(comptime!(plan.thread_rows * plan.thread_columns));
    #[unroll]
    for entry in 0..comptime!(plan.thread_rows * plan.thread_columns) {
        sums[entry] = 0.0;
    }
    let (row, column) = corner(plan);

    fetch(
        left,
        rows,
        first_term,
        &mut left_share,
        TILE_ROWS,
        left_along,
        threads,
    );
    fetch(
        right,
        columns,
        first_term,
        &mut right_share,
        width,
        right_along,
        threads,
    );
    for start in range_stepped(first_term, rows.end_term, STAGE) {
        stage(&left_share, &mut left_stage, TILE_ROWS, left_along, threads);
        stage(&right_share, &mut right_stage, width, right_along, threads);
        sync_cube();
        // The next stage travels while this one is multiplied.
        fetch(
            left,
            rows,
            start + STAGE,
            &mut left_share,
            TILE_ROWS,
            left_along,
            threads,
        );
        fetch(
            right,
            columns,
            start + STAGE,
            &mut right_share,
            width,
            right_along,
            threads,
        );
        for term in 0..STAGE {
            #[unroll]
            for down in 0..plan.thread_rows {
                let factor = left_stage[term * comptime!(TILE_ROWS + PADDING) + row + down];
                #[unroll]
                for across in 0..plan.thread_columns {
                    sums[down * plan.thread_columns + across] +=
                        factor * right_stage[term * comptime!(width + PADDING) + column + across];
                }
            }
        }
        sync_cube();
    }
    sums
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
