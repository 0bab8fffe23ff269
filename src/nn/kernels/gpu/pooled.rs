//! The last shared layer with its batch norm, ReLU and max pool, in training. A thread takes one channel of one ball.
//!
//! Unlike the CPU, it stores the points × channels product: that fits into a GPU's cache, and takes fewer launches.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::matmul::{self, Epilogue};
use super::norm::{self, cubes_for_rows};
use super::tensors::{Gpu, GpuMatrix, ball, table};
use crate::algorithms::geometry::BALL_SIZE;
use crate::nn::kernels::batch::Batch;
use crate::nn::kernels::fused::{Forward, RunningStats};

pub fn forward<'a, R: CubeRuntime>(
    input: GpuMatrix<R>,
    layer: GpuMatrix<R>,
    running: RunningStats<Gpu<R>>,
    batch: &'a Batch<Gpu<R>>,
) -> Forward<'a, Gpu<R>> {
    let product = matmul::forward(&input, &layer, Epilogue::None);
    let (balls, columns) = (batch.balls(), product.columns);
    // For each ball and channel, `argmax` has the point with the maximum, and `maxima` its product.
    let [norm, output, argmax, maxima] =
        [2, balls, balls, balls].map(|rows| input.empty(rows, columns));
    pool_kernel::launch(
        input.client(),
        cubes_for_rows(balls, columns, 1),
        norm::cube_dim(),
        product.array(),
        norm::moments(&product).array(),
        layer.array(),
        table(batch),
        GpuMatrix::edit(running.statistics).array(),
        norm.array(),
        output.array(),
        argmax.array(),
        maxima.array(),
        balls,
        columns,
        running.momentum,
    );
    let result = output.matrix();
    let backward = move |gradient| {
        let gradient = GpuMatrix::of(&gradient);
        let sums = norm::gradient_sums(&maxima, &output, &gradient, &norm, 1.0);
        let layer_grad = input.empty(layer.rows, columns);
        unpool_kernel::launch(
            input.client(),
            cubes_for_rows(balls, columns, 1),
            norm::cube_dim(),
            product.array(),
            output.array(),
            argmax.array(),
            gradient.array(),
            norm.array(),
            sums.array(),
            layer.array(),
            table(batch),
            layer_grad.array(),
            balls,
            columns,
        );
        matmul::backward(&input, &layer, &product, layer_grad)
    };
    (result, Box::new(backward))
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
    argmax: &mut Array<u32>,
    maxima: &mut Array<f32>,
    balls: usize,
    columns: usize,
    momentum: f32,
) {
    let (mean, gain, shift) = norm::forward(product, sums, layer, running, norm, columns, momentum);
    let (index, column) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);
    if index < balls {
        let ball = ball(table, index);
        // Where the gain is negative, the smallest product gives the maximum.
        let sign = select(gain < 0.0, -1.0f32, 1.0f32);
        let mut best = f32::new(f32::MIN);
        let mut best_slot = 0u32;
        #[unroll]
        for slot in 0..BALL_SIZE {
            let value = sign
                * product[(ball.first_row + usize::min(slot, ball.size - 1)) * columns + column];
            best_slot = select(value > best, slot as u32, best_slot);
            best = f32::max(value, best);
        }
        output[index * columns + column] = f32::max((sign * best - mean) * gain + shift, 0.0);
        argmax[index * columns + column] = best_slot;
        maxima[index * columns + column] = sign * best;
    }
}

/// Replaces `product` by its gradient.
#[cube(launch)]
fn unpool_kernel(
    product: &mut Array<f32>,
    output: &Array<f32>,
    argmax: &Array<u32>,
    gradient: &Array<f32>,
    norm: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    table: &Array<u32>,
    layer_grad: &mut Array<f32>,
    balls: usize,
    columns: usize,
) {
    let rows = product.len() / columns;
    let coefficients = norm::backward(norm, sums, layer, layer_grad, rows, columns);
    let (index, column) = (ABSOLUTE_POS_Y as usize, ABSOLUTE_POS_X as usize);
    if index < balls {
        let (ball, unit) = (ball(table, index), index * columns + column);
        let best_slot = argmax[unit] as usize;
        let masked = select(output[unit] > 0.0, gradient[unit], 0.0);
        // Reading all before writing any lets the reads overlap.
        let mut values = Array::<f32>::new(BALL_SIZE);
        #[unroll]
        for slot in 0..BALL_SIZE {
            values[slot] =
                product[(ball.first_row + usize::min(slot, ball.size - 1)) * columns + column];
        }
        #[unroll]
        for slot in 0..BALL_SIZE {
            if slot < ball.size {
                product[(ball.first_row + slot) * columns + column] = norm::input_gradient(
                    &coefficients,
                    values[slot],
                    select(best_slot == slot, masked, 0.0),
                );
            }
        }
    }
}
