//! Winograd's F(4×4, 3×3) convolution (Lavin and Gray, 2016), with a quarter of the multiplications.
//!
//! A tile of 6×6 inputs is transformed, each of its 36 positions takes one matrix product over the channels, and the
//! transform back gives 4×4 outputs. A few dozen tiles go through all three steps while they are in the cache.

use std::iter::zip;
use std::ops::Range;

use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::buffer::Buffer;
use super::map::Map;
use super::matmul::{Epilogue, multiply_block};
use super::tile::{CACHE_LINE, Panels, TILE_ROWS, View, prefetch};
use crate::nn::kernels::layers::{Activation, Filter, Window};

const POSITIONS: usize = 36;
/// How far ahead along a row the map is fetched. The processor's own prefetcher does not follow the tiles.
const CELLS_AHEAD: usize = 10;
/// The matrix G, which transforms a filter.
const FILTER_TRANSFORM: [[f32; 3]; 6] = [
    [1.0 / 4.0, 0.0, 0.0],
    [-1.0 / 6.0, -1.0 / 6.0, -1.0 / 6.0],
    [-1.0 / 6.0, 1.0 / 6.0, -1.0 / 6.0],
    [1.0 / 24.0, 1.0 / 12.0, 1.0 / 6.0],
    [1.0 / 24.0, -1.0 / 12.0, 1.0 / 6.0],
    [0.0, 0.0, 1.0],
];

pub fn supports(filter: &Filter) -> bool {
    filter.window == Window::new(3, 1)
        && filter.inputs.is_multiple_of(CACHE_LINE)
        && filter.bias.len().is_multiple_of(CACHE_LINE)
}

/// For each position of a tile, the weights from each input to each output.
pub fn transform(filter: &Filter) -> Vec<Panels> {
    let at = |position: usize| {
        let (down, across) = (
            FILTER_TRANSFORM[position / 6],
            FILTER_TRANSFORM[position % 6],
        );
        let factors: [f32; 9] = std::array::from_fn(|cell| down[cell / 3] * across[cell % 3]);
        let weigh = |kernel: &[f32; 9]| zip(kernel, factors).map(|(w, factor)| w * factor).sum();
        let weights: Vec<f32> = filter.weights.as_chunks().0.iter().map(weigh).collect();
        Panels::pack(View::new(&weights, filter.inputs).transposed()).unpooled()
    };
    (0..POSITIONS).into_par_iter().map(at).collect()
}

pub fn convolve(map: &Map, weights: &[Panels], bias: &[f32], activation: Activation) -> Map {
    let (inputs, outputs) = (map.channels, bias.len());
    let stride = activation.stride();
    let mut out = Map::dirty(map.size.map(|side| side / stride), outputs);
    let (width, tiles_across) = (out.size[0], map.size[0].div_ceil(4));
    // Narrow layers keep their tiles in the L2 cache. Wide ones need more, to pay for fetching the weights.
    let max_tiles = (inputs / 4).clamp(24, 120);
    let band_rows = (max_tiles / tiles_across).max(1);
    let tile_row = 4 / stride * width * outputs;

    out.values
        .par_chunks_mut(band_rows * tile_row)
        .enumerate()
        .for_each(|(band, out)| {
            let tiles = out.len().div_ceil(tile_row) * tiles_across;
            let block_tiles = tiles
                .div_ceil(tiles.div_ceil(max_tiles))
                .next_multiple_of(TILE_ROWS);
            // The extra line keeps the 36 planes from sharing sets of the cache.
            let planes =
                |channels| Buffer::dirty(POSITIONS * (block_tiles * channels + CACHE_LINE));
            let (mut transformed, mut sums) = (planes(inputs), planes(outputs));
            for first in (0..tiles).step_by(block_tiles) {
                let block = Block {
                    tiles: first..tiles.min(first + block_tiles),
                    tiles_across,
                };
                input_transform(map, 4 * band * band_rows, &block, &mut transformed);
                // A small map has one band, so its positions are shared out too.
                let planes = (
                    transformed.par_chunks(transformed.len() / POSITIONS),
                    sums.par_chunks_mut(block_tiles * outputs + CACHE_LINE),
                    weights,
                );
                planes
                    .into_par_iter()
                    .for_each(|(transformed, sums, weights)| {
                        let transformed =
                            View::new(&transformed[..block.tiles.len() * inputs], inputs);
                        let sums = &mut sums[..block.tiles.len() * outputs];
                        multiply_block(transformed, &weights.borrowed(), Epilogue::default(), sums);
                    });
                output_transform(&sums, &block, bias, activation, width, out);
            }
        });
    out
}

/// Some tiles of a band of rows, numbered row by row.
struct Block {
    tiles: Range<usize>,
    tiles_across: usize,
}

/// `Bᵀ d B` of each tile of the band that starts at row `top`.
#[pulp::with_simd(input_transform = Arch::new())]
#[inline(always)]
fn input_transform_with<'a, S: Simd>(
    simd: S,
    map: &'a Map,
    top: usize,
    block: &'a Block,
    planes: &'a mut [f32],
) {
    let (zero, vectors) = (simd.splat_f32s(0.0), map.channels / S::F32_LANES);
    let (values, planes) = (&map.values[..], S::as_mut_simd_f32s(planes).0);
    let (plane, padding) = (planes.len() / POSITIONS, vec![zero; vectors]);
    for (index, tile) in block.tiles.clone().enumerate() {
        let left = 4 * (tile % block.tiles_across);
        let top = top + 4 * (tile / block.tiles_across);
        let mut cells = [&padding[..]; POSITIONS];
        for (position, cell) in cells.iter_mut().enumerate() {
            if let Some(range) = map.cell([left + position % 6, top + position / 6], 1) {
                *cell = S::as_simd_f32s(&values[range]).0;
            }
        }
        for vector in 0..vectors {
            let columns = six(
                #[inline(always)]
                |x| {
                    let line = six(
                        #[inline(always)]
                        |y| {
                            let cell = cells[6 * y + x];
                            if x < 4 {
                                prefetch(
                                    cell.as_ptr().wrapping_add(CELLS_AHEAD * vectors + vector),
                                );
                            }
                            cell[vector]
                        },
                    );
                    input_transform_1d(simd, line)
                },
            );
            six(
                #[inline(always)]
                |y| {
                    let row = input_transform_1d(simd, across(&columns, y));
                    for (x, value) in row.into_iter().enumerate() {
                        planes[(6 * y + x) * plane + index * vectors + vector] = value;
                    }
                },
            );
        }
    }
}

/// `Aᵀ m A` of each tile, with the bias and the activation, written into its band, whose rows have `width` cells.
#[pulp::with_simd(output_transform = Arch::new())]
#[inline(always)]
fn output_transform_with<'a, S: Simd>(
    simd: S,
    planes: &'a [f32],
    block: &'a Block,
    bias: &'a [f32],
    activation: Activation,
    width: usize,
    band: &'a mut [f32],
) {
    let (planes, bias) = (S::as_simd_f32s(planes).0, S::as_simd_f32s(bias).0);
    let (band, zero) = (S::as_mut_simd_f32s(band).0, simd.splat_f32s(0.0));
    let (plane, height) = (planes.len() / POSITIONS, band.len() / bias.len() / width);
    let floor = simd.splat_f32s(if activation == Activation::None {
        f32::MIN
    } else {
        0.0
    });
    let side = 4 / activation.stride();
    for (index, tile) in block.tiles.clone().enumerate() {
        let left = side * (tile % block.tiles_across);
        let top = side * (tile / block.tiles_across);
        for (vector, &offset) in bias.iter().enumerate() {
            let mut columns = [[zero; 4]; 6];
            for (x, column) in columns.iter_mut().enumerate() {
                let mut line = [zero; 6];
                for (y, value) in line.iter_mut().enumerate() {
                    *value = planes[(6 * y + x) * plane + index * bias.len() + vector];
                }
                *column = output_transform_1d(simd, line);
            }
            let mut rows = [[zero; 4]; 4];
            for (y, row) in rows.iter_mut().enumerate() {
                *row = output_transform_1d(simd, across(&columns, y));
            }
            if side == 2 {
                for (y, x) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                    let upper = simd.max_f32s(rows[2 * y][2 * x], rows[2 * y][2 * x + 1]);
                    let lower = simd.max_f32s(rows[2 * y + 1][2 * x], rows[2 * y + 1][2 * x + 1]);
                    rows[y][x] = simd.max_f32s(upper, lower);
                }
            }
            for (y, row) in rows.iter().enumerate().take(side.min(height - top)) {
                for (x, &value) in row.iter().enumerate().take(side.min(width - left)) {
                    band[((top + y) * width + left + x) * bias.len() + vector] =
                        simd.max_f32s(simd.add_f32s(value, offset), floor);
                }
            }
        }
    }
}

/// An unrolled loop, which keeps its vectors in registers.
#[inline(always)]
fn six<T>(mut each: impl FnMut(usize) -> T) -> [T; 6] {
    [each(0), each(1), each(2), each(3), each(4), each(5)]
}

#[inline(always)]
fn across<T: Copy, const ROWS: usize>([a, b, c, d, e, f]: &[[T; ROWS]; 6], row: usize) -> [T; 6] {
    [a[row], b[row], c[row], d[row], e[row], f[row]]
}

#[inline(always)]
fn fma<S: Simd>(simd: S, factor: f32, value: S::f32s, term: S::f32s) -> S::f32s {
    simd.mul_add_e_f32s(simd.splat_f32s(factor), value, term)
}

#[inline(always)]
fn input_transform_1d<S: Simd>(simd: S, [a, b, c, d, e, f]: [S::f32s; 6]) -> [S::f32s; 6] {
    let (even, odd) = (fma(simd, -4.0, c, e), fma(simd, -4.0, b, d));
    let (wide_even, wide_odd) = (simd.sub_f32s(e, c), simd.sub_f32s(d, b));
    [
        fma(simd, 4.0, a, fma(simd, -5.0, c, e)),
        simd.add_f32s(even, odd),
        simd.sub_f32s(even, odd),
        fma(simd, 2.0, wide_odd, wide_even),
        fma(simd, -2.0, wide_odd, wide_even),
        fma(simd, 4.0, b, fma(simd, -5.0, d, f)),
    ]
}

#[inline(always)]
fn output_transform_1d<S: Simd>(simd: S, [a, b, c, d, e, f]: [S::f32s; 6]) -> [S::f32s; 4] {
    let (even, odd) = (simd.add_f32s(b, c), simd.sub_f32s(b, c));
    let (wide_even, wide_odd) = (simd.add_f32s(d, e), simd.sub_f32s(d, e));
    [
        simd.add_f32s(a, simd.add_f32s(even, wide_even)),
        fma(simd, 2.0, wide_odd, odd),
        fma(simd, 4.0, wide_even, even),
        simd.add_f32s(fma(simd, 8.0, wide_odd, odd), f),
    ]
}
