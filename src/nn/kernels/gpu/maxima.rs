//! A product and then the maximum over each ball, without storing the product. A cube takes one ball.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::product::{Factor, Span, start_of};
use super::tensors::{BallRows, GpuMatrix, ball, cubes, index_array};
use super::tile::{Operand, TILE_ROWS, Tiling, corner, tile};

// In training each ball has these rows, of which the first is the product that becomes the maximum.
pub const EXTREME: usize = 0;
/// The slot of the point that has it.
pub const SLOT: usize = 1;
/// Over the ball's products.
pub const SUM: usize = 2;
pub const SQUARES: usize = 3;
pub const FINDINGS: usize = 4;

/// Memory for the result of [`launch`].
pub fn room_for<R: CubeRuntime>(
    input: &GpuMatrix<R>,
    columns: usize,
    rows: &BallRows<R>,
) -> GpuMatrix<R> {
    let per_ball = if rows.trains { FINDINGS } else { 1 };
    input.empty(rows.networks * rows.balls * per_ball, columns)
}

/// For prediction, the maxima after the bias and ReLU. For training, the [`FINDINGS`] of each ball.
pub fn launch<R: CubeRuntime>(
    input: &GpuMatrix<R>,
    layer: Factor<R>,
    columns: usize,
    rows: &BallRows<R>,
) -> GpuMatrix<R> {
    let output = room_for(input, columns, rows);
    let tiling = Tiling::WIDE;
    maxima_kernel::launch(
        input.client(),
        cubes(
            columns.div_ceil(tiling.columns()),
            rows.balls,
            rows.networks,
        ),
        tiling.cube_dim(),
        input.array(),
        layer.matrix.array(),
        index_array(rows.table),
        output.array(),
        layer.span(),
        input.columns,
        columns,
        rows.slots,
        tiling,
        rows.trains,
    );
    output
}

#[cube(launch)]
fn maxima_kernel(
    input: &Array<f32>,
    layer: &Array<f32>,
    table: &Array<u32>,
    out: &mut Array<f32>,
    layer_span: &Span,
    terms: usize,
    columns: usize,
    slots: usize,
    #[comptime] tiling: Tiling,
    #[comptime] trains: bool,
) {
    let (width, groups) = comptime!((tiling.columns(), TILE_ROWS / tiling.thread_rows));
    let index = (CUBE_POS_Z * CUBE_COUNT_Y + CUBE_POS_Y) as usize;
    let ball = ball(table, index);
    let first_column = CUBE_POS_X as usize * width;
    let weights = Operand {
        start: start_of(layer_span, CUBE_POS_Z as usize),
        first_line: first_column,
        end_line: columns,
        end_term: terms,
        stride: columns,
    };
    // The row after the weights: the scale in training, and else the bias.
    let after_weights = weights.start + terms * columns + first_column;
    let (row, column) = corner(tiling);
    // The wide tiling has a thread for each column.
    let own = UNIT_POS as usize;

    let section = comptime!(groups * width);
    let mut of_groups =
        SharedMemory::<f32>::new(comptime!(section * if trains { FINDINGS } else { 1 }));
    let mut best = f32::new(f32::MIN);
    let mut best_slot = 0.0f32;
    let mut sum = 0.0f32;
    let mut squares = 0.0f32;
    for first_slot in range_stepped(0usize, slots, TILE_ROWS) {
        let points = Operand {
            start: 0usize,
            first_line: index * slots + first_slot,
            end_line: index * slots + ball.size,
            end_term: terms,
            stride: terms,
        };
        let products = tile(input, &points, layer, &weights, 0usize, tiling);
        #[unroll]
        for across in 0..tiling.thread_columns {
            let mut sign = 1.0f32;
            if trains {
                sign = sign_of(layer[after_weights + column + across]);
            }
            let mut largest = f32::new(f32::MIN);
            let mut largest_slot = 0usize;
            let mut part_sum = 0.0f32;
            let mut part_squares = 0.0f32;
            #[unroll]
            for down in 0..tiling.thread_rows {
                let (slot, value) = (
                    first_slot + row + down,
                    products[down * tiling.thread_columns + across],
                );
                let is_larger = slot < ball.size && sign * value > largest;
                largest = select(is_larger, sign * value, largest);
                largest_slot = select(is_larger, slot, largest_slot);
                part_sum += value;
                part_squares += value * value;
            }
            let at = row / tiling.thread_rows * width + column + across;
            of_groups[at] = largest;
            if trains {
                of_groups[SLOT * section + at] = largest_slot as f32;
                of_groups[SUM * section + at] = part_sum;
                of_groups[SQUARES * section + at] = part_squares;
            }
        }
        sync_cube();
        // The barriers in the next tile keep these values until all threads have read them.
        #[unroll]
        for group in 0..groups {
            let at = group * width + own;
            if trains {
                best_slot = select(
                    of_groups[at] > best,
                    of_groups[SLOT * section + at],
                    best_slot,
                );
                sum += of_groups[SUM * section + at];
                squares += of_groups[SQUARES * section + at];
            }
            best = f32::max(best, of_groups[at]);
        }
    }

    if first_column + own < columns {
        let after = layer[after_weights + own];
        if trains {
            let at = index * FINDINGS * columns + first_column + own;
            out[at + EXTREME * columns] = sign_of(after) * best;
            out[at + SLOT * columns] = best_slot;
            out[at + SUM * columns] = sum;
            out[at + SQUARES * columns] = squares;
        } else {
            out[index * columns + first_column + own] = f32::max(best + after, 0.0);
        }
    }
}

/// Where the scale is negative, the smallest product gives the maximum.
#[cube]
pub fn sign_of(scale: f32) -> f32 {
    select(scale < 0.0, -1.0f32, 1.0f32)
}
