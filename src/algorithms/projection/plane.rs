//! RANSAC for planes (Fischler and Bolles, 1981).

use glam::Vec3;
use rand::seq::IndexedRandom;

use crate::cloud::Point;
use crate::support::random::Generator;

#[derive(Debug, Clone, Copy)]
pub(super) struct Plane {
    /// Of unit length, and not downwards.
    pub normal: Vec3,
    through: Vec3,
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
    #[inline]
    pub fn height_of(&self, point: Point) -> f32 {
        self.normal.dot(Vec3::from(point) - self.through)
    }

    fn through(points: [Point; 3]) -> Option<Self> {
        let [first, second, third] = points.map(Vec3::from);
        let cross = (second - first).cross(third - first);
        let length = cross.length();
        length.is_normal().then(|| Self {
            normal: cross / length.copysign(cross.z),
            through: first,
        })
    }
}
