//! The loss and the optimiser.

use burn_flex::Flex;
use itertools::izip;
use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::buffer::{Buffer, Matrix, Values};
use crate::nn::Prediction;
use crate::nn::kernels::adam::{ADAM_EPSILON, BETA1, BETA2};
use crate::nn::kernels::batch::Batch;

/// The parameters that one task updates.
const TASK_SIZE: usize = 1 << 14;

/// Smaller moments become zero. Those of dead units would decay into subnormal numbers, which are very slow.
const MIN_MOMENT: f32 = 1e-30;

/// The gradient of the scores, and whether each ball was classified correctly.
pub fn cross_entropy_backward(scores: &Values, batch: &Batch<Flex>) -> (Matrix, Vec<f32>) {
    let mut correct = vec![0.0; scores.rows];
    let mut gradient = Buffer::dirty(scores.len());
    for (ball, gradient) in gradient.chunks_mut(scores.columns).enumerate() {
        let (row, truth) = (scores.row(ball), batch.class(ball));
        let prediction = Prediction::from_scores(row);
        let best = usize::from(prediction.class);
        correct[ball] = f32::from(best == truth);
        for (class, gradient) in gradient.iter_mut().enumerate() {
            let probability = prediction.confidence * (row[class] - row[best]).exp();
            *gradient = (probability - f32::from(class == truth)) / scores.rows as f32;
        }
    }
    (gradient.into_matrix(scores.columns), correct)
}

pub fn adam(layer: &mut [f32], moments: &mut [f32], gradient: &[f32], rate: f32) {
    let (means, squares) = moments.split_at_mut(layer.len());
    let [layer, means, squares] = [layer, means, squares].map(|all| all.par_chunks_mut(TASK_SIZE));
    let tasks = (layer, means, squares, gradient.par_chunks(TASK_SIZE)).into_par_iter();
    tasks.for_each(|(values, means, squares, gradient)| {
        adam_task(values, means, squares, gradient, rate)
    });
}

#[pulp::with_simd(adam_task = Arch::new())]
#[inline(always)]
fn adam_task_with<'a, S: Simd>(
    _simd: S,
    values: &'a mut [f32],
    means: &'a mut [f32],
    squares: &'a mut [f32],
    gradient: &'a [f32],
    rate: f32,
) {
    let flushed = |moment: f32| {
        if moment.abs() < MIN_MOMENT {
            0.0
        } else {
            moment
        }
    };
    for (value, mean, square, gradient) in izip!(values, means, squares, gradient) {
        *mean = flushed(BETA1 * *mean + (1.0 - BETA1) * gradient);
        *square = flushed(BETA2 * *square + (1.0 - BETA2) * gradient * gradient);
        *value -= rate * *mean / (square.sqrt() + ADAM_EPSILON);
    }
}
