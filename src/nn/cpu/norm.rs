//! The part of batch norm that is the same for a whole column.

use super::Cpu;
use super::buffer::{Values, edit};
use crate::nn::fused::{NORM_EPSILON, Running};

/// One value a column: the norm of z is `(z - mean) × gain + shift`.
pub struct Norm {
    pub mean: Vec<f32>,
    pub gain: Vec<f32>,
    pub shift: Vec<f32>,
    inverse_deviation: Vec<f32>,
}

/// One value a column: with g the gradient in the norm, that in z is `g × gain - offset - (z - mean) × slope`.
pub struct NormGradient {
    pub offset: Vec<f32>,
    pub slope: Vec<f32>,
}

impl Norm {
    /// The norm of `layer`, from a row of means and a row of variances.
    pub fn new(layer: &Values, statistics: &[f32]) -> Self {
        let (mean, variance) = statistics.split_at(layer.columns);
        let inverse_deviation: Vec<f32> = variance
            .iter()
            .map(|variance| 1.0 / (variance + NORM_EPSILON).sqrt())
            .collect();
        Self {
            mean: mean.to_vec(),
            gain: layer
                .row(layer.rows - 2)
                .iter()
                .zip(&inverse_deviation)
                .map(|(scale, inverse)| scale * inverse)
                .collect(),
            shift: layer.row(layer.rows - 1).to_vec(),
            inverse_deviation,
        }
    }

    /// The same from the statistics of a batch, which also move the running ones.
    pub fn of_batch(layer: &Values, statistics: &[f32], running: Running<Cpu>) -> Self {
        edit(running.statistics, |values| {
            for (value, new) in values.iter_mut().zip(statistics) {
                *value += running.momentum * (new - *value);
            }
        });
        Self::new(layer, statistics)
    }

    /// Takes the sums over `rows` of g × (z - mean) and of g, one after the other, and turns them into the gradients
    /// in the scale and the shift.
    pub fn backward(&self, sums: &mut [f32], rows: usize) -> NormGradient {
        let (scales, shifts) = sums.split_at_mut(self.mean.len());
        let (offset, slope) = (0..scales.len())
            .map(|column| {
                let (inverse, share) = (
                    self.inverse_deviation[column],
                    self.gain[column] / rows as f32,
                );
                scales[column] *= inverse;
                (share * shifts[column], share * scales[column] * inverse)
            })
            .unzip();
        NormGradient { offset, slope }
    }
}
