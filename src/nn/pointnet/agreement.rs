//! Checks two implementations of the fused operations against each other, on a whole network.

use std::iter::zip;
use std::sync::Arc;

use rand::Rng;

use super::architecture::{Architecture, NetworkSpec, ORTHOGONALITY};
use super::classifier::BATCH_SIZE;
use super::input::Loader;
use super::network::Network;
use crate::algorithms::geometry::Balls;
use crate::cloud::{Class, Point};
use crate::nn::DeviceError;
use crate::nn::kernels::batch::Example;
use crate::nn::kernels::fused::Fused;
use crate::nn::kernels::noise::Augmentation;
use crate::nn::kernels::tensor::{Matrix, matrix, read};
use crate::support::random::generator;

const CLASSES: usize = 5;
pub(super) const AUGMENTATION: Augmentation = Augmentation {
    rotation: 1,
    jitter: 2,
};

/// How far one kind of result is from the reference.
#[derive(Debug, Clone, PartialEq)]
pub struct Agreement {
    /// What was compared.
    pub quantity: &'static str,
    /// The norm of the difference over the norm of the reference, for the worst matrix.
    pub error: f64,
    /// The largest error that rounding explains.
    pub tolerance: f64,
}

impl Agreement {
    /// Whether the error is within the tolerance.
    pub fn holds(&self) -> bool {
        self.error <= self.tolerance
    }
}

/// A batch with coloured balls of every size, and a network for it.
pub struct Probe {
    architecture: Architecture,
    balls: Arc<Balls>,
    colours: Vec<[u8; 3]>,
}

/// Each quantity with its tolerance and its matrices.
pub struct Outcome(Vec<(&'static str, f64, Vec<Vec<f32>>)>);

impl Probe {
    pub fn new(architecture: Architecture) -> Self {
        let mut random = generator(0, "trial cloud", 0);
        let cloud: Vec<Point> = (0..2000)
            .map(|_| [9.0, 9.0, 2.0].map(|side| side * random.random::<f32>().powi(2)))
            .collect();
        Self {
            architecture,
            balls: Arc::new(Balls::sample(&cloud, 1.0, 0)),
            colours: cloud.iter().map(|_| random.random()).collect(),
        }
    }

    pub fn run<F: Fused>(&self, device: &F::Device) -> Result<Outcome, DeviceError> {
        F::guarded(|| {
            let spec = NetworkSpec {
                architecture: self.architecture,
                balls: &self.balls,
                colours: Some(&self.colours),
                classes: CLASSES,
                orthogonality: ORTHOGONALITY,
                seed: 0,
            };
            let mut network = perturbed(Network::<F>::new(&spec, device))?;
            let examples = (0..BATCH_SIZE as u32).map(|point| Example {
                point,
                class: (point as usize % CLASSES) as Class,
            });
            let loader = Loader::<F>::new(&spec, device);
            let augmented = loader.input(examples.clone(), Some(AUGMENTATION));
            let plain = loader.input(examples, None);
            let (points, batch) = (&augmented.points, &augmented.batch);

            let mut correct = matrix(vec![0.0; 2 * BATCH_SIZE], BATCH_SIZE, device);
            let mut scores = Vec::new();
            let mut dropout = generator(0, "trial dropout", 0);
            let gradients = network.gradients(&augmented, 0.9, &mut dropout, |output| {
                scores.push(output.clone());
                F::cross_entropy_backward(output, batch, &mut correct, 1)
            });
            let predictions = network.predictor().scores(&plain);

            let mut stepped = F::add(points.clone(), points.clone());
            let mut moments = matrix(vec![0.0; 6 * batch.rows()], 3, device);
            for gradient in [points.clone(), plain.points] {
                F::adam(&mut stepped, &mut moments, gradient, 0.1);
            }

            let statistics = network.statistics.into_iter().flatten().collect();
            let all =
                |matrices: Vec<Matrix<F>>| matrices.into_iter().map(read).collect::<Result<_, _>>();
            Ok(Outcome(vec![
                ("augmented points", 1e-3, all(vec![augmented.points])?),
                ("training scores", 1e-3, all(scores)?),
                ("hits", 0.0, all(vec![correct])?),
                ("running statistics", 1e-3, all(statistics)?),
                // Among millions of maxima and ReLUs, rounding flips a few, which reroutes their gradients.
                ("gradients", 3e-2, all(gradients)?),
                ("prediction scores", 1e-3, all(vec![predictions])?),
                ("optimiser steps", 1e-3, all(vec![stepped, moments])?),
            ]))
        })
    }
}

/// Perturbs the weights, because in a new network the transforms pass no gradient back, and no batch norm has a shift
/// or a negative scale.
fn perturbed<F: Fused>(mut network: Network<F>) -> Result<Network<F>, DeviceError> {
    let mut random = generator(0, "trial weights", 0);
    for (layer, statistics) in network.layers.iter_mut().zip(&network.statistics) {
        let ([rows, columns], mut values) = (layer.dims(), read(layer.clone())?);
        let weights = (rows - if statistics.is_some() { 2 } else { 0 }) * columns;
        for (index, value) in values.iter_mut().enumerate() {
            *value += random.random_range(-1.0..1.0) * if index < weights { 0.02 } else { 1.3 };
        }
        *layer = matrix(values, columns, &layer.device());
    }
    Ok(network)
}

impl Outcome {
    pub fn compare(&self, reference: &Self) -> Vec<Agreement> {
        let mut agreements = Vec::new();
        for (&(quantity, tolerance, ref ours), (_, _, theirs)) in zip(&self.0, &reference.0) {
            let errors = zip(ours, theirs).map(|(ours, theirs)| relative_error(ours, theirs).abs());
            // The total order puts NaN last, where `f64::max` would drop it.
            let error = errors.max_by(f64::total_cmp).unwrap_or(f64::NAN);
            agreements.push(Agreement {
                quantity,
                error,
                tolerance,
            });
        }
        agreements
    }
}

pub(super) fn relative_error(values: &[f32], reference: &[f32]) -> f64 {
    if values.len() != reference.len() {
        return f64::INFINITY;
    }
    let square = |value: f32| f64::from(value).powi(2);
    let differences = zip(values, reference).map(|(value, reference)| square(value - reference));
    (differences.sum::<f64>() / reference.iter().copied().map(square).sum::<f64>()).sqrt()
}
