//! Segmentation-aided classification (Yao et al., 2020, Appendix B.3; Guinard and Landrieu, 2017).

use std::sync::Arc;

use ndarray::ArrayView2;

use super::crf::fidelity;
use super::forest::{PointwiseForest, Regulariser};
use super::scene_geometry::{features, neighbour_graph};
use crate::algorithms::graph::{Partition, Potts, cut_pursuit};
use crate::cloud::Cloud;
use crate::config;
use crate::engine::{Context, MethodError, Output};

config! {
    /// The method `seg-aided`.
    #[derive(Copy)]
    pub struct SegAided {
        forest: PointwiseForest;
        /// Cost of an edge between segments in cut pursuit; more gives larger segments
        cut_strength: f64 = 0.1, range(0.0..=1000.0);
        /// Cost of an edge between segments of different classes
        segment_strength: f64 = 1.0, range(0.0..=1000.0);
        /// Maximum cycles of alpha-expansion over the classes
        cycles: usize = 5, range(1..=100);
    }
}

impl Regulariser for SegAided {
    const NAME: &str = "seg-aided";
    const SUMMARY: &str =
        "The forest, averaged over cut-pursuit segments and smoothed on their graph";

    fn forest(&self) -> PointwiseForest {
        self.forest
    }

    fn regularise(
        &self,
        votes: ArrayView2<f32>,
        cloud: &Cloud,
        context: &Context,
    ) -> Result<Output, MethodError> {
        // Divide the cloud into segments of similar shape, and join those that touch.
        let neighbours = neighbour_graph(cloud, context)?;
        let segments = segments(cloud, self.cut_strength, context)?;
        let segment_graph = segments.segment_graph(neighbours.graph());
        // A segment takes the forest's mean probabilities, and counts once for each of its points.
        let probabilities = neighbours.rows_by_node(votes);
        let means = segments
            .means(probabilities.view())
            .mapv(|mean| mean as f32);
        let mut costs = fidelity(means.clone());
        for (mut row, size) in costs.rows_mut().into_iter().zip(segments.sizes()) {
            row *= size as f32;
        }
        // Regularise on the segment graph, and give each point the class of its segment.
        let energy = Potts::new(&segment_graph, costs.view(), self.segment_strength)?;
        let classes = energy.alpha_expansion(self.cycles);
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
    context.cached(cloud, strength, |&strength, cloud, context| {
        let neighbours = neighbour_graph(cloud, context)?;
        let features = neighbours.by_node(&features(cloud, context)?);
        context.progress().start("cut pursuit", 1);
        Ok(cut_pursuit(neighbours.graph(), &features, strength)?)
    })
}
