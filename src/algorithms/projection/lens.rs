//! From a point to its pixel.

use crate::cloud::{Pixel, Point, Viewpoint};

/// Rays are tried in steps of this tangent, up to 84° from the axis.
const STEP: f64 = 0.01;
const WIDEST: f64 = 10.0;

/// A [`Viewpoint`] that knows how far from its axis it can see.
#[derive(Debug, Clone, Copy)]
pub struct Lens {
    /// The camera.
    pub viewpoint: Viewpoint,
    /// The tangent of the widest ray. Beyond it, the polynomial of the distortion can fold back into the image.
    widest: f64,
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
        let bent = |tangent: f64| tangent * radial(&viewpoint, tangent * tangent);
        let mut widest = STEP;
        while widest < WIDEST && bent(widest) < corner && bent(widest + STEP) > bent(widest) {
            widest += STEP;
        }
        Self { viewpoint, widest }
    }

    /// `point` in the camera's frame.
    pub fn place(&self, point: Point) -> [f64; 3] {
        self.viewpoint.cloud_to_camera.apply(point.map(f64::from))
    }

    /// The pixel on which something at this [`Lens::place`] falls, if any.
    pub fn pixel(&self, [x, y, depth]: [f64; 3]) -> Option<Pixel> {
        let (x, y) = (x / depth, y / depth);
        let square = x * x + y * y;
        if !(depth > 0.0 && square <= self.widest * self.widest) {
            return None;
        }
        let Viewpoint {
            size,
            focal,
            centre,
            distortion: [_, _, p1, p2, _],
            ..
        } = self.viewpoint;
        let radial = radial(&self.viewpoint, square);
        let bent = [
            x * radial + 2.0 * p1 * x * y + p2 * (square + 2.0 * x * x),
            y * radial + 2.0 * p2 * x * y + p1 * (square + 2.0 * y * y),
        ];
        let along = |axis: usize| {
            let at = focal[axis] * bent[axis] + centre[axis] + 0.5;
            (0.0..size[axis] as f64)
                .contains(&at)
                .then_some(at as usize)
        };
        Some([along(0)?, along(1)?])
    }

    /// Whether any of a ball around this [`Lens::place`] might fall into the image.
    pub(super) fn may_see(&self, [x, y, depth]: [f64; 3], radius: f64) -> bool {
        depth + radius > 0.0 && (x * x + y * y).sqrt() - radius <= self.widest * (depth + radius)
    }
}

fn radial(viewpoint: &Viewpoint, square: f64) -> f64 {
    let [k1, k2, _, _, k3] = viewpoint.distortion;
    1.0 + square * (k1 + square * (k2 + square * k3))
}
