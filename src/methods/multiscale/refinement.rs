//! Scores each patch: by trees and a kernel, and then by its neighbours, its segment and the reach of each class.

use rayon::prelude::*;

use super::calibration::{commonness, overreach, sizes};
use super::config::{Multiscale, Part};
use super::description::Description;
use super::examples::Examples;
use super::kernel::{self, Kernel};
use super::scores::{Scores, best};
use super::training;
use crate::algorithms::forest::ForestError;

/// Added to a share before its logarithm, so that no class is ruled out by a few trees.
const VOTE_FLOOR: f32 = 0.03;
const SHARE_FLOOR: f32 = 0.01;
/// Paths to a class's examples are followed this far, and this is added to their lengths.
const MAX_PATH: f32 = 1.5;
const MIN_PATH: f32 = 0.05;

/// The weights of the evidence in the first estimate.
const FIRST_TREES: f32 = 0.7;
const FIRST_KERNEL: f32 = 2.5;
const FIRST_NEARNESS: f32 = 0.33;
const SMOOTHING: f32 = 2.0;
const SMOOTHING_STEPS: usize = 3;

/// The weights in the final scores.
const SMOOTHED: f32 = 0.75;
const KERNEL: f32 = 2.2;
const NEARNESS: f32 = 0.12;
const SEGMENT: f32 = 0.4;
const CLICKED_SEGMENT: f32 = 0.3;
const OVERREACH: f32 = 1.5;
/// By how much a label's class wins its own patch at least.
const OWN_MARGIN: f32 = 1.0;

/// What is known of each patch. Each row of scores adds up to 1.
pub(super) struct Estimate {
    /// Before smoothing and calibration.
    pub first: Scores,
    pub scores: Scores,
    pub winners: Vec<usize>,
    /// The points of each class.
    pub sizes: Vec<f32>,
    /// The distance to the example that looks most like it.
    pub novelty: Vec<f32>,
}

pub(super) fn estimate(
    description: &Description,
    examples: &Examples,
    config: &Multiscale,
    seed: u64,
) -> Result<Estimate, ForestError> {
    let Description { patches, links, .. } = description;
    let classes = examples.classes.len();
    let has = |part: Part| f32::from(config.without != part);
    let trusted = examples.trusted();
    let counts = Vec::from_iter(
        trusted
            .iter()
            .map(|patches| patches.len().clamp(1, examples.quota()) as f32),
    );
    let log = |share: f32| (share + SHARE_FLOOR).ln();

    let samples = training::labels(examples, |example| example.patch);
    let mut first = training::vote(description, (&samples, classes), (config.trees, seed))?;
    let (mut scores, novelty) = Kernel::fit(description, examples).predict_all(patches.count());
    // The trees know more than the kernel once it has to leave examples out.
    let seen =
        (kernel::MAX_EXAMPLES as f32 / examples.all.len() as f32).min(1.0) * has(Part::Kernel);
    let nearness = |sources: &Vec<usize>| {
        let lengths = links.lengths.distances(sources.iter().copied(), MAX_PATH);
        Vec::from_iter(
            lengths
                .iter()
                .map(|length| -(length + MIN_PATH).ln() * has(Part::Nearness)),
        )
    };
    let nearness: Vec<_> = trusted.par_iter().map(nearness).collect();
    first.update(|patch, class, vote| {
        FIRST_TREES * (vote + VOTE_FLOOR).ln()
            + FIRST_KERNEL * seen * scores.row(patch)[class]
            + FIRST_NEARNESS * nearness[class][patch]
    });
    let first = first.softmax();

    let steps = if config.without == Part::Smoothing {
        0
    } else {
        SMOOTHING_STEPS
    };
    let mut smoothed = first.smoothed(links, SMOOTHING, steps);
    scores.update(|patch, class, fit| {
        SMOOTHED * log(smoothed.row(patch)[class])
            + KERNEL * seen * fit
            + NEARNESS * nearness[class][patch]
    });
    drop(nearness);

    // A first guess at what each class wins.
    let prior = config.prior as f32;
    let guess = commonness(&sizes(description, &smoothed.winners(), classes), &counts);
    smoothed.update(|_, class, share| share.ln() + prior / 2.0 * guess[class]);
    let winners = smoothed.winners();
    let won = sizes(description, &winners, classes);
    let overreach = overreach(description, (&winners, &won), &trusted);

    if config.without != Part::Smoothing {
        let segment_of = &description.levels[1];
        let mut evidence = first.means(patches, segment_of);
        let surprise = surprise(description, examples, &won, &counts);
        evidence.update(|segment, class, share| {
            SEGMENT * log(share) + CLICKED_SEGMENT * surprise.row(segment)[class]
        });
        scores
            .update(|patch, class, score| score + evidence.row(segment_of[patch] as usize)[class]);
    }
    let commonness = commonness(&won, &counts);
    scores.update(|_, class, score| {
        score + prior * commonness[class] - OVERREACH * has(Part::Overreach) * overreach[class]
    });
    // Even a suspect keeps its own patch, so that the user sees what the click did.
    for example in examples.all.iter().filter(|example| example.share == 1.0) {
        let row = scores.row_mut(example.patch);
        if best(row) != example.class {
            row[example.class] = row[best(row)] + OWN_MARGIN;
        }
    }
    let scores = scores.softmax();
    let winners = scores.winners();
    let sizes = sizes(description, &winners, classes);
    Ok(Estimate {
        first,
        scores,
        winners,
        sizes,
        novelty,
    })
}

/// For each middle segment and class: the logarithm of its examples there, over those to expect if it had the segment.
fn surprise(
    description: &Description,
    examples: &Examples,
    sizes: &[f32],
    counts: &[f32],
) -> Scores {
    let segment_of = &description.levels[1];
    let segments = segment_of.iter().max().map_or(0, |&last| last as usize + 1);
    let mut points = vec![0.0; segments];
    for (&segment, size) in segment_of.iter().zip(&description.patches.sizes) {
        points[segment as usize] += size;
    }
    let mut found = Scores::zeros(segments, sizes.len());
    for example in &examples.all {
        found.row_mut(segment_of[example.patch] as usize)[example.class] += example.trust;
    }
    found.update(|segment, class, found| {
        found.ln_1p() - (counts[class] * points[segment] / sizes[class]).ln_1p()
    });
    found
}
