//! Segmentation-aided classification (Yao et al., 2020, Appendix B.3; Guinard and Landrieu, 2017).

use std::sync::Arc;

use super::colour::{self, COLOUR};
use super::crf::{CYCLES, fidelity};
use super::forest::{self, LEARNER, PointwiseForest, TREES};
use super::scene_geometry::{features, neighbour_graph};
use super::{Context, Method, MethodError, Output, Parameter, Params, Task};
use crate::algorithms::graph::{Partition, Potts, cut_pursuit};
use crate::cloud::Cloud;

/// The cost of a cut edge in cut pursuit.
pub const CUT_STRENGTH: Parameter = Parameter::number(
    "cut_strength",
    0.1,
    0.0..=1000.0,
    "Cost of an edge between segments in cut pursuit; more gives larger segments",
);
const SEGMENT_STRENGTH: Parameter = Parameter::number(
    "segment_strength",
    1.0,
    0.0..=1000.0,
    "Cost of an edge between segments of different classes",
);

/// The method `seg-aided`.
pub struct SegAided;

impl Method for SegAided {
    fn name(&self) -> &'static str {
        "seg-aided"
    }

    fn summary(&self) -> &'static str {
        "The forest, averaged over cut-pursuit segments and smoothed on their graph"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![
            TREES,
            LEARNER,
            COLOUR,
            CUT_STRENGTH,
            SEGMENT_STRENGTH,
            CYCLES,
        ]
    }

    fn caveat(&self, params: &Params) -> Option<&'static str> {
        PointwiseForest.caveat(params)
    }

    fn needs_colour(&self, params: &Params) -> bool {
        colour::is_on(params)
    }

    fn run(&self, task: &Task, params: &Params, context: &Context) -> Result<Output, MethodError> {
        // Divide the cloud into segments of like shape, and join those that touch.
        let neighbours = neighbour_graph(task.cloud, context)?;
        let segments = segments(task.cloud, params.number(CUT_STRENGTH)?, context)?;
        let segment_graph = segments.segment_graph(neighbours.graph());
        // A segment takes the forest's mean probabilities, and counts once for each of its points.
        let probabilities =
            neighbours.rows_by_node(forest::probabilities(task, params, context)?.view());
        let means = segments
            .means(probabilities.view())
            .mapv(|mean| mean as f32);
        let mut costs = fidelity(means.clone());
        for (mut row, size) in costs.rows_mut().into_iter().zip(segments.sizes()) {
            row *= size as f32;
        }
        // Regularise on the segment graph, and give each point the class of its segment.
        let energy = Potts::new(
            &segment_graph,
            costs.view(),
            params.number(SEGMENT_STRENGTH)?,
        )?;
        let classes = energy.alpha_expansion(params.integer(CYCLES)?);
        let scored = (classes.into_iter().zip(means.rows()))
            .map(|(class, means)| (class, means[usize::from(class)]));
        Ok(Output::scored(
            neighbours.by_point(&segments.spread(&Vec::from_iter(scored))),
        ))
    }
}

/// The l0 cut-pursuit partition of the neighbour graph's nodes by their features.
pub fn segments(
    cloud: &Cloud,
    strength: f64,
    context: &Context,
) -> Result<Arc<Partition>, MethodError> {
    context.shared(&format!("cut pursuit {strength}"), || {
        let neighbours = neighbour_graph(cloud, context)?;
        let features = neighbours.by_node(&features(cloud, context)?);
        context.progress().start("cut pursuit", 1);
        Ok(cut_pursuit(neighbours.graph(), &features, strength)?)
    })
}
