//! The last shared layer with its batch norm, ReLU and max pool, without ever storing the points × channels product.
//!
//! With x the input, μ and C its mean and covariance, and W the weights, the product has the means μW and the
//! variances diag(WᵀCW). The gradient through the maximum reaches one point a channel, and the gradient through the
//! statistics is linear in x - μ.

use std::ops::Range;

use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::buffer::{Buffer, Values};
use super::norm::Norm;
use super::product::{
    CHUNK_ROWS, Finish, Parts, add_rows, add_scaled, multiply, multiply_panels, product, transpose,
};
use super::tile::{Panels, PanelsRef, View, store, tile, tile_rows};
use super::{Cpu, Folded, split_by_balls};
use crate::nn::fused::{BatchOn, Gradients, Matrix, Running};

/// The balls of one task. Their points stay in the second-level cache while each panel passes over them.
const TASK_BALLS: usize = 8;

/// The channels whose gradients one task sums. They fit into the first-level cache beside one ball.
const TASK_CHANNELS: usize = 32;

/// What the backward pass needs.
pub struct State {
    /// For each ball and channel, the winning product minus its mean.
    centred: Buffer,
    /// For each ball and channel, which point of the ball won.
    winners: Buffer,
    norm: Norm,
    /// μ.
    input_mean: Vec<f32>,
    /// CW.
    covariance_weights: Buffer,
}

pub fn predict(input: &Values, layer: &Folded, batch: &BatchOn<Cpu>) -> Matrix<Cpu> {
    let outputs = layer.bias.len();
    let mut output = Buffer::dirty(batch.balls() * outputs);
    output
        .par_chunks_mut(TASK_BALLS * outputs)
        .enumerate()
        .for_each(|(task, output)| {
            maxima(
                View::of(input),
                &layer.weights.borrowed(),
                batch,
                task * TASK_BALLS,
                output,
                None,
            );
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
    running: Running<Cpu>,
    batch: &BatchOn<Cpu>,
) -> (Matrix<Cpu>, State) {
    let (inputs, outputs) = (input.columns, layer.columns);
    let weights = &layer[..inputs * outputs];
    let (input_mean, covariance) = mean_and_covariance(input);
    let covariance_weights = product(View::new(&covariance, inputs), View::new(weights, outputs));
    let mut statistics = vec![0.0; 2 * outputs];
    let (means, variances) = statistics.split_at_mut(outputs);
    for ((weights, spread), input_mean) in weights
        .chunks(outputs)
        .zip(covariance_weights.chunks(outputs))
        .zip(&input_mean)
    {
        for (((mean, variance), weight), spread) in means
            .iter_mut()
            .zip(&mut *variances)
            .zip(weights)
            .zip(spread)
        {
            *mean += input_mean * weight;
            *variance += weight * spread;
        }
    }
    variances
        .iter_mut()
        .for_each(|variance| *variance = variance.max(0.0));
    let norm = Norm::of_batch(layer, &statistics, running);

    // Where the gain is negative, the smallest product wins.
    let signs: Vec<f32> = norm.gain.iter().map(|gain| gain.signum()).collect();
    let signed = Panels::pack(View::new(&scale_columns(weights, &signs), outputs));
    let [mut output, mut centred, mut winners] =
        [(); 3].map(|()| Buffer::dirty(batch.balls() * outputs));
    let task = TASK_BALLS * outputs;
    (output
        .par_chunks_mut(task)
        .zip(centred.par_chunks_mut(task))
        .zip(winners.par_chunks_mut(task))
        .enumerate())
    .for_each(|(task, ((output, centred), winners))| {
        maxima(
            View::of(input),
            &signed.borrowed(),
            batch,
            task * TASK_BALLS,
            centred,
            Some(winners),
        );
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
    (
        output.into_matrix(outputs),
        State {
            centred,
            winners,
            norm,
            input_mean,
            covariance_weights,
        },
    )
}

pub fn backward(
    input: &Values,
    layer: &Values,
    batch: &BatchOn<Cpu>,
    state: State,
    gradient: &Values,
) -> Gradients<Cpu> {
    let State {
        centred: mut pulls,
        winners,
        norm,
        input_mean,
        covariance_weights,
    } = state;
    let (inputs, outputs) = (input.columns, layer.columns);
    let weights = View::of(layer).rows(0..inputs);
    let mut in_layer = Buffer::dirty(layer.len());
    let (in_weights, in_norm) = in_layer.split_at_mut(inputs * outputs);
    into_pulls(&norm, gradient, &mut pulls, in_norm);
    let through = norm.backward(in_norm, input.rows);
    let wins = Wins {
        batch,
        winners: &winners,
        pulls: &pulls,
        channels: outputs,
        inputs,
    };

    let input_gradient = || {
        // Through the statistics it is x × mixing + bias, where mixing = -W diag(slope) Wᵀ.
        let by_channel = transpose(weights);
        let negated = |row: &[f32]| row.iter().map(|value| -value).collect::<Vec<_>>();
        let sloped = scale_columns(&layer[..inputs * outputs], &negated(&through.slope));
        let mixing = Panels::pack(View::new(
            &product(View::new(&sloped, outputs), View::new(&by_channel, inputs)),
            inputs,
        ));
        let constant: Vec<f32> = (0..outputs)
            .map(|channel| through.slope[channel] * norm.mean[channel] - through.offset[channel])
            .collect();
        let bias = product(
            View::new(&constant, outputs),
            View::new(&by_channel, inputs),
        );

        let mut in_input = Buffer::dirty(input.len());
        split_by_balls(&mut in_input, inputs, batch, TASK_BALLS).for_each(|(balls, in_input)| {
            let first = batch.rows_of(balls.start).start;
            let points = View::of(input).rows(first..first + in_input.len() / inputs);
            multiply_panels(
                points,
                &mixing.borrowed(),
                Finish {
                    bias: Some(&bias),
                    rectify: false,
                },
                in_input,
            );
            pull_points(&wins, balls, &by_channel, in_input);
        });
        in_input
    };
    let weight_gradient = || {
        let rows = input.rows as f32;
        let mut by_channel = Buffer::zeroed(outputs * inputs);
        by_channel
            .par_chunks_mut(TASK_CHANNELS * inputs)
            .enumerate()
            .for_each(|(task, sums)| pull_weights(&wins, task * TASK_CHANNELS, input, sums));
        let pulled = transpose(View::new(&by_channel, inputs));
        for (((out, pulled), spread), mean) in in_weights
            .chunks_mut(outputs)
            .zip(pulled.chunks(outputs))
            .zip(covariance_weights.chunks(outputs))
            .zip(&input_mean)
        {
            for ((((out, pulled), spread), offset), slope) in out
                .iter_mut()
                .zip(pulled)
                .zip(spread)
                .zip(&through.offset)
                .zip(&through.slope)
            {
                *out = pulled - rows * (mean * offset + spread * slope);
            }
        }
    };
    let (in_input, ()) = rayon::join(input_gradient, weight_gradient);
    Gradients {
        input: in_input.into_matrix(inputs),
        weights: in_layer.into_matrix(outputs),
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

fn mean_and_covariance(input: &Values) -> (Vec<f32>, Buffer) {
    let width = input.columns;
    let mut moments = Parts::new(input.rows, (width + 1) * width);
    input
        .par_chunks(CHUNK_ROWS * width)
        .zip(moments.each())
        .for_each(|(points, moments)| {
            let (products, sums) = moments.split_at_mut(width * width);
            multiply(
                View::new(points, width).transposed(),
                View::new(points, width),
                products,
            );
            sums.fill(0.0);
            add_rows(points, sums);
        });
    let (mut moments, share) = (moments.sum(), 1.0 / input.rows as f32);
    let mean: Vec<f32> = moments[width * width..]
        .iter()
        .map(|sum| sum * share)
        .collect();
    moments.truncate(width * width);
    for (row, row_mean) in moments.chunks_mut(width).zip(&mean) {
        for (entry, column_mean) in row.iter_mut().zip(&mean) {
            *entry = *entry * share - row_mean * column_mean;
        }
    }
    (mean, moments)
}

/// Replaces each centred winner by the gradient in its product, and takes the sums for [`Norm::backward`].
fn into_pulls(norm: &Norm, gradient: &[f32], centred: &mut [f32], sums: &mut [f32]) {
    let width = norm.gain.len();
    sums.fill(0.0);
    let (scales, shifts) = sums.split_at_mut(width);
    let (shifts, gain, shift) = (
        &mut shifts[..width],
        &norm.gain[..width],
        &norm.shift[..width],
    );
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
#[pulp::with_simd(maxima = Arch::new())]
#[inline(always)]
fn maxima_with<'a, S: Simd>(
    simd: S,
    input: View<'a>,
    weights: &'a PanelsRef<'a>,
    batch: &'a BatchOn<Cpu>,
    first_ball: usize,
    best: &'a mut [f32],
    winners: Option<&'a mut [f32]>,
) {
    let (outputs, zero, mut winners) = (weights.columns, simd.splat_f32s(0.0), winners);
    for panel in 0..outputs / (2 * S::F32_LANES) {
        for (ball, best) in best.chunks_exact_mut(outputs).enumerate() {
            let points = input.rows(batch.rows_of(first_ball + ball));
            let (mut largest, mut winner) = ([simd.splat_f32s(f32::NEG_INFINITY); 2], [zero; 2]);
            for first in (0..points.rows).step_by(tile_rows::<S>()) {
                let sums = tile(simd, points, first, weights, panel, [zero; 2]);
                for (offset, pair) in sums.iter().enumerate().take(tile_rows::<S>()) {
                    for half in 0..2 {
                        // A row that repeats the last point is never strictly larger.
                        if winners.is_some() {
                            let wins = simd.greater_than_f32s(pair[half], largest[half]);
                            winner[half] = simd.select_f32s(
                                wins,
                                simd.splat_f32s((first + offset) as i32 as f32),
                                winner[half],
                            );
                        }
                        largest[half] = simd.max_f32s(pair[half], largest[half]);
                    }
                }
            }
            store(simd, best, panel, largest);
            if let Some(winners) = &mut winners {
                store(
                    simd,
                    &mut winners[ball * outputs..][..outputs],
                    panel,
                    winner,
                );
            }
        }
    }
}

/// For each ball and channel, the point that won and the gradient in its product.
struct Wins<'a> {
    batch: &'a BatchOn<Cpu>,
    winners: &'a [f32],
    pulls: &'a [f32],
    channels: usize,
    inputs: usize,
}

impl Wins<'_> {
    /// From `first_channel` on: where the winner starts among the values of `ball`, and its pull.
    #[inline(always)]
    fn of(&self, ball: usize, first_channel: usize) -> impl Iterator<Item = (usize, f32)> {
        let entries = ball * self.channels + first_channel..(ball + 1) * self.channels;
        let starts = self.winners[entries.clone()]
            .iter()
            .map(|&winner| usize::from(winner as u8) * self.inputs);
        starts.zip(self.pulls[entries].iter().copied())
    }
}

/// Adds the weights of each channel to the gradient of the point that won it.
#[pulp::with_simd(pull_points = Arch::new())]
#[inline(always)]
fn pull_points_with<'a, S: Simd>(
    simd: S,
    wins: &'a Wins<'a>,
    balls: Range<usize>,
    weights: &'a [f32],
    points: &'a mut [f32],
) {
    let first = wins.batch.rows_of(balls.start).start;
    for ball in balls {
        let points = &mut points[(wins.batch.rows_of(ball).start - first) * wins.inputs..];
        for ((winner, pull), weights) in wins.of(ball, 0).zip(weights.chunks_exact(wins.inputs)) {
            add_scaled(simd, pull, weights, &mut points[winner..][..wins.inputs]);
        }
    }
}

/// Adds the point that won each channel to the gradient of that channel's weights.
#[pulp::with_simd(pull_weights = Arch::new())]
#[inline(always)]
fn pull_weights_with<'a, S: Simd>(
    simd: S,
    wins: &'a Wins<'a>,
    first_channel: usize,
    points: &'a [f32],
    weights: &'a mut [f32],
) {
    for ball in 0..wins.batch.balls() {
        let points = &points[wins.batch.rows_of(ball).start * wins.inputs..];
        for ((winner, pull), weights) in wins
            .of(ball, first_channel)
            .zip(weights.chunks_exact_mut(wins.inputs))
        {
            add_scaled(simd, pull, &points[winner..][..wins.inputs], weights);
        }
    }
}
