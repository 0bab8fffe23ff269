//! Comparing methods over several scenes by their ranks: Friedman's test, and then Wilcoxon's for each pair with Holm's
//! correction (Demšar 2006; Benavoli, Corani and Mangili 2016).

use std::ops::Range;

use itertools::Itertools;
use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

pub(super) const LEVEL: f64 = 0.05;
/// With more scenes, Wilcoxon's test takes the normal approximation.
const MAX_EXACT: usize = 50;

pub(super) struct Ranking {
    /// Of each method. The best on a scene has rank 1.
    pub mean_ranks: Vec<f64>,
    /// The p-value of Friedman's test.
    pub friedman: f64,
    pub pairs: Vec<Pair>,
    scenes: usize,
}

pub(super) struct Pair {
    pub methods: [usize; 2],
    pub p: f64,
    /// After Holm's correction.
    pub adjusted: f64,
}

impl Ranking {
    /// `scores` has those of each of two methods or more, on the same scenes.
    pub fn new(scores: &[Vec<f64>]) -> Self {
        let (methods, scenes) = (scores.len() as f64, scores[0].len());
        let on_scene = |scene: usize| ranks(&scores.iter().map(|own| -own[scene]).collect_vec());
        let by_scene = (0..scenes).map(on_scene).collect_vec();
        let mean =
            |method: usize| by_scene.iter().map(|ranks| ranks[method]).sum::<f64>() / scenes as f64;
        let mean_ranks = (0..scores.len()).map(mean).collect_vec();

        // In this form the statistic is corrected for ties.
        let square = |rank: &f64| (rank - (methods + 1.0) / 2.0).powi(2);
        let between = (scenes * scenes) as f64 * mean_ranks.iter().map(square).sum::<f64>();
        let total: f64 = by_scene.iter().flatten().map(square).sum();
        let chi_squared = ChiSquared::new(methods - 1.0).ok().filter(|_| total > 0.0);
        let friedman = chi_squared.map_or(1.0, |law| law.sf((methods - 1.0) * between / total));

        let pair = |(one, other): (usize, usize)| {
            let p = wilcoxon(scores[one].iter().zip(&scores[other]).map(|(a, b)| a - b));
            Pair {
                methods: [one, other],
                p,
                adjusted: p,
            }
        };
        let mut pairs = (0..scores.len())
            .tuple_combinations()
            .map(pair)
            .collect_vec();
        holm(&mut pairs);
        Self {
            mean_ranks,
            friedman,
            pairs,
            scenes,
        }
    }

    /// Whether both tests find a difference.
    pub fn differs(&self, pair: &Pair) -> bool {
        self.friedman < LEVEL && pair.adjusted < LEVEL
    }

    /// The methods from the best to the worst.
    pub fn order(&self) -> Vec<usize> {
        let ranks = &self.mean_ranks;
        (0..ranks.len())
            .sorted_by(|&a, &b| ranks[a].total_cmp(&ranks[b]))
            .collect()
    }

    /// The longest stretches of [`Ranking::order`] in which no two methods differ.
    pub fn groups(&self) -> Vec<Range<usize>> {
        let order = self.order();
        let place = |method| order.iter().position(|&other| other == method).unwrap_or(0);
        let mut ends = vec![order.len(); order.len()];
        for pair in self.pairs.iter().filter(|pair| self.differs(pair)) {
            let [a, b] = pair.methods.map(place);
            ends[..=a.min(b)]
                .iter_mut()
                .for_each(|end| *end = a.max(b).min(*end));
        }
        let groups = (0..).zip(ends).map(|(start, end)| start..end);
        groups
            .dedup_by(|a, b| a.end == b.end)
            .filter(|group| group.len() > 1)
            .collect()
    }

    /// Whether there are enough scenes for any pair to differ.
    pub fn can_differ(&self) -> bool {
        self.scenes >= self.scenes_needed()
    }

    /// The fewest scenes on which any pair could differ.
    pub fn scenes_needed(&self) -> usize {
        (2.0 * self.pairs.len() as f64 / LEVEL).log2() as usize + 1
    }
}

/// The smallest value has rank 1, and equal values share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let sorted = values
        .iter()
        .copied()
        .sorted_by(f64::total_cmp)
        .collect_vec();
    let rank = |value: &f64| {
        let (below, up_to) = (
            sorted.partition_point(|other| other < value),
            sorted.partition_point(|other| other <= value),
        );
        (below + 1 + up_to) as f64 / 2.0
    };
    values.iter().map(rank).collect()
}

/// The two-sided p-value of the signed-rank test. Differences of 0 are left out.
fn wilcoxon(differences: impl Iterator<Item = f64>) -> f64 {
    let differences = differences
        .filter(|&difference| difference != 0.0)
        .collect_vec();
    let ranks = ranks(
        &differences
            .iter()
            .map(|difference| difference.abs())
            .collect_vec(),
    );
    let total: f64 = ranks.iter().sum();
    let positive: f64 = ranks
        .iter()
        .zip(&differences)
        .filter(|(_, sign)| **sign > 0.0)
        .map(|(rank, _)| rank)
        .sum();
    let smaller = positive.min(total - positive);
    let tail = if ranks.len() > MAX_EXACT {
        let deviation = ranks.iter().map(|rank| rank * rank).sum::<f64>().sqrt() / 2.0;
        Normal::standard().cdf((smaller - total / 2.0) / deviation)
    } else {
        // The chance of each sum of ranks, doubled to make it whole, when every sign is tossed.
        let mut chances = vec![0.0_f64; (2.0 * smaller) as usize + 1];
        chances[0] = 1.0;
        for step in ranks.iter().map(|rank| (2.0 * rank) as usize) {
            for sum in (0..chances.len()).rev() {
                chances[sum] =
                    chances[sum].midpoint(sum.checked_sub(step).map_or(0.0, |rest| chances[rest]));
            }
        }
        chances.iter().sum()
    };
    (2.0 * tail).min(1.0)
}

fn holm(pairs: &mut [Pair]) {
    let (count, mut highest) = (pairs.len(), 0.0_f64);
    for (place, pair) in pairs
        .iter_mut()
        .sorted_by(|a, b| a.p.total_cmp(&b.p))
        .enumerate()
    {
        highest = highest.max((count - place) as f64 * pair.p);
        pair.adjusted = highest.min(1.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(found: impl IntoIterator<Item = f64>, expected: &[f64]) {
        for (found, expected) in found.into_iter().zip_eq(expected) {
            assert!(
                (found / expected - 1.0).abs() < 1e-8,
                "{found} is not {expected}"
            );
        }
    }

    /// The figures are those of `rankdata`, `friedmanchisquare` and `wilcoxon` in SciPy 1.17.1.
    #[test]
    fn twelve_scenes_with_ties_give_scipys_figures() {
        let scores = [
            [70, 74, 72, 55, 75, 71, 66, 69, 72, 73, 72, 75],
            [73, 75, 73, 60, 77, 80, 64, 73, 74, 76, 71, 75],
            [78, 80, 84, 71, 89, 82, 76, 81, 80, 80, 81, 77],
            [83, 82, 84, 71, 80, 83, 77, 79, 79, 78, 76, 81],
        ];
        let ranking = Ranking::new(&scores.map(|own| own.map(f64::from).to_vec()));
        assert_close(
            ranking.mean_ranks.clone(),
            &[3.791_666_666_7, 3.208_333_333_3, 1.5, 1.5],
        );
        assert_close([ranking.friedman], &[9.389_234_577_297_943e-7]);
        let low = 0.000_488_281_25;
        assert_close(
            ranking.pairs.iter().map(|pair| pair.p),
            &[0.019_531_25, low, low, low, low, 0.804_687_5],
        );
        // Holm's factors are 6, 5, 4, 3, 2 and 1, and an adjusted value never falls.
        let low = 6.0 * low;
        assert_close(
            ranking.pairs.iter().map(|pair| pair.adjusted),
            &[0.039_062_5, low, low, low, low, 0.804_687_5],
        );
        assert_eq!(ranking.order(), [2, 3, 1, 0]);
        assert_eq!(ranking.groups().into_iter().exactly_one().ok(), Some(0..2));
        assert_eq!(ranking.scenes_needed(), 8);
    }

    #[test]
    fn many_scenes_give_scipys_figures() {
        let signed = |count: i32| {
            (1..=count).map(|size| f64::from(if size % 3 == 0 { -size } else { size }))
        };
        let tied = signed(60).map(|difference| (difference / 4.0).trunc());
        assert_close(
            [wilcoxon(signed(30)), wilcoxon(signed(60)), wilcoxon(tied)],
            &[
                0.170_598_395_168_781_28,
                0.035_900_123_215_878_11,
                0.041_442_794_462_539_38,
            ],
        );
    }

    #[test]
    fn equal_methods_are_one_group() {
        let ranking = Ranking::new(&vec![vec![1.0, 2.0]; 3]);
        assert_eq!((ranking.friedman, ranking.pairs[0].adjusted), (1.0, 1.0));
        assert_eq!(ranking.groups().into_iter().exactly_one().ok(), Some(0..3));
    }
}
