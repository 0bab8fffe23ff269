//! The last shared layer with its batch norm, ReLU and max pool, without ever storing the points × channels product.
//!
//! With x the input, μ and C its mean and covariance, and W the weights, the product has the means μW and the
//! variances diag(WᵀCW). The gradient through the maximum reaches one point per channel, and the gradient through
//! the statistics is linear in x - μ.

use std::ops::Range;

use burn_flex::Flex;
use itertools::izip;
use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::affine::{Folded, Weights};
use super::buffer::{Buffer, Matrix, Values};
use super::matmul::{
    CHUNK_ROWS, Epilogue, PartialSums, add_rows, add_scaled, multiply, multiply_panels, product,
    scale_columns, transpose,
};
use super::norm::{Norm, NormGradient};
use super::points::split_by_balls;
use super::sparse::{Product, Sparse, Wide, WidePanels};
use super::tile::{Panels, View};
use crate::nn::kernels::batch::Batch;
use crate::nn::kernels::fused::{Gradients, RunningStats};

/// The balls of one task. Their points stay in the L2 cache while each panel passes over them.
const TASK_BALLS: usize = 8;

/// The channels whose gradients one task sums. They fit into the L1 cache beside one ball.
const TASK_CHANNELS: usize = 32;

/// What the backward pass needs.
pub struct State {
    /// For each ball and channel, the maximum product minus its mean.
    centred: Buffer,
    /// For each ball and channel, the point of the ball that has the maximum.
    argmax: Buffer,
    norm: Norm,
    /// μ.
    input_mean: Vec<f32>,
    /// CW.
    covariance_weights: Buffer,
}

pub fn predict(input: &Values, layer: &Folded, batch: &Batch<Flex>) -> Matrix {
    let outputs = layer.bias.len();
    let mut output = Buffer::dirty(batch.balls() * outputs);
    let Weights::Sparse(weights) = &layer.weights else {
        unreachable!("both networks pool a wide layer");
    };
    let tasks = output.par_chunks_mut(TASK_BALLS * outputs).enumerate();
    tasks.for_each(|(task, output)| {
        max_pool(input, weights, batch, task * TASK_BALLS, output, None);
        for row in output.chunks_exact_mut(outputs) {
            for (value, bias) in row.iter_mut().zip(&layer.bias) {
                *value = (*value + bias).max(0.0);
            }
        }
    });
    output.into_matrix(outputs)
}

pub fn forward(
    input: &Values,
    layer: &Values,
    running: RunningStats<Flex>,
    batch: &Batch<Flex>,
) -> (Matrix, State) {
    let (inputs, outputs) = (input.columns, layer.columns);
    let weights = &layer[..inputs * outputs];
    let (input_mean, covariance) = mean_and_covariance(input);
    let covariance_weights = product(View::new(&covariance, inputs), View::new(weights, outputs));
    let mut statistics = vec![0.0; 2 * outputs];
    let (means, variances) = statistics.split_at_mut(outputs);
    let rows = (weights.chunks(outputs), covariance_weights.chunks(outputs));
    for (weights, cw, input_mean) in izip!(rows.0, rows.1, &input_mean) {
        for (mean, variance, weight, cw) in izip!(&mut *means, &mut *variances, weights, cw) {
            *mean += input_mean * weight;
            *variance += weight * cw;
        }
    }
    variances
        .iter_mut()
        .for_each(|variance| *variance = variance.max(0.0));
    let norm = Norm::of_batch(layer, &statistics, running);

    // Where the gain is negative, the smallest product gives the maximum.
    let signs: Vec<f32> = norm.gain.iter().map(|gain| gain.signum()).collect();
    let signed = WidePanels::arrange(View::new(&scale_columns(weights, &signs), outputs), |row| {
        row
    });
    let [mut output, mut centred, mut argmax] =
        [(); 3].map(|()| Buffer::dirty(batch.balls() * outputs));
    let tasks = [&mut output, &mut centred, &mut argmax]
        .map(|all| all.par_chunks_mut(TASK_BALLS * outputs));
    let tasks = <(_, _, _)>::from(tasks).into_par_iter().enumerate();
    tasks.for_each(|(task, (output, centred, argmax))| {
        let first_ball = task * TASK_BALLS;
        max_pool(input, &signed, batch, first_ball, centred, Some(argmax));
        let [signs, mean, gain, shift] =
            [&signs, &norm.mean, &norm.gain, &norm.shift].map(|row| &row[..outputs]);
        for (output, centred) in output
            .chunks_exact_mut(outputs)
            .zip(centred.chunks_exact_mut(outputs))
        {
            for channel in 0..outputs {
                centred[channel] = centred[channel] * signs[channel] - mean[channel];
                output[channel] = (centred[channel] * gain[channel] + shift[channel]).max(0.0);
            }
        }
    });
    let state = State {
        centred,
        argmax,
        norm,
        input_mean,
        covariance_weights,
    };
    (output.into_matrix(outputs), state)
}

pub fn backward(
    input: &Values,
    layer: &Values,
    batch: &Batch<Flex>,
    state: State,
    gradient: &Values,
) -> Gradients<Flex> {
    let (mut max_grads, norm) = (state.centred, state.norm);
    let (inputs, outputs) = (input.columns, layer.columns);
    let weights = View::of(layer).rows(0..inputs);
    let mut layer_grad = Buffer::dirty(layer.len());
    let (weight_grad, norm_grad) = layer_grad.split_at_mut(inputs * outputs);
    into_max_grads(&norm, gradient, &mut max_grads, norm_grad);
    let NormGradient { offset, slope } = norm.backward(norm_grad, input.rows);
    let maxima = Maxima {
        batch,
        argmax: &state.argmax,
        max_grads: &max_grads,
        channels: outputs,
        inputs,
    };

    let input_gradient = || {
        // Through the statistics it is x × mixing + bias, where mixing = -W diag(slope) Wᵀ.
        let by_channel = transpose(weights);
        let negated = |row: &[f32]| row.iter().map(|value| -value).collect::<Vec<_>>();
        let scaled = scale_columns(&layer[..inputs * outputs], &negated(&slope));
        let by_channel_view = View::new(&by_channel, inputs);
        let mixing = product(View::new(&scaled, outputs), by_channel_view);
        let mixing = Panels::pack(View::new(&mixing, inputs));
        let constant: Vec<f32> = (0..outputs)
            .map(|channel| slope[channel] * norm.mean[channel] - offset[channel])
            .collect();
        let bias = product(View::new(&constant, outputs), by_channel_view);

        let mut input_grad = Buffer::dirty(input.len());
        let tasks = split_by_balls(&mut input_grad, inputs, batch, TASK_BALLS);
        tasks.for_each(|(balls, input_grad)| {
            let first = batch.rows_of(balls.start).start;
            let points = View::of(input).rows(first..first + input_grad.len() / inputs);
            let epilogue = Epilogue::bias(&bias, false);
            multiply_panels(points, &mixing.borrowed(), epilogue, input_grad);
            scatter_to_points(&maxima, balls, &by_channel, input_grad);
        });
        input_grad
    };
    let weight_gradient = || {
        let rows = input.rows as f32;
        let mut by_channel = Buffer::zeroed(outputs * inputs);
        by_channel
            .par_chunks_mut(TASK_CHANNELS * inputs)
            .enumerate()
            .for_each(|(task, sums)| gather_to_weights(&maxima, task * TASK_CHANNELS, input, sums));
        let direct = transpose(View::new(&by_channel, inputs));
        for (out, direct, cw, mean) in izip!(
            weight_grad.chunks_mut(outputs),
            direct.chunks(outputs),
            state.covariance_weights.chunks(outputs),
            &state.input_mean
        ) {
            for (out, direct, cw, offset, slope) in izip!(out, direct, cw, &offset, &slope) {
                *out = direct - rows * (mean * offset + cw * slope);
            }
        }
    };
    let (input_grad, ()) = rayon::join(input_gradient, weight_gradient);
    Gradients {
        input: input_grad.into_matrix(inputs),
        weights: layer_grad.into_matrix(outputs),
    }
}

fn mean_and_covariance(input: &Values) -> (Vec<f32>, Buffer) {
    let width = input.columns;
    let mut moments = PartialSums::new(input.rows, (width + 1) * width);
    input
        .par_chunks(CHUNK_ROWS * width)
        .zip(moments.each())
        .for_each(|(points, moments)| {
            let (products, sums) = moments.split_at_mut(width * width);
            let view = View::new(points, width);
            multiply(view.transposed(), view, products);
            sums.fill(0.0);
            add_rows(points, sums);
        });
    let (mut moments, inverse_rows) = (moments.sum(), 1.0 / input.rows as f32);
    let sums = &moments[width * width..];
    let mean = Vec::from_iter(sums.iter().map(|sum| sum * inverse_rows));
    moments.truncate(width * width);
    for (row, row_mean) in moments.chunks_mut(width).zip(&mean) {
        for (entry, column_mean) in row.iter_mut().zip(&mean) {
            *entry = *entry * inverse_rows - row_mean * column_mean;
        }
    }
    (mean, moments)
}

/// Replaces each centred maximum by the gradient of its product, and takes the sums for [`Norm::backward`].
fn into_max_grads(norm: &Norm, gradient: &[f32], centred: &mut [f32], sums: &mut [f32]) {
    let width = norm.gain.len();
    sums.fill(0.0);
    let (scales, shifts) = sums.split_at_mut(width);
    let shifts = &mut shifts[..width];
    let (gain, shift) = (&norm.gain[..width], &norm.shift[..width]);
    for (centred, gradient) in centred
        .chunks_exact_mut(width)
        .zip(gradient.chunks_exact(width))
    {
        for channel in 0..width {
            let is_active = centred[channel] * gain[channel] + shift[channel] > 0.0;
            let gradient = gradient[channel] * f32::from(is_active);
            scales[channel] += gradient * centred[channel];
            shifts[channel] += gradient;
            centred[channel] = gradient * gain[channel];
        }
    }
}

/// For as many balls from `first_ball` as `best` has rows: each channel's largest product, and which point has it.
#[pulp::with_simd(max_pool = Arch::new())]
#[inline(always)]
fn max_pool_with<'a, S: Simd>(
    simd: S,
    input: &'a Values,
    weights: &'a WidePanels,
    batch: &'a Batch<Flex>,
    first_ball: usize,
    best: &'a mut [f32],
    argmax: Option<&'a mut [f32]>,
) {
    let panels = weights.columns() * size_of::<f32>() / size_of::<Wide<S>>();
    best.fill(f32::NEG_INFINITY);
    let best: &mut [Wide<S>] = bytemuck::cast_slice_mut(best);
    let argmax = argmax.unwrap_or_default();
    argmax.fill(0.0);
    let argmax: &mut [Wide<S>] = bytemuck::cast_slice_mut(argmax);

    // For each row: where its ball's maxima start, and its place in that ball.
    let mut places = Vec::with_capacity(TASK_BALLS * batch.slots());
    for ball in 0..best.len() / panels {
        let points = 0..batch.rows_of(first_ball + ball).len() as u32;
        places.extend(points.map(|point| (ball * panels, point as f32)));
    }
    let first = batch.rows_of(first_ball).start * input.columns;
    let product = Product {
        left: &Sparse::new(&input[first..][..places.len() * input.columns]),
        right: weights,
        rows: places.len(),
    };
    for panel in 0..panels {
        product.in_panel(
            simd,
            panel,
            bytemuck::Zeroable::zeroed(),
            weights.in_order(),
            #[inline(always)]
            |row, sums| {
                let (start, point) = places[row];
                let best = &mut best[start + panel];
                if let Some(argmax) = argmax.get_mut(start + panel) {
                    for at in 0..sums.len() {
                        let is_larger = simd.greater_than_f32s(sums[at], best[at]);
                        argmax[at] =
                            simd.select_f32s(is_larger, simd.splat_f32s(point), argmax[at]);
                    }
                }
                for (best, sum) in best.iter_mut().zip(sums) {
                    *best = simd.max_f32s(sum, *best);
                }
            },
        );
    }
}

/// For each ball and channel, the point with the maximum and the gradient of its product.
struct Maxima<'a> {
    batch: &'a Batch<Flex>,
    argmax: &'a [f32],
    max_grads: &'a [f32],
    channels: usize,
    inputs: usize,
}

impl Maxima<'_> {
    /// From `first_channel` on: the offset of the argmax point among the values of `ball`, and its gradient.
    #[inline(always)]
    fn of(&self, ball: usize, first_channel: usize) -> impl Iterator<Item = (usize, f32)> {
        let entries = ball * self.channels + first_channel..(ball + 1) * self.channels;
        let starts = self.argmax[entries.clone()]
            .iter()
            .map(|&index| usize::from(index as u8) * self.inputs);
        starts.zip(self.max_grads[entries].iter().copied())
    }
}

/// Adds the weights of each channel to the gradient of its argmax point.
#[pulp::with_simd(scatter_to_points = Arch::new())]
#[inline(always)]
fn scatter_to_points_with<'a, S: Simd>(
    simd: S,
    maxima: &'a Maxima<'a>,
    balls: Range<usize>,
    weights: &'a [f32],
    points: &'a mut [f32],
) {
    let first = maxima.batch.rows_of(balls.start).start;
    for ball in balls {
        let points = &mut points[(maxima.batch.rows_of(ball).start - first) * maxima.inputs..];
        for ((index, gradient), weights) in
            maxima.of(ball, 0).zip(weights.chunks_exact(maxima.inputs))
        {
            let point = &mut points[index..][..maxima.inputs];
            add_scaled(simd, gradient, weights, point);
        }
    }
}

/// Adds the argmax point of each channel to the gradient of that channel's weights.
#[pulp::with_simd(gather_to_weights = Arch::new())]
#[inline(always)]
fn gather_to_weights_with<'a, S: Simd>(
    simd: S,
    maxima: &'a Maxima<'a>,
    first_channel: usize,
    points: &'a [f32],
    weights: &'a mut [f32],
) {
    for ball in 0..maxima.batch.balls() {
        let points = &points[maxima.batch.rows_of(ball).start * maxima.inputs..];
        for ((index, gradient), weights) in maxima
            .of(ball, first_channel)
            .zip(weights.chunks_exact_mut(maxima.inputs))
        {
            add_scaled(simd, gradient, &points[index..][..maxima.inputs], weights);
        }
    }
}
