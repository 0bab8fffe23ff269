//! The kernels that give each thread one value: the loss, the optimiser, and folding a batch norm.

use cubecl::prelude::*;

use super::tensors::ball;
use crate::nn::kernels::adam::{ADAM_EPSILON, BETA1, BETA2};
use crate::nn::kernels::fused::NORM_EPSILON;

#[cube(launch)]
pub fn cross_entropy_backward(
    scores: &Array<f32>,
    table: &Array<u32>,
    gradient: &mut Array<f32>,
    correct: &mut Array<f32>,
    balls: usize,
    classes: usize,
    step: usize,
) {
    if ABSOLUTE_POS < balls {
        let (first, truth) = (ABSOLUTE_POS * classes, ball(table, ABSOLUTE_POS).class);
        let mut best = 0usize;
        for class in 0..classes {
            best = select(scores[first + class] > scores[first + best], class, best);
        }
        correct[step * balls + ABSOLUTE_POS] = select(best == truth, 1.0f32, 0.0f32);

        let mut total = 0.0f32;
        for class in 0..classes {
            total += f32::exp(scores[first + class] - scores[first + best]);
        }
        for class in 0..classes {
            let probability = f32::exp(scores[first + class] - scores[first + best]) / total;
            gradient[first + class] =
                (probability - select(class == truth, 1.0f32, 0.0f32)) / balls as f32;
        }
    }
}

#[cube(launch)]
pub fn adam(layer: &mut Array<f32>, moments: &mut Array<f32>, gradient: &Array<f32>, rate: f32) {
    if ABSOLUTE_POS < layer.len() {
        let grad = gradient[ABSOLUTE_POS];
        let mean = BETA1 * moments[ABSOLUTE_POS] + comptime!(1.0 - BETA1) * grad;
        let square =
            BETA2 * moments[layer.len() + ABSOLUTE_POS] + comptime!(1.0 - BETA2) * grad * grad;
        moments[ABSOLUTE_POS] = mean;
        moments[layer.len() + ABSOLUTE_POS] = square;
        layer[ABSOLUTE_POS] -= rate * mean / (f32::sqrt(square) + ADAM_EPSILON);
    }
}

#[cube(launch)]
pub fn add(first: &Array<f32>, second: &Array<f32>, sum: &mut Array<f32>) {
    if ABSOLUTE_POS < sum.len() {
        sum[ABSOLUTE_POS] = first[ABSOLUTE_POS] + second[ABSOLUTE_POS];
    }
}

#[cube(launch)]
pub fn fold(layer: &Array<f32>, statistics: &Array<f32>, folded: &mut Array<f32>, columns: usize) {
    if ABSOLUTE_POS < folded.len() {
        let (column, weights) = (ABSOLUTE_POS % columns, folded.len() - columns);
        let gain = layer[weights + column] / f32::sqrt(statistics[columns + column] + NORM_EPSILON);
        let bias = layer[weights + columns + column] - statistics[column] * gain;
        folded[ABSOLUTE_POS] = select(ABSOLUTE_POS < weights, layer[ABSOLUTE_POS] * gain, bias);
    }
}
