//! Matrix products, on all cores where they are large enough.

use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::buffer::Buffer;
use super::tile::{Panels, PanelsRef, TILE_ROWS, View, load, store, tile, tile_rows};

/// Sums over rows are taken in chunks of this many, in a fixed order, whatever the number of threads.
pub const CHUNK_ROWS: usize = 256;

/// The multiplications that are worth a task of their own.
const TASK_SIZE: usize = 1 << 22;

/// Larger matrices of weights are unlikely to be in the cache.
const MAX_CACHED_WEIGHTS: usize = 1 << 15;

/// The operations fused onto a product before it is stored.
#[derive(Clone, Copy, Default)]
pub struct Epilogue<'a> {
    pub bias: Option<&'a [f32]>,
    pub relu: bool,
}

impl<'a> Epilogue<'a> {
    pub fn bias(bias: &'a [f32], relu: bool) -> Self {
        let bias = Some(bias);
        Self { bias, relu }
    }
}

/// `out = left × right`.
pub fn multiply(left: View, right: View, out: &mut [f32]) {
    Panels::lend(right, |right| {
        multiply_panels(left, right, Epilogue::default(), out)
    });
}

/// `left × right`, in a new buffer.
pub fn product(left: View, right: View) -> Buffer {
    let mut out = Buffer::dirty(left.rows * right.columns);
    multiply(left, right, &mut out);
    out
}

/// `out = epilogue(left × right)`.
pub fn multiply_panels(left: View, right: &PanelsRef, epilogue: Epilogue, out: &mut [f32]) {
    // With fewer rows than this, fetching a panel would take longer than using it.
    let min_rows = 4 * TILE_ROWS;
    let task_rows = (TASK_SIZE / (left.columns * right.columns))
        .clamp(min_rows, CHUNK_ROWS)
        .next_multiple_of(TILE_ROWS);
    let tasks = out.par_chunks_mut(task_rows * right.columns).enumerate();
    tasks.for_each(|(task, out)| {
        let first = task * task_rows;
        let left = left.rows(first..first + out.len() / right.columns);
        multiply_block(left, right, epilogue, out);
    });
}

/// [`multiply_panels`] on the calling thread.
#[pulp::with_simd(multiply_block = Arch::new())]
#[inline(always)]
pub fn multiply_block_with<'a, S: Simd>(
    simd: S,
    left: View<'a>,
    right: &'a PanelsRef<'a>,
    epilogue: Epilogue<'a>,
    out: &'a mut [f32],
) {
    let zero = simd.splat_f32s(0.0);
    for panel in 0..right.columns.div_ceil(2 * S::F32_LANES) {
        let start = match epilogue.bias {
            Some(bias) => load(simd, bias, panel),
            None => [zero; 2],
        };
        for first in (0..left.rows).step_by(tile_rows::<S>()) {
            let sums = if left.columns * right.columns > MAX_CACHED_WEIGHTS {
                tile::<S, true>(simd, left, first, right, panel, start)
            } else {
                tile::<S, false>(simd, left, first, right, panel, start)
            };
            for (offset, &(mut pair)) in sums.iter().enumerate().take(tile_rows::<S>()) {
                if epilogue.relu {
                    pair = [simd.max_f32s(pair[0], zero), simd.max_f32s(pair[1], zero)];
                }
                if first + offset < left.rows {
                    let row = &mut out[(first + offset) * right.columns..][..right.columns];
                    store(simd, row, panel, pair);
                }
            }
        }
    }
}

/// A sum over chunks of rows, to which each chunk writes its own partial sum.
pub struct PartialSums {
    values: Buffer,
    length: usize,
}

impl PartialSums {
    /// Uninitialised partial sums of `length` values for the chunks of `rows`.
    pub fn new(rows: usize, length: usize) -> Self {
        Self {
            values: Buffer::dirty(rows.div_ceil(CHUNK_ROWS) * length),
            length,
        }
    }

    pub fn each(&mut self) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        self.values.par_chunks_mut(self.length)
    }

    pub fn iter(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.length)
    }

    pub fn sum(mut self) -> Buffer {
        let (total, others) = self.values.split_at_mut(self.length);
        add_rows(others, total);
        self.values.truncate(self.length);
        self.values
    }
}

/// Adds each row of `rows` to `total`.
#[pulp::with_simd(add_rows = Arch::new())]
#[inline(always)]
pub fn add_rows_with<'a, S: Simd>(simd: S, rows: &'a [f32], total: &'a mut [f32]) {
    for row in rows.chunks_exact(total.len()) {
        add_scaled(simd, 1.0, row, total);
    }
}

/// `total += factor × row`.
#[inline(always)]
pub fn add_scaled<S: Simd>(simd: S, factor: f32, row: &[f32], total: &mut [f32]) {
    let ((row, row_tail), (total, total_tail)) = (S::as_simd_f32s(row), S::as_mut_simd_f32s(total));
    for (total, &value) in total.iter_mut().zip(row) {
        *total = simd.mul_add_e_f32s(simd.splat_f32s(factor), value, *total);
    }
    for (total, value) in total_tail.iter_mut().zip(row_tail) {
        *total += factor * value;
    }
}

/// `matrix` with each column multiplied by its factor.
pub fn scale_columns(matrix: &[f32], factors: &[f32]) -> Buffer {
    let mut scaled = Buffer::dirty(matrix.len());
    for (scaled, row) in scaled
        .chunks_mut(factors.len())
        .zip(matrix.chunks(factors.len()))
    {
        for ((scaled, value), factor) in scaled.iter_mut().zip(row).zip(factors) {
            *scaled = value * factor;
        }
    }
    scaled
}

/// `matrix` transposed, in a new buffer.
pub fn transpose(matrix: View) -> Buffer {
    let mut out = Buffer::dirty(matrix.rows * matrix.columns);
    // A band of rows fills one cache line of each row of `out`, and stays in the cache while it does.
    for first in (0..matrix.rows).step_by(16) {
        let band = first..matrix.rows.min(first + 16);
        matrix
            .transposed()
            .copy_columns(band, &mut out[first..], matrix.rows);
    }
    out
}

/// Multiplies by the transpose of some weights. Transposing is slow, so it is done to whatever is smallest.
pub enum TransposedWeights<'a> {
    Weights(Panels),
    Operands(View<'a>),
}

impl<'a> TransposedWeights<'a> {
    /// For products with `rows` in all.
    pub fn new(weights: View<'a>, rows: usize) -> Self {
        if rows * (weights.rows + weights.columns) < weights.rows * weights.columns {
            Self::Operands(weights)
        } else {
            Self::Weights(Panels::pack(weights.transposed()))
        }
    }

    /// `out = left × weightsᵀ`.
    pub fn apply(&self, left: View, out: &mut [f32]) {
        match self {
            Self::Weights(panels) => {
                multiply_panels(left, &panels.borrowed(), Epilogue::default(), out)
            }
            Self::Operands(weights) => {
                let transposed = product(*weights, left.transposed());
                out.copy_from_slice(&transpose(View::new(&transposed, left.rows)));
            }
        }
    }
}
