//! Yao's rule for ending a round of training (Section 4.1).

/// A smaller change of the average counts as none.
const MIN_CHANGE: f32 = 0.002;

/// So many updates in a row without a change are convergence.
const STEADY_UPDATES: usize = 5;

/// Watches the moving average of the training accuracy.
pub(super) struct Convergence {
    weight: f32,
    average: Option<f32>,
    steady: usize,
}

impl Convergence {
    /// The latest update has this `weight` in the average.
    pub fn new(weight: f32) -> Self {
        Self {
            weight,
            average: None,
            steady: 0,
        }
    }

    /// Takes the accuracy of the next update, and tells whether training has converged with it.
    pub fn is_reached_by(&mut self, accuracy: f32) -> bool {
        let Some(average) = &mut self.average else {
            self.average = Some(accuracy);
            return false;
        };
        let change = self.weight * (accuracy - *average);
        *average += change;
        self.steady = if change.abs() < MIN_CHANGE {
            self.steady + 1
        } else {
            0
        };
        self.steady >= STEADY_UPDATES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn converges_at(accuracies: impl IntoIterator<Item = f32>) -> Option<usize> {
        let mut convergence = Convergence::new(0.1);
        accuracies
            .into_iter()
            .position(|accuracy| convergence.is_reached_by(accuracy))
    }

    #[test]
    fn it_takes_five_steady_updates_in_a_row() {
        assert_eq!(converges_at([0.9; 20]), Some(5));
        assert_eq!(
            converges_at([[0.9; 5], [1.0, 0.91, 0.91, 0.91, 0.91], [0.91; 5]].concat()),
            Some(10)
        );
    }

    #[test]
    fn it_waits_while_accuracy_climbs() {
        assert_eq!(
            converges_at((0..100).map(|update| update as f32 / 100.0)),
            None
        );
    }
}
