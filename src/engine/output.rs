//! What a method returns.

use std::path::Path;

use ndarray::ArrayView2;
use rayon::prelude::*;

use crate::cloud::Class;
use crate::support::collections::gather;
use crate::support::files::{FileError, check_output, write_atomically};

/// The name and the content of a file that a method makes besides its labels, for `--keep`.
pub type Artifact = (String, Vec<u8>);

/// A method's answer for each point, in the order of the cloud.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// A class or none.
    pub labels: Vec<Option<Class>>,
    /// The method's score for that class, from 0 to 1, if it has scores. They are not calibrated probabilities.
    pub confidences: Option<Vec<f32>>,
    /// The class with the second highest score, and that score, if the method has them. Active learning uses them.
    pub runners_up: Option<Vec<(Class, f32)>>,
    /// Its own files, from [`Context::artifacts`](crate::Context::artifacts).
    pub artifacts: Vec<Artifact>,
    /// Artifacts that have a header line and then a line for each point. [`execute`](crate::execute) puts the lines into
    /// the order of the input, and moves them to `artifacts`.
    pub point_tables: Vec<Artifact>,
    /// The labelled points that disagree with the others.
    pub suspects: Vec<Suspect>,
    /// The share of the points that look like nothing that was labelled, if the method can tell.
    pub unfamiliar: Option<f32>,
    /// Points that the method would like to have labelled next, the most useful first. Active learning starts with them.
    pub queries: Vec<usize>,
}

/// A labelled point that is probably wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Suspect {
    /// Its position in [`Task::labelled`](crate::Task::labelled).
    pub label: usize,
    /// The class that the other labels point to.
    pub likelier: Class,
}

impl Output {
    /// The class with the highest score in each row, or the first of several.
    pub fn most_probable(scores: ArrayView2<f32>) -> Self {
        let best_two = |point| {
            let mut best = [(0, f32::MIN); 2];
            for (&score, class) in scores.row(point).iter().zip(0..=Class::MAX) {
                if score > best[0].1 {
                    best = [(class, score), best[0]];
                } else if score > best[1].1 {
                    best[1] = (class, score);
                }
            }
            (
                (
                    (scores.ncols() > 0).then_some(best[0].0),
                    best[0].1.max(0.0),
                ),
                best[1],
            )
        };
        let ((labels, confidences), runners_up) =
            (0..scores.nrows()).into_par_iter().map(best_two).unzip();
        Self {
            labels,
            confidences: Some(confidences),
            runners_up: (scores.ncols() > 1).then_some(runners_up),
            ..Self::default()
        }
    }

    /// Gives each point the answer of its group, such as its voxel.
    #[must_use]
    pub fn spread(self, group_of_point: &[u32]) -> Self {
        Self {
            labels: gather(&self.labels, group_of_point),
            confidences: self
                .confidences
                .map(|values| gather(&values, group_of_point)),
            runners_up: self
                .runners_up
                .map(|values| gather(&values, group_of_point)),
            ..self
        }
    }

    /// Adds the answers for further points, from the same source.
    pub(crate) fn append(&mut self, other: Self) {
        self.labels.extend(other.labels);
        if let Some(values) = other.confidences {
            self.confidences.get_or_insert_default().extend(values);
        }
        if let Some(values) = other.runners_up {
            self.runners_up.get_or_insert_default().extend(values);
        }
    }

    /// From a class and its score for each point.
    pub fn scored(points: impl IntoIterator<Item = (Class, f32)>) -> Self {
        let points = points
            .into_iter()
            .map(|(class, score)| (Some(class), score));
        let (labels, confidences) = points.unzip();
        Self {
            labels,
            confidences: Some(confidences),
            ..Self::default()
        }
    }
}

/// Collects from a `Class` or an `Option<Class>` for each point.
impl<Label: Into<Option<Class>>> FromIterator<Label> for Output {
    fn from_iter<Labels: IntoIterator<Item = Label>>(labels: Labels) -> Self {
        Self {
            labels: labels.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }
}

/// Writes `artifacts` into `folder`, unless one would replace one of the `protected` files.
pub fn save_artifacts<'a>(
    artifacts: impl IntoIterator<Item = &'a Artifact>,
    folder: &Path,
    protected: &[&Path],
) -> Result<(), FileError> {
    for (name, content) in artifacts {
        std::fs::create_dir_all(folder).map_err(FileError::writing(folder))?;
        check_output(&folder.join(name), protected)?;
        write_atomically(&folder.join(name), content)?;
    }
    Ok(())
}
