//! The points most worth labelling next: each stands for many that are in doubt or unlike every label.

use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;

use super::description::Description;
use super::examples::Examples;
use super::kernel;
use super::refinement::Estimate;
use super::scores::best;
use crate::algorithms::geometry::distance;
use crate::support::collections::sorted_unique;
use crate::support::random::generator;

const MAX_QUERIES: usize = 100;
/// The patches that are drawn to stand for all the doubt in the scene.
const DRAWS: usize = 400;
/// The weight of the first estimate in a class's chance, beside the final one. They differ where the trees are unsure.
const FIRST_SHARE: f32 = 0.7;
/// The power of that chance in a patch's doubt.
const DOUBT_POWER: f32 = 1.5;
/// A point of a small class moves the mean F more, by its size to this power.
const RARITY_POWER: f32 = 0.9;
/// A patch is unfamiliar if it is this far from every example, in what it looks like.
const UNFAMILIAR: f32 = 0.55;
/// The doubt that this distance adds. It grows with its fourth power, up to 16 times.
const UNFAMILIAR_DOUBT: f32 = 0.008;
/// How far an answer carries: in what patches look like, and in voxels.
const LIKENESS: f32 = 0.4;
const REACH: f32 = 50.0;
/// How well a label that is already there stands for a patch that is still in doubt.
const COVERED: f32 = 0.8;

/// The share of the points that look like no example.
pub(super) fn unfamiliar(description: &Description, estimate: &Estimate) -> f32 {
    let sizes = description.patches.sizes.iter().zip(&estimate.novelty);
    let unfamiliar = sizes.filter(|&(_, &novelty)| novelty > UNFAMILIAR);
    let points: f64 = unfamiliar.map(|(&size, _)| f64::from(size)).sum();
    (points / description.grid.voxel_of_point.len() as f64) as f32
}

/// Points in the order of their worth, by greedy facility location on patches that are drawn by their doubt.
pub(super) fn queries(
    description: &Description,
    examples: &Examples,
    estimate: &Estimate,
    seed: u64,
) -> Vec<usize> {
    let Ok(index) = WeightedIndex::new(doubts(description, examples, estimate)) else {
        return Vec::new();
    };
    let random = generator(seed, "multiscale queries", examples.all.len() as u64);
    let drawn = Vec::from_iter(index.sample_iter(random).take(DRAWS));
    let similarity = |a: usize, b: usize| {
        let unlikeness = description.embedding.distance(a, b) / LIKENESS;
        (-unlikeness * unlikeness).exp() / (description.span(a, b) / REACH + 1.0).sqrt()
    };
    let cover = |&patch: &usize| {
        let known = examples.first(kernel::MAX_EXAMPLES).iter();
        COVERED
            * known
                .map(|example| similarity(patch, example.patch))
                .fold(0.0, f32::max)
    };
    let mut covers: Vec<_> = drawn.par_iter().map(cover).collect();
    let candidates = sorted_unique(drawn.iter().copied());
    let row = |&candidate: &usize| {
        Vec::from_iter(drawn.iter().map(|&patch| similarity(candidate, patch)))
    };
    let similarities: Vec<_> = candidates.par_iter().map(row).collect();

    // Gains only fall, so a stale one is an upper bound, and most need no second look.
    let mut gains = vec![f32::INFINITY; candidates.len()];
    let mut points = Vec::new();
    while points.len() < MAX_QUERIES.min(candidates.len()) {
        let chosen = best(&gains);
        let pairs = similarities[chosen].iter().zip(&covers);
        let gain = pairs.map(|(new, old)| (new - old).max(0.0)).sum();
        if gain < std::mem::replace(&mut gains[chosen], gain) {
            continue;
        }
        gains[chosen] = f32::NEG_INFINITY;
        for (cover, &new) in covers.iter_mut().zip(&similarities[chosen]) {
            *cover = cover.max(new);
        }
        points.push(middle(description, candidates[chosen]));
    }
    points
}

/// About how much the mean F loses to each patch.
fn doubts(description: &Description, examples: &Examples, estimate: &Estimate) -> Vec<f64> {
    let worth = Vec::from_iter(estimate.sizes.iter().map(|size| size.powf(-RARITY_POWER)));
    let patches = &description.patches;
    let mut doubts = patches.map(|patch| {
        let (first, scores) = (estimate.first.row(patch), estimate.scores.row(patch));
        let winner = estimate.winners[patch];
        let loss = |class: usize| {
            let early = first[class] * (first[class] / first[winner]).min(1.0);
            let chance = FIRST_SHARE * early + (1.0 - FIRST_SHARE) * scores[class];
            chance.powf(DOUBT_POWER) * (worth[class] + worth[winner])
        };
        let losses = (0..worth.len()).filter(|&class| class != winner).map(loss);
        let strangeness = (estimate.novelty[patch] / UNFAMILIAR).min(2.0).powi(4);
        let doubt = losses.sum::<f32>() + UNFAMILIAR_DOUBT * strangeness * worth[winner];
        f64::from(patches.sizes[patch] * doubt)
    });
    examples
        .all
        .iter()
        .for_each(|example| doubts[example.patch] = 0.0);
    doubts
}

/// A point near the middle of a patch.
fn middle(Description { grid, patches, .. }: &Description, patch: usize) -> usize {
    let voxels = patches.voxels[patch].iter().map(|&voxel| voxel as usize);
    let voxel =
        voxels.min_by_key(|&voxel| distance(grid.centres[voxel], patches.centres[patch]).to_bits());
    grid.point_of_voxel[voxel.expect("no patch is empty")] as usize
}
