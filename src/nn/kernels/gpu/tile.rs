//! The part of a matrix product that one cube computes.

use cubecl::prelude::*;

/// A ball of the default size fills one tile.
pub const TILE_ROWS: usize = 32;
/// The terms that are in shared memory at once.
const STAGE: usize = 32;
/// The terms whose loads from there are in flight together.
const UNROLLED: usize = 4;
/// Spreads the rows of a staged tile over the memory banks, and keeps them aligned for vector loads.
const PADDING: usize = 4;

/// How a cube's threads share its tile, and which operand is stored transposed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tiling {
    pub thread_rows: usize,
    pub thread_columns: usize,
    pub threads_across: usize,
    pub left_transposed: bool,
    pub right_transposed: bool,
}

impl Tiling {
    /// Much work for each thread, for large products.
    pub const WIDE: Self = Self {
        thread_rows: 8,
        thread_columns: 4,
        threads_across: 32,
        left_transposed: false,
        right_transposed: false,
    };
    const MEDIUM: Self = Self {
        thread_rows: 4,
        threads_across: 16,
        ..Self::WIDE
    };
    /// Many threads, for small ones.
    const NARROW: Self = Self {
        thread_rows: 2,
        thread_columns: 2,
        threads_across: 16,
        ..Self::WIDE
    };

    /// The widest tiling that still gives every multiprocessor of a large GPU some cubes.
    pub fn fitting(rows: usize, columns: usize, depth: usize) -> Self {
        let has_enough_cubes =
            |tiling: &Self| rows.div_ceil(TILE_ROWS) * (columns / tiling.columns()) * depth >= 256;
        [Self::WIDE, Self::MEDIUM]
            .into_iter()
            .find(has_enough_cubes)
            .unwrap_or(Self::NARROW)
    }

    pub const fn columns(self) -> usize {
        self.thread_columns * self.threads_across
    }

    const fn threads(self) -> usize {
        self.threads_across * TILE_ROWS / self.thread_rows
    }

    pub fn cube_dim(self) -> CubeDim {
        CubeDim::new_1d(self.threads() as u32)
    }
}

/// The part of an operand that a cube reads. A line is a row of the left operand or a column of the right.
#[derive(CubeType)]
pub struct Operand {
    /// Where its matrix starts.
    pub start: usize,
    pub first_line: usize,
    pub end_line: usize,
    pub end_term: usize,
    /// The length of a stored row.
    pub stride: usize,
}

/// How the threads of a cube copy one stage of an [`Operand`]: each keeps to one stored column, so that neighbouring
/// threads read neighbouring memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct LoadPattern {
    lines: usize,
    /// Whether a stored row is a line.
    along_terms: bool,
    stored_columns: usize,
    /// The stored rows between two values of one thread.
    step: usize,
    /// The values of one thread.
    count: usize,
    /// Whether a line of ones follows the last.
    appends_ones: bool,
}

impl LoadPattern {
    fn new(lines: usize, along_terms: bool, threads: usize) -> Self {
        let stored_columns = if along_terms { STAGE } else { lines };
        Self {
            lines,
            along_terms,
            stored_columns,
            step: threads / stored_columns,
            count: lines * STAGE / threads,
            appends_ones: false,
        }
    }
}

/// Reads this thread's part of the stage that starts at `first_term`, with zeros past the edges.
#[cube]
fn fetch(
    source: &Array<f32>,
    operand: &Operand,
    first_term: usize,
    registers: &mut Array<f32>,
    #[comptime] pattern: LoadPattern,
) {
    let row = UNIT_POS as usize / pattern.stored_columns
        + if pattern.along_terms {
            operand.first_line
        } else {
            first_term
        };
    let column = UNIT_POS as usize % pattern.stored_columns
        + if pattern.along_terms {
            first_term
        } else {
            operand.first_line
        };
    let end_row = if pattern.along_terms {
        operand.end_line
    } else {
        operand.end_term
    };
    let end_column = if pattern.along_terms {
        operand.end_term
    } else {
        operand.end_line
    };
    let rows_left = select(column < end_column && row < end_row, end_row - row, 0usize);
    let mut at = operand.start + row * operand.stride + column;
    #[unroll]
    for index in 0..pattern.count {
        registers[index] = 0.0;
        if pattern.appends_ones {
            registers[index] = select(
                column == end_column && row + index * pattern.step < end_row,
                1.0f32,
                0.0f32,
            );
        }
        if index * pattern.step < rows_left {
            registers[index] = source[at];
        }
        at += pattern.step * operand.stride;
    }
}

/// Writes what [`fetch`] read to shared memory, a row for each term.
#[cube]
fn stage(registers: &Array<f32>, staged: &mut SharedMemory<f32>, #[comptime] pattern: LoadPattern) {
    let (row_stride, column_stride) = comptime!(if pattern.along_terms {
        (1, pattern.lines + PADDING)
    } else {
        (pattern.lines + PADDING, 1)
    });
    let first = UNIT_POS as usize / pattern.stored_columns * row_stride
        + UNIT_POS as usize % pattern.stored_columns * column_stride;
    #[unroll]
    for index in 0..pattern.count {
        staged[first + index * pattern.step * row_stride] = registers[index];
    }
}

/// The first row and column of this thread within its tile.
#[cube]
pub fn corner(#[comptime] tiling: Tiling) -> (usize, usize) {
    let thread = UNIT_POS as usize;
    (
        thread / tiling.threads_across * tiling.thread_rows,
        thread % tiling.threads_across * tiling.thread_columns,
    )
}

/// This thread's entries of the cube's tile, row by row.
#[cube]
pub fn tile(
    left: &Array<f32>,
    rows: &Operand,
    right: &Array<f32>,
    columns: &Operand,
    first_term: usize,
    #[comptime] tiling: Tiling,
) -> Array<f32> {
    let (width, threads) = comptime!((tiling.columns(), tiling.threads()));
    let left_pattern = comptime!(LoadPattern {
        appends_ones: tiling.left_transposed,
        ..LoadPattern::new(TILE_ROWS, !tiling.left_transposed, threads)
    });
    let right_pattern = comptime!(LoadPattern::new(width, tiling.right_transposed, threads));
    let mut left_stage =
        SharedMemory::<f32>::new_aligned(comptime!(STAGE * (TILE_ROWS + PADDING)), 16usize);
    let mut right_stage =
        SharedMemory::<f32>::new_aligned(comptime!(STAGE * (width + PADDING)), 16usize);
    let mut left_registers = Array::<f32>::new(left_pattern.count);
    let mut right_registers = Array::<f32>::new(right_pattern.count);
    let mut sums = Array::<f32>::new(comptime!(tiling.thread_rows * tiling.thread_columns));
    #[unroll]
    for entry in 0..comptime!(tiling.thread_rows * tiling.thread_columns) {
        sums[entry] = 0.0;
    }
    let (row, column) = corner(tiling);

    fetch(left, rows, first_term, &mut left_registers, left_pattern);
    fetch(
        right,
        columns,
        first_term,
        &mut right_registers,
        right_pattern,
    );
    for start in range_stepped(first_term, rows.end_term, STAGE) {
        stage(&left_registers, &mut left_stage, left_pattern);
        stage(&right_registers, &mut right_stage, right_pattern);
        sync_cube();
        // The next stage is prefetched while this one is multiplied.
        fetch(left, rows, start + STAGE, &mut left_registers, left_pattern);
        fetch(
            right,
            columns,
            start + STAGE,
            &mut right_registers,
            right_pattern,
        );
        for group in 0..comptime!(STAGE / UNROLLED) {
            #[unroll]
            for term in 0..UNROLLED {
                let term = group * UNROLLED + term;
                #[unroll]
                for down in 0..tiling.thread_rows {
                    let factor = left_stage[term * comptime!(TILE_ROWS + PADDING) + row + down];
                    #[unroll]
                    for across in 0..tiling.thread_columns {
                        sums[down * tiling.thread_columns + across] += factor
                            * right_stage[term * comptime!(width + PADDING) + column + across];
                    }
                }
            }
        }
        sync_cube();
    }
    sums
}
