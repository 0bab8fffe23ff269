//! Shared layers and then the maximum over each ball, in f16. A warp takes one ball, whose points stay in its registers
//! from the first layer to the last, while the weights stream past.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::mma::{WARP, add_f16, group, halves, member};
use crate::nn::kernels::gpu::maxima::{EXTREME, FINDINGS, SLOT, SQUARES, SUM, room_for, sign_of};
use crate::nn::kernels::gpu::product::{Factor, Span, SpanLaunch, start_of};
use crate::nn::kernels::gpu::tensors::{
    BallRows, GpuMatrix, THREADS, ball, cubes, index_array, line_dim,
};

type Fragment = Vector<u32, Const<4>>;

/// The channels of a fragment of weights, and its terms.
const SIDE: usize = 16;
/// The points that a warp has at once, which are four tiles of 8.
const WINDOW: usize = 32;
/// The warps that keep a large GPU busy. With fewer balls, several warps share the channels of each.
const MIN_WARPS: usize = 2048;

/// A layer with its weights as tensor cores read them.
pub struct Packed<R: CubeRuntime> {
    fragments: GpuMatrix<R>,
    /// The layers themselves, for the row after the weights: the scale in training, and else the bias.
    values: GpuMatrix<R>,
    span: [usize; 2],
    terms: usize,
    columns: usize,
}

impl<R: CubeRuntime> Packed<R> {
    /// Packs the layer of each of the `networks`. In training, channels with a negative scale are negated.
    pub fn new(
        layer: &Factor<R>,
        [terms, columns]: [usize; 2],
        networks: usize,
        trains: bool,
    ) -> Self {
        let count = terms.div_ceil(SIDE) * columns / SIDE * WARP;
        let fragments = layer.matrix.empty(networks, 4 * count);
        pack_kernel::launch(
            fragments.client(),
            cubes(count.div_ceil(THREADS), networks, 1),
            line_dim(),
            layer.matrix.array(),
            fragments.array(),
            layer.span(),
            terms,
            columns,
            count,
            trains,
        );
        Self {
            fragments,
            values: layer.matrix.clone(),
            span: [layer.first, layer.stride],
            terms,
            columns,
        }
    }

    fn argument(&self) -> LayerLaunch<R> {
        let span = SpanLaunch::new(self.span[0], self.span[1]);
        LayerLaunch::new(self.fragments.array(), self.values.array(), span)
    }
}

#[cube(launch)]
fn pack_kernel(
    layer: &Array<f32>,
    fragments: &mut Array<Fragment>,
    span: &Span,
    terms: usize,
    columns: usize,
    count: usize,
    #[comptime] trains: bool,
) {
    let (index, network) = (ABSOLUTE_POS_X as usize, CUBE_POS_Y as usize);
    if index < count {
        let steps = terms.div_ceil(SIDE);
        let (tile, step) = (index / WARP / steps, index / WARP % steps);
        let mut fragment = Fragment::empty();
        #[unroll]
        for register in 0..4usize {
            let first = start_of(span, network) + tile * SIDE + register % 2 * 8 + group();
            let term = step * SIDE + register / 2 * 8 + 2 * member();
            let mut sign = 1.0f32;
            if trains {
                sign = sign_of(layer[first + terms * columns]);
            }
            let low = layer[first + usize::min(term, terms) * columns];
            let high = layer[first + usize::min(term + 1, terms) * columns];
            fragment[register] = halves(
                select(term < terms, sign * low, 0.0f32),
                select(term + 1 < terms, sign * high, 0.0f32),
            );
        }
        fragments[network * count + index] = fragment;
    }
}

#[derive(CubeLaunch, CubeType)]
struct Layer {
    fragments: Array<Fragment>,
    values: Array<f32>,
    span: Span,
}

/// What the kernel is compiled for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    inputs: usize,
    /// The widths of two hidden layers before the last, if it has them.
    hidden: Option<[usize; 2]>,
    /// With a loop over windows, the compiler keeps weights in registers across it, and half as many warps fit.
    has_windows: bool,
    trains: bool,
}

/// As [`maxima::launch`](crate::nn::kernels::gpu::maxima::launch), after the `hidden` layers with their bias and ReLU.
pub fn launch<R: CubeRuntime>(
    input: &GpuMatrix<R>,
    hidden: Option<[&Packed<R>; 2]>,
    last: &Packed<R>,
    rows: &BallRows<R>,
) -> GpuMatrix<R> {
    let (balls, tiles) = (rows.networks * rows.balls, last.columns / SIDE);
    let output = room_for(input, last.columns, rows);
    let shares = (MIN_WARPS / balls).clamp(1, tiles.div_ceil(4));
    let [first, second] = hidden.unwrap_or([last; 2]);
    let shape = Shape {
        inputs: first.terms,
        hidden: hidden.map(|layers| layers.map(|layer| layer.columns)),
        has_windows: rows.slots > WINDOW,
        trains: rows.trains,
    };
    let warps = if rows.trains { 4 } else { 8 };
    // SAFETY: a warp reads the rows of one of the balls, and whole layers.
    unsafe {
        tower_kernel::launch_unchecked(
            input.client(),
            cubes(rows.balls.div_ceil(warps), shares, rows.networks),
            CubeDim::new_1d((warps * WARP) as u32),
            if shape.inputs.is_multiple_of(SIDE) {
                2
            } else {
                1
            },
            input.array(),
            first.argument(),
            second.argument(),
            last.argument(),
            index_array(rows.table),
            output.array(),
            rows.balls,
            rows.slots,
            last.columns,
            shape,
        );
    }
    output
}

/// The points from `first_row` on, with `last_row` in place of those after it. For each 16 terms and each tile of 8
/// points a lane has two registers, which are its part of a right factor. Two such tiles are also a left factor.
#[cube]
fn read_points<N: Size>(
    input: &Array<Vector<f32, N>>,
    first_row: usize,
    last_row: usize,
    #[comptime] width: usize,
) -> Array<u32> {
    let count = comptime!(8 * width.div_ceil(SIDE));
    let mut points = Array::<u32>::new(count);
    #[unroll]
    for register in 0..count {
        let row = usize::min(first_row + register % 8 / 2 * 8 + group(), last_row);
        let term = register / 8 * SIDE + register % 2 * 8 + 2 * member();
        if comptime!(width.is_multiple_of(SIDE)) {
            let pair = input[row * comptime!(width / 2) + term / 2];
            points[register] = halves(pair[0], pair[1]);
        } else {
            // The weights of the terms past the last are zero.
            let low = input[row * width + usize::min(term, comptime!(width - 1))];
            let high = input[row * width + usize::min(term + 1, comptime!(width - 1))];
            points[register] = halves(f32::cast_from(low), f32::cast_from(high));
        }
    }
    points
}

/// `points` after a layer with its bias and ReLU.
#[cube]
fn hidden(
    points: &Array<u32>,
    layer: &Layer,
    #[comptime] terms: usize,
    #[comptime] columns: usize,
) -> Array<u32> {
    let steps = comptime!(terms.div_ceil(SIDE));
    let mut output = Array::<u32>::new(comptime!(8 * columns / SIDE));
    #[unroll]
    for tile in 0..comptime!(columns / SIDE) {
        // The points are the left factor here, so that the sums lie as the next layer takes them.
        let mut sums = Array::<f32>::new(16usize);
        #[unroll]
        for entry in 0..16usize {
            let column = tile * SIDE + entry / 4 % 2 * 8 + 2 * member() + entry % 2;
            sums[entry] = layer.values[terms * columns + column];
        }
        #[unroll]
        for step in 0..steps {
            let weights = layer.fragments[(tile * steps + step) * WARP + UNIT_POS as usize % WARP];
            #[unroll]
            for part in 0..4usize {
                let (at, half) = (8 * step + part / 2 * 4, part % 2);
                add_f16(
                    (points[at], points[at + 2], points[at + 1], points[at + 3]),
                    (weights[half], weights[half + 2]),
                    &mut sums,
                    4 * part,
                );
            }
        }
        #[unroll]
        for register in 0..8usize {
            let at = register / 4 * 8 + register % 2 * 4 + register / 2 % 2 * 2;
            output[8 * tile + register] =
                halves(f32::max(sums[at], 0.0), f32::max(sums[at + 1], 0.0));
        }
    }
    output
}

/// Of a value for the channel g and one for g + 8 in each lane of a group, even lanes get the sum, or the maximum, of
/// the first, and odd lanes that of the second.
#[cube]
fn reduce(values: &Array<f32>, #[comptime] is_maximum: bool) -> f32 {
    let is_odd = member() % 2 == 1;
    let own = select(is_odd, values[1], values[0]);
    let other = plane_shuffle_xor(select(is_odd, values[0], values[1]), 1);
    let pair = if is_maximum {
        f32::max(own, other)
    } else {
        own + other
    };
    let other = plane_shuffle_xor(pair, 2);
    if is_maximum {
        f32::max(pair, other)
    } else {
        pair + other
    }
}

/// Some points of one ball.
#[derive(CubeType)]
struct Window {
    ball: usize,
    size: usize,
    first_slot: usize,
}

/// Merges the results of a `window` into those of its ball, for this warp's share of the channels.
#[cube]
fn pool(
    points: &Array<u32>,
    layer: &Layer,
    window: &Window,
    out: &mut Array<f32>,
    columns: usize,
    #[comptime] terms: usize,
    #[comptime] shape: Shape,
) {
    let trains = comptime!(shape.trains);
    let (network, steps, tiles) = (CUBE_POS_Z as usize, comptime!(terms / SIDE), columns / SIDE);
    let after_weights = start_of(&layer.span, network) + terms * columns;
    // The window's last point counts for itself less its copies.
    let copies = usize::max(window.first_slot + WINDOW, window.size) - window.size;
    let last_weight = select(member() == 3, 1.0f32 - copies as f32, 1.0f32);
    let first = network * tiles * steps * WARP + UNIT_POS as usize % WARP;
    let mut fragments = Array::<Fragment>::new(steps);
    #[unroll]
    for step in 0..steps {
        fragments[step] = layer.fragments[first + (CUBE_POS_Y as usize * steps + step) * WARP];
    }
    for tile in range_stepped(CUBE_POS_Y as usize, tiles, CUBE_COUNT_Y as usize) {
        let column = tile * SIDE + member() % 2 * 8 + group();
        let after = layer.values[after_weights + column];
        // The points are the right factor here, so that a lane has 8 of them for each of 2 channels.
        let mut sums = Array::<f32>::new(16usize);
        #[unroll]
        for entry in 0..16usize {
            sums[entry] = 0.0;
        }
        let next = first + usize::min(tile + CUBE_COUNT_Y as usize, tiles - 1) * steps * WARP;
        #[unroll]
        for step in 0..steps {
            let weights = fragments[step];
            // The next tile's weights are loaded while this one is multiplied.
            fragments[step] = layer.fragments[next + step * WARP];
            #[unroll]
            for part in 0..4usize {
                add_f16(
                    (weights[0], weights[1], weights[2], weights[3]),
                    (points[8 * step + 2 * part], points[8 * step + 2 * part + 1]),
                    &mut sums,
                    4 * part,
                );
            }
        }

        let mut largest = Array::<f32>::new(2usize);
        let mut totals = Array::<f32>::new(2usize);
        let mut squares = Array::<f32>::new(2usize);
        #[unroll]
        for half in 0..2usize {
            largest[half] = f32::new(f32::MIN);
            totals[half] = 0.0;
            squares[half] = 0.0;
            #[unroll]
            for point in 0..8usize {
                let value = sums[point / 2 * 4 + 2 * half + point % 2];
                let mut key = value;
                if trains {
                    // The slot replaces the last bits, so one maximum finds both.
                    let slot = (point / 2 * 8 + 2 * member() + point % 2) as u32;
                    key = f32::reinterpret(
                        u32::reinterpret(value) & comptime!(!(WINDOW as u32 - 1)) | slot,
                    );
                    let counted = value * select(point == 7, last_weight, 1.0f32);
                    totals[half] += counted;
                    squares[half] += counted * value;
                }
                largest[half] = f32::max(largest[half], key);
            }
        }
        let best = reduce(&largest, true);
        let is_first = window.first_slot == 0;
        if trains {
            let (mut total, mut square) = (
                sign_of(after) * reduce(&totals, false),
                reduce(&squares, false),
            );
            if member() < 2 {
                let at = window.ball * FINDINGS * columns + column;
                let mut is_best = true;
                if !is_first {
                    is_best = best > sign_of(after) * out[at + EXTREME * columns];
                    total += out[at + SUM * columns];
                    square += out[at + SQUARES * columns];
                }
                if is_best {
                    let slot = window.first_slot + u32::reinterpret(best) as usize % WINDOW;
                    out[at + EXTREME * columns] = sign_of(after) * best;
                    out[at + SLOT * columns] = usize::min(slot, window.size - 1) as f32;
                }
                out[at + SUM * columns] = total;
                out[at + SQUARES * columns] = square;
            }
        } else if member() < 2 {
            let mut earlier = 0.0f32;
            if !is_first {
                earlier = out[window.ball * columns + column];
            }
            out[window.ball * columns + column] = f32::max(best + after, earlier);
        }
    }
}

#[cube(launch_unchecked)]
fn tower_kernel<N: Size>(
    input: &Array<Vector<f32, N>>,
    first: &Layer,
    second: &Layer,
    last: &Layer,
    table: &Array<u32>,
    out: &mut Array<f32>,
    balls: usize,
    slots: usize,
    columns: usize,
    #[comptime] shape: Shape,
) {
    let own = ABSOLUTE_POS_X as usize / WARP;
    if own >= balls {
        terminate!();
    }
    let index = CUBE_POS_Z as usize * balls + own;
    let size = ball(table, index).size;
    let end = if shape.has_windows {
        size
    } else {
        1usize.runtime()
    };
    for first_slot in range_stepped(0usize, end, WINDOW) {
        let window = Window {
            ball: index,
            size,
            first_slot,
        };
        let points = read_points(
            input,
            index * slots + first_slot,
            index * slots + size - 1,
            shape.inputs,
        );
        if comptime!(shape.hidden.is_some()) {
            let (narrow, wide) = comptime!(shape.hidden.map_or((0, 0), <(usize, usize)>::from));
            let points = hidden(
                &hidden(&points, first, shape.inputs, narrow),
                second,
                narrow,
                wide,
            );
            pool(&points, last, &window, out, columns, wide, shape);
        } else {
            pool(&points, last, &window, out, columns, shape.inputs, shape);
        }
    }
}
