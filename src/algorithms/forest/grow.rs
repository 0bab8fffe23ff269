//! Grows a tree by Gini impurity, trying a random few features at each split.

use ndarray::ArrayView2;
use rand::Rng;
use rand::seq::SliceRandom;

use super::tree::{Decision, Tree, build};
use crate::cloud::Class;
use crate::support::random::Generator;

/// A tree for the rows in `sample`, which may repeat.
pub(super) fn grow(
    examples: ArrayView2<f32>,
    labels: &[Class],
    classes: usize,
    sample: Vec<usize>,
    split: Splitter,
    mut random: Generator,
) -> Tree {
    let mut features: Vec<usize> = (0..examples.ncols()).collect();
    let max_features = features.len().isqrt();
    let mut column = Vec::new();
    build(sample, |rows| {
        let mut counts = vec![0; classes];
        rows.iter()
            .for_each(|&row| counts[usize::from(labels[row])] += 1);
        if counts.contains(&rows.len()) {
            return Decision::Leaf(labels[rows[0]]);
        }
        features.shuffle(&mut random);
        // A feature that is constant here offers no split, and does not count as tried.
        let splits = features.iter().filter_map(|&feature| {
            column.clear();
            let example = |&row: &usize| (examples[[row, feature]], labels[row]);
            column.extend(rows.iter().map(example));
            Some((feature, split(&mut column, &counts, &mut random)?))
        });
        let candidates = splits.take(max_features);
        let best = candidates.max_by(|a, b| a.1.purity.total_cmp(&b.1.purity));
        if let Some((feature, Split { threshold, .. })) = best {
            let is_low = |&&row: &&usize| examples[[row, feature]] <= threshold;
            let (low, high) = rows.iter().partition(is_low);
            return Decision::Split(feature, threshold, [low, high]);
        }
        // The sample is in random order, so a tie favours no class.
        let present = rows.iter().map(|&row| labels[row]);
        let majority = present.max_by_key(|&label| counts[usize::from(label)]);
        Decision::Leaf(majority.unwrap_or_default())
    })
}

/// Finds a threshold for the values of one feature, given their labels and the count of each class.
pub(super) type Splitter = fn(&mut [(f32, Class)], &[usize], &mut Generator) -> Option<Split>;

pub(super) struct Split {
    threshold: f32,
    /// Σ count² / size over both sides, which is the number of rows less their total Gini impurity.
    purity: f64,
}

pub(super) fn random_split(
    column: &mut [(f32, Class)],
    counts: &[usize],
    random: &mut Generator,
) -> Option<Split> {
    let (low, high) = column
        .iter()
        .fold((f32::MAX, f32::MIN), |(low, high), &(value, _)| {
            (low.min(value), high.max(value))
        });
    if low == high {
        return None;
    }
    let share: f32 = random.random();
    let threshold = ((1.0 - share) * low + share * high).clamp(low, high.next_down());
    // The sums of squared counts are built row by row, so that the time does not depend on the number of classes.
    let mut low_counts = [0_u32; 1 << Class::BITS];
    let mut low_size = 0;
    for &(value, label) in &*column {
        low_counts[usize::from(label)] += u32::from(value <= threshold);
        low_size += usize::from(value <= threshold);
    }
    let (mut low_squares, mut high_squares) = (0, 0);
    for &(value, label) in &*column {
        let low = low_counts[usize::from(label)] as usize;
        low_squares += low * usize::from(value <= threshold);
        high_squares += (counts[usize::from(label)] - low) * usize::from(value > threshold);
    }
    let purity = low_squares as f64 / low_size as f64
        + high_squares as f64 / (column.len() - low_size) as f64;
    Some(Split { threshold, purity })
}

pub(super) fn best_split(
    column: &mut [(f32, Class)],
    counts: &[usize],
    _: &mut Generator,
) -> Option<Split> {
    column.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut low_counts = vec![0; counts.len()];
    let (mut low_squares, mut high_squares) =
        (0, counts.iter().map(|count| count * count).sum::<usize>());
    let mut best: Option<Split> = None;
    for low_size in 1..column.len() {
        let ((value, label), (next, _)) = (column[low_size - 1], column[low_size]);
        let low_count = &mut low_counts[usize::from(label)];
        low_squares += 2 * *low_count + 1;
        high_squares -= 2 * (counts[usize::from(label)] - *low_count) - 1;
        *low_count += 1;
        let purity = low_squares as f64 / low_size as f64
            + high_squares as f64 / (column.len() - low_size) as f64;
        if value < next && best.as_ref().is_none_or(|best| purity > best.purity) {
            // The midpoint of adjacent floats can round up to the higher one.
            let threshold = value.midpoint(next).min(next.next_down());
            best = Some(Split { threshold, purity });
        }
    }
    best
}
