//! A channels-last feature map.

use std::iter::successors;

use super::buffer::Buffer;
use crate::cloud::Pixel;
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

    /// The top left cell of `window` for each output from this one on, with the padding counted.
    pub fn corners(&self, window: Window, first: usize) -> impl Iterator<Item = Pixel> + use<> {
        let width = self.size[0] / window.stride;
        let start = [first % width, first / width];
        let next = move |&[x, y]: &Pixel| {
            Some(if x + 1 < width {
                [x + 1, y]
            } else {
                [0, y + 1]
            })
        };
        successors(Some(start), next).map(move |at| at.map(|at| at * window.stride))
    }

    /// The part of one row of `window` that is on the map, and how many values of padding come before it.
    #[inline(always)]
    pub fn run(&self, window: Window, [left, row]: Pixel) -> (usize, &[f32]) {
        let padding = window.padding();
        let columns = left.max(padding)..(left + window.side).min(self.size[0] + padding);
        self.cell([columns.start, row], padding)
            .map_or((0, &[]), |first| {
                let values = &self.values[first.start..][..columns.len() * self.channels];
                ((columns.start - left) * self.channels, values)
            })
    }
}
