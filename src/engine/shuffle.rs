//! The order in which a method gets the points.
//!
//! A file's order can reveal the ground truth: S3DIS is stored class by class. So points are sorted by a seeded hash of
//! their own values. That order looks random, and is the same however the file was ordered.

use rayon::prelude::*;

use super::output::{Artifact, Output};
use super::task::LabelledPoint;
use crate::cloud::Cloud;
use crate::support::collections::{gather, inverse, par_sort};
use crate::support::random::mix;

/// One seed for all draws, so that they can share cached results.
const SEED: u64 = 0;

/// A cloud in the order that methods see.
pub struct Shuffled {
    pub cloud: Cloud,
    /// The index in `cloud` of each point of the original.
    new_index: Vec<u32>,
    /// The reverse.
    old_index: Vec<u32>,
}

impl Shuffled {
    pub fn new(original: &Cloud) -> Self {
        let Cloud {
            points,
            colours,
            intensities,
            returns,
            ..
        } = original;
        let key = |index: usize| {
            let colour = colours
                .as_ref()
                .map_or([0; 3], |colours| colours[index])
                .map(u32::from);
            let intensity = intensities
                .as_ref()
                .map_or(0, |values| values[index].to_bits());
            let [number, count] = returns
                .as_ref()
                .map_or([0; 2], |returns| returns[index])
                .map(u32::from);
            let [x, y, z] = points[index].map(f32::to_bits);
            let pairs = [
                [x, y],
                [z, intensity],
                [
                    colour[0] << 8 | colour[1],
                    count << 16 | number << 8 | colour[2],
                ],
            ];
            let hash = pairs.into_iter().fold(mix(SEED), |hash, [high, low]| {
                mix(hash ^ (u64::from(high) << 32 | u64::from(low)))
            });
            // Identical points are shuffled among themselves.
            u128::from(hash) << 64 | u128::from(mix(index as u64) << 32 | index as u64)
        };
        let mut keys: Vec<_> = (0..points.len()).into_par_iter().map(key).collect();
        par_sort(&mut keys);
        let old_index: Vec<u32> = keys.into_par_iter().map(|key| key as u32).collect();
        let new_index = inverse(&old_index);
        let cloud = original.select(&old_index);
        Self {
            cloud,
            new_index,
            old_index,
        }
    }

    /// The same labelled points, by their indices in [`Shuffled::cloud`].
    pub fn labelled(&self, original: &[LabelledPoint]) -> Vec<LabelledPoint> {
        let moved = |&point: &LabelledPoint| LabelledPoint {
            index: self.new_index[point.index] as usize,
            ..point
        };
        original.iter().map(moved).collect()
    }

    /// From a value for each point of [`Shuffled::cloud`] to the original order.
    pub fn restore<T: Copy + Send + Sync>(&self, values: &[T]) -> Vec<T> {
        gather(values, &self.new_index)
    }

    /// The same for a whole output. Its tables of points become artifacts.
    pub fn restore_output(&self, mut output: Output) -> Output {
        let restore_rows = |(name, table): Artifact| {
            let lines = Vec::from_iter(table.split_inclusive(|&byte| byte == b'\n'));
            (
                name,
                [vec![lines[0]], self.restore(&lines[1..])]
                    .concat()
                    .concat(),
            )
        };
        output
            .artifacts
            .extend(output.point_tables.drain(..).map(restore_rows));
        for point in &mut output.queries {
            *point = self.old_index[*point] as usize;
        }
        output.spread(&self.new_index)
    }
}
