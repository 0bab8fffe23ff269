//! The Adam optimiser (Kingma and Ba, 2015).

use burn::prelude::*;

use super::tensor::Matrix;

/// The decay of the first moment, the mean gradient.
pub const BETA1: f32 = 0.9;
/// The decay of the second moment, the mean squared gradient.
pub const BETA2: f32 = 0.999;
pub const ADAM_EPSILON: f32 = 1e-8;

/// `rate` with the bias correction for this `update`, counted from 1.
pub fn bias_corrected(rate: f32, update: usize) -> f32 {
    let correction = |beta: f32| 1.0 - beta.powf(update as f32);
    rate * correction(BETA2).sqrt() / correction(BETA1)
}

/// Updates the two moments in stock burn operations, and returns what to subtract from the parameters.
pub fn step<B: Backend>(
    [mean, square]: &mut [Matrix<B>; 2],
    gradient: Matrix<B>,
    rate: f32,
) -> Matrix<B> {
    *mean = mean.clone() * BETA1 + gradient.clone() * (1.0 - BETA1);
    *square = square.clone() * BETA2 + gradient.clone() * gradient * (1.0 - BETA2);
    mean.clone() * rate / (square.clone().sqrt() + ADAM_EPSILON)
}
