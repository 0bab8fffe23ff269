//! Scores of predicted classes against the truth. All are in per cent.

use serde::{Deserialize, Serialize};

use crate::cloud::Class;

/// A confusion matrix: how many points of each true class were given each class.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confusion {
    /// A row for each true class; a column for each predicted class, and a last one for unclassified points.
    counts: Vec<Vec<u64>>,
}

/// The scores of one class. One that is undefined is 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ClassScores {
    /// The share of the points given this class that have it.
    pub precision: f64,
    /// The share of the points of this class that were given it.
    pub recall: f64,
    /// The harmonic mean of precision and recall.
    pub f: f64,
    /// Intersection over union.
    pub iou: f64,
    /// Why F is undefined, if it is.
    pub undefined: Option<Undefined>,
}

/// The two cases in which F is undefined (Yao et al. 2020, Section 5.3).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Undefined {
    /// Points were given the class, but none correctly.
    NoneCorrect,
    /// No point was given the class.
    NonePredicted,
}

impl Confusion {
    /// Counts pairs of a true and a predicted class. It panics on a class that is not below `classes`.
    pub fn count(classes: usize, pairs: impl IntoIterator<Item = (Class, Option<Class>)>) -> Self {
        let mut counts = vec![vec![0; classes + 1]; classes];
        for (truth, predicted) in pairs {
            let row = &mut counts[usize::from(truth)];
            match predicted {
                Some(class) => row[..classes][usize::from(class)] += 1,
                None => row[classes] += 1,
            }
        }
        Self { counts }
    }

    /// Adds the counts of `other`, whose classes have these `numbers` here.
    pub fn add(&mut self, other: &Self, numbers: impl Iterator<Item = usize> + Clone) {
        let columns = numbers.chain([self.counts.len()]);
        for (counts, row) in other.counts.iter().zip(columns.clone()) {
            for (count, column) in counts.iter().zip(columns.clone()) {
                self.counts[row][column] += count;
            }
        }
    }

    /// The same counts over only the points that were given a class.
    #[must_use]
    pub fn without_unclassified(mut self) -> Self {
        let classes = self.counts.len();
        self.counts.iter_mut().for_each(|row| row[classes] = 0);
        self
    }

    /// How many points of the true `class` were given each class and, last, none.
    pub fn row(&self, class: usize) -> &[u64] {
        &self.counts[class]
    }

    /// The scores of `class`. An unclassified point is a miss for its own class and costs no other.
    pub fn class(&self, class: usize) -> ClassScores {
        let correct = self.counts[class][class];
        let support = self.support(class);
        let predicted: u64 = self.counts.iter().map(|row| row[class]).sum();
        ClassScores {
            precision: per_cent(correct, predicted),
            recall: per_cent(correct, support),
            f: per_cent(2 * correct, support + predicted),
            iou: per_cent(correct, support + predicted - correct),
            undefined: match (predicted, correct) {
                (0, _) => Some(Undefined::NonePredicted),
                (_, 0) => Some(Undefined::NoneCorrect),
                _ => None,
            },
        }
    }

    /// The unweighted mean of F over the classes that have points.
    pub fn mean_f(&self) -> f64 {
        self.mean(|scores| scores.f)
    }

    /// The unweighted mean of IoU over the classes that have points.
    pub fn mean_iou(&self) -> f64 {
        self.mean(|scores| scores.iou)
    }

    /// The share of all points that were given their true class.
    pub fn overall_accuracy(&self) -> f64 {
        let diagonal = (0..self.counts.len()).map(|class| self.counts[class][class]);
        per_cent(diagonal.sum(), self.counts.iter().flatten().sum())
    }

    /// The share of all points that were given no class.
    pub fn unclassified(&self) -> f64 {
        let unclassified = self.counts.iter().filter_map(|row| row.last()).sum();
        per_cent(unclassified, self.counts.iter().flatten().sum())
    }

    /// How many points have the true `class`.
    pub fn support(&self, class: usize) -> u64 {
        self.counts[class].iter().sum()
    }

    fn mean(&self, score: fn(ClassScores) -> f64) -> f64 {
        let present = (0..self.counts.len()).filter(|&class| self.support(class) > 0);
        let scores = present.clone().map(|class| score(self.class(class)));
        scores.sum::<f64>() / present.count().max(1) as f64
    }
}

fn per_cent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn scores_of_a_worked_example() {
        let truth = [0, 0, 0, 0, 1, 1, 2, 3];
        let predicted = [
            Some(0),
            Some(0),
            Some(0),
            None,
            Some(0),
            Some(1),
            Some(1),
            Some(2),
        ];
        let confusion = Confusion::count(5, truth.into_iter().zip(predicted));
        let first = ClassScores {
            precision: 75.0,
            recall: 75.0,
            f: 75.0,
            iou: 60.0,
            undefined: None,
        };
        assert_eq!(confusion.class(0), first);
        assert_eq!(confusion.class(2).undefined, Some(Undefined::NoneCorrect));
        assert_eq!(confusion.class(3).undefined, Some(Undefined::NonePredicted));
        assert_eq!(confusion.overall_accuracy(), 50.0);
        // The fifth class has no points, so the means are over four.
        assert_eq!(confusion.mean_f(), (75.0 + 50.0) / 4.0);
        assert_eq!(confusion.mean_iou(), (60.0 + 100.0 / 3.0) / 4.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn f_and_iou_follow_from_precision_and_recall(
            pairs in prop::collection::vec((0..3_u8, prop::option::of(0..3_u8)), 0..40),
        ) {
            let scores = Confusion::count(3, pairs).class(1);
            let (precision, recall) = (scores.precision, scores.recall);
            prop_assert!((scores.f * (precision + recall) - 2.0 * precision * recall).abs() < 1e-9);
            prop_assert!((scores.iou * (200.0 - scores.f) - 100.0 * scores.f).abs() < 1e-9);
            prop_assert_eq!(scores.undefined.is_some(), scores.f == 0.0);
        }
    }
}
