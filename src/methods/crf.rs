//! CRF regularisation of the forest's probabilities (Yao et al., 2020, Appendix B.2; Landrieu et al., 2017).

use ndarray::Array2;

use super::colour::{self, COLOUR};
use super::forest::{self, LEARNER, PointwiseForest, TREES};
use super::scene_geometry::neighbour_graph;
use super::{Context, Method, MethodError, Output, Parameter, Params, Task};
use crate::algorithms::graph::Potts;

/// The cost of an edge between points of different classes.
pub const STRENGTH: Parameter = Parameter::number(
    "crf_strength",
    1.0,
    0.0..=1000.0,
    "Cost of an edge between points of different classes",
);
/// The most cycles of alpha-expansion.
pub const CYCLES: Parameter = Parameter::integer(
    "cycles",
    5,
    1..=100,
    "Most cycles of alpha-expansion over the classes",
);
/// The share of the uniform distribution in each probability, which keeps its logarithm finite.
const SMOOTHING: f32 = 0.05;

/// The method `crf`.
pub struct Crf;

impl Method for Crf {
    fn name(&self) -> &'static str {
        "crf"
    }

    fn summary(&self) -> &'static str {
        "The forest, smoothed by a Potts model on the neighbour graph"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![TREES, LEARNER, COLOUR, STRENGTH, CYCLES]
    }

    fn caveat(&self, params: &Params) -> Option<&'static str> {
        PointwiseForest.caveat(params)
    }

    fn needs_colour(&self, params: &Params) -> bool {
        colour::is_on(params)
    }

    fn run(&self, task: &Task, params: &Params, context: &Context) -> Result<Output, MethodError> {
        // Classify each point alone, and price each departure from that.
        let costs = costs(task, params, context)?;
        // Add a penalty on neighbours that disagree.
        let neighbours = neighbour_graph(task.cloud, context)?;
        let energy = Potts::new(neighbours.graph(), costs.view(), params.number(STRENGTH)?)?;
        // Minimise the sum.
        context.progress().start("alpha-expansion", 1);
        let labels = energy.alpha_expansion(params.integer(CYCLES)?);
        // A cut has no scores, so the confidence is the forest's vote for the class that it chose.
        let votes = forest::probabilities(task, params, context)?;
        let points = neighbours.by_point(&labels).into_iter().zip(votes.rows());
        Ok(Output::scored(
            points.map(|(class, votes)| (class, votes[usize::from(class)])),
        ))
    }
}

/// The cost of each class at each node of the neighbour graph.
pub fn costs(task: &Task, params: &Params, context: &Context) -> Result<Array2<f32>, MethodError> {
    let probabilities = forest::probabilities(task, params, context)?;
    let neighbours = neighbour_graph(task.cloud, context)?;
    Ok(fidelity(neighbours.rows_by_node(probabilities.view())))
}

/// Turns rows of probabilities into log-linear costs, of which the least in each row is 0 and the mean is 1.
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
