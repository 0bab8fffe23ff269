//! Finds the labels that disagree with all the others, by predicting each from the rest.

use std::collections::HashMap;

use rayon::prelude::*;

use super::description::Description;
use super::examples::{Example, Examples};
use super::kernel::{self, Kernel, MAX_DISTANCE};
use super::scores::{add, best, normalise};
use super::training;
use crate::algorithms::forest::ForestError;
use crate::engine::{Suspect, Task};
use crate::support::random::mix;

/// Each example is left out of one in every `FOLDS` trees.
const FOLDS: usize = 4;
const TREES: usize = 96;
/// With fewer examples of a class, there is no telling which is the odd one.
const MIN_EXAMPLES: usize = 3;
/// The log-odds of being wrong above which a label is listed, and at which it counts half.
const SUSPECT_LOGIT: f32 = -0.5;
const DISTRUST_LOGIT: f32 = 0.5;
/// How fast the trust falls around that.
const DISTRUST_SLOPE: f32 = 1.5;
/// In voxels. Labels that are farther apart say nothing about each other.
const MAX_SPAN: f32 = 1000.0;

/// What the other examples say about one.
struct Opinion {
    /// Their best class apart from its own.
    rival: usize,
    /// The trees' share for its own class.
    vote: f32,
    /// The terms of the log-odds that depend on no other opinion.
    logit: f32,
}

/// Lowers the trust in doubtful `examples`, and returns the labels of `task` that are probably wrong.
pub(super) fn check(
    task: &Task,
    description: &Description,
    examples: &mut Examples,
    seed: u64,
) -> Result<Vec<Suspect>, ForestError> {
    let classes = examples.classes.len();
    if classes < 2 {
        return Ok(Vec::new());
    }
    let opinions = opinions(description, examples, seed)?;
    // An odd one stands out in a class whose examples agree, and not in a mixed one such as `other`.
    let mut agreement = vec![0.5; classes];
    for (example, opinion) in examples.all.iter().zip(&opinions) {
        agreement[example.class] += opinion.vote;
    }
    let (mut likelier, mut max_trust) = (HashMap::new(), vec![f32::MIN_POSITIVE; classes]);
    for (example, &Opinion { rival, vote, logit }) in examples.all.iter_mut().zip(&opinions) {
        let count = examples.counts[example.class];
        if count >= MIN_EXAMPLES {
            let logit = logit + 3.15 * (agreement[example.class] - vote) / count as f32
                - 1.78 * agreement[rival] / (examples.counts[rival] + 1) as f32;
            example.trust /= 1.0 + (DISTRUST_SLOPE * (logit - DISTRUST_LOGIT)).exp();
            if logit > SUSPECT_LOGIT {
                let class = examples.classes[example.class];
                likelier.insert((example.patch, class), examples.classes[rival]);
            }
        }
        max_trust[example.class] = max_trust[example.class].max(example.trust);
    }
    // No class loses all its examples.
    for example in &mut examples.all {
        example.trust /= max_trust[example.class];
    }
    let suspects = task
        .labelled
        .iter()
        .enumerate()
        .filter_map(|(label, point)| {
            let voxel = description.grid.voxel_of_point[point.index] as usize;
            let &likelier = likelier.get(&(description.patches.of_voxel(voxel), point.class))?;
            Some(Suspect { label, likelier })
        });
    Ok(suspects.collect())
}

/// The numbers here and in [`check`] are one logistic regression, fitted on the tuning scenes.
fn opinions(
    description: &Description,
    examples: &Examples,
    seed: u64,
) -> Result<Vec<Opinion>, ForestError> {
    let Description {
        features,
        embedding,
        levels,
        ..
    } = description;
    let classes = examples.classes.len();
    let is_left_out = |tree: usize, index: usize| {
        let round = mix(seed ^ (tree / FOLDS) as u64);
        mix(round ^ index as u64) % FOLDS as u64 == (tree % FOLDS) as u64
    };
    let samples = training::labels(examples, |example| example.patch);
    let forest = training::grow(
        features,
        (&samples, classes),
        (TREES, mix(seed)),
        |tree, index| !is_left_out(tree, index),
    )?;
    let kernel = Kernel::fit(description, examples);

    let opinion = |(index, example): (usize, &Example)| {
        let (patch, own) = (example.patch, example.class);
        let mut votes = vec![0.0; classes];
        for tree in (0..TREES).filter(|&tree| is_left_out(tree, index)) {
            let class = forest.vote_of(tree, |feature| features.columns[feature][patch].into());
            votes[usize::from(class)] += 1.0;
        }
        normalise(&mut votes);
        let (vote, fits) = (votes[own], kernel.leave_out(index, example));
        add(&mut votes, 1.0, &fits);
        votes[own] = f32::NEG_INFINITY;
        let rival = best(&votes);

        let nearest = |class: usize, limit: f32, distance: &dyn Fn(usize) -> f32| {
            let others = examples.first(kernel::MAX_EXAMPLES).iter();
            let others =
                others.filter(|other| other.class == class && (other.patch, class) != (patch, own));
            others
                .map(|other| distance(other.patch))
                .fold(limit, f32::min)
        };
        let span =
            |class| (nearest(class, MAX_SPAN, &|other| description.span(patch, other)) + 5.0).ln();
        let unlikeness = nearest(own, MAX_DISTANCE, &|other| embedding.distance(patch, other));
        let borders =
            |other: usize| levels.iter().filter(|of| of[patch] != of[other]).count() as f32;
        let logit = -4.27 - 0.83 * (vote + 0.03).ln() - 4.53 * fits[own]
            + 2.28 * fits[rival]
            + 0.96 * (unlikeness + 0.1).ln()
            + 0.57 * span(own)
            - 0.3 * span(rival)
            - 0.33 * nearest(rival, levels.len() as f32, &borders);
        Opinion { rival, vote, logit }
    };
    Ok(examples.all.par_iter().enumerate().map(opinion).collect())
}
