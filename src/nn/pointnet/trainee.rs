//! A network in training, and the trainer that updates one network at a time.

use itertools::izip;
use rand::RngCore;

use super::architecture::NetworkSpec;
use super::input::Loader;
use super::network::Network;
use crate::nn::DeviceError;
use crate::nn::kernels::adam::bias_corrected;
use crate::nn::kernels::batch::{BATCH_SIZE, Example};
use crate::nn::kernels::fused::{Differentiable, Fused};
use crate::nn::kernels::noise::Augmentation;
use crate::nn::kernels::tensor::{Matrix, matrix, read};
use crate::support::random::{Generator, generator};

/// The samples after which the learning rate and the momentum of batch norm decay.
const DECAY_SAMPLES: usize = 200_000;

/// A network with its optimiser and its cloud.
pub struct Trainee<F: Fused> {
    pub(super) network: Network<F>,
    /// Adam's state for each layer: the mean gradient above the mean squared gradient.
    pub(super) moments: Vec<Matrix<F>>,
    pub(super) loader: Loader<F>,
    pub(super) random: Generator,
    updates: usize,
}

/// What differs from one update to the next. The seeds of dropout are drawn after it.
pub(super) struct UpdateSettings {
    /// With the correction of Adam's bias.
    pub rate: f32,
    pub momentum: f32,
    pub augmentation: Augmentation,
}

impl<F: Fused> Trainee<F> {
    pub(super) fn new(spec: &NetworkSpec, device: &F::Device) -> Self {
        let network = Network::<F>::new(spec, device);
        let shapes = network.layers.iter().map(Matrix::<F>::dims);
        Self {
            moments: shapes
                .map(|[rows, columns]| matrix(vec![0.0; 2 * rows * columns], columns, device))
                .collect(),
            network,
            loader: Loader::new(spec, device),
            random: generator(spec.seed, "training", 0),
            updates: 0,
        }
    }

    pub(super) fn next_update(&mut self) -> UpdateSettings {
        let (rate, momentum) = schedule(self.updates);
        self.updates += 1;
        UpdateSettings {
            rate: bias_corrected(rate, self.updates),
            momentum,
            augmentation: Augmentation {
                rotation: self.random.next_u32(),
                jitter: self.random.next_u32(),
            },
        }
    }
}

/// A way to train networks on the back end `F`.
pub trait Trainer<F: Fused> {
    /// Makes one update from each batch, of which there is at least one, and returns the accuracy on each.
    fn train(
        &self,
        trainee: &mut Trainee<F>,
        batches: &[[Example; BATCH_SIZE]],
    ) -> Result<Vec<f32>, DeviceError>;
}

/// Trains on the threads of the pool, with no regard to other networks.
pub struct Unbatched;

impl<F: Differentiable> Trainer<F> for Unbatched {
    fn train(
        &self,
        trainee: &mut Trainee<F>,
        batches: &[[Example; BATCH_SIZE]],
    ) -> Result<Vec<f32>, DeviceError> {
        // From inside the pool, each of the many short parallel loops starts without waking a thread.
        let correct = rayon::scope(|_| {
            let zeros = vec![0.0; batches.len() * BATCH_SIZE];
            let mut correct = matrix(zeros, BATCH_SIZE, &trainee.loader.device);
            for (step, examples) in batches.iter().enumerate() {
                update(trainee, examples, &mut correct, step);
            }
            read(correct)
        })?;
        Ok(correct
            .chunks(BATCH_SIZE)
            .map(|correct| correct.iter().sum::<f32>() / BATCH_SIZE as f32)
            .collect())
    }
}

fn update<F: Differentiable>(
    trainee: &mut Trainee<F>,
    examples: &[Example],
    correct: &mut Matrix<F>,
    step: usize,
) {
    let settings = trainee.next_update();
    let Trainee {
        network,
        moments,
        loader,
        random,
        ..
    } = trainee;
    let input = loader.augmented(examples.iter().copied(), settings.augmentation);
    let loss_gradient = |scores: &_| F::cross_entropy_backward(scores, &input.batch, correct, step);
    let gradients = network.gradients(&input, settings.momentum, random, loss_gradient);
    for (layer, moments, gradient) in izip!(&mut network.layers, moments, gradients) {
        F::adam(layer, moments, gradient, settings.rate);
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
}
