//! Regions whose class the user has fixed. Each is a union of balls, and a ball is one row of a clicks file.
//!
//! No method learns from them, so a region changes nothing outside itself.

use crate::algorithms::geometry::KdTree;
use crate::cloud::Class;
use crate::formats::{Label, asprs};

#[derive(Default)]
pub(super) struct Regions {
    /// As the files have them, so they may repeat.
    pub labels: Vec<Label>,
    /// In the order of the files. Where they overlap, the last one wins.
    pub balls: Vec<Ball>,
}

pub(super) struct Ball {
    /// In metres with z up.
    pub centre: [f64; 3],
    pub radius: f64,
    /// An index into [`Regions::labels`].
    pub label: usize,
}

impl Regions {
    pub fn is_empty(&self) -> bool {
        self.balls.is_empty()
    }

    /// The `clicked` classes as they are and then those that only regions have, with the index there of each label.
    pub fn classes_after(&self, clicked: &[Label]) -> (Vec<Label>, Vec<usize>) {
        let (merged, index_of) = asprs::merge(&[clicked, &self.labels].concat());
        let (mut classes, mut order) = (clicked.to_vec(), index_of[..clicked.len()].to_vec());
        for (index, class) in merged.into_iter().enumerate() {
            if !order.contains(&index) {
                order.push(index);
                classes.push(class);
            }
        }
        let place = |index| order.iter().position(|other| other == index);
        let places = index_of[clicked.len()..].iter().filter_map(place);
        (classes, places.collect())
    }

    /// Gives the points of `tree` that lie in a region its class, as [`Regions::classes_after`] numbers them.
    pub fn impose(
        &self,
        clicked: &[Label],
        (tree, origin): (&KdTree, [f64; 3]),
        labels: &mut [Option<Class>],
        confidences: &mut [f32],
    ) {
        let class_of = self.classes_after(clicked).1;
        for ball in &self.balls {
            let centre = std::array::from_fn(|axis| (ball.centre[axis] - origin[axis]) as f32);
            tree.for_each_within(centre, ball.radius.powi(2) as f32, |point, _, _| {
                (labels[point], confidences[point]) = (Some(class_of[ball.label] as Class), 1.0);
            });
        }
    }
}
