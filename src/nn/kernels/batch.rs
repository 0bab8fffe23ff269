//! The balls that go through a network together.

use std::ops::Range;

use burn::prelude::*;

use crate::algorithms::geometry::Balls;
use crate::cloud::Class;

/// The examples in one update.
pub const BATCH_SIZE: usize = 128;

/// A point with the class that a network should give it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Example {
    /// Its position in the cloud.
    pub point: u32,
    /// Its class.
    pub class: Class,
}

/// Balls whose points are consecutive rows of a matrix, with no padding.
#[derive(Debug)]
pub struct Batch<B: Backend> {
    /// For each ball: its centre, its first row, its size and its class.
    entries: Vec<[u32; 4]>,
    slots: usize,
    table: Tensor<B, 1, Int>,
}

impl<B: Backend> Batch<B> {
    /// The balls around `examples`. Prediction ignores their classes.
    pub fn new(balls: &Balls, examples: impl Iterator<Item = Example>, device: &B::Device) -> Self {
        let mut rows = 0;
        let entries: Vec<_> = examples
            .map(|Example { point, class }| {
                let size = balls.members(point as usize).len() as u32;
                rows += size;
                [point, rows - size, size, class.into()]
            })
            .collect();
        let table = indices(entries.as_flattened(), device);
        Self {
            entries,
            slots: balls.capacity(),
            table,
        }
    }

    pub fn balls(&self) -> usize {
        self.entries.len()
    }

    /// The most points that a ball can have.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// The points in all balls together.
    pub fn rows(&self) -> usize {
        self.rows_of(self.balls() - 1).end
    }

    pub fn centre(&self, ball: usize) -> usize {
        self.entries[ball][0] as usize
    }

    pub fn rows_of(&self, ball: usize) -> Range<usize> {
        let [_, first, size, _] = self.entries[ball];
        first as usize..(first + size) as usize
    }

    pub fn class(&self, ball: usize) -> usize {
        self.entries[ball][3] as usize
    }

    /// The point of the cloud that each row stands for.
    pub fn members(&self, balls: &Balls) -> impl Iterator<Item = u32> {
        (0..self.balls())
            .flat_map(|ball| balls.members(self.centre(ball)))
            .copied()
    }

    /// The entries on the device.
    #[cfg_attr(not(any(feature = "cuda", feature = "wgpu")), expect(dead_code))]
    pub fn table(&self) -> &Tensor<B, 1, Int> {
        &self.table
    }
}

/// Puts indices on a device.
pub fn indices<B: Backend>(values: &[u32], device: &B::Device) -> Tensor<B, 1, Int> {
    let signed: &[i32] = bytemuck::cast_slice(values);
    Tensor::from_data(TensorData::new(signed.to_vec(), [values.len()]), device)
}
