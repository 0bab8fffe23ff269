//! The slope of the street. Lifting each point by the height of the terrain keeps upright things upright.

use rand::Rng;

use super::shapes::{Ray, Vector};
use crate::support::random::Generator;

/// In metres for each radian of the wave along the street.
const WAVE: f64 = 50.0;

#[derive(Debug, Clone, Copy)]
pub(super) struct Terrain {
    rise: f64,
    camber: f64,
    phase: f64,
}

impl Terrain {
    pub fn new(random: &mut Generator) -> Self {
        Self {
            rise: random.random_range(0.5..1.0) * 3.0,
            camber: random.random_range(-0.03..0.03),
            phase: random.random_range(-0.7..0.0),
        }
    }

    /// Where a point of the level layout ends up.
    pub fn lift(&self, [x, y, z]: Vector) -> Vector {
        [
            x,
            y,
            z + self.rise * (x / WAVE + self.phase).sin() + self.camber * y,
        ]
    }

    /// Takes rays into the level layout. It is exact at `place`, and within centimetres across a block.
    pub fn flattening_at(&self, [x, ..]: Vector) -> impl Fn(Ray) -> Ray {
        let slope = self.rise / WAVE * (x / WAVE + self.phase).cos();
        let (height, camber) = (self.lift([x, 0.0, 0.0])[2] - slope * x, self.camber);
        let lower =
            move |[x, y, z]: Vector, height: f64| [x, y, z - height - slope * x - camber * y];
        move |ray| Ray {
            from: lower(ray.from, height),
            direction: lower(ray.direction, 0.0),
        }
    }
}
