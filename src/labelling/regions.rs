//! Regions whose class the user has fixed. Each is a union of balls, and a ball is one row of a clicks file.
//!
//! No method learns from them, so a region changes nothing outside itself.

use crate::algorithms::geometry::KdTree;
use crate::cloud::{Class, Point};
use crate::formats::{Label, asprs};

/// In metres.
const MAX_RADIUS: f32 = 20.0;
/// In metres. A ball stays this far from the points outside, so that rounding cannot move one into it.
const MARGIN: f32 = 5e-4;

#[derive(Clone, Default)]
pub(super) struct Regions {
    /// As the files have them, so they may repeat.
    pub labels: Vec<Label>,
    /// In the order of the files. Where they overlap, the last one wins.
    pub balls: Vec<Ball>,
}

#[derive(Clone)]
pub(super) struct Ball {
    /// In metres with z up.
    pub centre: [f64; 3],
    pub radius: f64,
    /// An index into [`Regions::labels`].
    pub label: usize,
    pub line: usize,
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

/// Balls around some of the `points` that are inside, which hold all of those and no other point of the `tree`.
///
/// Each reaches almost to the nearest point outside, so their number grows with the region's border and not its area.
/// A radius may be rounded down by a hundredth.
pub(super) fn cover(tree: &KdTree, points: &[Point], is_inside: &[bool]) -> Vec<(usize, f32)> {
    let inside = tree.order().iter().map(|&point| point as usize);
    let inside = Vec::from_iter(inside.filter(|&point| is_inside[point]));
    let (mut is_covered, mut balls) = (vec![false; points.len()], Vec::new());
    // Points that are far apart come first, so that balls overlap less.
    for stride in (0..16).rev().map(|level| 1 << level) {
        for &centre in inside.iter().step_by(stride) {
            if is_covered[centre] {
                continue;
            }
            let mut free = MAX_RADIUS * MAX_RADIUS;
            tree.for_each_within(points[centre], free, |point, squared_distance, limit| {
                if !is_inside[point] && squared_distance > 0.0 {
                    (free, *limit) = (squared_distance, squared_distance);
                }
            });
            let radius = (free.sqrt() - MARGIN).max(free.sqrt() / 2.0);
            let sure = (0.99 * radius - MARGIN).max(0.0);
            tree.for_each_within(points[centre], sure * sure, |point, _, _| {
                is_covered[point] = true
            });
            balls.push((centre, radius));
        }
    }
    balls
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::algorithms::geometry::distance;
    use crate::support::random::generator;

    #[test]
    fn a_cover_holds_exactly_its_points() {
        for seed in 0..4 {
            let mut random = generator(seed, "cover test", 0);
            let point = |_| [30.0, 30.0, 0.5].map(|side| random.random_range(0.0..side));
            let points = Vec::from_iter((0..3000).map(point));
            let holes = [usize::MAX, 97][seed as usize % 2];
            let is_inside =
                |(index, [x, y, _]): (usize, &Point)| x + y < 35.0 && index % holes != 1;
            let is_inside = Vec::from_iter(points.iter().enumerate().map(is_inside));
            let balls = cover(&KdTree::new(&points).unwrap(), &points, &is_inside);
            assert!(balls.len() < 500, "{}", balls.len());
            for shrunk in [0.99, 1.0] {
                let is_held = |&point: &Point| {
                    (balls.iter())
                        .any(|&(centre, radius)| distance(points[centre], point) <= shrunk * radius)
                };
                assert!(points.iter().map(is_held).eq(is_inside.iter().copied()));
            }
        }
    }
}
