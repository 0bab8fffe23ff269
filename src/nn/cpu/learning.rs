//! The loss and the optimiser.

use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::Cpu;
use super::buffer::{Buffer, Values};
use crate::nn::Prediction;
use crate::nn::fused::{ADAM_EPSILON, BatchOn, MEAN_DECAY, Matrix, SQUARE_DECAY};

/// The parameters that one task updates.
const TASK_SIZE: usize = 1 << 14;

/// Smaller moments become zero. Those of dead units would decay into subnormal numbers, which are very slow.
const SMALLEST_MOMENT: f32 = 1e-30;

/// The gradient in the scores, and whether each ball was a hit.
pub fn cross_entropy_backward(scores: &Values, batch: &BatchOn<Cpu>) -> (Matrix<Cpu>, Vec<f32>) {
    let mut hits = vec![0.0; scores.rows];
    let mut gradient = Buffer::dirty(scores.len());
    for (ball, gradient) in gradient.chunks_mut(scores.columns).enumerate() {
        let (row, truth) = (scores.row(ball), batch.class(ball));
        let Prediction {
            class: best,
            confidence,
        } = Prediction::from_scores(row);
        hits[ball] = f32::from(usize::from(best) == truth);
        for (class, gradient) in gradient.iter_mut().enumerate() {
            let probability = confidence * (row[class] - row[usize::from(best)]).exp();
            *gradient = (probability - f32::from(class == truth)) / scores.rows as f32;
        }
    }
    (gradient.into_matrix(scores.columns), hits)
}

pub fn adam(layer: &mut [f32], moments: &mut [f32], gradient: &[f32], rate: f32) {
    let (means, squares) = moments.split_at_mut(layer.len());
    let moments = means
        .par_chunks_mut(TASK_SIZE)
        .zip(squares.par_chunks_mut(TASK_SIZE));
    (layer
        .par_chunks_mut(TASK_SIZE)
        .zip(moments)
        .zip(gradient.par_chunks(TASK_SIZE)))
    .for_each(|((values, (means, squares)), gradient)| {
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
        if moment.abs() < SMALLEST_MOMENT {
            0.0
        } else {
            moment
        }
    };
    for (((value, mean), square), gradient) in
        values.iter_mut().zip(means).zip(squares).zip(gradient)
    {
        *mean = flushed(MEAN_DECAY * *mean + (1.0 - MEAN_DECAY) * gradient);
        *square = flushed(SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * gradient * gradient);
        *value -= rate * *mean / (square.sqrt() + ADAM_EPSILON);
    }
}
