//! One of a model's two networks, with the standardisation of its input and its training.

use std::ops::Range;

use rand::distr::weighted::WeightedIndex;
use rand::seq::IndexedRandom;
use rand::{Rng, RngCore};
use rayon::prelude::*;

use super::attributes::{ATTRIBUTES, CHANNELS};
use crate::cloud::{Channel, Class};
use crate::engine::{MethodError, Training, Weights};
use crate::methods::reservoir::Reservoir;
use crate::nn::Mlp;
use crate::support::random::{Generator, generator};

/// The rows that are predicted together. They fit a core's own cache.
const CHUNK: usize = 192;
const BATCH: usize = 256;
/// The batches that are prepared together, on all cores.
const BATCHES_AHEAD: usize = 32;
const LEARNING_RATE: f32 = 4e-3;
const WARM_UP_UPDATES: f32 = 30.0;

/// Keeps a feature that hardly varied in training from being magnified.
const MIN_SPREAD: f32 = 0.03;

/// How often an example hides a channel, so that the network can do without it.
const CHANNEL_DROPOUT: f32 = 0.1;

/// The shape of a network, and how it is regularised.
pub struct Design {
    /// Of its arrays in a model.
    pub name: &'static str,
    /// Of its input and of each layer.
    pub widths: Vec<usize>,
    /// The features from here on are groups of attributes.
    pub first_attribute: usize,
    /// The share of the features that an example loses.
    pub dropout: f32,
    /// The standard deviation of the noise on each standardised feature.
    pub noise: f32,
    /// A class is drawn in proportion to its size to this power.
    pub class_size_power: f32,
    /// It is trained for one update per so many examples.
    pub examples_per_update: usize,
    /// Sets of features that an example takes from another with this probability, so that no class leans on them.
    pub swaps: Vec<(Vec<Range<usize>>, f32)>,
}

impl Design {
    /// The features that come from `channel`.
    pub fn features_of(&self, channel: Channel) -> impl Iterator<Item = usize> + use<> {
        let first = self.first_attribute;
        (first..self.widths[0])
            .filter(move |feature| CHANNELS[(feature - first) % ATTRIBUTES] == channel)
    }
}

/// Rows of features for each class. A feature of a missing channel is NaN.
pub type Examples = Vec<Reservoir<Vec<f32>>>;

pub struct Network {
    mlp: Mlp,
    means: Vec<f32>,
    /// 0 for a feature that is not read.
    scales: Vec<f32>,
    classes: usize,
}

impl Network {
    pub fn fit(
        design: &Design,
        examples: &Examples,
        updates: usize,
        seed: u64,
    ) -> Result<Self, MethodError> {
        let sizes = examples
            .iter()
            .map(|class| (class.offered as f32).powf(design.class_size_power));
        let classes = WeightedIndex::new(sizes).map_err(|_| Training::nothing_labelled())?;
        let mut random = generator(seed, design.name, 0);
        let draw = |random: &mut Generator| {
            let class = random.sample(&classes);
            (
                examples[class]
                    .items
                    .choose(random)
                    .map_or(&[][..], Vec::as_slice),
                class as Class,
            )
        };
        let sample = Vec::from_iter((0..1 << 13).map(|_| draw(&mut random).0));
        let (means, scales) = (0..design.widths[0])
            .map(|feature| standardisation(&sample, feature))
            .unzip();
        let mut mlp = Mlp::new(&design.widths, &mut random);
        let network = Self {
            mlp: mlp.clone(),
            means,
            scales,
            classes: examples.len(),
        };

        let batch = |update: usize| {
            let random = &mut generator(seed, design.name, 1 + update as u64);
            let (mut rows, mut labels) = (Vec::with_capacity(BATCH * design.widths[0]), Vec::new());
            for _ in 0..BATCH {
                let ((row, class), (other, _)) = (draw(random), draw(random));
                let start = rows.len();
                rows.extend(row);
                network.perturb(design, &mut rows[start..], other, random);
                labels.push(class);
            }
            let schedule =
                ((update + 1) as f32 / WARM_UP_UPDATES).min(1.0 - update as f32 / updates as f32);
            (rows, labels, LEARNING_RATE * schedule)
        };
        let ahead = |first: usize| -> Vec<_> {
            (first..updates.min(first + BATCHES_AHEAD))
                .into_par_iter()
                .map(batch)
                .collect()
        };
        // From inside the pool, each of the many short parallel loops starts without waking a thread.
        rayon::scope(|_| mlp.train((0..updates).step_by(BATCHES_AHEAD).flat_map(ahead)));
        Ok(Self { mlp, ..network })
    }

    /// Standardises a training `row`, and makes it harder.
    fn perturb(&self, design: &Design, row: &mut [f32], other: &[f32], random: &mut Generator) {
        for (features, _) in design
            .swaps
            .iter()
            .filter(|(_, probability)| random.random::<f32>() < *probability)
        {
            features
                .iter()
                .for_each(|range| row[range.clone()].copy_from_slice(&other[range.clone()]));
        }
        for channel in Channel::ALL
            .into_iter()
            .filter(|_| random.random::<f32>() < CHANNEL_DROPOUT)
        {
            design
                .features_of(channel)
                .for_each(|feature| row[feature] = f32::NAN);
        }
        self.standardise(row);
        let threshold = (design.dropout * 65_536.0) as u16;
        for value in row {
            let bits = random.next_u32();
            let kept = f32::from(bits as u16 >= threshold) / (1.0 - design.dropout);
            *value = *value * kept
                + f32::from((bits >> 16) as i16) * (design.noise * 3_f32.sqrt() / 32_768.0);
        }
    }

    /// A missing feature becomes 0, which is its mean.
    fn standardise(&self, row: &mut [f32]) {
        for ((value, mean), scale) in row.iter_mut().zip(&self.means).zip(&self.scales) {
            let standard = (*value - mean) * scale;
            *value = if standard.is_nan() { 0.0 } else { standard };
        }
    }

    /// Whether it was trained with `channel`.
    pub fn reads(&self, design: &Design, channel: Channel) -> bool {
        design
            .features_of(channel)
            .any(|feature| self.scales[feature] != 0.0)
    }

    /// The same for a cloud that lacks these `channels`.
    pub fn without(&self, design: &Design, channels: &[Channel]) -> Self {
        let mut scales = self.scales.clone();
        channels
            .iter()
            .flat_map(|&channel| design.features_of(channel))
            .for_each(|feature| scales[feature] = 0.0);
        Self {
            mlp: self.mlp.clone(),
            means: self.means.clone(),
            scales,
            ..*self
        }
    }

    /// A row of probabilities for each of the `items`, whose features `append` adds to a list.
    pub fn probabilities(
        &self,
        items: Range<usize>,
        append: impl Fn(usize, &mut Vec<f32>) + Sync,
    ) -> Vec<f32> {
        let (predictor, width) = (self.mlp.predictor(), self.means.len());
        let mut all = vec![0.0; items.len() * self.classes];
        all.par_chunks_mut(CHUNK * self.classes)
            .enumerate()
            .for_each(|(chunk, out)| {
                let mut rows = Vec::with_capacity(CHUNK * width);
                items
                    .clone()
                    .skip(chunk * CHUNK)
                    .take(CHUNK)
                    .for_each(|item| append(item, &mut rows));
                rows.chunks_mut(width).for_each(|row| self.standardise(row));
                out.copy_from_slice(&predictor.probabilities(rows));
            });
        all
    }

    pub fn save(&self, design: &Design, weights: &mut Weights) {
        weights.insert(
            design.name,
            &[&self.means[..], &self.scales, &self.mlp.parameters()].concat(),
        );
    }

    pub fn load(design: &Design, weights: &Weights) -> Result<Self, MethodError> {
        let values = weights.get::<f32>(design.name)?;
        let parse = |mut rest: &[f32]| {
            let mut row = || Some(rest.split_off(..design.widths[0])?.to_vec());
            let (means, scales) = (row()?, row()?);
            Some(Self {
                mlp: Mlp::from_parameters(&design.widths, rest)?,
                means,
                scales,
                classes: *design.widths.last()?,
            })
        };
        parse(&values).ok_or_else(|| Weights::invalid(design.name))
    }
}

/// The mean of a feature and the factor that standardises it, or zeros if no row has it.
fn standardisation(rows: &[&[f32]], feature: usize) -> (f32, f32) {
    let values = Vec::from_iter(
        rows.iter()
            .map(|row| row[feature])
            .filter(|value| value.is_finite()),
    );
    if values.is_empty() {
        return (0.0, 0.0);
    }
    let mean = values.iter().sum::<f32>() / values.len() as f32;
    let variance = values
        .iter()
        .map(|value| (value - mean).powi(2))
        .sum::<f32>()
        / values.len() as f32;
    (mean, (variance.sqrt() + MIN_SPREAD).recip())
}
