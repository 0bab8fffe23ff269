//! Pointwise classification by a random forest on local shape (Yao et al., 2020, Appendix B.1).

use std::sync::Arc;

use ndarray::{Array2, aview2};

use super::colour::{self, COLOUR};
use super::scene_geometry::features;
use super::{Context, LabelledPoint, Method, MethodError, Output, Parameter, Params, Task};

use crate::algorithms::forest::{Forest, Learner, Settings};
use crate::algorithms::geometry::Features;

/// How many trees are grown.
pub const TREES: Parameter =
    Parameter::integer("trees", 100, 1..=10_000, "Trees in the random forest");
pub(super) const LEARNER: Parameter =
    Parameter::choice("learner", &["own", "linfa"], "What grows the trees");

/// The method `forest`.
pub struct PointwiseForest;

impl Method for PointwiseForest {
    fn name(&self) -> &'static str {
        "forest"
    }

    fn summary(&self) -> &'static str {
        "A random forest on four eigen-features, point by point"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![TREES, LEARNER, COLOUR]
    }

    fn caveat(&self, params: &Params) -> Option<&'static str> {
        matches!(learner(params), Ok(Learner::Linfa))
            .then_some("linfa breaks ties in hash order, so a seed does not fix the labels")
    }

    fn needs_colour(&self, params: &Params) -> bool {
        colour::is_on(params)
    }

    fn run(&self, task: &Task, params: &Params, context: &Context) -> Result<Output, MethodError> {
        Ok(Output::most_probable(
            probabilities(task, params, context)?.view(),
        ))
    }
}

/// The share of the trees that vote for each class at each point.
pub fn probabilities(
    task: &Task,
    params: &Params,
    context: &Context,
) -> Result<Arc<Array2<f32>>, MethodError> {
    let settings = settings(params, context)?;
    let colours = colour::colours(task, colour::is_on(params))?;
    context.shared_for_draw(
        &format!("forest {settings:?}, colour {}", colours.is_some()),
        || {
            let features = features(task.cloud, context)?;
            context.progress().start("forest", 1);
            let Some(colours) = colours else {
                return vote(task, &features, settings);
            };
            let with_colour = |(&[a, b, c, d], colour): (&Features, &[u8; 3])| {
                let [red, green, blue] = colour.map(f32::from);
                [a, b, c, d, red, green, blue]
            };
            vote(
                task,
                &features
                    .iter()
                    .zip(colours)
                    .map(with_colour)
                    .collect::<Vec<_>>(),
                settings,
            )
        },
    )
}

/// Grows a forest on the labelled points, and lets it vote on all of them.
pub(crate) fn vote<const FEATURES: usize>(
    task: &Task,
    features: &[[f32; FEATURES]],
    settings: Settings,
) -> Result<Array2<f32>, MethodError> {
    let example = |point: &LabelledPoint| (features[point.index], point.class);
    let (examples, labels): (Vec<_>, Vec<_>) = task.labelled.iter().map(example).unzip();
    Forest::fit(aview2(&examples), &labels, task.classes.len(), settings)
        .and_then(|forest| forest.probabilities(aview2(features)))
        .map_err(MethodError::failed)
}

pub(crate) fn settings(params: &Params, context: &Context) -> Result<Settings, MethodError> {
    Ok(Settings {
        trees: params.integer(TREES)?,
        learner: learner(params)?,
        seed: context.seed(),
    })
}

fn learner(params: &Params) -> Result<Learner, MethodError> {
    Ok(match params.choice(LEARNER)? {
        "linfa" => Learner::Linfa,
        _ => Learner::Own,
    })
}
