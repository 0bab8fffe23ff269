//! CRF regularisation of the forest's probabilities (Yao et al., 2020, Appendix B.2; Landrieu et al., 2017).

use ndarray::{Array2, ArrayView2};

use super::forest::{PointwiseForest, Regulariser};
use super::scene_geometry::neighbour_graph;
use crate::algorithms::graph::Potts;
use crate::cloud::Cloud;
use crate::config;
use crate::engine::{Context, MethodError, Output, Task};

/// The share of the uniform distribution in each probability, which keeps its logarithm finite.
const SMOOTHING: f32 = 0.05;

config! {
    /// The method `crf`.
    #[derive(Copy)]
    pub struct Crf {
        forest: PointwiseForest;
        /// Cost of an edge between points of different classes
        strength: f64 = 1.0, key("crf_strength"), range(0.0..=1000.0);
        /// Maximum cycles of alpha-expansion over the classes
        cycles: usize = 5, range(1..=100);
    }
}

impl Regulariser for Crf {
    const NAME: &str = "crf";
    const SUMMARY: &str = "The forest, smoothed by a Potts model on the neighbour graph";

    fn forest(&self) -> PointwiseForest {
        self.forest
    }

    fn regularise(
        &self,
        votes: ArrayView2<f32>,
        cloud: &Cloud,
        context: &Context,
    ) -> Result<Output, MethodError> {
        // The unary costs come from the forest, and the pairwise term penalises neighbours that disagree.
        let neighbours = neighbour_graph(cloud, context)?;
        let costs = fidelity(neighbours.rows_by_node(votes));
        let energy = Potts::new(neighbours.graph(), costs.view(), self.strength)?;

        context.progress().start("alpha-expansion", 1);
        let labels = energy.alpha_expansion(self.cycles);

        // A cut has no scores, so the confidence is the forest's vote for the class that it chose.

        let points = neighbours.by_point(&labels).into_iter().zip(votes.rows());
        Ok(Output::scored(
            points.map(|(class, votes)| (class, votes[usize::from(class)])),
        ))
    }
}

impl Crf {
    /// The unary cost of each class at each node of the neighbour graph.
    pub fn costs(self, task: &Task, context: &Context) -> Result<Array2<f32>, MethodError> {
        let probabilities = self.forest.probabilities(task, context)?;
        let neighbours = neighbour_graph(task.cloud, context)?;
        Ok(fidelity(neighbours.rows_by_node(probabilities.view())))
    }
}

/// Turns rows of probabilities into log-linear costs, of which the minimum in each row is 0 and the mean is 1.
pub(super) fn fidelity(mut table: Array2<f32>) -> Array2<f32> {
    let floor = SMOOTHING / table.ncols() as f32;
    table.mapv_inplace(|probability| -(floor + (1.0 - SMOOTHING) * probability).ln());
    for mut row in table.rows_mut() {
        row -= row.iter().copied().fold(f32::INFINITY, f32::min);
    }
    let total: f64 = table.iter().copied().map(f64::from).sum();
    if total > 0.0 {
        table /= (total / table.len() as f64) as f32;
    }
    table
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn costs_are_smoothed_log_odds_with_a_mean_of_one() {
        let costs = fidelity(array![[1.0, 0.0], [0.25, 0.75]]);
        let (sure, unsure) = ((0.975_f32 / 0.025).ln(), (0.7375_f32 / 0.2625).ln());
        let expected = array![[0.0, sure], [unsure, 0.0]] * 4.0 / (sure + unsure);
        assert!((costs - expected).iter().all(|error| error.abs() < 1e-5));
        assert_eq!(fidelity(array![[1.0], [1.0]]), array![[0.0], [0.0]]);
    }
}
