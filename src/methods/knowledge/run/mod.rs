//! The workflow of the paper's Figure 3: segment, measure, classify, and repeat on what remains.

mod classify;
mod footprints;
mod measure;
mod plan;
mod relations;
mod scores;
mod segmenters;
mod segments;
mod voxel_cloud;

use ndarray::ArrayView2;
pub use voxel_cloud::DATA_MAPS;

use self::classify::Classifier;
use self::footprints::within_footprint;
use self::plan::Plan;
use self::scores::VoxelScores;
use self::segments::Segments;
use self::voxel_cloud::VoxelCloud;
use super::error::Result;
use super::graph::Graph;
use super::ontology::{Implementation, Ontology, scene_setting};
use crate::cloud::{Class, Cloud};
use crate::support::progress::Progress;

const MAX_ROUNDS: f64 = 10.0;

/// The result of running an ontology on a cloud.
pub struct Segmentation {
    /// The ontology, the data's statistics, the runs of the algorithms, and every segment with its classes.
    pub graph: Graph,
    voxels: VoxelCloud,
    /// The last segment that held each voxel.
    segment_of: Vec<Option<u32>>,
    class_of: Vec<Option<Class>>,
}

impl Segmentation {
    /// The number of the last segment that held `point`.
    pub fn segment(&self, point: usize) -> Option<u32> {
        self.segment_of[self.voxels.voxel_of[point] as usize]
    }

    /// The class of `point`.
    pub fn class(&self, point: usize) -> Option<Class> {
        self.class_of[self.segment(point)? as usize]
    }

    /// The value at `point` of each of [`DATA_MAPS`].
    pub fn characteristics(&self, point: usize) -> [f32; 4] {
        self.voxels.characteristics(self.voxels.voxel_of[point])
    }
}

/// Finds in `cloud` those objects of `ontology` that have a label among `classes`.
pub fn segment(
    cloud: &Cloud,
    classes: &[String],
    ontology: &Ontology,
    progress: &Progress,
) -> Result<Segmentation> {
    segment_with_scores(cloud, classes, ontology, None, progress)
}

/// Like [`segment`], and a network's `scores` become facts about each segment. They have one row per point, which
/// sums to 1, or to 0 where the network saw nothing.
pub fn segment_with_scores(
    cloud: &Cloud,
    classes: &[String],
    ontology: &Ontology,
    scores: Option<ArrayView2<f32>>,
    progress: &Progress,
) -> Result<Segmentation> {
    let graph = ontology.to_graph()?;
    let mut classifier = Classifier::new(&graph, &ontology.rules, classes)?;
    let plan = Plan::new(&graph, &ontology.algorithms)?;
    let voxels = VoxelCloud::new(cloud, &plan)?;
    let scores = scores.map(|scores| VoxelScores::new(classes, scores, &voxels));
    let mut segments = Segments::new(&graph, &voxels, scores, &ontology.rules)?;

    let rounds = scene_setting(&graph, "rounds", 1.0..=MAX_ROUNDS, 1.0)? as usize;
    progress.start("algorithms", rounds * plan.segmenters().count());
    for round in 1..=rounds {
        let classified_before = segments.classified_voxels();
        for algorithm in plan.segmenters() {
            // Each algorithm splits what is still unclassified, more finely in each round.
            let settings = plan.settings(algorithm, round)?;
            let mut remaining = segments.release_unclassified();
            if let Some(class) = &algorithm.under {
                let members = segments
                    .list
                    .iter()
                    .filter(|s| classifier.has_type(s, class));
                let cover = Vec::from_iter(members.flat_map(|member| &member.voxels).copied());
                let (margin, rise) = (settings["margin"], settings["rise"]);
                remaining = within_footprint(&voxels.surface, &remaining, &cover, margin, rise);
            }
            let groups =
                segmenters::split(algorithm.implementation, &settings, &voxels, remaining)?;
            let first = segments.list.len() as u32;
            segments.add(algorithm, groups);
            // Decisions propagate along relations until they stop changing, which attaches loose parts.
            classifier.run_to_fixed_point(&mut segments)?;
            // Distances are measured only among the candidates, so these must be known first.
            if let Some(&range) = settings.get("spacingRange") {
                let mut candidates = Vec::from_iter(first..segments.list.len() as u32);
                candidates.retain(|&id| classifier.has_type(&segments[id], &algorithm.spaced));
                segments.add_distances(&candidates, range)?;
                classifier.run_to_fixed_point(&mut segments)?;
            }
            progress.advance(1);
        }
        if segments.classified_voxels() == classified_before {
            break;
        }
    }
    if let Some(settings) = plan.single(Implementation::NearestObject)? {
        segments.absorb_leftovers(settings["gap"]);
    }
    let class_of = segments.list.iter().map(|s| classifier.class_of(s));
    Ok(Segmentation {
        class_of: class_of.collect(),
        segment_of: segments.segment_of,
        graph,
        voxels,
    })
}
