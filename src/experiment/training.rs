//! The training scenes of a split: the labels that are drawn on them, and fitting a model one scene at a time.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use itertools::Itertools;
use rand::Rng;
use xxhash_rust::xxh3::xxh3_128;

use super::draw::Draw;
use super::protocol::{Budget, DrawConfig, Scope};
use super::scenes::{SceneFacts, SceneLoader, SceneSource};
use crate::datasets::{Scene, class_numbers};
use crate::engine::{Context, MethodError, Model, Prepared, Task, TrainingSet, Visitor, fit};
use crate::support::collections::distinct;
use crate::support::random::generator;

/// Scenes that have been read once, and are loaded again when they are needed.
pub(super) struct TrainingScenes {
    scenes: Vec<(SceneSource, Arc<SceneFacts>)>,
    /// Those that have points in any of them.
    pub classes: Vec<String>,
    /// Of the content of all.
    pub hash: String,
}

impl TrainingScenes {
    pub fn new(scenes: Vec<(SceneSource, Arc<SceneFacts>)>) -> Self {
        let facts = || scenes.iter().map(|(_, facts)| facts);
        let present = facts().flat_map(|facts| &facts.classes);
        let classes = in_order(facts().flat_map(|facts| &facts.listed), present);
        let hashes = facts().map(|facts| &facts.hash).join(" ");
        let hash = format!("{:032x}", xxh3_128(hashes.as_bytes()));
        Self {
            scenes,
            classes,
            hash,
        }
    }

    /// The name of the one whose content has this `hash`.
    pub fn find(&self, hash: &str) -> Option<&String> {
        let (source, _) = self.scenes.iter().find(|(_, facts)| facts.hash == hash)?;
        Some(&source.dataset.name)
    }

    /// The classes in which `test` is scored. Those that training lacks can only be missed.
    pub fn classes_with(&self, test: &Scene) -> Vec<String> {
        // A sample may lack a class of its raw points.
        let own = if test.is_sample {
            test.listed_classes()
        } else {
            test.classes()
        };
        in_order(test.listed_classes(), self.classes.iter().chain(own))
    }

    /// How many points a draw labels.
    pub fn labels(&self, config: &DrawConfig) -> usize {
        self.quotas(config, 0).iter().flatten().sum()
    }

    /// Fits `method` to the draw of the context's seed. The time leaves out reading the scenes.
    pub fn fit(
        &self,
        method: &Prepared,
        config: &DrawConfig,
        loader: &SceneLoader,
        context: &Context,
    ) -> Result<(Model, Duration), MethodError> {
        let quotas = self.scenes.iter().zip(self.quotas(config, context.seed));
        let labelled = quotas.filter(|(_, quotas)| quotas.iter().any(|&quota| quota > 0));
        let clouds = DrawnScenes {
            scenes: labelled
                .map(|((source, facts), quotas)| (source, &facts.hash[..], quotas))
                .collect(),
            classes: &self.classes,
            config,
            seed: context.seed,
            loader,
            loading: Cell::default(),
        };
        let start = Instant::now();
        let model = fit(method, &clouds, context)?;
        Ok((model, start.elapsed().saturating_sub(clouds.loading.get())))
    }

    /// For each scene, the quotas of its draw.
    fn quotas(&self, config: &DrawConfig, seed: u64) -> Vec<Vec<usize>> {
        let (budget, facts) = (config.labels, self.scenes.iter().map(|(_, facts)| facts));
        if config.label_scope == Scope::Scene {
            return facts.map(|facts| budget.quotas(&facts.sizes)).collect();
        }
        // The pools of all scenes, by the class that they hold.
        let mut quotas = facts
            .clone()
            .map(|facts| budget.pools(&facts.sizes))
            .collect_vec();
        let mut classes = Vec::from_iter(self.classes.iter().map(|_| Vec::new()));
        for (facts, sizes) in facts.zip(&mut quotas) {
            for (class, size) in class_numbers(&facts.classes, &self.classes)
                .into_iter()
                .zip(sizes)
            {
                let class = if budget.is_per_class() {
                    class.into()
                } else {
                    0
                };
                classes[class].push(size);
            }
        }
        for (pools, class) in classes.into_iter().zip(0..) {
            divide(pools, budget, seed, class);
        }
        quotas
    }
}

/// Replaces the size of each of `pools` by its part of one uniform draw from all of them.
fn divide(pools: Vec<&mut usize>, budget: Budget, seed: u64, class: u64) {
    let mut left = pools.iter().map(|size| **size).sum();
    let mut wanted = budget.of(left);
    let mut random = generator(seed, "labels of each scene", class);
    for size in pools {
        // Selection sampling, which needs no memory however many points there are.
        let mut takes_next = || {
            let is_taken = wanted > 0 && random.random_range(0..left) < wanted;
            (left, wanted) = (left - 1, wanted - usize::from(is_taken));
            is_taken
        };
        *size = (0..*size).filter(|_| takes_next()).count();
    }
}

/// The distinct `present` names: first those that are `listed`, in that order.
pub(crate) fn in_order<'a>(
    listed: impl IntoIterator<Item = &'a String>,
    present: impl IntoIterator<Item = &'a String>,
) -> Vec<String> {
    let present = IndexSet::<_>::from_iter(present);
    let listed = listed.into_iter().filter(|name| present.contains(name));
    distinct(listed.chain(present.iter().copied()))
        .cloned()
        .collect()
}

/// The training scenes that have labels in one draw.
struct DrawnScenes<'a> {
    /// Each with its hash and its quotas.
    scenes: Vec<(&'a SceneSource, &'a str, Vec<usize>)>,
    classes: &'a [String],
    config: &'a DrawConfig,
    seed: u64,
    loader: &'a SceneLoader<'a>,
    loading: Cell<Duration>,
}

impl TrainingSet for DrawnScenes<'_> {
    fn len(&self) -> usize {
        self.scenes.len()
    }

    fn visit(&self, index: usize, visit: Visitor) -> Result<(), MethodError> {
        let ((source, hash, quotas), start) = (&self.scenes[index], Instant::now());
        let loaded = self
            .loader
            .load_again(source, hash)
            .map_err(MethodError::failed)?;
        let draw = Draw::of_quotas(&loaded.0, self.config, quotas, self.seed);
        let labelled = draw.labelled_as(self.classes);
        self.loading.set(self.loading.get() + start.elapsed());
        visit(&Task {
            classes: self.classes,
            labelled: &labelled,
            ..draw.task()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_total_is_divided_by_the_sizes_of_the_scenes() {
        let mut sums = [0; 3];
        for seed in 0..200 {
            let mut sizes = [900, 0, 100];
            divide(sizes.iter_mut().collect(), Budget::PerClass(10), seed, 0);
            assert_eq!(sizes.iter().sum::<usize>(), 10);
            sums = [0, 1, 2].map(|scene| sums[scene] + sizes[scene]);
        }
        assert!(sums[1] == 0 && (160..240).contains(&sums[2]), "{sums:?}");
        let mut sizes = [3, 4];
        divide(sizes.iter_mut().collect(), Budget::PerClass(10), 0, 0);
        assert_eq!(sizes, [3, 4]);
    }
}
