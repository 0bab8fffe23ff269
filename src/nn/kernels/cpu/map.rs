//! A channels-last feature map.

use super::buffer::Buffer;
use crate::cloud::{Pixel, pixels_of};
use crate::nn::kernels::layers::Window;

/// Values by row, column and channel.
pub struct Map {
    pub values: Buffer,
    pub size: [usize; 2],
    pub channels: usize,
}

impl Map {
    pub fn dirty(size: [usize; 2], channels: usize) -> Self {
        Self {
            values: Buffer::dirty(size[0] * size[1] * channels),
            size,
            channels,
        }
    }

    /// The channels of the cell that is `padding` up and to the left of `padded`, if there is one.
    #[inline(always)]
    pub fn cell(&self, padded: Pixel, padding: usize) -> Option<std::ops::Range<usize>> {
        let column = padded[0].checked_sub(padding)?;
        let row = padded[1].checked_sub(padding)?;
        let start = (row * self.size[0] + column) * self.channels;
        (column < self.size[0] && row < self.size[1]).then_some(start..start + self.channels)
    }

    /// The cells under `window` for the output of this index, row by row.
    #[inline]
    pub fn under(&self, window: Window, index: usize) -> impl Iterator<Item = Option<&[f32]>> {
        let (width, values) = (self.size[0] / window.stride, &self.values[..]);
        let [left, top] = [index % width, index / width].map(|at| at * window.stride);
        pixels_of([window.side; 2])
            .map(move |[x, y]| Some(&values[self.cell([left + x, top + y], window.padding())?]))
    }
}
