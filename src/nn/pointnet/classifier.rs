//! Training a PointNet, and predicting with it.

use itertools::izip;
use rand::RngCore;
use rayon::prelude::*;

use super::architecture::NetworkSpec;
use super::input::Loader;
use super::network::Network;
use crate::nn::kernels::adam::bias_corrected;
use crate::nn::kernels::batch::Example;
use crate::nn::kernels::fused::Fused;
use crate::nn::kernels::noise::Augmentation;
use crate::nn::kernels::tensor::{Matrix, matrix, read};
use crate::nn::{DeviceError, Prediction};
use crate::support::random::{Generator, generator};

/// The examples in one update.
pub const BATCH_SIZE: usize = 128;

/// The samples after which the learning rate and the momentum of batch norm decay.
const DECAY_SAMPLES: usize = 200_000;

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
    network: Network<F>,
    /// Adam's state for each layer.
    moments: Vec<Matrix<F>>,
    updates: usize,
    random: Generator,
    loader: Loader<F>,
}

impl<F: Fused> PointNet<F> {
    /// An untrained network.
    pub fn new(spec: &NetworkSpec, device: &F::Device) -> Result<Self, DeviceError> {
        F::guarded(|| {
            let network = Network::<F>::new(spec, device);
            let shapes = network.layers.iter().map(Matrix::<F>::dims);
            Ok(Self {
                moments: shapes
                    .map(|[rows, columns]| matrix(vec![0.0; 2 * rows * columns], columns, device))
                    .collect(),
                network,
                updates: 0,
                random: generator(spec.seed, "training", 0),
                loader: Loader::new(spec, device),
            })
        })
    }

    fn update(&mut self, examples: &[Example], correct: &mut Matrix<F>, step: usize) {
        let (rate, momentum) = schedule(self.updates);
        let augmentation = Augmentation {
            rotation: self.random.next_u32(),
            jitter: self.random.next_u32(),
        };
        let input = self
            .loader
            .input(examples.iter().copied(), Some(augmentation));
        let loss_gradient =
            |scores: &_| F::cross_entropy_backward(scores, &input.batch, correct, step);
        let gradients = self
            .network
            .gradients(&input, momentum, &mut self.random, loss_gradient);

        self.updates += 1;
        let rate = bias_corrected(rate, self.updates);
        let layers = &mut self.network.layers;
        for (layer, moments, gradient) in izip!(layers, &mut self.moments, gradients) {
            F::adam(layer, moments, gradient, rate);
        }
    }
}

impl<F: Fused> Classifier for PointNet<F> {
    fn train(&mut self, batches: &[[Example; BATCH_SIZE]]) -> Result<Vec<f32>, DeviceError> {
        if batches.is_empty() {
            return Ok(Vec::new());
        }
        let mut epoch = || {
            let zeros = vec![0.0; batches.len() * BATCH_SIZE];
            let mut correct = matrix(zeros, BATCH_SIZE, &self.loader.device);
            for (step, examples) in batches.iter().enumerate() {
                self.update(examples, &mut correct, step);
            }
            read(correct)
        };
        // From inside the pool, each of the many short parallel loops starts without waking a thread.
        let correct = if F::RUNS_ON_CALLER {
            rayon::scope(|_| epoch())
        } else {
            F::guarded(epoch)
        }?;
        Ok(correct
            .chunks(BATCH_SIZE)
            .map(|correct| correct.iter().sum::<f32>() / BATCH_SIZE as f32)
            .collect())
    }

    fn predict(&self, points: &[u32]) -> Result<Vec<Prediction>, DeviceError> {
        F::guarded(|| {
            let predictor = self.network.predictor();
            let predict = |points: &[u32]| {
                let examples = points.iter().map(|&point| Example { point, class: 0 });
                let scores = predictor.scores(&self.loader.input(examples, None));
                let [_, classes] = scores.dims();
                let scores = read(scores)?;
                Ok(scores
                    .chunks(classes)
                    .map(Prediction::from_scores)
                    .collect())
            };
            let size = F::PREDICTION_BATCH;
            let batches: Result<Vec<Vec<_>>, _> = if F::RUNS_ON_CALLER {
                points.par_chunks(size).map(predict).collect()
            } else {
                points.chunks(size).map(predict).collect()
            };
            Ok(batches?.concat())
        })
    }

    fn parameters(&self) -> Result<Vec<f32>, DeviceError> {
        let Network {
            layers, statistics, ..
        } = &self.network;
        let matrices = layers.iter().chain(statistics.iter().flatten()).cloned();
        F::guarded(|| Ok(matrices.map(read).collect::<Result<Vec<_>, _>>()?.concat()))
    }

    fn set_parameters(&mut self, mut values: &[f32]) -> Result<bool, DeviceError> {
        let Network {
            layers, statistics, ..
        } = &mut self.network;
        F::guarded(|| {
            for target in layers.iter_mut().chain(statistics.iter_mut().flatten()) {
                let [rows, columns] = target.dims();
                let Some(own) = values.split_off(..rows * columns) else {
                    return Ok(false);
                };
                *target = matrix(own.to_vec(), columns, &self.loader.device);
            }
            Ok(values.is_empty())
        })
    }
}

/// The learning rate and the batch norm momentum after `updates`, as in PointNet's original code.
fn schedule(updates: usize) -> (f32, f32) {
    let decays = (updates * BATCH_SIZE / DECAY_SAMPLES) as i32;
    let rate = (1e-3 * 0.7_f32.powi(decays)).max(1e-5);
    (rate, (0.5 * 0.5_f32.powi(decays)).max(0.01))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schedule_decays_by_samples_to_its_floor() {
        assert_eq!(schedule(1562), (1e-3, 0.5));
        assert_eq!(schedule(1563), (1e-3 * 0.7, 0.25));
        assert_eq!(schedule(100_000), (1e-5, 0.01));
    }

    #[test]
    fn confidence_is_the_largest_softmax() {
        let prediction = Prediction::from_scores(&[1000.0, 1000.0 + 3_f32.ln(), 0.0]);
        assert_eq!(prediction.class, 1);
        assert!((prediction.confidence - 0.75).abs() < 1e-4);
    }
}
