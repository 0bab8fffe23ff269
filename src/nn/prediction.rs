//! From class scores to a prediction.

use crate::cloud::Class;

/// The most probable class of a point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prediction {
    /// The class.
    pub class: Class,
    /// Its probability after the softmax.
    pub confidence: f32,
}

impl Prediction {
    pub(super) fn from_scores(scores: &[f32]) -> Self {
        let first_max = |best: usize, class: usize| {
            if scores[class] > scores[best] {
                class
            } else {
                best
            }
        };
        let best = (0..scores.len()).fold(0, first_max);
        let exponentials = scores.iter().map(|score| (score - scores[best]).exp());
        Self {
            class: best as Class,
            confidence: 1.0 / exponentials.sum::<f32>(),
        }
    }
}

/// Turns the `scores` of the classes into their probabilities.
pub(super) fn softmax(scores: &mut [f32]) {
    // Smaller probabilities would end as subnormal gradients, which are very slow.
    const MIN_EXPONENT: f32 = -30.0;
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    scores
        .iter_mut()
        .for_each(|score| *score = (*score - best).max(MIN_EXPONENT).exp());
    let total: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}
