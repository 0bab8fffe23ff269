//! The labels of one cloud in memory, be it a whole file or a piece of a survey.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::clicks::Clicks;
use super::snap::{self, Snapped};
use super::{LabelError, Request};
use crate::algorithms::geometry::KdTree;
use crate::cloud::{Class, Cloud};
use crate::engine::{Artifact, Context, LabelledPoint, Output, Prepared, Task, execute};
use crate::support::random::mix;

/// A method that learns from clicks gets this many points of each preserved class, as all would drown the clicks.
const PRESERVED_EXAMPLES: usize = 100;
/// The user is told when at least this share of the points looks like nothing that was labelled.
const MIN_UNFAMILIAR: f32 = 0.2;

/// A prepared method with the clicks and the classes of a request.
#[derive(Clone, Copy)]
pub(super) struct Labeller<'a> {
    pub request: Request<'a>,
    pub method: &'a Prepared,
    pub clicks: &'a Clicks<'a>,
    /// Whether the method has a model, which has seen any clicks already.
    pub has_model: bool,
}

/// The points of a cloud whose class is not up to the method.
#[derive(Default)]
pub(super) struct Known {
    pub clicked: Vec<Snapped>,
    pub preserved: Vec<LabelledPoint>,
}

/// A class of [`Clicks::all_classes`] and a confidence for each point.
pub(super) struct Labels {
    pub classes: Vec<Option<Class>>,
    pub confidences: Vec<f32>,
    pub unfamiliar: Option<f32>,
    pub artifacts: Vec<Artifact>,
}

impl Known {
    /// Drops the clicks that would put another point into one of the `closed` classes.
    pub fn new(mut clicked: Vec<Snapped>, preserved: Vec<LabelledPoint>, closed: &[Class]) -> Self {
        clicked.retain(|click| {
            !closed.contains(&click.point.class)
                || preserved
                    .binary_search_by_key(&click.point.index, |point| point.index)
                    .is_ok_and(|found| preserved[found] == click.point)
        });
        Self { clicked, preserved }
    }

    /// Indices into `clicked`, in an order that does not depend on how the points are stored: random choices follow it.
    fn by_position(&self, cloud: &Cloud) -> Vec<usize> {
        let position = |&at: &usize| cloud.points[self.clicked[at].point.index].map(f32::to_bits);
        (0..self.clicked.len()).sorted_by_key(position).collect()
    }

    /// What a method learns from: the clicks, and then some of each preserved class, whatever the order of the points.
    pub fn examples(&self, cloud: &Cloud) -> Vec<LabelledPoint> {
        let mut examples = Vec::from_iter(
            self.by_position(cloud)
                .into_iter()
                .map(|at| self.clicked[at].point),
        );
        let clicked = HashSet::<usize>::from_iter(examples.iter().map(|point| point.index));
        let hash = |index: usize| {
            (cloud.points[index].iter()).fold(0, |hash, at| mix(hash ^ u64::from(at.to_bits())))
        };
        for class in self
            .preserved
            .iter()
            .map(|point| point.class)
            .sorted()
            .dedup()
        {
            let others = (self.preserved.iter())
                .filter(|point| point.class == class && !clicked.contains(&point.index));
            let keyed = others.map(|point| (hash(point.index), point.index));
            examples.extend(
                keyed
                    .k_smallest(PRESERVED_EXAMPLES)
                    .map(|(_, index)| LabelledPoint { index, class }),
            );
        }
        examples
    }
}

impl Labeller<'_> {
    /// Runs the method, lists its suspects, and then gives the points that are `known` or in a region their classes.
    pub fn label(
        &self,
        cloud: &Cloud,
        known: &Known,
        context: &Context,
    ) -> Result<Labels, LabelError> {
        let mut labels = Labels::from(self.run(cloud, known, context)?);
        let (classes, confidences) = (&mut labels.classes, &mut labels.confidences);
        let clicked = Vec::from_iter(known.clicked.iter().map(|click| click.point));
        snap::impose(&clicked, &cloud.points, classes, confidences);
        let regions = &self.clicks.regions;
        if !regions.is_empty() {
            let before =
                (!self.request.preserve.is_empty()).then(|| (classes.clone(), confidences.clone()));
            let tree =
                KdTree::new(&cloud.points).map_err(|error| self.request.failed(error.into()))?;
            regions.impose(
                &self.clicks.classes,
                (&tree, cloud.origin),
                classes,
                confidences,
            );
            if let Some((old_classes, old_confidences)) = before {
                let closed = self.request.preserved(&self.clicks.classes);
                for point in 0..classes.len() {
                    if classes[point].is_some_and(|class| closed.contains(&class)) {
                        (classes[point], confidences[point]) =
                            (old_classes[point], old_confidences[point]);
                    }
                }
            }
        }
        for point in &known.preserved {
            (classes[point.index], confidences[point.index]) = (Some(point.class), 1.0);
        }
        Ok(labels)
    }

    /// The method's own answer. Its suspects index the clicks of `known`.
    pub fn run(
        &self,
        cloud: &Cloud,
        known: &Known,
        context: &Context,
    ) -> Result<Output, LabelError> {
        let classes = &self.method.classes;
        let is_own = |class: Class| usize::from(class) < classes.len();
        let mut labelled = if self.has_model {
            known.preserved.clone()
        } else if self.clicks.list.is_empty() {
            Vec::new()
        } else {
            known.examples(cloud)
        };
        labelled.retain(|point| is_own(point.class));
        let mut closed_classes = self.request.preserved(&self.clicks.classes);
        closed_classes.retain(|&class| is_own(class));
        let clicked = if self.has_model {
            0
        } else {
            known.clicked.len()
        };
        let task = Task {
            cloud,
            classes,
            labelled: &labelled,
            suggested: 0,
        };
        let mut output =
            if labelled.is_empty() && !self.has_model && self.request.method.needs_labels {
                // The clicks file has nothing but fixed regions.
                cloud.points.iter().map(|_| None).collect()
            } else {
                execute(
                    self.method,
                    &task,
                    &Context {
                        closed_classes,
                        ..context.clone()
                    },
                )
                .map_err(|error| self.request.failed(error))?
                .output
            };
        output.suspects.retain(|suspect| suspect.label < clicked);
        let by_position = known.by_position(cloud);
        for suspect in &mut output.suspects {
            suspect.label = by_position[suspect.label];
        }
        let suspects = output.suspects.iter();
        let suspects =
            suspects.map(|suspect| (known.clicked[suspect.label].click, suspect.likelier));
        self.request.note_suspects(self.clicks, suspects.collect());
        Ok(output)
    }
}

impl From<Output> for Labels {
    fn from(output: Output) -> Self {
        // A method without scores is as sure as it can be of any class that it gives.
        let certain = || {
            output
                .labels
                .iter()
                .map(|label| f32::from(label.is_some()))
                .collect()
        };
        Self {
            confidences: output.confidences.unwrap_or_else(certain),
            classes: output.labels,
            unfamiliar: output.unfamiliar,
            artifacts: output.artifacts,
        }
    }
}

impl Request<'_> {
    /// Lists the `suspects`: indices into [`Clicks::list`], each with its likelier class.
    pub(super) fn note_suspects(&self, clicks: &Clicks, suspects: BTreeMap<usize, Class>) {
        for (click, likelier) in suspects {
            let click = &clicks.list[click];
            let [given, likelier] =
                [click.class, likelier.into()].map(|class| &clicks.classes[class].name);
            self.context.note(&format!(
                "suspect: {}: labelled `{given}`, but the other clicks make `{likelier}` likelier",
                click.reference()
            ));
        }
    }

    /// Tells the user if a large `share` of the points is unfamiliar.
    pub(super) fn note_unfamiliar(&self, share: Option<f32>) {
        let (source, remedy) = match self.model {
            Some(_) => ("the model was trained on", "train it on some of them too"),
            None => (
                "was clicked",
                "a class may be missing, and `pointbench suggest` names points to label",
            ),
        };
        if let Some(share) = share.filter(|&share| share >= MIN_UNFAMILIAR) {
            self.context.note(&format!(
                "{:.0}% of the points look like nothing that {source}: {remedy}",
                100.0 * share
            ));
        }
    }
}
