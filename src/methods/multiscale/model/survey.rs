//! A first look at the training clouds, and labels for all the points of those that have only a few.

use super::attributes::IntensityScale;
use crate::cloud::{Class, Cloud};
use crate::engine::{Context, LabelledPoint, Method, MethodError, Task, Training};
use crate::methods::merging::{Part, crop, side_by_side};
use crate::methods::multiscale::config::Multiscale;
use crate::methods::multiscale::indoors::is_indoors;
use crate::support::collections::{sorted_unique, trimmed_range};

/// The side of the finest voxels, in point spacings.
const SPACINGS: f32 = 0.8;
/// In metres, the finest side that pays off outdoors and indoors.
const MIN_SIDES: [f32; 2] = [0.07, 0.025];
/// A small scene may be finer: this many voxels across.
const VOXELS_ACROSS: f32 = 200.0;
/// A cloud is sparsely labelled if under one point in so many has a label, and they are not too many to spread.
const SPARSE: usize = 20;
const MAX_SPARSE_LABELS: usize = 50_000;
/// What is kept of a class for the clouds that have no label of it: labels, their reach in voxels, and points.
const ANCHOR_LABELS: usize = 15;
const ANCHOR_REACH: f32 = 30.0;
const ANCHOR_POINTS: usize = 100_000;

pub struct Survey {
    /// Of the finest voxels, in metres.
    pub side: f32,
    pub intensity_scale: IntensityScale,
    /// Whether the first cloud is.
    pub is_indoors: bool,
    /// In all clouds that have a label.
    pub points: usize,
    /// For each class, some of its labels with their surroundings.
    anchors: Vec<Option<Part>>,
}

impl Survey {
    /// `side` is the user's choice, if any.
    pub fn of(training: &Training, side: Option<f32>) -> Result<Self, MethodError> {
        let (mut points, mut intensities, mut min_side) = (0, Vec::new(), None);
        let mut indoors = None;
        let mut anchors: Vec<Option<Part>> = vec![None; training.classes.len()];
        let side_for = |min_side: f32| {
            let spacing = training
                .density_range()
                .map(|[low, high]| (low * high).powf(-0.25));
            side.unwrap_or(min_side.max(SPACINGS * spacing.unwrap_or(0.0)))
        };
        training.for_each(|task, _| {
            points += task.cloud.points.len();
            // The cloud is shuffled, so its first points are a sample.
            intensities.extend(task.cloud.intensities.iter().flatten().take(1 << 13));
            let is_indoors = *indoors.get_or_insert_with(|| is_indoors(&task.cloud.points));
            let reach = ANCHOR_REACH
                * side_for(*min_side.get_or_insert_with(|| finest_side(task.cloud, is_indoors)));
            for (anchor, class) in anchors
                .iter_mut()
                .zip(0..=Class::MAX)
                .filter(|_| training.count() > 1)
            {
                let own = task.labelled.iter().filter(|label| label.class == class);
                let own = Vec::from_iter(own.take(ANCHOR_LABELS).copied());
                if own.len() > anchor.as_ref().map_or(0, |(_, labels)| 2 * labels.len()) {
                    *anchor = Some(crop(task.cloud, own, reach, ANCHOR_POINTS));
                }
            }
            Ok(())
        })?;
        Ok(Self {
            side: side_for(min_side.ok_or_else(Training::nothing_labelled)?),
            intensity_scale: IntensityScale::of(intensities),
            is_indoors: indoors == Some(true),
            points,
            anchors,
        })
    }

    /// The label of each point. A few given ones are spread over the whole cloud by a plain run of `method`.
    pub fn labels(
        &self,
        method: &Multiscale,
        task: &Task,
        context: &Context,
    ) -> Result<Vec<Option<Class>>, MethodError> {
        let (points, given) = (task.cloud.points.len(), task.labelled.len());
        if given * SPARSE >= points || given > MAX_SPARSE_LABELS {
            let mut labels = vec![None; points];
            task.labelled
                .iter()
                .for_each(|label| labels[label.index] = Some(label.class));
            return Ok(labels);
        }
        // A class that was clicked only in other clouds may be here too.
        let is_absent = |class: Class| task.labelled.iter().all(|label| label.class != class);
        let lent = self
            .anchors
            .iter()
            .zip(0..=Class::MAX)
            .filter(|&(_, class)| is_absent(class));
        let own = (task.cloud.clone(), task.labelled.to_vec());
        let parts = Vec::from_iter(
            [&own]
                .into_iter()
                .chain(lent.filter_map(|(anchor, _)| anchor.as_ref())),
        );
        let merged = (parts.len() > 1).then(|| side_by_side(&parts, ANCHOR_REACH * self.side));
        let (cloud, labelled) = merged.unwrap_or(own);

        // A run needs a label of each of its classes.
        let present = sorted_unique(labelled.iter().map(|label| label.class));
        let renumber = |label: &LabelledPoint| LabelledPoint {
            class: present.partition_point(|&class| class < label.class) as Class,
            ..*label
        };
        let joint = Task {
            cloud: &cloud,
            classes: &Vec::from_iter(
                present
                    .iter()
                    .map(|&class| task.classes[usize::from(class)].clone()),
            ),
            labelled: &Vec::from_iter(labelled.iter().map(renumber)),
            suggested: task.suggested,
        };
        let output = method.run(&joint, context)?;
        for suspect in &output.suspects {
            // A lent label is checked with its own cloud.
            if let Some(own) = task.labelled.get(suspect.label) {
                let likelier = present[usize::from(suspect.likelier)];
                (context.on_suspect)(task.cloud.points[own.index], likelier);
            }
        }
        let labels = output.labels.into_iter().take(points);
        Ok(labels
            .map(|label| Some(present[usize::from(label?)]))
            .collect())
    }
}

fn finest_side(cloud: &Cloud, is_indoors: bool) -> f32 {
    let extent_along = |axis: usize| {
        let mut sample = Vec::from_iter(cloud.points.iter().take(1 << 12).map(|point| point[axis]));
        let outliers = sample.len() / 50;
        let [low, high] = trimmed_range(&mut sample, outliers);
        high - low
    };
    let extent = (0..3).map(extent_along).fold(0.0, f32::max);
    MIN_SIDES[usize::from(is_indoors)]
        .min(extent / VOXELS_ACROSS)
        .max(1e-4)
}
