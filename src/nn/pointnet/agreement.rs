//! Checks two implementations of the fused operations against each other, on a whole network.

use std::iter::zip;
use std::sync::Arc;

use itertools::{Itertools, izip};
use rand::Rng;

use super::architecture::{Architecture, NetworkSpec, ORTHOGONALITY};
use super::network::Network;
use super::trainee::{Trainee, Trainer};
use crate::algorithms::geometry::{BallSize, Balls};
use crate::cloud::{Class, Point};
use crate::nn::DeviceError;
use crate::nn::kernels::adam::BETA1;
use crate::nn::kernels::batch::{BATCH_SIZE, Example};
use crate::nn::kernels::fused::Fused;
use crate::nn::kernels::tensor::{matrix, read};
use crate::support::random::generator;

const CLASSES: usize = 5;
/// Just more than a GPU's kernels take at once.
const BALL_SIZE: BallSize = BallSize {
    points: 34,
    is_padded: false,
};
/// Both of Adam's moments start here. From zero, a step would be the mere sign of the gradient.
const FIRST_MOMENTS: f32 = 1e-5;
/// Among millions of maxima and ReLUs, rounding flips a few, which reroutes their gradients.
const GRADIENT_TOLERANCE: f64 = 3e-2;

const STATISTICS: &str = "running statistics";
const GRADIENTS: &str = "gradients";
const SCORES: &str = "prediction scores";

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
    pub(super) fn worst(
        quantity: &'static str,
        errors: impl Iterator<Item = f64>,
        tolerance: f64,
    ) -> Self {
        // The total order puts NaN last, where `f64::max` would drop it.
        let error = errors
            .map(f64::abs)
            .max_by(f64::total_cmp)
            .unwrap_or(f64::NAN);
        Self {
            quantity,
            error,
            tolerance,
        }
    }

    /// Whether the error is within the tolerance.
    pub fn holds(&self) -> bool {
        self.error <= self.tolerance
    }
}

/// The work of one update on a GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UpdateCost {
    /// The networks that it trains.
    pub networks: usize,
    /// The kernels that it launches.
    pub launches: usize,
    /// The activations, gradients and other intermediate results that they write.
    pub bytes: usize,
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
            balls: Arc::new(Balls::of_size(&cloud, 1.0, BALL_SIZE, 0)),
            colours: cloud.iter().map(|_| random.random()).collect(),
        }
    }

    pub fn spec(&self) -> NetworkSpec<'_> {
        NetworkSpec {
            architecture: self.architecture,
            balls: &self.balls,
            colours: Some(&self.colours),
            classes: CLASSES,
            orthogonality: ORTHOGONALITY,
            seed: 0,
        }
    }

    /// Makes one update, and then predicts.
    pub fn run<F: Fused>(
        &self,
        device: &F::Device,
        trainer: &impl Trainer<F>,
    ) -> Result<Outcome, DeviceError> {
        F::guarded(|| {
            let mut trainee = Trainee::<F>::new(&self.spec(), device);
            let layers = perturb(&mut trainee.network)?;
            for moments in &mut trainee.moments {
                let [rows, columns] = moments.dims();
                *moments = matrix(vec![FIRST_MOMENTS; rows * columns], columns, device);
            }
            let examples = std::array::from_fn::<_, BATCH_SIZE, _>(|point| Example {
                point: point as u32,
                class: (point % CLASSES) as Class,
            });
            let accuracy = trainer.train(&mut trainee, &[examples])?;

            let Trainee {
                mut network,
                moments,
                loader,
                ..
            } = trainee;

            let (mut gradients, mut steps) = (Vec::new(), Vec::new());
            for (before, layer, moments) in izip!(layers, &mut network.layers, moments) {
                // Prediction gets the weights from before, so that it is held to a finer tolerance than the gradients.
                let after =
                    std::mem::replace(layer, matrix(before.clone(), layer.dims()[1], device));
                let mut means = read(moments)?;
                steps.push(means.split_off(before.len()));
                steps.push(
                    zip(read(after)?, before)
                        .map(|(after, before)| after - before)
                        .collect(),
                );
                // This is the gradient, but for a constant factor.
                gradients.push(
                    means
                        .iter()
                        .map(|mean| mean - BETA1 * FIRST_MOMENTS)
                        .collect(),
                );
            }
            let scores = network
                .predictor()
                .scores(&loader.input(examples.into_iter()));
            let predictions = F::predictions([scores.clone()].into_iter())?;
            let confidences = Vec::from_iter(predictions.iter().map(|best| best.confidence));
            let statistics = network.statistics.into_iter().flatten().map(read);
            Ok(Outcome(vec![
                ("training accuracy", 0.0, vec![accuracy]),
                (STATISTICS, 1e-3, statistics.try_collect()?),
                (GRADIENTS, GRADIENT_TOLERANCE, gradients),
                ("optimiser steps", GRADIENT_TOLERANCE, steps),
                (SCORES, 1e-3, vec![read(scores)?, confidences]),
            ]))
        })
    }
}

/// Perturbs the weights, because in a new network the transforms pass no gradient back, and no batch norm has a shift
/// or a negative scale. Returns the new values of each layer.
fn perturb<F: Fused>(network: &mut Network<F>) -> Result<Vec<Vec<f32>>, DeviceError> {
    let mut all = Vec::new();
    let mut random = generator(0, "trial weights", 0);
    for (layer, statistics) in network.layers.iter_mut().zip(&network.statistics) {
        let ([rows, columns], mut values) = (layer.dims(), read(layer.clone())?);
        let weights = (rows - if statistics.is_some() { 2 } else { 0 }) * columns;
        for (index, value) in values.iter_mut().enumerate() {
            *value += random.random_range(-1.0..1.0) * if index < weights { 0.02 } else { 1.3 };
        }
        *layer = matrix(values.clone(), columns, &layer.device());
        all.push(values);
    }
    Ok(all)
}

impl Outcome {
    pub fn compare(&self, reference: &Self) -> Vec<Agreement> {
        let mut agreements = Vec::new();
        for (&(quantity, tolerance, ref ours), (_, _, theirs)) in zip(&self.0, &reference.0) {
            let errors = zip(ours, theirs).map(|(ours, theirs)| relative_error(ours, theirs));
            agreements.push(Agreement::worst(quantity, errors, tolerance));
        }
        agreements
    }

    /// The worst of [`Outcome::compare`], under one name.
    #[cfg(feature = "gpu")]
    pub fn compare_whole(
        &self,
        quantity: &'static str,
        reference: &Self,
        tolerance: f64,
    ) -> Agreement {
        let errors = self
            .compare(reference)
            .into_iter()
            .map(|agreement| agreement.error);
        Agreement::worst(quantity, errors, tolerance)
    }

    /// Some of [`Outcome::compare`], for products whose factors have 11 significant bits. These flip many more maxima
    /// and ReLUs than f32 does, but a gradient that is routed wrongly throughout has an error above 1.
    #[cfg(feature = "gpu")]
    pub fn compare_rounded(&self, reference: &Self) -> Vec<Agreement> {
        let rounded = |agreement: Agreement| {
            let (quantity, tolerance) = match agreement.quantity {
                STATISTICS => ("running statistics on tensor cores", 5e-3),
                GRADIENTS => ("gradients on tensor cores", 0.3),
                SCORES => ("prediction scores on tensor cores", 5e-3),
                _ => return None,
            };
            Some(Agreement {
                quantity,
                tolerance,
                ..agreement
            })
        };
        self.compare(reference)
            .into_iter()
            .filter_map(rounded)
            .collect()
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
