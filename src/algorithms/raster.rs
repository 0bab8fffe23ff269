//! A z-buffer, into which points are drawn as squares.

use std::ops::Range;

use crate::cloud::{Image, Pixel};

/// The nearest point at each pixel. Of equally near points, the first that was drawn stays.
#[derive(Debug)]
pub struct DepthBuffer {
    /// A depth and the index of a point. The depth is infinite where there is none.
    nearest: Image<(f32, u32)>,
}

impl DepthBuffer {
    /// A buffer of this width and height, without points.
    pub fn empty(size: [usize; 2]) -> Self {
        let nearest = Image::filled(size, (f32::INFINITY, 0));
        Self { nearest }
    }

    /// Draws the point `index` on a rectangle of pixels, which must start inside the image.
    #[inline(always)]
    pub fn draw(&mut self, [columns, rows]: [Range<usize>; 2], depth: f32, index: usize) {
        let [width, height] = self.nearest.size;
        let columns = columns.start..columns.end.min(width);
        for row in rows.start..rows.end.min(height) {
            for entry in &mut self.nearest.pixels[row * width..][columns.clone()] {
                if depth < entry.0 {
                    *entry = (depth, index as u32);
                }
            }
        }
    }

    /// The index of the nearest point at `pixel`.
    #[inline]
    pub fn shown(&self, pixel: Pixel) -> Option<usize> {
        let (depth, index) = self.nearest[pixel];
        depth.is_finite().then_some(index as usize)
    }

    /// The depth of the nearest point at `pixel`, or infinity.
    #[inline]
    pub fn depth(&self, pixel: Pixel) -> f32 {
        self.nearest[pixel].0
    }
}
