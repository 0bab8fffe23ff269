//! Checks two implementations of the fused operations against each other, on a whole network.

use std::sync::Arc;

use rand::Rng;

use super::batch::Example;
use super::fused::{DeviceOf, Fused, Matrix, matrix, read};
use super::network::Network;
use super::noise::Augmentation;
use super::source::Source;
use super::{Architecture, BATCH_SIZE, DeviceError, NetworkSpec};
use crate::algorithms::geometry::Balls;
use crate::cloud::{Class, Point};
use crate::support::random::generator;

const CLASSES: usize = 5;

/// How far one kind of result is from the reference.
#[derive(Debug, Clone, PartialEq)]
pub struct Agreement {
    /// What was compared.
    pub quantity: &'static str,
    /// The length of the difference over the length of the reference, for the worst matrix.
    pub error: f64,
    /// The most that rounding explains.
    pub tolerance: f64,
}

impl Agreement {
    /// Whether the error is within the tolerance.
    pub fn holds(&self) -> bool {
        self.error <= self.tolerance
    }
}

/// A batch with coloured balls of every size, and a network for it.
pub(super) struct Trial {
    architecture: Architecture,
    balls: Arc<Balls>,
    colours: Vec<[u8; 3]>,
}

/// Each quantity with its tolerance and its matrices.
pub(super) struct Outcome(Vec<(&'static str, f64, Vec<Vec<f32>>)>);

impl Trial {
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

    pub fn run<F: Fused>(&self, device: &DeviceOf<F>) -> Result<Outcome, DeviceError> {
        F::guarded(|| {
            let blueprint = NetworkSpec {
                architecture: self.architecture,
                balls: &self.balls,
                colours: Some(&self.colours),
                classes: CLASSES,
                seed: 0,
            };
            let mut network = disturbed(Network::<F>::new(&blueprint, device))?;
            let examples = (0..BATCH_SIZE as u32).map(|point| Example {
                point,
                class: (point as usize % CLASSES) as Class,
            });
            let source = Source::<F>::new(&blueprint, device);
            let [augmented, plain] = [
                Some(Augmentation {
                    rotation: 1,
                    jitter: 2,
                }),
                None,
            ]
            .map(|augmentation| source.input(examples.clone(), augmentation));
            let (points, batch) = (&augmented.points, &augmented.batch);

            let mut hits = matrix(vec![0.0; 2 * BATCH_SIZE], BATCH_SIZE, device);
            let mut scores = Vec::new();
            let gradients = network.gradients(
                &augmented,
                0.9,
                &mut generator(0, "trial dropout", 0),
                |output| {
                    scores.push(output.clone());
                    F::cross_entropy_backward(output, batch, &mut hits, 1)
                },
            );
            let predictions = network.predictor().scores(&plain);

            let (mut stepped, mut moments) = (
                F::add(points.clone(), points.clone()),
                matrix(vec![0.0; 6 * batch.rows()], 3, device),
            );
            for gradient in [points.clone(), plain.points] {
                F::adam(&mut stepped, &mut moments, gradient, 0.1);
            }

            let all =
                |matrices: Vec<Matrix<F>>| matrices.into_iter().map(read).collect::<Result<_, _>>();
            Ok(Outcome(vec![
                ("augmented points", 1e-3, all(vec![augmented.points])?),
                ("training scores", 1e-3, all(scores)?),
                ("hits", 0.0, all(vec![hits])?),
                (
                    "running statistics",
                    1e-3,
                    all(network.statistics.into_iter().flatten().collect())?,
                ),
                // Among millions of maxima and ReLUs, rounding tips a few, and each sends its gradient another way.
                ("gradients", 3e-2, all(gradients)?),
                ("prediction scores", 1e-3, all(vec![predictions])?),
                ("optimiser steps", 1e-3, all(vec![stepped, moments])?),
            ]))
        })
    }
}

/// In a new network the transforms pass no gradient back, and no batch norm has a shift or a negative scale.
fn disturbed<F: Fused>(mut network: Network<F>) -> Result<Network<F>, DeviceError> {
    let mut random = generator(0, "trial weights", 0);
    for (layer, statistics) in network.layers.iter_mut().zip(&network.statistics) {
        let ([rows, columns], mut values) = (layer.dims(), read(layer.clone())?);
        let first_of_norm = if statistics.is_some() {
            (rows - 2) * columns
        } else {
            values.len()
        };
        for (index, value) in values.iter_mut().enumerate() {
            *value +=
                random.random_range(-1.0..1.0) * if index < first_of_norm { 0.02 } else { 1.3 };
        }
        *layer = matrix(values, columns, &layer.device());
    }
    Ok(network)
}

impl Outcome {
    pub fn compare(&self, reference: &Self) -> Vec<Agreement> {
        let quantities = self.0.iter().zip(&reference.0);
        quantities
            .map(|(&(quantity, tolerance, ref ours), (_, _, theirs))| {
                let errors = ours
                    .iter()
                    .zip(theirs)
                    .map(|(ours, theirs)| relative_error(ours, theirs));
                // The total order puts NaN last, where `f64::max` would drop it.
                Agreement {
                    quantity,
                    tolerance,
                    error: errors
                        .map(f64::abs)
                        .max_by(f64::total_cmp)
                        .unwrap_or(f64::NAN),
                }
            })
            .collect()
    }
}

pub(super) fn relative_error(values: &[f32], reference: &[f32]) -> f64 {
    let difference: f64 = values
        .iter()
        .zip(reference)
        .map(|(&value, &reference)| f64::from(value - reference).powi(2))
        .sum();
    let length: f64 = reference
        .iter()
        .map(|&reference| f64::from(reference).powi(2))
        .sum();
    if values.len() == reference.len() {
        (difference / length).sqrt()
    } else {
        f64::INFINITY
    }
}
