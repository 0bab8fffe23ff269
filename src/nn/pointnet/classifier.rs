//! Training a PointNet, and predicting with it.

use rayon::prelude::*;

use super::architecture::NetworkSpec;
use super::network::Network;
use super::trainee::{Trainee, Trainer};
use crate::algorithms::geometry::BallSize;
use crate::nn::kernels::batch::{BATCH_SIZE, Example};
use crate::nn::kernels::fused::Fused;
use crate::nn::kernels::tensor::{matrix, read_all};
use crate::nn::{DeviceError, Prediction};

/// The batches that a GPU is given before their scores are waited for.
const QUEUED_BATCHES: usize = 16;

/// A network on some device, for the points of one cloud. [`Device::classifier`](crate::nn::Device::classifier) makes one.
pub trait Classifier {
    /// Makes one update from each batch, and returns its accuracy on each.
    fn train(&mut self, batches: &[[Example; BATCH_SIZE]]) -> Result<Vec<f32>, DeviceError>;

    /// A prediction for each of `points`, which does not depend on the others.
    fn predict(&self, points: &[u32]) -> Result<Vec<Prediction>, DeviceError>;

    /// The values of each layer and then the running statistics of each, row by row. Model files hold this order.
    fn parameters(&self) -> Result<Vec<f32>, DeviceError>;

    /// Takes the [`Classifier::parameters`] of a network like it. It returns false if their number is another.
    fn set_parameters(&mut self, values: &[f32]) -> Result<bool, DeviceError>;
}

/// A [`Classifier`] on the back end `F`.
pub struct PointNet<F: Fused> {
    trainee: Trainee<F>,
    trainer: Box<dyn Trainer<F>>,
}

impl<F: Fused> PointNet<F> {
    /// An untrained network.
    pub fn new(
        spec: &NetworkSpec,
        device: &F::Device,
        trainer: impl Trainer<F> + 'static,
    ) -> Result<Self, DeviceError> {
        Ok(Self {
            trainee: F::guarded(|| Ok(Trainee::new(spec, device)))?,
            trainer: Box::new(trainer),
        })
    }
}

impl<F: Fused> Classifier for PointNet<F> {
    fn train(&mut self, batches: &[[Example; BATCH_SIZE]]) -> Result<Vec<f32>, DeviceError> {
        if batches.is_empty() {
            return Ok(Vec::new());
        }
        self.trainer.train(&mut self.trainee, batches)
    }

    fn predict(&self, points: &[u32]) -> Result<Vec<Prediction>, DeviceError> {
        F::guarded(|| {
            let predictor = self.trainee.network.predictor();
            let loader = &self.trainee.loader;
            let size = F::prediction_batch(&loader.device)
                / loader.balls.capacity().div_ceil(BallSize::DEFAULT.points);
            let predict = |points: &[u32]| {
                F::predictions(points.chunks(size).map(|points| {
                    let examples = points.iter().map(|&point| Example { point, class: 0 });
                    predictor.scores(&loader.input(examples))
                }))
            };
            let batches: Result<Vec<Vec<_>>, _> = if F::RUNS_ON_CALLER {
                points.par_chunks(size).map(predict).collect()
            } else {
                points.chunks(QUEUED_BATCHES * size).map(predict).collect()
            };
            Ok(batches?.concat())
        })
    }

    fn parameters(&self) -> Result<Vec<f32>, DeviceError> {
        let Network {
            layers, statistics, ..
        } = &self.trainee.network;
        let matrices = layers.iter().chain(statistics.iter().flatten()).cloned();
        F::guarded(|| Ok(read_all(matrices)?.concat()))
    }

    fn set_parameters(&mut self, mut values: &[f32]) -> Result<bool, DeviceError> {
        let Network {
            layers, statistics, ..
        } = &mut self.trainee.network;
        F::guarded(|| {
            for target in layers.iter_mut().chain(statistics.iter_mut().flatten()) {
                let [rows, columns] = target.dims();
                let Some(own) = values.split_off(..rows * columns) else {
                    return Ok(false);
                };
                *target = matrix(own.to_vec(), columns, &self.trainee.loader.device);
            }
            Ok(values.is_empty())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn confidence_is_the_largest_softmax() {
        let prediction = Prediction::from_scores(&[1000.0, 1000.0 + 3_f32.ln(), 0.0]);
        assert_eq!(prediction.class, 1);
        assert!((prediction.confidence - 0.75).abs() < 1e-4);
    }
}
