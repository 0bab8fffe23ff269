//! What `label` and `train` report.

use serde::{Deserialize, Serialize};

use super::existing::Replaced;
use crate::formats::Label;

/// How many points got each class.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// For each class.
    pub classes: Vec<ClassCount>,
    /// The invalid points, and those that the method left open.
    pub without_class: usize,
    /// The points that are withheld or noise, which no method saw.
    pub hidden: usize,
    /// The classes that the points had before.
    pub replaced: Replaced,
}

/// One class of a labelled cloud, or of a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassCount {
    /// Its name.
    pub name: String,
    /// Its code in the output, unless that holds names.
    pub code: Option<u32>,
    /// How many points the user gave it.
    pub clicks: usize,
    /// How many have it now.
    pub points: usize,
}

impl ClassCount {
    /// `clicked` has the class of each click, and `sizes` the points of each class.
    pub(super) fn all(
        classes: &[Label],
        codes: &[u32],
        clicked: impl Iterator<Item = usize>,
        sizes: &[usize],
    ) -> Vec<Self> {
        let count = |(class, label): (usize, &Label)| Self {
            name: label.name.to_string(),
            code: codes.get(class).copied(),
            clicks: 0,
            points: sizes[class],
        };
        let mut counts = Vec::from_iter(classes.iter().enumerate().map(count));
        clicked.for_each(|class| counts[class].clicks += 1);
        counts
    }
}

impl Counts {
    /// Of a file with so many `points`, of which so many are `hidden`.
    pub(super) fn new(
        classes: Vec<ClassCount>,
        points: usize,
        hidden: usize,
        replaced: Replaced,
    ) -> Self {
        Self {
            without_class: points
                - hidden
                - classes.iter().map(|class| class.points).sum::<usize>(),
            classes,
            hidden,
            replaced,
        }
    }

    /// Adds the points of another file of the same survey.
    pub(super) fn add(&mut self, other: Self) {
        if self.classes.is_empty() {
            return *self = other;
        }
        for (class, other) in self.classes.iter_mut().zip(other.classes) {
            class.points += other.points;
            class.code = class.code.max(other.code);
        }
        self.without_class += other.without_class;
        self.hidden += other.hidden;
        self.replaced.classes.extend(other.replaced.classes);
        self.replaced.points += other.replaced.points;
        self.replaced.changed += other.replaced.changed;
    }
}
