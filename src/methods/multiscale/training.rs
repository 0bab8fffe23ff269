//! What the trees learn from: the examples and, for the borders, patches that were labelled with confidence.

use rand::Rng;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use super::description::Description;
use super::examples::{Example, Examples};
use super::features::Features;
use super::scores::Scores;
use crate::algorithms::forest::{Forest, ForestError, Learner, Settings};
use crate::cloud::Class;
use crate::support::random::Generator;

/// A forest sees this many times the examples that one tree does, if there are so many.
const POOL: usize = 6;
/// The chance that a tree learns from a trusted example.
const BAG: f32 = 0.9;
/// About how many pseudo-labels each tree learns from.
const PSEUDO_LABELS: f32 = 300.0;

/// A row of features with its class, and the chance that a tree learns from it.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub row: usize,
    pub class: usize,
    pub chance: f32,
}

/// A sample for each of the `examples`, in their order, with the features of its `row`.
pub(super) fn labels(examples: &Examples, row: impl Fn(&Example) -> usize) -> Vec<Sample> {
    let (quota, mut seen) = (examples.quota(), vec![0; examples.classes.len()]);
    let sample = |example: &Example| {
        seen[example.class] += 1;
        let pool = examples.counts[example.class].min(POOL * quota);
        let chance = BAG * example.trust * (quota as f32 / pool as f32).min(1.0);
        Sample {
            row: row(example),
            class: example.class,
            chance: if seen[example.class] <= pool {
                chance
            } else {
                0.0
            },
        }
    };
    examples.all.iter().map(sample).collect()
}

/// Patches that are drawn by their `weight` among those of the same class.
///
/// The classes' parts follow their `sizes` to this `power`.
pub(super) fn pseudo_labels(
    winners: &[usize],
    (sizes, power): (&[f32], f32),
    weight: impl Fn(usize) -> f32,
    random: &mut Generator,
) -> Vec<Sample> {
    let mut members = vec![Vec::new(); sizes.len()];
    for (patch, &class) in winners.iter().enumerate() {
        members[class].push(patch);
    }
    let total: f32 = sizes.iter().map(|size| size.powf(power)).sum();
    let mut samples = Vec::new();
    for (class, members) in members.iter().enumerate() {
        // A class that won no patch gives none.
        if let Ok(index) = WeightedIndex::new(members.iter().map(|&patch| weight(patch))) {
            let count = POOL as f32 * PSEUDO_LABELS * sizes[class].powf(power) / total;
            samples.extend((0..count as usize).map(|_| Sample {
                row: members[index.sample(random)],
                class,
                chance: 1.0 / POOL as f32,
            }));
        }
    }
    samples
}

/// Extremely randomised trees. Each learns from its own draw of the `samples` that `is_open` to it.
pub(super) fn grow(
    features: &Features,
    (samples, classes): (&[Sample], usize),
    (trees, seed): (usize, u64),
    is_open: impl Fn(usize, usize) -> bool + Sync,
) -> Result<Forest, ForestError> {
    let pool = Vec::from_iter((0..samples.len()).filter(|&index| samples[index].chance > 0.0));
    let rows = Vec::from_iter(pool.iter().map(|&index| samples[index].row));
    let labels = Vec::from_iter(pool.iter().map(|&index| samples[index].class as Class));
    let draw = |tree: usize, random: &mut Generator| {
        let mut is_drawn =
            |index: usize| is_open(tree, index) && random.random::<f32>() < samples[index].chance;
        (0..pool.len()).filter(|&row| is_drawn(pool[row])).collect()
    };
    let settings = Settings {
        trees,
        learner: Learner::Extra,
        seed,
    };
    Forest::fit_samples(
        features.select(&rows).view(),
        &labels,
        classes,
        settings,
        draw,
    )
}

/// The share of the trees for each class at each patch.
pub(super) fn vote(
    description: &Description,
    (samples, classes): (&[Sample], usize),
    (trees, seed): (usize, u64),
) -> Result<Scores, ForestError> {
    let Description {
        features, patches, ..
    } = description;
    let forest = grow(features, (samples, classes), (trees, seed), |_, _| true)?;
    Scores::from_chunks(patches.count(), classes, |rows| {
        forest.probabilities(features.range(rows).view())
    })
}
