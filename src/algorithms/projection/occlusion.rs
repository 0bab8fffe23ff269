//! Which points hide which.

use super::ProjectedPoint;
use crate::cloud::{Image, Pixel, Viewpoint};

/// The furthest that a point reaches from its pixel, so that one close to the lens costs little.
const MAX_REACH: usize = 8;

/// In a photograph, a point hides this much around it, in metres.
const POINT_RADIUS: f32 = 0.04;
/// It hides what is further behind it than these metres and this share of the depth. The ground recedes quickly.
const MARGIN: f32 = 0.3;
const MARGIN_SHARE: f32 = 0.1;

/// The nearest point at each pixel.
#[derive(Debug)]
pub struct DepthBuffer {
    /// A depth and a place among the sights. The depth is infinite where there is none.
    nearest: Image<(f32, u32)>,
}

impl DepthBuffer {
    /// Draws each of the `sights` as a square, whose half side in metres is the `radius` of its point.
    pub fn new(
        viewpoint: &Viewpoint,
        sights: &[ProjectedPoint],
        radius: impl Fn(u32) -> f32,
    ) -> Self {
        let mut nearest = Image::filled(viewpoint.size, (f32::INFINITY, 0));
        for (sight, index) in sights.iter().zip(0..) {
            let depth = sight.place[2];
            let reach = viewpoint.focal[0] as f32 * radius(sight.point) / depth;
            let reach = (reach as usize).min(MAX_REACH);
            let [columns, rows] = [0, 1].map(|axis| {
                let at = sight.pixel[axis];
                at.saturating_sub(reach)..(at + reach + 1).min(viewpoint.size[axis])
            });
            for row in rows {
                for entry in &mut nearest.pixels[row * viewpoint.size[0]..][columns.clone()] {
                    if depth < entry.0 {
                        *entry = (depth, index);
                    }
                }
            }
        }
        Self { nearest }
    }

    /// The place among the sights of the one that shows at `pixel`.
    pub fn shown(&self, pixel: Pixel) -> Option<usize> {
        let (depth, index) = self.nearest[pixel];
        depth.is_finite().then_some(index as usize)
    }

    /// Whether `sight` is at most `margin` behind what shows at its pixel.
    pub fn is_visible(&self, sight: &ProjectedPoint, margin: f32) -> bool {
        sight.place[2] <= self.nearest[sight.pixel].0 + margin
    }
}

/// Drops those `sights` of a street's photograph that lie well behind nearer ones.
pub fn drop_hidden(viewpoint: &Viewpoint, sights: &mut Vec<ProjectedPoint>) {
    let buffer = DepthBuffer::new(viewpoint, sights, |_| POINT_RADIUS);
    sights.retain(|sight| buffer.is_visible(sight, MARGIN + MARGIN_SHARE * sight.place[2]));
}
