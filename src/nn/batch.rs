//! The balls that go through a network together.

use std::ops::Range;

use burn::prelude::*;

use crate::algorithms::geometry::Balls;
use crate::cloud::Class;

/// A ball's centre, its first row, its size and its class: one line of [`Batch::table`].
pub(super) const TABLE_WIDTH: usize = 4;

/// A point with the class that a network should give it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Example {
    /// Its position in the cloud.
    pub point: u32,
    /// Its class.
    pub class: Class,
}

/// Balls whose points stand one after another as the rows of a matrix, with no padding.
#[derive(Debug)]
pub struct Batch<B: Backend> {
    lines: Vec<[u32; TABLE_WIDTH]>,
    table: Tensor<B, 1, Int>,
}

impl<B: Backend> Batch<B> {
    /// The balls around `examples`. Prediction ignores their classes.
    pub fn new(balls: &Balls, examples: impl Iterator<Item = Example>, device: &B::Device) -> Self {
        let mut rows = 0;
        let lines: Vec<_> = examples
            .map(|Example { point, class }| {
                let size = balls.members(point as usize).len() as u32;
                rows += size;
                [point, rows - size, size, class.into()]
            })
            .collect();
        let table = indices(lines.as_flattened(), device);
        Self { lines, table }
    }

    pub(super) fn balls(&self) -> usize {
        self.lines.len()
    }

    /// The points in all balls together.
    pub(super) fn rows(&self) -> usize {
        self.rows_of(self.balls() - 1).end
    }

    pub(super) fn centre(&self, ball: usize) -> usize {
        self.lines[ball][0] as usize
    }

    pub(super) fn rows_of(&self, ball: usize) -> Range<usize> {
        let [_, first, size, _] = self.lines[ball];
        first as usize..(first + size) as usize
    }

    pub(super) fn class(&self, ball: usize) -> usize {
        self.lines[ball][3] as usize
    }

    /// The point of the cloud that each row stands for.
    pub(super) fn members(&self, balls: &Balls) -> impl Iterator<Item = u32> {
        (0..self.balls())
            .flat_map(|ball| balls.members(self.centre(ball)))
            .copied()
    }

    /// All of the above on the device, which is all that a step sends there.
    pub(super) fn table(&self) -> &Tensor<B, 1, Int> {
        &self.table
    }
}

/// Puts indices on a device.
pub(super) fn indices<B: Backend>(values: &[u32], device: &B::Device) -> Tensor<B, 1, Int> {
    let signed: &[i32] = bytemuck::cast_slice(values);
    Tensor::from_data(TensorData::new(signed.to_vec(), [values.len()]), device)
}
