//! The ground between known points, by moving least squares.

use glam::{Mat2, Vec2, Vec3, Vec3Swizzles};

use super::columns::flat;
use crate::algorithms::geometry::surface::Links;
use crate::algorithms::geometry::{GeometryError, KdTree};
use crate::cloud::Point;

const NEIGHBOURS: usize = 10;
/// Points that spread over less than this share of their distance give no slope, so a far extrapolation is level.
const DAMPING: f32 = 0.1;

/// Points that are this many metres off their plane are on two sides of a step.
const MAX_RESIDUAL: f32 = 0.3;

/// A plane that is not vertical.
pub struct Tangent {
    through: Vec3,
    gradient: Vec2,
}

impl Tangent {
    /// How far `point` is above it.
    pub fn rise(&self, point: Point) -> f32 {
        let offset = Vec3::from(point) - self.through;
        offset.z - self.gradient.dot(offset.xy())
    }

    /// The same at right angles to it, which does not grow with its slope.
    pub fn distance(&self, point: Point) -> f32 {
        self.rise(point) / self.gradient.extend(1.0).length()
    }
}

/// The plane that fits `points` best near `at`. Those within `radius` weigh about the same.
pub fn plane_at(at: Vec2, points: impl Iterator<Item = Point> + Clone, radius: f32) -> Tangent {
    let weighted = points.map(Vec3::from).map(|point| {
        let weight = (point.xy().distance_squared(at) + radius * radius).recip();
        (weight, point - at.extend(0.0))
    });
    let total: f32 = weighted.clone().map(|(weight, _)| weight).sum();
    let weighted = weighted.map(|(weight, point)| (weight / total, point));
    let mean: Vec3 = weighted.clone().map(|(weight, point)| weight * point).sum();
    let damping = DAMPING * DAMPING * (mean.xy().length_squared() + radius * radius);
    let (mut scatter, mut rise) = (Mat2::IDENTITY * damping, Vec2::ZERO);
    for (weight, point) in weighted {
        let (run, z) = ((point - mean).xy(), point.z - mean.z);
        scatter += Mat2::from_cols(run * run.x, run * run.y) * weight;
        rise += weight * z * run;
    }
    let gradient = scatter.inverse() * rise;
    Tangent {
        through: mean + at.extend(0.0),
        // Only squares that overflow, far outside any survey, make it infinite.
        gradient: if gradient.is_finite() {
            gradient
        } else {
            Vec2::ZERO
        },
    }
}

/// A surface through points of the ground.
pub struct Interpolation {
    points: Vec<Point>,
    tree: KdTree,
    links: Links<NEIGHBOURS>,
    radius: f32,
}

impl Interpolation {
    /// It is smooth within `radius`.
    pub fn new(points: Vec<Point>, radius: f32) -> Result<Self, GeometryError> {
        let plan = Vec::from_iter(points.iter().copied().map(flat));
        Ok(Self {
            tree: KdTree::new(&plan)?,
            links: Links::new(&plan)?,
            points,
            radius,
        })
    }

    /// Its tangent plane under `point`, and the horizontal distance to the nearest known point, if that is within `reach`.
    pub fn under(&self, point: Point, reach: f32) -> Option<(Tangent, f32)> {
        let nearest = self.tree.nearest_within(flat(point), reach)?;
        let (at, known) = (Vec3::from(point).xy(), Vec3::from(self.points[nearest]));
        let others = self.links.of(nearest as u32).iter();
        let around = others
            .map(|&other| self.points[other as usize])
            .chain([known.into()]);
        let mut tangent = plane_at(at, around.clone(), self.radius);
        // A plane across a retaining wall or a quay fits neither side.
        if around
            .clone()
            .any(|other| tangent.distance(other).abs() > MAX_RESIDUAL)
        {
            let level = around.filter(|&other| {
                let offset = Vec3::from(other) - known;
                offset.z.abs() <= MAX_RESIDUAL * offset.xy().length()
            });
            if level.clone().count() > NEIGHBOURS / 2 {
                tangent = plane_at(at, level, self.radius);
            }
        }
        Some((tangent, at.distance(known.xy())))
    }
}
