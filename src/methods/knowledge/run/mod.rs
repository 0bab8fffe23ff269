//! The workflow of the paper's Figure 3: segment, measure, classify, and again on what remains.

mod algorithms;
mod classify;
mod evidence;
mod measure;
mod plan;
mod relations;
mod scan;
mod segments;
mod settings;

use ndarray::ArrayView2;
pub(super) use plan::{check_algorithms, in_dependency_order};
pub use scan::DATA_MAPS;

use self::classify::Classifier;
use self::evidence::Evidence;
use self::plan::Plan;
use self::scan::Scan;
use self::segments::Segments;
use super::{Graph, KnowledgeError, Ontology};
use crate::cloud::{Class, Cloud};
use crate::support::progress::Progress;

/// What an ontology made of a cloud.
pub struct Segmentation {
    /// The ontology, the measured data, the runs of the algorithms, and every segment with its classes.
    pub graph: Graph,
    scan: Scan,
    /// The last segment that held each voxel.
    segment_of: Vec<Option<u32>>,
    class_of: Vec<Option<Class>>,
}

impl Segmentation {
    /// The number of the last segment that held `point`.
    pub fn segment(&self, point: usize) -> Option<u32> {
        self.segment_of[self.scan.voxel_of[point] as usize]
    }

    /// The class of `point`.
    pub fn class(&self, point: usize) -> Option<Class> {
        self.class_of[self.segment(point)? as usize]
    }

    /// The value at `point` of each of [`DATA_MAPS`].
    pub fn characteristics(&self, point: usize) -> [f32; 4] {
        self.scan.characteristics(self.scan.voxel_of[point])
    }
}

/// Finds in `cloud` those objects of `ontology` that have a label among `classes`.
pub fn segment(
    cloud: &Cloud,
    classes: &[String],
    ontology: &Ontology,
    progress: &Progress,
) -> Result<Segmentation, KnowledgeError> {
    segment_with_scores(cloud, classes, ontology, None, progress)
}

/// Like [`segment`], and a network's `scores` become facts about each segment. They have a row for each point, which
/// sums to 1, or to 0 where the network saw nothing.
pub fn segment_with_scores(
    cloud: &Cloud,
    classes: &[String],
    ontology: &Ontology,
    scores: Option<ArrayView2<f32>>,
    progress: &Progress,
) -> Result<Segmentation, KnowledgeError> {
    let graph = ontology.to_graph()?;
    let mut classifier = Classifier::new(&graph, &ontology.rules, classes)?;

    // SPARQL picks the algorithms that the wanted objects call for, and orders them.
    let plan = Plan::new(&graph)?;
    let scan = Scan::new(cloud, &plan)?;
    let evidence =
        scores.map(|scores| Evidence::new(classes, scores, &scan.voxel_of, scan.voxel_count()));
    let mut segments = Segments::new(&graph, &scan, evidence, cloud.origin, &ontology.rules)?;

    let rounds = plan.rounds()?;
    progress.start("algorithms", rounds * plan.segmenters().count());
    for round in 1..=rounds {
        let classified_before = segments.classified_voxels();
        for algorithm in plan.segmenters() {
            // Each algorithm splits what is still unclassified, more finely in each round.
            let step = plan.step(algorithm, round)?;
            let remaining = segments.release_unclassified()?;
            let groups = algorithms::split(&step, &scan, remaining)?;
            let first = segments.list.len();
            segments.add(&step, groups)?;
            // Verdicts travel along relations until they stop changing, which attaches loose parts.
            classifier.settle(&mut segments)?;
            // Spacing is measured among candidates alone, so it waits until they are known.
            if let Some(range) = step.optional("spacingRange") {
                segments.add_distances(
                    &classifier.members(&algorithm.spaced, &segments, first),
                    range,
                )?;
                classifier.settle(&mut segments)?;
            }
            progress.advance(1);
        }
        if segments.classified_voxels() == classified_before {
            break;
        }
    }
    if let Some(step) = plan.single("nearest-object")? {
        segments.absorb_leftovers(step.value("gap"));
    }
    let class_of = segments
        .list
        .iter()
        .map(|segment| classifier.class_of(segment))
        .collect();
    let segment_of = segments.last_segments();
    Ok(Segmentation {
        graph,
        scan,
        segment_of,
        class_of,
    })
}
