//! From class scores to a prediction, on the device.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::tensors::{GpuMatrix, cubes_for, line_dim};
use crate::cloud::Class;
use crate::nn::kernels::tensor::read_all;
use crate::nn::{DeviceError, Prediction};

/// A prediction for each row of each matrix of `scores`, with one wait.
pub fn predictions<R: CubeRuntime>(
    scores: impl Iterator<Item = GpuMatrix<R>>,
) -> Result<Vec<Prediction>, DeviceError> {
    let pairs = read_all(scores.map(|scores| {
        let pairs = scores.empty(scores.rows, 2);
        prediction_kernel::launch(
            scores.client(),
            cubes_for(scores.rows),
            line_dim(),
            scores.array(),
            pairs.array(),
            scores.rows,
            scores.columns,
        );
        pairs.matrix()
    }))?;
    let prediction = |&[class, confidence]: &[f32; 2]| Prediction {
        class: class as Class,
        confidence,
    };
    let mut predictions = Vec::with_capacity(pairs.iter().map(|pairs| pairs.len() / 2).sum());
    for pairs in &pairs {
        predictions.extend(pairs.as_chunks().0.iter().map(prediction));
    }
    Ok(predictions)
}

#[cube(launch)]
fn prediction_kernel(scores: &Array<f32>, pairs: &mut Array<f32>, rows: usize, classes: usize) {
    if ABSOLUTE_POS < rows {
        let (best, total) = best_and_total(scores, ABSOLUTE_POS * classes, classes);
        pairs[2 * ABSOLUTE_POS] = best as f32;
        pairs[2 * ABSOLUTE_POS + 1] = 1.0 / total;
    }
}

/// For the scores from `first` on: the class with the best, and the sum of the exponentials of each less the best.
#[cube]
pub fn best_and_total(scores: &Array<f32>, first: usize, classes: usize) -> (usize, f32) {
    let mut best = 0usize;
    for class in 0..classes {
        best = select(scores[first + class] > scores[first + best], class, best);
    }
    let mut total = 0.0f32;
    for class in 0..classes {
        total += f32::exp(scores[first + class] - scores[first + best]);
    }
    (best, total)
}
