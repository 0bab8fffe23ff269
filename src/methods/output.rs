//! What a method returns.

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::Task;
use crate::cloud::Class;

/// A method's answer for each point, in the order of the cloud.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// A class or none.
    pub labels: Vec<Option<Class>>,
    /// The method's score for that class, from 0 to 1, if it has scores. They are not calibrated probabilities.
    pub confidences: Option<Vec<f32>>,
}

impl Output {
    /// The class with the highest score in each row, or the first of several.
    pub fn most_probable(scores: ArrayView2<f32>) -> Self {
        let best = |point| {
            let row = scores.row(point);
            let best = (0..row.len()).min_by(|&a, &b| row[b].total_cmp(&row[a]));
            best.map_or((None, 0.0), |class| (Some(class as Class), row[class]))
        };
        let (labels, confidences) = (0..scores.nrows()).into_par_iter().map(best).unzip();
        Self {
            labels,
            confidences: Some(confidences),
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
        }
    }

    /// Whether it has an entry for each point of `task`, and only its classes.
    pub fn answers(&self, task: &Task) -> bool {
        let points = task.cloud.points.len();
        self.labels.len() == points
            && self
                .confidences
                .as_ref()
                .is_none_or(|scores| scores.len() == points)
            && self
                .labels
                .iter()
                .flatten()
                .all(|&class| usize::from(class) < task.classes.len())
    }
}

/// Collects from a `Class` or an `Option<Class>` for each point.
impl<Label: Into<Option<Class>>> FromIterator<Label> for Output {
    fn from_iter<Labels: IntoIterator<Item = Label>>(labels: Labels) -> Self {
        Self {
            labels: labels.into_iter().map(Into::into).collect(),
            confidences: None,
        }
    }
}
