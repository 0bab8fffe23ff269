//! The line, plane and rectangle that fit a set of points.

use std::f32::consts::FRAC_PI_2;

use super::Eigen;
use crate::cloud::Point;

/// Directions tried for a footprint, within a quarter turn.
const TURNS: u8 = 18;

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
    pub fn of(mut points: impl Iterator<Item = Point>) -> Self {
        let Some(first) = points.next() else {
            return Self::default();
        };
        let (mut count, mut sums) = (1.0, [0.0; 9]);
        for point in points {
            let [x, y, z] = offset(first, point).map(f64::from);
            let terms = [x, y, z, x * x, y * y, z * z, x * y, x * z, y * z];
            sums = std::array::from_fn(|term| sums[term] + terms[term]);
            count += 1.0;
        }
        let [x, y, z, xx, yy, zz, xy, xz, yz] = sums.map(|sum| sum / count);
        let Eigen { values, vectors } = Eigen::of([
            xx - x * x,
            yy - y * y,
            zz - z * z,
            xy - x * y,
            xz - x * z,
            yz - y * z,
        ]);
        Self {
            centroid: std::array::from_fn(|axis| first[axis] + [x, y, z][axis] as f32),
            axis: vectors[0].map(|part| part as f32),
            normal: vectors[2].map(|part| part as f32),
            spread: values.map(|value| value.max(0.0).sqrt() as f32),
        }
    }

    /// How far `point` is from the plane.
    pub fn distance_to_plane(&self, point: Point) -> f32 {
        alignment(self.normal, offset(self.centroid, point))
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

/// The longer and the shorter side of the tightest rectangle around `points`, seen from above.
pub fn footprint(points: impl Iterator<Item = Point> + Clone) -> [f32; 2] {
    let [x, y, _] = Fit::of(points.clone().map(|[x, y, _]| [x, y, 0.0])).axis;
    let sides = |turn: u8| {
        let (sin, cos) = (y.atan2(x) + FRAC_PI_2 * f32::from(turn) / f32::from(TURNS)).sin_cos();
        let (mut low, mut high) = ([f32::INFINITY; 2], [f32::NEG_INFINITY; 2]);
        for [x, y, _] in points.clone() {
            let turned = [cos * x + sin * y, cos * y - sin * x];
            low = [low[0].min(turned[0]), low[1].min(turned[1])];
            high = [high[0].max(turned[0]), high[1].max(turned[1])];
        }
        let [a, b] = [high[0] - low[0], high[1] - low[1]];
        [a.max(b), a.min(b)]
    };
    // By perimeter: by area, the two seen sides of a car fit a box along their diagonal just as well.
    let tightest = (0..TURNS)
        .map(sides)
        .min_by(|a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1])));
    tightest.unwrap_or_default()
}

/// The angle between a unit `direction` and the vertical, from 0 to 90 degrees.
pub fn tilt(direction: [f32; 3]) -> f32 {
    direction[2].abs().min(1.0).acos().to_degrees()
}

/// The distance between two points.
pub fn distance(a: Point, b: Point) -> f32 {
    let between = offset(a, b);
    alignment(between, between).sqrt()
}

pub(super) fn offset(from: Point, to: Point) -> [f32; 3] {
    [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
}

/// The dot product without its sign, which normals and axes do not have.
pub(super) fn alignment(a: [f32; 3], b: [f32; 3]) -> f32 {
    (a[0] * b[0] + a[1] * b[1] + a[2] * b[2]).abs()
}
