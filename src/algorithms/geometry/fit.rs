//! The line, plane and rectangle that fit a set of points.

use std::f32::consts::FRAC_PI_2;

use glam::{Vec2, Vec3};
use rayon::prelude::*;

use super::{Eigen, KdTree, Symmetric};
use crate::cloud::Point;
use crate::support::simd::vectorised;

/// Directions tried for a footprint, within 90°.
const ANGLES: u8 = 18;
/// Sets of points whose eigenvectors are found together.
const BATCH: usize = 16;

/// The least-squares line and plane through some points.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Fit {
    /// Their mean.
    pub centroid: Point,
    /// The direction of the line.
    pub axis: [f32; 3],
    /// The normal of the plane.
    pub normal: [f32; 3],
    /// Their standard deviations along the axis, across it, and along the normal.
    pub spread: [f32; 3],
}

impl Fit {
    /// Fits `points`. None give zeros.
    pub fn of(points: impl Iterator<Item = Point>) -> Self {
        let moments = moments(points);
        moments.map_or_else(Self::default, |(mean, covariance)| {
            Self::new(mean, Eigen::of(covariance))
        })
    }

    /// What `describe` makes of the fit to the `points` of each of `count` sets, which is faster than fitting them one by one.
    pub fn of_each<Points: Iterator<Item = Point>, T: Send>(
        count: usize,
        points: impl Fn(usize) -> Points + Sync,
        describe: impl Fn(usize, Self) -> T + Sync,
    ) -> Vec<T> {
        let batch = |batch: usize| -> [T; BATCH] {
            let set = |lane: usize| (batch * BATCH + lane).min(count - 1);
            let moments: [_; BATCH] = std::array::from_fn(|lane| moments(points(set(lane))));
            let covariances = moments.map(|moments| moments.unwrap_or_default().1);
            let eigens = vectorised(
                #[inline(always)]
                || Eigen::of_each(&covariances),
            );
            std::array::from_fn(|lane| {
                let fit = moments[lane].map(|(mean, _)| Self::new(mean, eigens[lane]));
                describe(set(lane), fit.unwrap_or_default())
            })
        };
        let batches: Vec<_> = (0..count.div_ceil(BATCH))
            .into_par_iter()
            .map(batch)
            .collect();
        let mut all = batches.into_flattened();
        all.truncate(count);
        all
    }

    fn new(centroid: Point, Eigen { values, vectors }: Eigen) -> Self {
        Self {
            centroid,
            axis: vectors[0].as_vec3().into(),
            normal: vectors[2].as_vec3().into(),
            spread: values.map(|value| value.max(0.0).sqrt() as f32),
        }
    }

    /// How far `point` is from the plane.
    pub fn distance_to_plane(&self, point: Point) -> f32 {
        abs_dot(self.normal, offset(self.centroid, point))
    }

    /// 1 for a line, 0 for a disc or a ball.
    pub fn linearity(&self) -> f32 {
        (self.spread[0] - self.spread[1]) / self.spread[0].max(f32::MIN_POSITIVE)
    }

    /// The share of the variance that is off the plane: 0 for a plane, 1/3 for a ball.
    pub fn curvature(&self) -> f32 {
        let variances = self.spread.map(|spread| spread * spread);
        variances[2] / variances.iter().sum::<f32>().max(f32::MIN_POSITIVE)
    }
}

impl KdTree {
    /// What `describe` makes of each list from [`KdTree::nearest`]: of its ranks, the fit to them, and its radius.
    pub fn fit_each<const K: usize, T: Send>(
        &self,
        nearest: &[[u32; K]],
        describe: impl Fn(&[u32], Fit, f32) -> T + Sync,
    ) -> Vec<T> {
        let size = K.min(nearest.len());
        let position = |&rank: &u32| self.point(rank as usize);
        let points = |rank: usize| nearest[rank][..size].iter().map(position);
        Fit::of_each(nearest.len(), points, |rank, fit| {
            let radius = distance(self.point(rank), position(&nearest[rank][size - 1]));
            describe(&nearest[rank][..size], fit, radius)
        })
    }
}

/// The mean and the covariance of `points`, if there are any.
#[inline]
fn moments(mut points: impl Iterator<Item = Point>) -> Option<(Point, Symmetric)> {
    let first = points.next()?;
    let (mut count, mut sums) = (1.0, [0.0; 9]);
    for point in points {
        let [x, y, z] = offset(first, point).as_dvec3().to_array();
        let terms = [x, y, z, x * x, y * y, z * z, x * y, x * z, y * z];
        sums = std::array::from_fn(|term| sums[term] + terms[term]);
        count += 1.0;
    }
    let [x, y, z, xx, yy, zz, xy, xz, yz] = sums.map(|sum| sum / count);
    Some((
        std::array::from_fn(|axis| first[axis] + [x, y, z][axis] as f32),
        [
            xx - x * x,
            yy - y * y,
            zz - z * z,
            xy - x * y,
            xz - x * z,
            yz - y * z,
        ],
    ))
}

/// The longer and the shorter side of the tightest rectangle around `points`, seen from above.
pub fn footprint(points: impl Iterator<Item = Point> + Clone) -> [f32; 2] {
    let [x, y, _] = Fit::of(points.clone().map(|[x, y, _]| [x, y, 0.0])).axis;
    let sides = |step: u8| {
        let (sin, cos) = (y.atan2(x) + FRAC_PI_2 * f32::from(step) / f32::from(ANGLES)).sin_cos();
        let (mut low, mut high) = (Vec2::INFINITY, Vec2::NEG_INFINITY);
        for [x, y, _] in points.clone() {
            let rotated = Vec2::new(cos * x + sin * y, cos * y - sin * x);
            (low, high) = (low.min(rotated), high.max(rotated));
        }
        high - low
    };
    // By perimeter: by area, the two seen sides of a car fit a box along their diagonal just as well.
    let by_perimeter = |a: &Vec2, b: &Vec2| a.element_sum().total_cmp(&b.element_sum());
    let tightest = (0..ANGLES).map(sides).min_by(by_perimeter);
    tightest.map_or([0.0; 2], |sides| [sides.max_element(), sides.min_element()])
}

/// The angle between a unit `direction` and the vertical, from 0 to 90 degrees.
pub fn tilt(direction: [f32; 3]) -> f32 {
    direction[2].abs().min(1.0).acos().to_degrees()
}

/// The distance between two points.
pub fn distance(a: Point, b: Point) -> f32 {
    offset(a, b).length()
}

pub(super) fn offset(from: Point, to: Point) -> Vec3 {
    Vec3::from(to) - Vec3::from(from)
}

/// The absolute dot product, since the sign of a normal or an axis is arbitrary.
pub(super) fn abs_dot(a: [f32; 3], b: impl Into<Vec3>) -> f32 {
    Vec3::from(a).dot(b.into()).abs()
}
