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

/// The second word of an [`entry`] is the ball's size plus its class times this.
pub const CLASS_FACTOR: u32 = 1 << 16;

/// A ball of `size` points in a table for a device. It is short, since uploading it can take longer than a small network.
pub fn entry(example: Example, size: usize) -> [u32; 2] {
    let class = u32::from(example.class);
    [example.point, size as u32 + class * CLASS_FACTOR]
}

pub fn entry_size(entry: [u32; 2]) -> usize {
    (entry[1] % CLASS_FACTOR) as usize
}

/// Balls whose points are consecutive rows of a matrix. On the CPU no padding is between them.
#[derive(Debug)]
pub struct Batch<B: Backend> {
    /// An [`entry`] for each ball.
    entries: Vec<[u32; 2]>,
    /// The row after each ball.
    ends: Vec<u32>,
    slots: usize,
    table: Tensor<B, 1, Int>,
}

impl<B: Backend> Batch<B> {
    /// The balls around `examples`. Prediction ignores their classes.
    pub fn new(balls: &Balls, examples: impl Iterator<Item = Example>, device: &B::Device) -> Self {
        let mut rows = 0;
        let (entries, ends): (Vec<_>, Vec<_>) = examples
            .map(|example| {
                let size = balls.members(example.point as usize).len();
                rows += size as u32;
                (entry(example, size), rows)
            })
            .unzip();
        let table = indices(entries.as_flattened(), device);
        Self {
            entries,
            ends,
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
        let end = self.ends[ball] as usize;
        end - entry_size(self.entries[ball])..end
    }

    pub fn class(&self, ball: usize) -> usize {
        (self.entries[ball][1] / CLASS_FACTOR) as usize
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
