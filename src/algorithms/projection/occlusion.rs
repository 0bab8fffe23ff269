//! Which points hide which.

use super::ProjectedPoint;
use crate::algorithms::raster::DepthBuffer;
use crate::cloud::Viewpoint;

/// The largest radius of a splat in pixels, so that a point close to the lens costs little.
const MAX_RADIUS: usize = 8;

/// The radius of a point in a photograph, in metres.
const POINT_RADIUS: f32 = 0.04;
/// A point hides what is further behind it than these metres plus this share of the depth. The ground recedes quickly.
const MARGIN: f32 = 0.3;
const MARGIN_SHARE: f32 = 0.1;

impl DepthBuffer {
    /// Draws each of the `points` as a square, whose half side in metres is the `radius` of its index in the cloud.
    pub fn new(camera: &Viewpoint, points: &[ProjectedPoint], radius: impl Fn(u32) -> f32) -> Self {
        let mut buffer = Self::empty(camera.size);
        for (index, projected) in points.iter().enumerate() {
            let depth = projected.in_camera[2];
            let radius = camera.focal[0] as f32 * radius(projected.point) / depth;
            let radius = (radius as usize).min(MAX_RADIUS);
            let around = |x: usize| x.saturating_sub(radius)..x + radius + 1;
            let [column, row] = projected.pixel;
            buffer.draw([around(column), around(row)], depth, index);
        }
        buffer
    }

    /// Whether `point` is at most `margin` behind the nearest one at its pixel.
    pub(super) fn is_visible(&self, point: &ProjectedPoint, margin: f32) -> bool {
        point.in_camera[2] <= self.depth(point.pixel) + margin
    }
}

/// Drops those `points` of a street's photograph that lie well behind nearer ones.
pub fn drop_hidden(viewpoint: &Viewpoint, points: &mut Vec<ProjectedPoint>) {
    let buffer = DepthBuffer::new(viewpoint, points, |_| POINT_RADIUS);
    points.retain(|point| buffer.is_visible(point, MARGIN + MARGIN_SHARE * point.in_camera[2]));
}
