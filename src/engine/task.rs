//! What a method is given.

use crate::cloud::{Class, Cloud};

/// All that a method knows about a scene. The ground truth is not part of it.
#[derive(Debug, Clone, Copy)]
pub struct Task<'a> {
    /// The points to label.
    pub cloud: &'a Cloud,
    /// The name of each [`Class`].
    pub classes: &'a [String],
    /// The few points whose class is given. They are distinct, and a method that needs labels gets at least one per
    /// class.
    pub labelled: &'a [LabelledPoint],
    /// How many of them active learning chose, or were drawn whatever their class. The others were picked class by class.
    pub suggested: usize,
}

impl Task<'_> {
    /// The index of each labelled point.
    pub fn labelled_indices(&self) -> Vec<usize> {
        self.labelled.iter().map(|point| point.index).collect()
    }
}

/// A point whose class is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LabelledPoint {
    /// Its index in [`Cloud::points`].
    pub index: usize,
    /// Its class.
    pub class: Class,
}
