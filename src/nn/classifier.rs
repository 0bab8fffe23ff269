//! A network that learns and predicts the class of a point from its ball: the one training loop.

use std::sync::Arc;

use rand::RngCore;
use rayon::prelude::*;

use super::batch::Example;
use super::fused::{DeviceOf, Fused, Matrix, matrix, read, unbiased};
use super::network::Network;
use super::noise::Augmentation;
use super::source::Source;
use super::{Architecture, DeviceError};
use crate::algorithms::geometry::Balls;
use crate::cloud::Class;
use crate::support::random::{Generator, generator};

/// The examples in one update.
pub const BATCH_SIZE: usize = 128;

/// The samples after which the learning rate and the momentum of batch norm decay.
const DECAY_SAMPLES: usize = 200_000;

/// The most probable class of a point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prediction {
    /// The class.
    pub class: Class,
    /// Its probability after the softmax.
    pub confidence: f32,
}

impl Prediction {
    pub(super) fn from_scores(scores: &[f32]) -> Self {
        let best = (0..scores.len()).fold(0, |best, class| {
            if scores[class] > scores[best] {
                class
            } else {
                best
            }
        });
        let total: f32 = scores
            .iter()
            .map(|score| (score - scores[best]).exp())
            .sum();
        Self {
            class: best as Class,
            confidence: 1.0 / total,
        }
    }
}

/// A network on some device, for the points of one cloud. [`Device::classifier`](super::Device::classifier) makes one.
pub trait Classifier {
    /// Makes one update from each batch, and returns the share of each that it had right.
    fn train(&mut self, batches: &[[Example; BATCH_SIZE]]) -> Result<Vec<f32>, DeviceError>;

    /// A prediction for each of `points`, which does not depend on the others.
    fn predict(&self, points: &[u32]) -> Result<Vec<Prediction>, DeviceError>;
}

/// What a classifier is made from.
#[derive(Debug, Clone, Copy)]
pub struct NetworkSpec<'a> {
    /// The network.
    pub architecture: Architecture,
    /// The cloud, and the ball of each point.
    pub balls: &'a Arc<Balls>,
    /// The colour of each point, if the network is to read it.
    pub colours: Option<&'a [[u8; 3]]>,
    /// The number of classes.
    pub classes: usize,
    /// The seed of the weights, the augmentation and the dropout.
    pub seed: u64,
}

/// A [`Classifier`] made of the fused operations `F`.
pub struct PointNet<F: Fused> {
    network: Network<F>,
    /// Adam's state for each layer.
    moments: Vec<Matrix<F>>,
    updates: usize,
    random: Generator,
    source: Source<F>,
}

impl<F: Fused> PointNet<F> {
    /// An untrained network.
    pub fn new(blueprint: &NetworkSpec, device: &DeviceOf<F>) -> Result<Self, DeviceError> {
        F::guarded(|| {
            let network = Network::<F>::new(blueprint, device);
            let shapes = network.layers.iter().map(Matrix::<F>::dims);
            Ok(Self {
                moments: shapes
                    .map(|[rows, columns]| matrix(vec![0.0; 2 * rows * columns], columns, device))
                    .collect(),
                network,
                updates: 0,
                random: generator(blueprint.seed, "training", 0),
                source: Source::new(blueprint, device),
            })
        })
    }

    fn update(&mut self, examples: &[Example], hits: &mut Matrix<F>, step: usize) {
        let Schedule { rate, momentum } = Schedule::after(self.updates);

        let augmentation = Augmentation {
            rotation: self.random.next_u32(),
            jitter: self.random.next_u32(),
        };
        let input = self
            .source
            .input(examples.iter().copied(), Some(augmentation));
        let loss_gradient =
            |scores: &_| F::cross_entropy_backward(scores, &input.batch, hits, step);
        let gradients = self
            .network
            .gradients(&input, momentum, &mut self.random, loss_gradient);

        self.updates += 1;
        let rate = unbiased(rate, self.updates);
        for ((layer, moments), gradient) in self
            .network
            .layers
            .iter_mut()
            .zip(&mut self.moments)
            .zip(gradients)
        {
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
            let mut hits = matrix(
                vec![0.0; batches.len() * BATCH_SIZE],
                BATCH_SIZE,
                &self.source.device,
            );
            for (step, examples) in batches.iter().enumerate() {
                self.update(examples, &mut hits, step);
            }
            read(hits)
        };
        // From inside the pool, each of the many short parallel loops starts without waking a thread.
        let hits = if F::RUNS_ON_CALLER {
            rayon::scope(|_| epoch())
        } else {
            F::guarded(epoch)
        }?;
        Ok(hits
            .chunks(BATCH_SIZE)
            .map(|hits| hits.iter().sum::<f32>() / BATCH_SIZE as f32)
            .collect())
    }

    fn predict(&self, points: &[u32]) -> Result<Vec<Prediction>, DeviceError> {
        F::guarded(|| {
            let predictor = self.network.predictor();
            let start = |points: &[u32]| {
                let examples = points.iter().map(|&point| Example { point, class: 0 });
                predictor.scores(&self.source.input(examples, None))
            };
            let finish = |scores: Matrix<F>| {
                let classes = scores.dims()[1];
                Ok(read(scores)?
                    .chunks(classes)
                    .map(Prediction::from_scores)
                    .collect())
            };
            let batches: Result<Vec<Vec<_>>, _> = if F::RUNS_ON_CALLER {
                points
                    .par_chunks(F::PREDICTION_BATCH)
                    .map(start)
                    .map(finish)
                    .collect()
            } else {
                points
                    .chunks(F::PREDICTION_BATCH)
                    .map(start)
                    .map(finish)
                    .collect()
            };
            Ok(batches?.concat())
        })
    }
}

/// The schedule of PointNet's original code.
#[derive(Debug, PartialEq)]
struct Schedule {
    rate: f32,
    momentum: f32,
}

impl Schedule {
    fn after(updates: usize) -> Self {
        let decays = (updates * BATCH_SIZE / DECAY_SAMPLES) as i32;
        Self {
            rate: (1e-3 * 0.7_f32.powi(decays)).max(1e-5),
            momentum: (0.5 * 0.5_f32.powi(decays)).max(0.01),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schedule_decays_by_samples_to_its_floor() {
        assert_eq!(
            Schedule::after(1562),
            Schedule {
                rate: 1e-3,
                momentum: 0.5
            }
        );
        assert_eq!(
            Schedule::after(1563),
            Schedule {
                rate: 1e-3 * 0.7,
                momentum: 0.25
            }
        );
        assert_eq!(
            Schedule::after(100_000),
            Schedule {
                rate: 1e-5,
                momentum: 0.01
            }
        );
    }

    #[test]
    fn confidence_is_the_largest_softmax() {
        let prediction = Prediction::from_scores(&[1000.0, 1000.0 + 3_f32.ln(), 0.0]);
        assert_eq!(prediction.class, 1);
        assert!((prediction.confidence - 0.75).abs() < 1e-4);
    }
}
