//! The score of each class at each patch, and the steps that change them.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::links::Links;
use super::patches::Patches;
use crate::engine::Output;

/// Rows whose features are unpacked together. They fit a core's own cache.
pub(super) const CHUNK: usize = 256;

/// A row for each patch or segment, with a column for each class.
#[derive(Clone)]
pub(super) struct Scores {
    values: Vec<f32>,
    classes: usize,
}

impl Scores {
    pub fn zeros(rows: usize, classes: usize) -> Self {
        Self {
            values: vec![0.0; rows * classes],
            classes,
        }
    }

    /// Asks for a chunk of rows at a time.
    pub fn from_chunks<E: Send>(
        count: usize,
        classes: usize,
        rows: impl Fn(Range<usize>) -> Result<Array2<f32>, E> + Sync,
    ) -> Result<Self, E> {
        let mut scores = Self::zeros(count, classes);
        let chunks = scores.values.par_chunks_mut(CHUNK * classes).enumerate();
        chunks.try_for_each(|(chunk, values)| {
            let rows = rows(chunk * CHUNK..chunk * CHUNK + values.len() / classes)?;
            for (value, score) in values.iter_mut().zip(rows) {
                *value = score;
            }
            Ok(())
        })?;
        Ok(scores)
    }

    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.classes..][..self.classes]
    }

    pub fn row_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.values[index * self.classes..][..self.classes]
    }

    /// Each row with its number.
    pub fn rows_mut(&mut self) -> impl IndexedParallelIterator<Item = (usize, &mut [f32])> {
        self.values.par_chunks_mut(self.classes).enumerate()
    }

    /// Replaces each score by `change` of its row, its class and itself.
    pub fn update(&mut self, change: impl Fn(usize, usize, f32) -> f32 + Sync) {
        self.rows_mut().for_each(|(index, row)| {
            for (class, score) in row.iter_mut().enumerate() {
                *score = change(index, class, *score);
            }
        });
    }

    /// Turns logarithms into shares that add up to 1.
    pub fn softmax(mut self) -> Self {
        self.rows_mut().for_each(|(_, row)| {
            let max = row[best(row)];
            row.iter_mut()
                .for_each(|score| *score = (*score - max).exp());
            normalise(row);
        });
        self
    }

    /// The mean shares in each segment, by area.
    pub fn means(&self, patches: &Patches, segment_of: &[u32]) -> Self {
        let segments = segment_of.iter().max().map_or(0, |&last| last as usize + 1);
        let mut means = Self::zeros(segments, self.classes);
        for (patch, &segment) in segment_of.iter().enumerate() {
            add(
                means.row_mut(segment as usize),
                patches.area(patch),
                self.row(patch),
            );
        }
        means.rows_mut().for_each(|(_, row)| normalise(row));
        means
    }

    /// Mixes each patch's shares with those of its neighbours, which count `strength` times as much, in some `steps`.
    pub fn smoothed(&self, links: &Links, strength: f32, steps: usize) -> Self {
        let (mut before, mut after) = (self.clone(), self.clone());
        for _ in 0..steps {
            std::mem::swap(&mut before, &mut after);
            after.rows_mut().for_each(|(patch, row)| {
                row.fill(0.0);
                add(row, links.masses[patch] / strength, self.row(patch));
                for (other, weight) in links.around(patch) {
                    add(row, weight, before.row(other));
                }
                normalise(row);
            });
        }
        after
    }

    /// The best class of each row.
    pub fn winners(&self) -> Vec<usize> {
        self.values.par_chunks(self.classes).map(best).collect()
    }

    /// The two best classes of each row, with their scores.
    pub fn output(&self) -> Output {
        let shape = (self.values.len() / self.classes, self.classes);
        Output::most_probable(
            ArrayView2::from_shape(shape, &self.values).expect("the rows are whole"),
        )
    }
}

/// The position of the highest of the `scores`, or of the first of several.
pub(super) fn best(scores: &[f32]) -> usize {
    (1..scores.len()).fold(0, |best, class| {
        if scores[class] > scores[best] {
            class
        } else {
            best
        }
    })
}

/// Adds `weight` times the `terms` to the `sums`.
#[inline(always)]
pub(super) fn add(sums: &mut [f32], weight: f32, terms: &[f32]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += weight * term;
    }
}

/// Scales `scores` so that they add up to 1.
pub(super) fn normalise(scores: &mut [f32]) {
    let sum = scores.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    scores.iter_mut().for_each(|score| *score /= sum);
}
