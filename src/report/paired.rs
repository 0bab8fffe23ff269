//! The difference in mean F between two rows, draw by draw. Both had the same labelled points in each.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::summary::{Block, Row, Spread};

/// With more rows than this, each is compared only with the best.
const MAX_BASELINES: usize = 10;
const CONFIDENCE: f64 = 0.95;

pub(super) struct Difference {
    /// How many seeds both rows finished.
    pub draws: usize,
    pub mean: f64,
    /// The ends of the 95% confidence interval, by Student's t. One draw gives none.
    pub interval: Option<[f64; 2]>,
}

/// The rows of `block` that others are compared with.
pub(super) fn baselines(block: &Block) -> Vec<&Row> {
    let mean_f = |row: &Row| row.mean_f().map_or(0.0, |f| f.mean);
    let rows = Vec::from_iter(block.scored());
    if rows.len() <= MAX_BASELINES {
        return rows;
    }
    Vec::from_iter(
        rows.into_iter()
            .max_by(|a, b| mean_f(a).total_cmp(&mean_f(b))),
    )
}

impl Difference {
    /// `row` minus `baseline`, if they are two rows with a seed in common.
    pub fn between(row: &Row, baseline: &Row) -> Option<Self> {
        if std::ptr::eq(row, baseline) {
            return None;
        }
        let differences = row.finished_runs().filter_map(|(run, ours)| {
            let (_, theirs) = baseline
                .finished_runs()
                .find(|(other, _)| other.key.seed == run.key.seed)?;
            Some(ours.confusion.mean_f() - theirs.confusion.mean_f())
        });
        Self::of(&differences.collect::<Vec<_>>())
    }

    fn of(differences: &[f64]) -> Option<Self> {
        let Spread { mean, deviation } = Spread::of(differences)?;
        let count = differences.len() as f64;
        let interval = deviation
            .zip(StudentsT::new(0.0, 1.0, count - 1.0).ok())
            .map(|(deviation, t)| {
                let margin = t.inverse_cdf(CONFIDENCE.midpoint(1.0)) * deviation / count.sqrt();
                [mean - margin, mean + margin]
            });
        Some(Self {
            draws: differences.len(),
            mean,
            interval,
        })
    }

    /// Whether the interval excludes 0.
    pub fn is_significant(&self) -> bool {
        self.interval
            .is_some_and(|[low, high]| low > 0.0 || high < 0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_students() {
        // The standard error is √(2.5 / 5), and t is 2.7764 for four degrees of freedom.
        let difference = Difference::of(&[1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        let [low, high] = difference.interval.unwrap();
        assert!((low - 1.0368).abs() < 1e-4 && (high - 4.9632).abs() < 1e-4);
        assert!(difference.is_significant());
        assert!(!Difference::of(&[1.0, 2.0]).unwrap().is_significant());
        assert_eq!(Difference::of(&[1.0]).unwrap().interval, None);
    }
}
