//! A matrix product in TF32.
//!
//! A thread copies blocks of 4 lines × 4 terms to shared memory, and reads such blocks back, as four vectors that lie as
//! they do in the operand. So a transposed operand costs nothing: it only changes which register has which value.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::mma::{WARP, add_tf32, group, member};
use crate::nn::kernels::gpu::product::{Arguments, Factor, Product, job_of};
use crate::nn::kernels::gpu::tensors::{Quad, cubes};
use crate::nn::kernels::gpu::tile::Operand;

type Bits = Vector<u32, Const<4>>;

/// A cube computes a square tile of this side, and each of its four warps a quarter. On an H100, 128 is no faster.
const SIDE: usize = 64;
const THREADS: usize = 4 * WARP;
/// The blocks along a side.
const LINES: usize = SIDE / 4;
/// The blocks along the terms that the threads of a cube copy at once.
const BLOCKS: usize = 8;
/// Added to a factor before its last 13 bits are dropped, this rounds it to the nearest.
const ROUNDING: u32 = 1 << 12;

/// What the kernel is compiled for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Tiling {
    /// The blocks of each operand that a thread has in flight.
    depth: usize,
    left_transposed: bool,
    right_transposed: bool,
}

/// Whether every stored row is a whole number of vectors.
pub fn suits<R: CubeRuntime>(product: &Product, factors: [&Factor<R>; 3]) -> bool {
    let [left_stride, right_stride] = product.strides();
    let spans = factors
        .iter()
        .flat_map(|factor| [factor.first, factor.stride]);
    spans
        .chain([left_stride, right_stride, product.sizes[2]])
        .chain(product.part_stride)
        .all(|length| length % 4 == 0)
}

pub fn launch<R: CubeRuntime>(
    product: &Product,
    left: &Factor<R>,
    right: &Factor<R>,
    out: &Factor<R>,
) {
    let [rows, terms, columns] = product.sizes;
    let is_long = terms >= 512 && product.part_stride.is_none();
    let tiling = Tiling {
        depth: if is_long { 2 } else { 1 },
        left_transposed: product.left_transposed.is_some(),
        right_transposed: product.right_transposed,
    };
    // SAFETY: every access is within `product.sizes` of its factor.
    unsafe {
        tf32_product_kernel::launch_unchecked(
            out.matrix.client(),
            cubes(columns.div_ceil(SIDE), rows.div_ceil(SIDE), product.depth()),
            CubeDim::new_1d(THREADS as u32),
            left.matrix.array(),
            right.matrix.array(),
            out.matrix.array(),
            product.arguments(left, right, out),
            tiling,
        );
    }
}

/// The line and the term, counted in blocks, of the block that this thread copies. Neighbours read neighbouring memory.
#[cube]
fn copied_block(#[comptime] along_terms: bool) -> (usize, usize) {
    let thread = UNIT_POS as usize;
    (
        if along_terms {
            thread / BLOCKS
        } else {
            thread % LINES
        },
        if along_terms {
            thread % BLOCKS
        } else {
            thread / LINES
        },
    )
}

/// Where a vector of a block is in shared memory. The XOR keeps both the writers and the readers on different banks.
#[cube]
fn staged_at(line: usize, term: usize, vector: usize) -> usize {
    (vector * LINES + line) * BLOCKS + (term ^ (line % BLOCKS))
}

/// Reads this thread's blocks of the stage that starts at `first_term`, with zeros past the edges.
#[cube]
fn fetch(
    source: &Array<Quad>,
    operand: &Operand,
    first_term: usize,
    registers: &mut Array<Quad>,
    #[comptime] tiling: Tiling,
    #[comptime] along_terms: bool,
    #[comptime] appends_ones: bool,
) {
    let (line, term) = copied_block(along_terms);
    let line = operand.first_line + 4 * line;
    #[unroll]
    for vector in 0..comptime!(4 * tiling.depth) {
        let term = first_term + 4 * (term + vector / 4 * BLOCKS);
        let row = vector % 4 + if along_terms { line } else { term };
        let column = if along_terms { term } else { line };
        let end_row = if along_terms {
            operand.end_line
        } else {
            operand.end_term
        };
        let end_column = if along_terms {
            operand.end_term
        } else {
            operand.end_line
        };
        let mut values = Quad::new(0.0f32);
        if appends_ones {
            values[0] = select(row < end_row && column == end_column, 1.0f32, 0.0f32);
        }
        if row < end_row && column < end_column {
            values = source[operand.start / 4 + row * (operand.stride / 4) + column / 4];
        }
        registers[vector] = values;
    }
}

#[cube]
fn stage(
    registers: &Array<Quad>,
    staged: &mut SharedMemory<Bits>,
    #[comptime] tiling: Tiling,
    #[comptime] along_terms: bool,
) {
    let (line, term) = copied_block(along_terms);
    #[unroll]
    for vector in 0..comptime!(4 * tiling.depth) {
        let rounded = Bits::reinterpret(registers[vector]) + Bits::new(ROUNDING);
        staged[staged_at(line, term, vector)] = rounded;
    }
}

/// The block of lines, among the eight of 32 lines, that a group of lanes has. This order makes the stores contiguous.
#[cube]
fn block_of(group: usize) -> usize {
    group / 2 + group % 2 * 4
}

/// This lane's four terms, of the 16 of one `step`, for each of its four lines among the 32 from `first_line` on.
#[cube]
fn fragments(
    staged: &SharedMemory<Bits>,
    first_line: usize,
    step: usize,
    #[comptime] along_terms: bool,
) -> Array<u32> {
    let mut values = Array::<u32>::new(16usize);
    let line = first_line / 4 + block_of(group());
    #[unroll]
    for vector in 0..4usize {
        let bits = staged[staged_at(line, step % 2 * 4 + member(), step / 2 * 4 + vector)];
        #[unroll]
        for entry in 0..4usize {
            let at = if along_terms {
                4 * vector + entry
            } else {
                4 * entry + vector
            };
            values[at] = bits[entry];
        }
    }
    values
}

#[cube(launch_unchecked)]
fn tf32_product_kernel(
    left: &Array<Quad>,
    right: &Array<Quad>,
    out: &mut Array<Quad>,
    arguments: &Arguments,
    #[comptime] tiling: Tiling,
) {
    let job = job_of(arguments, SIDE, SIDE);
    let (left_along, right_along) = comptime!((!tiling.left_transposed, tiling.right_transposed));
    let vectors = comptime!(4 * tiling.depth);
    let staged_vectors = comptime!(vectors * THREADS);
    let mut left_stage = SharedMemory::<Bits>::new(staged_vectors);
    let mut right_stage = SharedMemory::<Bits>::new(staged_vectors);
    let mut left_registers = Array::<Quad>::new(vectors);
    let mut right_registers = Array::<Quad>::new(vectors);
    let mut sums = Array::<f32>::new(32usize);
    #[unroll]
    for entry in 0..32usize {
        sums[entry] = 0.0;
    }
    let warp = UNIT_POS as usize / WARP;
    let (warp_row, warp_column) = (warp % 2 * 32, warp / 2 * 32);
    let is_within = job.left.first_line + warp_row < arguments.rows
        && job.right.first_line + warp_column < arguments.columns;

    let stage_terms = comptime!(vectors * BLOCKS);
    fetch(
        left,
        &job.left,
        job.first_term,
        &mut left_registers,
        tiling,
        left_along,
        tiling.left_transposed,
    );
    fetch(
        right,
        &job.right,
        job.first_term,
        &mut right_registers,
        tiling,
        right_along,
        false,
    );
    for start in range_stepped(job.first_term, job.left.end_term, stage_terms) {
        stage(&left_registers, &mut left_stage, tiling, left_along);
        stage(&right_registers, &mut right_stage, tiling, right_along);
        sync_cube();
        // The next stage is prefetched while this one is multiplied.
        let next = start + stage_terms;
        fetch(
            left,
            &job.left,
            next,
            &mut left_registers,
            tiling,
            left_along,
            tiling.left_transposed,
        );
        fetch(
            right,
            &job.right,
            next,
            &mut right_registers,
            tiling,
            right_along,
            false,
        );
        if is_within {
            #[unroll]
            for step in 0..comptime!(2 * tiling.depth) {
                let rows = fragments(&left_stage, warp_row, step, left_along);
                let columns = fragments(&right_stage, warp_column, step, right_along);
                #[unroll]
                for index in 0..16usize {
                    let (term, tile) = (index / 8 * 2, index % 8);
                    let (row, column) = (tile / 4 * 8 + term, tile % 4 * 4 + term);
                    add_tf32(
                        (rows[row], rows[row + 4], rows[row + 1], rows[row + 5]),
                        (columns[column], columns[column + 1]),
                        &mut sums,
                        4 * tile,
                    );
                }
            }
        }
        sync_cube();
    }

    #[unroll]
    for half in 0..2usize {
        let column = job.right.first_line + warp_column + 4 * block_of(2 * member() + half);
        if column < arguments.columns {
            let mut bias = Quad::new(0.0f32);
            if arguments.has_bias != 0 {
                bias = right[(job.bias + column) / 4];
            }
            #[unroll]
            for line in 0..4usize {
                let row = job.left.first_line + warp_row + 4 * block_of(group()) + line;
                let mut values = Quad::empty();
                #[unroll]
                for entry in 0..4usize {
                    let value =
                        sums[4 * (line / 2 * 4 + entry) + line % 2 * 2 + half] + bias[entry];
                    values[entry] = select(arguments.has_relu != 0, f32::max(value, 0.0), value);
                }
                if row < arguments.rows {
                    out[(job.out + row * arguments.columns + column) / 4] = values;
                }
            }
        }
    }
}
