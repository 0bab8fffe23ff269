//! The slope of the street. Lifting each point by the height of the terrain keeps upright things upright.

use glam::DVec3;
use rand::Rng;

use super::primitives::Ray;
use crate::support::random::Generator;

/// Metres per radian of the sine wave along the street.
const WAVE: f64 = 50.0;

#[derive(Debug, Clone, Copy)]
pub(super) struct Terrain {
    amplitude: f64,
    camber: f64,
    phase: f64,
}

impl Terrain {
    pub fn new(random: &mut Generator) -> Self {
        Self {
            amplitude: random.random_range(0.5..1.0) * 3.0,
            camber: random.random_range(-0.03..0.03),
            phase: random.random_range(-0.7..0.0),
        }
    }

    /// Where a point of the level layout ends up.
    pub fn lift(&self, point: DVec3) -> DVec3 {
        let wave = self.amplitude * (point.x / WAVE + self.phase).sin();
        point.with_z(point.z + wave + self.camber * point.y)
    }

    /// Transforms rays into the level layout. It is exact at `x`, and within centimetres across a block.
    pub fn flattening_at(&self, x: f64) -> impl Fn(Ray) -> Ray {
        let slope = self.amplitude / WAVE * (x / WAVE + self.phase).cos();
        let (height, camber) = (
            self.lift(DVec3::new(x, 0.0, 0.0)).z - slope * x,
            self.camber,
        );
        let lower =
            move |v: DVec3, height: f64| v.with_z(v.z - height - slope * v.x - camber * v.y);
        move |ray| Ray {
            origin: lower(ray.origin, height),
            direction: lower(ray.direction, 0.0),
        }
    }
}
