//! Pseudo-labelling as in Section 4.2 of Yao et al. (2020), with and without k_dist and k_rgb.

mod labelling;
mod proximity;
#[cfg(test)]
mod tests;

use self::labelling::Labelling;
use self::proximity::Proximity;
use super::colour::{self, COLOUR};
use super::pointnet::{Learner, SAMPLING};
use super::{Context, Method, MethodError, Output, Parameter, Params, Round, Task};
use crate::nn::{Example, Prediction};

const CUTOFF: Parameter = Parameter::number(
    "cutoff",
    0.95,
    0.0..=1.0,
    "The share of the scene past which all the rest is labelled",
);
const FALLBACK: Parameter = Parameter::integer(
    "fallback",
    1000,
    1..=1_000_000_000,
    "A round that selects fewer points drops k_dist, and then ends the run",
);

const COLOUR_RADIUS: Parameter = Parameter::number(
    "colour_radius",
    15.0,
    0.1..=1000.0,
    "The difference in colour, on a scale to 255, past which k_rgb selects nothing",
);

/// What the confidence of a prediction is weighed by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pseudo {
    Plain,
    Distance,
    DistanceAndColour,
}

impl Pseudo {
    /// t_conf, with the values of Section 5.4.
    fn threshold(self) -> Parameter {
        let default = if self == Self::Plain { 0.98 } else { 0.95 };
        Parameter::number(
            "threshold",
            default,
            0.02..=0.9999,
            "The confidence above which a prediction becomes a label",
        )
    }
}

impl Method for Pseudo {
    fn name(&self) -> &'static str {
        match self {
            Self::Plain => "pseudo",
            Self::Distance => "pseudo-dist",
            Self::DistanceAndColour => "pseudo-dist-rgb",
        }
    }

    fn summary(&self) -> &'static str {
        match self {
            Self::Plain => "A PointNet that also trains on its own confident predictions",
            Self::Distance => "Pseudo-labelling that favours points near labels of the same class",
            Self::DistanceAndColour => {
                "The same with colour, favouring points that look like that label"
            }
        }
    }

    fn parameters(&self) -> Vec<Parameter> {
        let colour = if *self == Self::DistanceAndColour {
            COLOUR_RADIUS
        } else {
            COLOUR
        };
        [
            &Learner::PARAMETERS[..],
            &[colour, SAMPLING, self.threshold(), CUTOFF, FALLBACK],
        ]
        .concat()
    }

    fn uses_device(&self) -> bool {
        true
    }

    fn needs_colour(&self, params: &Params) -> bool {
        *self == Self::DistanceAndColour || colour::is_on(params)
    }

    fn run(&self, task: &Task, params: &Params, context: &Context) -> Result<Output, MethodError> {
        let (points, colours) = (
            &task.cloud.points,
            colour::colours(task, self.needs_colour(params))?,
        );
        let mut learner = Learner::new(task, colours, params, context)?;
        let rules = Rules {
            threshold: params.number(self.threshold())? as f32,
            cutoff: params.number(CUTOFF)?,
            fallback: params.integer(FALLBACK)?,
        };
        let radius = params.number(Parameter::RADIUS)? as f32;
        let by_distance = || Proximity::new(points, task.classes.len(), radius, rules.threshold);
        let proximity = match (self, colours) {
            (Self::Plain, _) => None,
            (Self::DistanceAndColour, Some(colours)) => {
                Some(by_distance().with_colour(colours, params.number(COLOUR_RADIUS)? as f32))
            }
            _ => Some(by_distance()),
        };
        let labelling = Labelling::new(points.len(), learner.given(), proximity)?;
        propagate(&mut learner, labelling, &rules, context)
    }
}

struct Rules {
    threshold: f32,
    cutoff: f64,
    fallback: usize,
}

/// What pseudo-labelling needs of a classifier.
trait Student {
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

fn propagate(
    student: &mut impl Student,
    mut labelling: Labelling,
    rules: &Rules,
    context: &Context,
) -> Result<Output, MethodError> {
    let progress = context.progress();
    progress.start("of the scene labelled", labelling.points());
    loop {
        // Train to convergence on the given labels and all pseudo-labels so far.
        student.train(labelling.pseudo_labels())?;

        // Select by k_rgb × k_dist × c (Equation 7), and with too few by k_dist × c (Equation 5).
        // Only a point near a label can pass, so no other is evaluated.
        let mut selected = Vec::new();
        if let Some(proximity) = labelling.proximity() {
            let frontier = proximity.frontier(labelling.unlabelled());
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
            let predictions = student.predict(labelling.unlabelled())?;
            selected = select(
                labelling.unlabelled(),
                &predictions,
                rules.threshold,
                |_| 1.0,
            );
            // With too few even so, label all the rest.
            if selected.len() < rules.fallback {
                return Ok(labelling.complete(&predictions));
            }
        }

        // Pseudo-labels accumulate, and are never revised.
        labelling.accept(&selected)?;
        progress.set(labelling.labelled());
        let label_the_rest = || Ok(labelling.complete(&student.predict(labelling.unlabelled())?));
        context.report(Round {
            accepted: labelling.classes(),
            dropped_k_dist: ignores_k_dist && labelling.proximity().is_some(),
            if_stopped: &label_the_rest,
        })?;

        // Past the cut-off, label all the rest.
        if labelling.labelled() as f64 > rules.cutoff * labelling.points() as f64 {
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
