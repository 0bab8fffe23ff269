//! Matrix products that skip the zeros of their left side. A ReLU leaves about half of its outputs zero, and far more
//! in VGG16's last layers.
//!
//! The other terms are summed in order, so the result is that of [`tile`](super::tile) to the bit.

use std::iter::from_fn;

use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::buffer::Buffer;
use super::matmul::Epilogue;
use super::tile::{CACHE_LINE, Panels, View, prefetch};
use crate::support::simd::{LANES, at_most, vectorised};

/// The terms of a block: one for each bit of a mask. Their weights in one panel fit into the L1 cache.
pub const BLOCK: usize = u64::BITS as usize;
/// The vectors across a panel: enough independent sums to hide the latency of a multiplication.
const VECTORS: usize = 8;
/// The columns of a panel with the widest vectors. Narrower panels divide it.
const MAX_WIDTH: usize = VECTORS * CACHE_LINE;
/// The sums of this many rows in one panel stay in the L2 cache.
const TASK_ROWS: usize = 512;

/// How far ahead the left side is fetched.
const ROWS_AHEAD: usize = 6;

/// The columns of one row in one panel.
pub type Wide<S> = [<S as Simd>::f32s; VECTORS];

/// The left side of a product, in blocks of terms.
pub struct Sparse<'a> {
    blocks: &'a [[f32; BLOCK]],
    masks: Vec<u64>,
}

impl<'a> Sparse<'a> {
    pub fn new(values: &'a [f32]) -> Self {
        Self {
            blocks: values.as_chunks().0,
            masks: masks(values),
        }
    }
}

/// For each block of `values`, a bit for each that is not zero.
pub fn masks(values: &[f32]) -> Vec<u64> {
    let (blocks, rest) = values.as_chunks::<BLOCK>();
    let mut last = [0.0; BLOCK];
    last[..rest.len()].copy_from_slice(rest);
    let mut masks = vec![0; values.len().div_ceil(BLOCK)];
    vectorised(
        #[inline(always)]
        || {
            for (index, mask) in masks.iter_mut().enumerate() {
                let halves = blocks.get(index).unwrap_or(&last).as_chunks::<LANES>().0;
                for (half, mut sizes) in halves.iter().copied().enumerate() {
                    sizes.iter_mut().for_each(|size| *size = size.abs());
                    *mask |= u64::from(!at_most(&sizes, 0.0)) << (half * LANES);
                }
            }
        },
    );
    masks
}

/// The places of the set bits of `mask`, from the lowest.
#[inline(always)]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    from_fn(move || {
        let place = (mask != 0).then_some(mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(place)
    })
}

/// The right side of a product, as panels that are each one [`Wide`] across.
pub struct WidePanels(Panels);

impl WidePanels {
    /// Whether a matrix of this shape divides into blocks and panels.
    pub fn fit(matrix: View) -> bool {
        matrix.rows.is_multiple_of(BLOCK) && matrix.columns.is_multiple_of(MAX_WIDTH)
    }

    /// Copies each row of a `matrix` that [fits](Self::fit) to the row that `place` gives.
    pub fn arrange(matrix: View, place: impl Fn(usize) -> usize + Sync) -> Self {
        assert!(Self::fit(matrix));
        Self(Panels::arrange(matrix, VECTORS, place))
    }

    pub fn unpooled(self) -> Self {
        Self(self.0.unpooled())
    }

    pub fn columns(&self) -> usize {
        self.0.columns
    }

    /// The `source` of a left side that is a plain matrix.
    #[inline(always)]
    pub fn in_order(&self) -> impl Fn(usize, usize) -> Option<usize> + use<> {
        let blocks = self.0.panel(0).len() / self.0.width() / BLOCK;
        move |row, block| Some(row * blocks + block)
    }
}

/// `out = epilogue(left × right)`. Given a row and a block of its terms, `source` says which block of `left` holds
/// them, unless they are all zero.
pub fn multiply(
    left: &Sparse,
    source: impl Fn(usize, usize) -> Option<usize> + Sync,
    right: &WidePanels,
    epilogue: Epilogue,
    out: &mut [f32],
) {
    let (columns, width) = (right.columns(), right.0.width());
    let tasks = out.par_chunks_mut(TASK_ROWS * columns).enumerate();
    tasks.for_each(|(task, out)| {
        let rows = out.len() / columns;
        let mut panels = Vec::from_iter((0..columns / width).map(|_| Vec::with_capacity(rows)));
        for row in out.chunks_exact_mut(columns) {
            for (panel, part) in panels.iter_mut().zip(row.chunks_exact_mut(width)) {
                panel.push(part);
            }
        }
        let source = |row, block| source(task * TASK_ROWS + row, block);
        let panels = panels.into_par_iter().enumerate();
        panels.for_each(|(panel, out)| multiply_panel(left, &source, right, panel, epilogue, out));
    });
}

#[pulp::with_simd(multiply_panel = Arch::new())]
#[inline(always)]
fn multiply_panel_with<'a, S: Simd, F: Fn(usize, usize) -> Option<usize>>(
    simd: S,
    left: &'a Sparse<'a>,
    source: &'a F,
    right: &'a WidePanels,
    panel: usize,
    epilogue: Epilogue<'a>,
    out: Vec<&'a mut [f32]>,
) {
    let (zero, mut out) = (simd.splat_f32s(0.0), out);
    let start = epilogue
        .bias
        .map_or([zero; VECTORS], |bias| bytemuck::cast_slice(bias)[panel]);
    let product = Product {
        left,
        right,
        rows: out.len(),
    };
    product.in_panel(
        simd,
        panel,
        start,
        source,
        #[inline(always)]
        |row, sums| {
            let out: &mut Wide<S> = &mut bytemuck::cast_slice_mut(out[row])[0];
            for (out, sum) in out.iter_mut().zip(sums) {
                *out = if epilogue.relu {
                    simd.max_f32s(sum, zero)
                } else {
                    sum
                };
            }
        },
    );
}

/// Some `rows` of `left × right`.
pub struct Product<'a> {
    pub left: &'a Sparse<'a>,
    pub right: &'a WidePanels,
    pub rows: usize,
}

impl Product<'_> {
    /// Calls `finish` with each row in turn, and `start` plus its columns in `panel`. `source` is as in [`multiply`].
    #[inline(always)]
    pub fn in_panel<S: Simd>(
        &self,
        simd: S,
        panel: usize,
        start: Wide<S>,
        source: impl Fn(usize, usize) -> Option<usize>,
        mut finish: impl FnMut(usize, Wide<S>),
    ) {
        let weights: &[Wide<S>] = bytemuck::cast_slice(self.right.0.panel(panel));
        let weights = weights.as_chunks::<BLOCK>().0;
        let mut partial = Buffer::dirty(self.rows * VECTORS * S::F32_LANES);
        let partial: &mut [Wide<S>] = bytemuck::cast_slice_mut(&mut partial);
        for (block, own) in weights.iter().enumerate() {
            for (row, partial) in partial.iter_mut().enumerate() {
                if let Some(next) = weights.get(block + 1).and_then(|next| next.get(row)) {
                    prefetch_all(bytemuck::cast_slice(next));
                }
                if let Some(at) = source((row + ROWS_AHEAD).min(self.rows - 1), block) {
                    prefetch(&self.left.masks[at]);
                    prefetch_all(&self.left.blocks[at]);
                }
                let mut sums = if block == 0 { start } else { *partial };
                if let Some(at) = source(row, block) {
                    let terms = &self.left.blocks[at];
                    for term in set_bits(self.left.masks[at]) {
                        let factor = simd.splat_f32s(terms[term]);
                        for (sum, &weight) in sums.iter_mut().zip(&own[term]) {
                            *sum = simd.mul_add_e_f32s(factor, weight, *sum);
                        }
                    }
                }
                if block + 1 == weights.len() {
                    finish(row, sums);
                } else {
                    *partial = sums;
                }
            }
        }
    }
}

#[inline(always)]
fn prefetch_all(values: &[f32]) {
    for line in values.chunks(CACHE_LINE) {
        prefetch(line.as_ptr());
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::nn::kernels::cpu::matmul::multiply_panels;
    use crate::support::random::generator;

    #[test]
    fn skipping_zeros_changes_no_bit() {
        let mut random = generator(0, "sparse test", 0);
        for (rows, blocks, columns, density) in [
            (1, 1, 128, 1.0),
            (7, 3, 256, 0.5),
            (3, 2, 128, 0.0),
            (TASK_ROWS + 1, 1, 128, 0.1),
        ] {
            let mut values = |count, density| {
                let mut value =
                    || random.random_range(-1.0..1.0) * f32::from(random.random_bool(density));
                Vec::from_iter((0..count).map(|_| value()))
            };
            let depth = blocks * BLOCK;
            let (left, right) = (values(rows * depth, density), values(depth * columns, 1.0));
            let (right, bias) = (View::new(&right, columns), values(columns, 1.0));
            let epilogue = Epilogue::bias(&bias, blocks == 1);
            let [mut found, mut expected] = [(); 2].map(|()| vec![0.0; rows * columns]);

            let wide = WidePanels::arrange(right, |row| row);
            multiply(
                &Sparse::new(&left),
                wide.in_order(),
                &wide,
                epilogue,
                &mut found,
            );
            let panels = Panels::pack(right);
            multiply_panels(
                View::new(&left, depth),
                &panels.borrowed(),
                epilogue,
                &mut expected,
            );
            assert!(found == expected, "{rows} × {depth} × {columns}");
        }
    }
}
