//! How much each class is favoured, from how far it reaches.

use rayon::prelude::*;

use super::description::Description;

/// No class counts as more than this many times rarer than another, or a unanimous vote could not win.
const MAX_RARITY: f32 = 1000.0;
/// Distances are measured to this many examples of a class.
const MAX_EXAMPLES: usize = 64;
/// In voxels: added to each distance before its logarithm, and the most that it can be.
const MIN_SPAN: f32 = 5.0;
const MAX_SPAN: f32 = 1000.0;

/// A class's overreach counts fully from this many examples on, and up to this much more or less than the mean. Beyond
/// that it tells how the class was clicked, such as with one stroke of a brush, and not what it won.
const ENOUGH_EXAMPLES: usize = 8;
const MAX_OVERREACH: f32 = 0.7;

/// The points of each class, given the class of each patch. None has 0.
pub(super) fn sizes(description: &Description, winners: &[usize], classes: usize) -> Vec<f32> {
    let mut sizes = vec![1.0; classes];
    for (&class, &size) in winners.iter().zip(&description.patches.sizes) {
        sizes[class] += f64::from(size);
    }
    sizes.into_iter().map(|size| size as f32).collect()
}

/// The logarithm of each class's points for each example, against the most that any has.
///
/// A forest that saw as many poles as roads finds too many poles, and part of this undoes that.
pub(super) fn commonness(sizes: &[f32], counts: &[f32]) -> Vec<f32> {
    let ratios = sizes.iter().zip(counts).map(|(size, count)| size / count);
    let max = ratios.clone().fold(0.0, f32::max);
    ratios
        .map(|ratio| (ratio / max).max(1.0 / MAX_RARITY).ln())
        .collect()
}

/// The logarithm of how much farther each class's points are from its `examples` than those are from each other.
///
/// It is about 0 if the examples are spread over what the class won, and more if it won much that is far from them.
/// Each class is compared with the mean of all.
pub(super) fn overreach(
    description: &Description,
    (winners, sizes): (&[usize], &[f32]),
    examples: &[Vec<usize>],
) -> Vec<f32> {
    let to_nearest = |patch: usize, class: usize| {
        let others = examples[class]
            .iter()
            .take(MAX_EXAMPLES)
            .filter(|&&other| other != patch);
        (others
            .map(|&other| description.span(patch, other))
            .fold(MAX_SPAN, f32::min)
            + MIN_SPAN)
            .ln()
    };
    let spacing = |(class, examples): (usize, &Vec<usize>)| {
        let examples = examples.iter().take(MAX_EXAMPLES);
        examples
            .clone()
            .map(|&patch| to_nearest(patch, class))
            .sum::<f32>()
            / examples.len() as f32
    };
    let spacings: Vec<_> = examples.par_iter().enumerate().map(spacing).collect();
    let patches = &description.patches;
    let spans = patches.map(|patch| to_nearest(patch, winners[patch]));
    let mut overreach = vec![0.0; examples.len()];
    for ((&class, span), size) in winners.iter().zip(spans).zip(&patches.sizes) {
        // One example has no spacing.
        if examples[class].len() > 1 {
            overreach[class] += (span - spacings[class]) * size / sizes[class];
        }
    }
    let weight = |examples: &Vec<usize>| {
        (examples.len().clamp(1, ENOUGH_EXAMPLES) - 1) as f32 / (ENOUGH_EXAMPLES - 1) as f32
    };
    let weighted = overreach.iter().zip(examples.iter().map(weight));
    let total: f32 = examples.iter().map(weight).sum();
    let mean = weighted
        .clone()
        .map(|(value, weight)| value * weight)
        .sum::<f32>()
        / total.max(f32::EPSILON);
    let differences = weighted
        .map(|(value, weight)| weight * (value - mean).clamp(-MAX_OVERREACH, MAX_OVERREACH));
    differences.collect()
}
