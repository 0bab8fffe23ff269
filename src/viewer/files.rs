//! A user's cloud, and perhaps its truth, as a scene to view.

use std::path::Path;
use std::sync::Arc;

use super::view::{Labels, Layer, Layered, Scores, Source, at_once, view};
use super::{Listener, ViewerError};
use crate::cloud::Cloud;
use crate::formats::Axes;
use crate::labelling::{Inspection, inspect};
use crate::metrics::Confusion;
use crate::support::files::file_name;

/// The files to view, and how to read them.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    /// A cloud, which may have labels.
    pub cloud: &'a Path,
    /// The same points with their true labels.
    pub truth: Option<&'a Path>,
    /// The fields of the labels, as `score` takes them.
    pub fields: &'a [String],
    /// The units and the vertical axis.
    pub axes: Axes,
    /// The receiver of notes to the user.
    pub note: &'a (dyn Fn(&str) + Sync),
}

pub(super) struct Loaded {
    cloud: Cloud,
    classes: Vec<String>,
    layers: Vec<Layer>,
    labels: Vec<Arc<Labels>>,
}

/// Shows `files` until the process ends.
pub fn view_files(files: Files, listener: Listener) -> Result<(), ViewerError> {
    view(&file_name(files.cloud), &[], files, listener)
}

impl Source for Files<'_> {
    type Scene = Loaded;

    fn load(&self, _: usize) -> Result<Loaded, ViewerError> {
        let Inspection {
            cloud,
            classes,
            true_classes,
            labels,
            truth,
        } = inspect(self.cloud, self.truth, self.fields, self.axes, self.note)?;
        let scores = truth.as_ref().zip(labels.as_ref()).map(|(truth, labels)| {
            let pairs = || {
                truth
                    .iter()
                    .zip(labels)
                    .filter_map(|(&truth, &label)| Some((truth?, label)))
            };
            // The scores are those of `score`, for which a class that the truth lacks counts as none.
            let is_true = |class: &u8| usize::from(*class) < true_classes;
            let scored = Confusion::count(
                true_classes,
                pairs().map(|(truth, label)| (truth, label.filter(is_true))),
            );
            Scores {
                confusion: Confusion::count(classes.len(), pairs()),
                ..Scores::new(&scored)
            }
        });
        let layers = [
            (
                truth,
                Layer {
                    name: "Truth".to_owned(),
                    is_truth: true,
                    ..Layer::default()
                },
            ),
            (
                labels,
                Layer {
                    name: file_name(self.cloud),
                    scores,
                    ..Layer::default()
                },
            ),
        ];
        let present =
            |(labels, layer): (Option<Vec<_>>, _)| Some((at_once(labels?.into_iter()), layer));
        let (labels, layers) = layers.into_iter().filter_map(present).unzip();
        Ok(Loaded {
            cloud,
            classes,
            layers,
            labels,
        })
    }
}

impl Layered for Loaded {
    fn cloud(&self) -> &Cloud {
        &self.cloud
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn layers(&self) -> &[Layer] {
        &self.layers
    }

    fn labels(&self, layer: usize) -> Result<Arc<Labels>, ViewerError> {
        Ok(self.labels[layer].clone())
    }
}
