//! The score of each class at each voxel, and the steps that refine it.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use crate::algorithms::graph::{Graph, Partition};
use crate::cloud::Class;
use crate::engine::Output;

/// Voxels whose features are unpacked together. They fit a core's own cache.
const CHUNK: usize = 512;

/// A row for each voxel. After every step, each row adds up to 1.
#[derive(Clone)]
pub(super) struct Scores {
    values: Vec<f32>,
    classes: usize,
}

impl Scores {
    /// Asks for the rows of a chunk of voxels at a time.
    pub fn from_chunks<E: Send>(
        voxels: usize,
        classes: usize,
        rows: impl Fn(Range<usize>) -> Result<Array2<f32>, E> + Sync,
    ) -> Result<Self, E> {
        let mut values = vec![0.0; voxels * classes];
        let chunks = values.par_chunks_mut(CHUNK * classes).enumerate();
        chunks.try_for_each(|(chunk, values)| {
            let rows = rows(chunk * CHUNK..chunk * CHUNK + values.len() / classes)?;
            for (value, score) in values.iter_mut().zip(rows) {
                *value = score;
            }
            Ok(())
        })?;
        Ok(Self { values, classes })
    }

    /// Replaces each score by `change` of its voxel, its class and itself.
    pub fn update(&mut self, change: impl Fn(usize, usize, f32) -> f32 + Sync) {
        self.update_rows(|voxel, row| {
            for (class, score) in row.iter_mut().enumerate() {
                *score = change(voxel, class, *score);
            }
        });
    }

    /// Moves each row by `share` towards the mean of its segment.
    pub fn blend(&mut self, segments: &Partition, share: f32) {
        let means = segments.means(self.view());
        self.update(|voxel, class, score| {
            let mean = means[[segments.segment_of()[voxel] as usize, class]] as f32;
            (1.0 - share) * score + share * mean
        });
    }

    /// Replaces each row by the weighted mean of itself and its neighbours, so many times.
    pub fn smooth(&mut self, graph: &Graph, steps: usize) {
        let mut before = self.clone();
        for _ in 0..steps {
            std::mem::swap(self, &mut before);
            self.update_rows(|voxel, row| {
                row.copy_from_slice(before.row(voxel));
                for (other, weight) in graph.neighbours(voxel) {
                    row.iter_mut()
                        .zip(before.row(other))
                        .for_each(|(sum, score)| *sum += weight * score);
                }
            });
        }
    }

    /// The best classes of each voxel.
    pub fn output(&self) -> Output {
        Output::most_probable(self.view())
    }

    /// The best class of each voxel, with its score.
    pub fn predictions(&self) -> Vec<(Class, f32)> {
        let output = self.output();
        let scores = output.confidences.into_iter().flatten();
        output.labels.into_iter().flatten().zip(scores).collect()
    }

    pub fn row(&self, voxel: usize) -> &[f32] {
        &self.values[voxel * self.classes..][..self.classes]
    }

    fn view(&self) -> ArrayView2<'_, f32> {
        let shape = (self.values.len() / self.classes, self.classes);
        ArrayView2::from_shape(shape, &self.values).expect("the rows are whole")
    }

    fn update_rows(&mut self, change: impl Fn(usize, &mut [f32]) + Sync) {
        let rows = self.values.par_chunks_mut(self.classes);
        rows.enumerate().for_each(|(voxel, row)| {
            change(voxel, row);
            let sum: f32 = row.iter().sum();
            row.iter_mut().for_each(|score| *score /= sum);
        });
    }
}
