//! The rounds of training and selection.

use super::state::LabelState;
use crate::engine::{Context, MethodError, Output, Round};
use crate::methods::pointnet::Learner;
use crate::nn::{Example, Prediction};

pub(super) struct Rules {
    pub threshold: f32,
    pub cutoff: f64,
    pub fallback: usize,
}

/// What pseudo-labelling needs of a classifier.
pub(super) trait Student {
    fn train(&mut self, pseudo_labels: &[Example]) -> Result<(), MethodError>;
    fn predict(&self, points: &[u32]) -> Result<Vec<Prediction>, MethodError>;
}

impl Student for Learner {
    fn train(&mut self, pseudo_labels: &[Example]) -> Result<(), MethodError> {
        self.train(pseudo_labels)
    }

    fn predict(&self, points: &[u32]) -> Result<Vec<Prediction>, MethodError> {
        self.predict(points)
    }
}

pub(super) fn propagate(
    student: &mut impl Student,
    mut state: LabelState,
    rules: &Rules,
    context: &Context,
) -> Result<Output, MethodError> {
    let progress = context.progress();
    progress.start("of the scene labelled", state.points());
    loop {
        // Train to convergence on the given labels and all pseudo-labels so far.
        student.train(state.pseudo_labels())?;

        // Select by k_rgb × k_dist × c (Equation 7), and with too few by k_dist × c (Equation 5).
        // Only a point near a label can pass, so no other is evaluated.
        let mut selected = Vec::new();
        if let Some(proximity) = state.proximity() {
            let frontier = proximity.frontier(state.unlabelled());
            let predictions = student.predict(&frontier)?;
            selected = select(&frontier, &predictions, rules.threshold, |example| {
                proximity.k_rgb(example) * proximity.k_dist(example)
            });
            if selected.len() < rules.fallback {
                selected = select(&frontier, &predictions, rules.threshold, |example| {
                    proximity.k_dist(example)
                });
            }
        }

        // With too few still, ignore k_dist for this round and select by c alone (Equation 4).
        let ignores_k_dist = selected.len() < rules.fallback;
        if ignores_k_dist {
            let predictions = student.predict(state.unlabelled())?;
            selected = select(state.unlabelled(), &predictions, rules.threshold, |_| 1.0);
            // With too few even so, label all the rest.
            if selected.len() < rules.fallback {
                return Ok(state.complete(&predictions));
            }
        }

        // Pseudo-labels accumulate, and are never revised.
        state.accept(&selected)?;
        progress.set(state.labelled());
        let label_the_rest = || Ok(state.complete(&student.predict(state.unlabelled())?));
        context.report(Round {
            accepted: state.classes(),
            flags: &[(
                "dropped_k_dist",
                ignores_k_dist && state.proximity().is_some(),
            )],
            if_stopped: &label_the_rest,
        })?;

        // Past the cut-off, label all the rest.
        if state.labelled() as f64 > rules.cutoff * state.points() as f64 {
            return label_the_rest();
        }
    }
}

/// The predictions whose confidence, times `factor`, is above `threshold`, each with that confidence.
fn select(
    points: &[u32],
    predictions: &[Prediction],
    threshold: f32,
    factor: impl Fn(Example) -> f32,
) -> Vec<(Example, f32)> {
    let selected = |(&point, prediction): (&u32, &Prediction)| {
        let example = Example {
            point,
            class: prediction.class,
        };
        (factor(example) * prediction.confidence > threshold)
            .then_some((example, prediction.confidence))
    };
    points
        .iter()
        .zip(predictions)
        .filter_map(selected)
        .collect()
}
