//! The last shared layer with its batch norm, ReLU and max pool, in training. A thread takes one channel of one ball.
//!
//! Unlike the CPU, it stores the points × channels product: that fits into a GPU's cache, and takes fewer launches.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::Gpu;
use super::norm::{self, cover_rows};
use super::product::{self, Finish};
use super::tensors::{Flat, ball, table};
use crate::algorithms::geometry::BALL_SIZE;
use crate::nn::fused::{BatchOn, Gradients, Running};

/// What the backward pass needs.
pub struct State<R: CubeRuntime> {
    product: Flat<R>,
    norm: Flat<R>,
    pub output: Flat<R>,
    /// For each ball and channel, which point won.
    winners: Flat<R>,
    /// And its product.
    winning: Flat<R>,
}

pub fn forward<R: CubeRuntime>(
    input: &Flat<R>,
    layer: &Flat<R>,
    running: Running<Gpu<R>>,
    batch: &BatchOn<Gpu<R>>,
) -> State<R> {
    let product = product::forward(input, layer, Finish::Nothing);
    let (balls, columns) = (batch.balls(), product.columns);
    let [norm, output, winners, winning] =
        [2, balls, balls, balls].map(|rows| input.sibling(rows, columns));
    pool_kernel::launch(
        input.client(),
        cover_rows(balls, columns, 1),
        norm::cube(),
        product.array(),
        norm::moments(&product).array(),
        layer.array(),
        table(batch),
        Flat::edit(running.statistics).array(),
        norm.array(),
        output.array(),
        winners.array(),
        winning.array(),
        balls,
        columns,
        running.momentum,
    );
    State {
        product,
        norm,
        output,
        winners,
        winning,
    }
}

pub fn backward<R: CubeRuntime>(
    input: &Flat<R>,
    layer: &Flat<R>,
    batch: &BatchOn<Gpu<R>>,
    state: State<R>,
    gradient: &Flat<R>,
) -> Gradients<Gpu<R>> {
    let State {
        product,
        norm,
        output,
        winners,
        winning,
    } = state;
    let (balls, columns) = (batch.balls(), product.columns);
    let sums = norm::gradient_sums(&winning, &output, gradient, &norm, 1.0);
    let in_layer = input.sibling(layer.rows, columns);
    unpool_kernel::launch(
        input.client(),
        cover_rows(balls, columns, 1),
        norm::cube(),
        product.array(),
        output.array(),
        winners.array(),
        gradient.array(),
        norm.array(),
        sums.array(),
        layer.array(),
        table(batch),
        in_layer.array(),
        balls,
        columns,
    );
    product::backward(input, layer, &product, in_layer)
}

#[cube(launch)]
fn pool_kernel(
    product: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    table: &Array<u32>,
    running: &mut Array<f32>,
    norm: &mut Array<f32>,
    output: &mut Array<f32>,
    winners: &mut Array<u32>,
    winning: &mut Array<f32>,
    balls: usize,
    columns: usize,
    momentum: f32,
) {
    let (mean, gain, shift) = norm::forward(product, sums, layer, running, norm, columns, momentum);
    let (index, column) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);
    if index < balls {
        let ball = ball(table, index);
        // Where the gain is negative, the smallest product wins.
        let sign = select(gain < 0.0, -1.0f32, 1.0f32);
        let mut best = f32::new(f32::MIN);
        let mut winner = 0u32;
        #[unroll]
        for slot in 0..BALL_SIZE {
            let value = sign
                * product[(ball.first_row + usize::min(slot, ball.size - 1)) * columns + column];
            winner = select(value > best, slot as u32, winner);
            best = f32::max(value, best);
        }
        output[index * columns + column] = f32::max((sign * best - mean) * gain + shift, 0.0);
        winners[index * columns + column] = winner;
        winning[index * columns + column] = sign * best;
    }
}

/// Replaces `product` by the gradient in it.
#[cube(launch)]
fn unpool_kernel(
    product: &mut Array<f32>,
    output: &Array<f32>,
    winners: &Array<u32>,
    gradient: &Array<f32>,
    norm: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    table: &Array<u32>,
    in_layer: &mut Array<f32>,
    balls: usize,
    columns: usize,
) {
    let slope = norm::backward(
        norm,
        sums,
        layer,
        in_layer,
        product.len() / columns,
        columns,
    );
    let (index, column) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);
    if index < balls {
        let (ball, unit) = (ball(table, index), index * columns + column);
        let (winner, pull) = (
            winners[unit] as usize,
            select(output[unit] > 0.0, gradient[unit], 0.0),
        );
        // Reading all before writing any lets the reads travel together.
        let mut values = Array::<f32>::new(BALL_SIZE);
        #[unroll]
        for slot in 0..BALL_SIZE {
            values[slot] =
                product[(ball.first_row + usize::min(slot, ball.size - 1)) * columns + column];
        }
        #[unroll]
        for slot in 0..BALL_SIZE {
            if slot < ball.size {
                product[(ball.first_row + slot) * columns + column] =
                    norm::through(&slope, values[slot], select(winner == slot, pull, 0.0));
            }
        }
    }
}
