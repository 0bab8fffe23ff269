//! The plane that holds the most points (Fischler and Bolles, 1981).

use rand::seq::IndexedRandom;

use crate::cloud::Point;
use crate::support::random::Generator;

#[derive(Debug, Clone, Copy)]
pub(super) struct Plane {
    /// Of unit length, and not downwards.
    pub normal: [f32; 3],
    through: Point,
}

impl Plane {
    /// The best of `trials` planes, each through three of the `points`, by how many lie within `margin` of it.
    pub fn ransac(
        points: &[Point],
        margin: f32,
        trials: usize,
        random: &mut Generator,
    ) -> Option<Self> {
        let trial = |_| Self::through(points.choose_multiple_array(random)?);
        let support = |plane: &Self| {
            let near = |&&point: &&Point| plane.height_of(point).abs() <= margin;
            points.iter().filter(near).count()
        };
        (0..trials).filter_map(trial).max_by_key(support)
    }

    /// The signed distance of `point`.
    pub fn height_of(&self, point: Point) -> f32 {
        let along = |axis: usize| self.normal[axis] * (point[axis] - self.through[axis]);
        along(0) + along(1) + along(2)
    }

    fn through([first, second, third]: [Point; 3]) -> Option<Self> {
        let [[a, b, c], [d, e, f]] =
            [second, third].map(|other| [0, 1, 2].map(|axis| other[axis] - first[axis]));
        let cross = [b * f - c * e, c * d - a * f, a * e - b * d];
        let length = cross.iter().map(|part| part * part).sum::<f32>().sqrt();
        length.is_normal().then(|| Self {
            normal: cross.map(|part| part / length.copysign(cross[2])),
            through: first,
        })
    }
}
