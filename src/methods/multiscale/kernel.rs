//! Kernel ridge regression on the distance between patches. It errs in other places than the trees do.

use rayon::prelude::*;

use super::description::Description;
use super::examples::{Example, Examples};
use super::scores::{Scores, add};
use super::similarity::Embedding;
use crate::support::simd::vectorised;

/// It learns from at most this many examples, since its time grows with their cube.
pub(super) const MAX_EXAMPLES: usize = 256;
const RIDGE: f32 = 0.03;
/// What the odds that an example is wrong add to its ridge.
const RIDGE_PER_ODDS: f32 = 0.5;
/// Beyond this, patches have nothing in common.
pub(super) const MAX_DISTANCE: f32 = 2.0;

pub(super) struct Kernel<'a> {
    embedding: &'a Embedding,
    examples: &'a [Example],
    classes: usize,
    /// A row for each example.
    coefficients: Scores,
    /// The diagonal of the inverse of the kernel matrix.
    precisions: Vec<f32>,
}

impl<'a> Kernel<'a> {
    pub fn fit(description: &'a Description, examples: &'a Examples) -> Self {
        let (embedding, classes) = (&description.embedding, examples.classes.len());
        let examples = examples.first(MAX_EXAMPLES);
        let row = |(index, example): (usize, &Example)| {
            let similarity =
                |other: &Example| (-embedding.distance(example.patch, other.patch)).exp();
            let mut row = Vec::from_iter(examples.iter().map(similarity));
            let trust = example.trust.max(0.02);
            row[index] += RIDGE + RIDGE_PER_ODDS * (1.0 - trust) / trust;
            row
        };
        let inverse = inverted(examples.par_iter().enumerate().map(row).collect());
        let mut coefficients = Scores::zeros(examples.len(), classes);
        coefficients.rows_mut().for_each(|(index, row)| {
            // The targets are 1 for an example's class and 0 for the others, less their mean.
            row.fill(-inverse[index].iter().sum::<f32>() / classes as f32);
            for (weight, example) in inverse[index].iter().zip(examples) {
                row[example.class] += weight;
            }
        });
        let precisions = (0..examples.len())
            .map(|index| inverse[index][index])
            .collect();
        Self {
            embedding,
            examples,
            classes,
            coefficients,
            precisions,
        }
    }

    /// The scores of every patch, from about 0 to 1, and its distance to the most similar example.
    pub fn predict_all(&self, patches: usize) -> (Scores, Vec<f32>) {
        let mut scores = Scores::zeros(patches, self.classes);
        let novelty = scores
            .rows_mut()
            .map(|(patch, row)| self.predict(patch, row))
            .collect();
        (scores, novelty)
    }

    /// The scores of the `example` at this `index`, from all the other examples.
    pub fn leave_out(&self, index: usize, example: &Example) -> Vec<f32> {
        let mut scores = vec![0.0; self.classes];
        if let Some(precision) = self.precisions.get(index) {
            scores[example.class] = 1.0;
            add(&mut scores, -1.0 / precision, self.coefficients.row(index));
        } else {
            self.predict(example.patch, &mut scores);
        }
        scores
    }

    fn predict(&self, patch: usize, scores: &mut [f32]) -> f32 {
        scores.fill(1.0 / self.classes as f32);
        vectorised(
            #[inline(always)]
            || {
                let mut nearest = MAX_DISTANCE;
                for (index, example) in self.examples.iter().enumerate() {
                    let distance = self.embedding.distance(patch, example.patch);
                    add(scores, (-distance).exp(), self.coefficients.row(index));
                    nearest = nearest.min(distance);
                }
                nearest
            },
        )
    }
}

/// By Gauss–Jordan elimination, which needs no pivoting for a positive definite matrix.
fn inverted(mut rows: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
    for pivot in 0..rows.len() {
        let mut own = std::mem::take(&mut rows[pivot]);
        let divisor = std::mem::replace(&mut own[pivot], 1.0);
        own.iter_mut().for_each(|value| *value /= divisor);
        for row in rows.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[pivot]);
            add(row, -factor, &own);
        }
        rows[pivot] = own;
    }
    rows
}

#[cfg(test)]
mod tests {
    use glam::Mat3;

    use super::*;

    #[test]
    fn the_inverse_is_that_of_another_library() {
        let matrix = [[1.1, 0.5, 0.2], [0.5, 1.0, 0.7], [0.2, 0.7, 1.3]];
        let inverse = inverted(matrix.map(Vec::from).into()).concat();
        assert!(
            Mat3::from_cols_slice(&inverse)
                .abs_diff_eq(Mat3::from_cols_array_2d(&matrix).inverse(), 1e-5)
        );
    }
}
