//! The microkernel of every matrix product: a tile of a few rows by two SIMD vectors, summed in registers.
//!
//! Each entry is summed in the order of its terms, so no result depends on how the work is divided.
//!
//! Kept instead of the `gemm` crate: with a fused ReLU it is at least 1.1 times as fast (see `docs/speed.md`).

use std::ops::Range;

use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::buffer::{Buffer, Values};

/// The maximum rows of a tile. Work is best divided into multiples of it.
pub const TILE_ROWS: usize = 8;

/// The floats of a cache line, and of the widest vector.
pub const CACHE_LINE: usize = 16;

/// Up to this many columns, the rows of a matrix are near enough to each other to be read where they are.
const UNPACKED_COLUMNS: usize = 128;

/// Two vectors of neighbouring columns.
pub type Pair<S> = [<S as Simd>::f32s; 2];

/// A matrix in a slice, perhaps transposed.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    pub rows: usize,
    pub columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> View<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self {
            values,
            rows: values.len() / columns,
            columns,
            row_stride: columns,
            column_stride: 1,
        }
    }

    pub fn of(matrix: &'a Values) -> Self {
        Self::new(matrix, matrix.columns)
    }

    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
            ..self
        }
    }

    pub fn rows(self, rows: Range<usize>) -> Self {
        Self {
            values: &self.values[rows.start * self.row_stride..],
            rows: rows.len(),
            ..self
        }
    }

    /// Copies some columns into the first ones of each row of `out`, whose rows are `width` long.
    pub fn copy_columns(self, columns: Range<usize>, out: &mut [f32], width: usize) {
        let values = &self.values[columns.start * self.column_stride..];
        for (row, out) in out.chunks_mut(width).enumerate() {
            let (values, out) = (&values[row * self.row_stride..], &mut out[..columns.len()]);
            if self.column_stride == 1 {
                out.copy_from_slice(&values[..out.len()]);
            } else {
                for (column, out) in out.iter_mut().enumerate() {
                    *out = values[column * self.column_stride];
                }
            }
        }
    }
}

/// The right side of a product, as panels that are each one [`Pair`] wide.
pub struct Panels<Storage = Buffer> {
    values: Storage,
    panel_stride: usize,
    row_stride: usize,
    pub columns: usize,
}

/// Borrowed panels.
pub type PanelsRef<'a> = Panels<&'a [f32]>;

impl Panels {
    /// Copies each panel into consecutive memory, and pads the last with zeros.
    pub fn pack(matrix: View) -> Self {
        Self::arrange(matrix, 2, |row| row)
    }

    /// [`Self::pack`] into panels of this many `vectors`, with each row moved to the one that `place` gives.
    pub fn arrange(matrix: View, vectors: usize, place: impl Fn(usize) -> usize + Sync) -> Self {
        let width = vectors * lanes();
        let panel_stride = matrix.rows * width;
        let mut values = Buffer::dirty(matrix.columns.div_ceil(width) * panel_stride);
        let per_task = (1_usize << 15).div_ceil(panel_stride);
        values
            .par_chunks_mut(panel_stride)
            .with_min_len(per_task)
            .enumerate()
            .for_each(|(index, panel)| {
                let columns = index * width..matrix.columns.min((index + 1) * width);
                if columns.len() < width {
                    panel.fill(0.0);
                }
                for row in 0..matrix.rows {
                    let out = &mut panel[place(row) * width..][..width];
                    matrix
                        .rows(row..row + 1)
                        .copy_columns(columns.clone(), out, width);
                }
            });
        Self {
            values,
            panel_stride,
            row_stride: width,
            columns: matrix.columns,
        }
    }

    /// Calls `to` with `matrix` as panels, with no copy where its layout allows.
    pub fn lend<T>(matrix: View, to: impl FnOnce(&PanelsRef) -> T) -> T {
        let (panel_stride, columns) = (2 * lanes(), matrix.columns);
        if matrix.column_stride != 1
            || !columns.is_multiple_of(panel_stride)
            || columns > UNPACKED_COLUMNS
        {
            return to(&Self::pack(matrix).borrowed());
        }
        to(&Panels {
            values: matrix.values,
            panel_stride,
            row_stride: matrix.row_stride,
            columns,
        })
    }

    /// For an encoder's weights, which are too large to keep once it has gone.
    pub fn unpooled(mut self) -> Self {
        self.values.is_pooled = false;
        self
    }

    pub fn width(&self) -> usize {
        self.row_stride
    }

    pub fn panel(&self, panel: usize) -> &[f32] {
        &self.values[panel * self.panel_stride..][..self.panel_stride]
    }

    pub fn borrowed(&self) -> PanelsRef<'_> {
        Panels {
            values: &self.values,
            panel_stride: self.panel_stride,
            row_stride: self.row_stride,
            columns: self.columns,
        }
    }
}

#[pulp::with_simd(lanes = Arch::new())]
#[inline(always)]
fn lanes_with<S: Simd>(_simd: S) -> usize {
    S::F32_LANES
}

/// Asks for the line at `address` to be brought into the L2 cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it accepts any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
}

/// The rows of a tile: as many as leave half of the registers free.
pub const fn tile_rows<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 {
        TILE_ROWS
    } else {
        TILE_ROWS / 2
    }
}

/// `start` plus the rows of `left` from `first_row` on, times one panel. Only the first [`tile_rows`] pairs count,
/// and those past the end of `left` repeat its last row.
/// With `PREFETCH`, each of four tiles fetches a quarter of the next panel.
#[inline(always)]
pub fn tile<S: Simd, const PREFETCH: bool>(
    simd: S,
    left: View,
    first_row: usize,
    right: &PanelsRef,
    panel: usize,
    start: Pair<S>,
) -> [Pair<S>; TILE_ROWS] {
    let depth = left.columns;
    let panel = &right.values[panel * right.panel_stride..]
        [..(depth - 1) * right.row_stride + 2 * S::F32_LANES];
    let values =
        &left.values[..=(left.rows - 1) * left.row_stride + (depth - 1) * left.column_stride];
    let mut rows = [values.as_ptr(); TILE_ROWS];
    for (offset, row) in rows.iter_mut().enumerate() {
        *row = row.wrapping_add((first_row + offset).min(left.rows - 1) * left.row_stride);
    }

    let (quarter, step) = (first_row / tile_rows::<S>() % 4, S::F32_LANES / 2);
    let mut next = panel
        .as_ptr()
        .wrapping_add(right.panel_stride + quarter * depth * step);

    let mut sums = [start; TILE_ROWS];
    for term in 0..depth {
        if PREFETCH {
            prefetch(next);
            next = next.wrapping_add(step);
        }
        // SAFETY: `panel` was cut to hold a pair at this offset for every term. Bounds checks in this loop would
        // take more instructions than its arithmetic.
        let pair = unsafe {
            panel
                .as_ptr()
                .add(term * right.row_stride)
                .cast::<Pair<S>>()
                .read_unaligned()
        };
        for row in 0..tile_rows::<S>() {
            // SAFETY: `values` was cut to hold the last term of the last row, and no row is later than that.
            let factor =
                simd.splat_f32s(unsafe { rows[row].add(term * left.column_stride).read() });
            sums[row][0] = simd.mul_add_e_f32s(factor, pair[0], sums[row][0]);
            sums[row][1] = simd.mul_add_e_f32s(factor, pair[1], sums[row][1]);
        }
    }
    sums
}

/// The pair of `row` in `panel`, with zeros past its end.
#[inline(always)]
pub fn load<S: Simd>(simd: S, row: &[f32], panel: usize) -> Pair<S> {
    let values = &row[2 * panel * S::F32_LANES..];
    [
        simd.partial_load_f32s(values),
        simd.partial_load_f32s(values.get(S::F32_LANES..).unwrap_or_default()),
    ]
}

/// Writes as much of `pair` as fits into `panel` of `row`.
#[inline(always)]
pub fn store<S: Simd>(simd: S, row: &mut [f32], panel: usize, pair: Pair<S>) {
    let values = &mut row[2 * panel * S::F32_LANES..];
    if let Some(whole) = values.get_mut(..2 * S::F32_LANES) {
        whole.copy_from_slice(bytemuck::cast_slice(&pair));
    } else {
        simd.partial_store_f32s(values, pair[0]);
        simd.partial_store_f32s(values.get_mut(S::F32_LANES..).unwrap_or_default(), pair[1]);
    }
}
