//! From a point to its pixel.

use glam::Vec3;

use crate::cloud::{Pixel, Point, Viewpoint};

/// Rays are tried in steps of this tangent, up to 84° from the axis.
const STEP: f64 = 0.01;
const MAX_TANGENT: f64 = 10.0;

/// A [`Viewpoint`] with the limit of its field of view.
#[derive(Debug, Clone, Copy)]
pub struct Lens {
    viewpoint: Viewpoint,
    /// The tangent of the widest ray. Beyond it, the polynomial of the distortion can fold back into the image.
    limit: f64,
}

impl Lens {
    /// The lens of `viewpoint`.
    pub fn new(viewpoint: Viewpoint) -> Self {
        let [across, down] = [0, 1].map(|axis| {
            let centre = viewpoint.centre[axis];
            centre.max(viewpoint.size[axis] as f64 - centre) / viewpoint.focal[axis]
        });
        // The margin is for the tangential terms.
        let corner = 1.1 * across.hypot(down);
        let distorted = |tangent: f64| tangent * radial(&viewpoint, tangent * tangent);
        let mut limit = STEP;
        let is_unfolded = |tangent: f64| distorted(tangent + STEP) > distorted(tangent);
        while limit < MAX_TANGENT && distorted(limit) < corner && is_unfolded(limit) {
            limit += STEP;
        }
        Self { viewpoint, limit }
    }

    /// `point` in the camera's frame.
    #[inline]
    pub fn camera_coordinates(&self, point: Point) -> [f64; 3] {
        let point = Vec3::from(point).as_dvec3();
        self.viewpoint.cloud_to_camera.apply(point).into()
    }

    /// The pixel on which a position in the camera's frame falls, if any.
    #[inline]
    pub fn pixel(&self, [x, y, depth]: [f64; 3]) -> Option<Pixel> {
        let (x, y) = (x / depth, y / depth);
        let r2 = x * x + y * y;
        if !(depth > 0.0 && r2 <= self.limit * self.limit) {
            return None;
        }
        let (camera, [_, _, p1, p2, _]) = (&self.viewpoint, self.viewpoint.distortion);
        let radial = radial(camera, r2);
        let distorted = [
            x * radial + 2.0 * p1 * x * y + p2 * (r2 + 2.0 * x * x),
            y * radial + 2.0 * p2 * x * y + p1 * (r2 + 2.0 * y * y),
        ];
        let along = |axis: usize| {
            let at = camera.focal[axis] * distorted[axis] + camera.centre[axis] + 0.5;
            let is_inside = (0.0..camera.size[axis] as f64).contains(&at);
            is_inside.then_some(at as usize)
        };
        Some([along(0)?, along(1)?])
    }

    /// Whether any of a ball around a position in the camera's frame might fall into the image.
    pub(super) fn may_see(&self, [x, y, depth]: [f64; 3], radius: f64) -> bool {
        depth + radius > 0.0 && (x * x + y * y).sqrt() - radius <= self.limit * (depth + radius)
    }
}

fn radial(viewpoint: &Viewpoint, r2: f64) -> f64 {
    let [k1, k2, _, _, k3] = viewpoint.distortion;
    1.0 + r2 * (k1 + r2 * (k2 + r2 * k3))
}
