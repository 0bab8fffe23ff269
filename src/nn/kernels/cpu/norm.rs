//! The part of batch norm that is the same for a whole column.

use std::iter::zip;

use burn_flex::Flex;

use super::buffer::{Values, edit};
use crate::nn::kernels::fused::{NORM_EPSILON, RunningStats};

/// Per column, z is normalised to `(z - mean) × gain + shift`.
pub struct Norm {
    pub mean: Vec<f32>,
    pub gain: Vec<f32>,
    pub shift: Vec<f32>,
    inverse_deviation: Vec<f32>,
}

/// Per column, with g the gradient of the normalised value, the gradient of z is
/// `g × gain - offset - (z - mean) × slope`.
pub struct NormGradient {
    pub offset: Vec<f32>,
    pub slope: Vec<f32>,
}

impl Norm {
    /// The norm of `layer`, from a row of means and a row of variances.
    pub fn new(layer: &Values, statistics: &[f32]) -> Self {
        let (mean, variance) = statistics.split_at(layer.columns);
        let inverse = |variance: &f32| 1.0 / (variance + NORM_EPSILON).sqrt();
        let inverse_deviation = Vec::from_iter(variance.iter().map(inverse));
        let scales = zip(layer.row(layer.rows - 2), &inverse_deviation);
        Self {
            mean: mean.to_vec(),
            gain: scales.map(|(scale, inverse)| scale * inverse).collect(),
            shift: layer.row(layer.rows - 1).to_vec(),
            inverse_deviation,
        }
    }

    /// The same from the statistics of a batch, which also update the running statistics.
    pub fn of_batch(layer: &Values, statistics: &[f32], running: RunningStats<Flex>) -> Self {
        edit(running.statistics, |values| {
            for (value, new) in values.iter_mut().zip(statistics) {
                *value += running.momentum * (new - *value);
            }
        });
        Self::new(layer, statistics)
    }

    /// Takes the sums over `rows` of g × (z - mean) and of g, one after the other, and turns them into the gradients
    /// of the scale and the shift.
    pub fn backward(&self, sums: &mut [f32], rows: usize) -> NormGradient {
        let (scales, shifts) = sums.split_at_mut(self.mean.len());
        let (offset, slope) = (0..scales.len())
            .map(|column| {
                let inverse = self.inverse_deviation[column];
                let factor = self.gain[column] / rows as f32;
                scales[column] *= inverse;
                (factor * shifts[column], factor * scales[column] * inverse)
            })
            .unzip();
        NormGradient { offset, slope }
    }
}
