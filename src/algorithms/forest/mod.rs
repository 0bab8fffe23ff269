//! Random forests (Breiman, 2001) on any number of features.

mod grow;
mod grow_linfa;
mod stored;
#[cfg(test)]
mod tests;
mod tree;

use ndarray::{Array2, ArrayView2, Axis};
use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::cloud::Class;
use crate::support::random::{Generator, generator};
use crate::support::simd::vectorised;
use tree::{Node, Tree, Voter};

/// Rows that a thread votes on with one working space.
const ROWS_PER_TASK: usize = 4096;

/// What grows the trees. All kinds vote through the same code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Learner {
    /// Tries √d of the d features at each split, on a bootstrap sample. A seed fixes the forest.
    Own,
    /// `linfa-trees`, which gets the same samples, tries every feature and breaks ties in hash order.
    Linfa,
    /// Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006): all examples, and one random threshold for each
    /// of √d features. Their vote changes smoothly between the examples, which suits few of them.
    Extra,
}

/// How to grow a forest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Settings {
    /// How many trees.
    pub trees: usize,
    /// What grows them.
    pub learner: Learner,
    /// The seed of the bootstrap samples and of the features tried.
    pub seed: u64,
}

/// Why a forest cannot be grown or used.
#[derive(Debug, thiserror::Error)]
pub enum ForestError {
    /// There is nothing to learn from, or nothing to vote with.
    #[error("a forest needs at least one example, one feature and one tree")]
    Empty,
    /// The labels do not fit the examples.
    #[error("each of the {examples} examples needs one label below {classes}")]
    Labels {
        /// The number of examples.
        examples: usize,
        /// The number of classes.
        classes: usize,
    },
    /// An example has a NaN or an infinity.
    #[error("a training example has a feature that is not a finite number")]
    NotFinite,
    /// The rows to classify have another number of features than this one.
    #[error("the forest was grown on {0} features")]
    FeatureCount(usize),
    /// `linfa-trees` refused.
    #[error(transparent)]
    Linfa(#[from] linfa::Error),
}

/// Trees that have been grown.
#[derive(Debug, Clone, PartialEq)]
pub struct Forest {
    trees: Vec<Tree>,
    features: usize,
    classes: usize,
}

impl Forest {
    /// Grows each tree until its leaves are pure, on `examples`, which has a row for each label.
    pub fn fit(
        examples: ArrayView2<f32>,
        labels: &[Class],
        classes: usize,
        settings: Settings,
    ) -> Result<Self, ForestError> {
        let count = examples.nrows();
        Self::fit_samples(
            examples,
            labels,
            classes,
            settings,
            |_, random| match settings.learner {
                Learner::Own | Learner::Linfa => {
                    (0..count).map(|_| random.random_range(0..count)).collect()
                }
                Learner::Extra => (0..count).collect(),
            },
        )
    }

    /// The same, on the rows that `sample` draws for each tree. A tree for which it draws none gets them all.
    pub fn fit_samples(
        examples: ArrayView2<f32>,
        labels: &[Class],
        classes: usize,
        settings: Settings,
        sample: impl Fn(usize, &mut Generator) -> Vec<usize> + Sync,
    ) -> Result<Self, ForestError> {
        let (count, features) = examples.dim();
        if examples.is_empty() || settings.trees == 0 {
            return Err(ForestError::Empty);
        }
        if labels.len() != count || labels.iter().any(|&label| usize::from(label) >= classes) {
            return Err(ForestError::Labels {
                examples: count,
                classes,
            });
        }
        if !examples.iter().all(|value| value.is_finite()) {
            return Err(ForestError::NotFinite);
        }
        // Growing reads one feature of many examples at a time.
        let by_feature = examples.t().as_standard_layout().into_owned();
        let examples = by_feature.t();
        let grow = |index: usize| {
            let mut random = generator(settings.seed, "tree", index as u64);
            let mut sample = sample(index, &mut random);
            if sample.is_empty() {
                sample.extend(0..count);
            }
            let split: grow::Splitter = match settings.learner {
                Learner::Own => grow::best_split,
                Learner::Extra => {
                    sample.shuffle(&mut random);
                    grow::random_split
                }
                Learner::Linfa => return grow_linfa::grow(examples, labels, sample),
            };
            Ok(grow::grow(examples, labels, classes, sample, split, random))
        };
        let trees = (0..settings.trees)
            .into_par_iter()
            .map(grow)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            trees,
            features,
            classes,
        })
    }

    /// Its trees as whole numbers.
    pub fn to_numbers(&self) -> Vec<u32> {
        stored::encode(&self.trees)
    }

    /// The inverse of [`Forest::to_numbers`], unless `numbers` are no forest on so many features and classes.
    pub fn from_numbers(numbers: &[u32], features: usize, classes: usize) -> Option<Self> {
        let trees = stored::decode(numbers, features, classes)?;
        Some(Self {
            trees,
            features,
            classes,
        })
    }

    /// The class that one `tree` gives a row, of which it asks for the `value` of a few features.
    pub fn vote_of(&self, tree: usize, value: impl Fn(usize) -> f32) -> Class {
        let mut node = 0;
        loop {
            match self.trees[tree][node] {
                Node::Leaf(class) => return class,
                Node::Split {
                    feature,
                    threshold,
                    low,
                } => {
                    node = low as usize + usize::from(value(feature as usize) > threshold);
                }
            }
        }
    }

    /// The share of the trees that vote for each class, with a row for each of `rows`.
    pub fn probabilities(&self, rows: ArrayView2<f32>) -> Result<Array2<f32>, ForestError> {
        if rows.ncols() != self.features {
            return Err(ForestError::FeatureCount(self.features));
        }
        let mut shares = Array2::zeros((rows.nrows(), self.classes));
        let tasks: Vec<_> = (rows.axis_chunks_iter(Axis(0), ROWS_PER_TASK))
            .zip(shares.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK))
            .collect();
        tasks.into_par_iter().for_each(|(rows, shares)| {
            let mut voter = Voter::new(self.features, self.classes);
            vectorised(
                #[inline(always)]
                || voter.vote(&self.trees, rows, shares),
            );
        });
        Ok(shares)
    }
}
