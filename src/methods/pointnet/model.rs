//! Fitting a PointNet on several clouds, and applying it to another.

use rand::seq::SliceRandom;

use super::learner::{Learner, LearnerConfig, Sampling};

use crate::engine::{Context, Fitted, MethodError, Output, Task, Training, Weights};
use crate::methods::colour::Colour;
use crate::methods::merging::{Part, crop, side_by_side};
use crate::support::random::generator;

/// The points of all training clouds together. A cloud with more than its share is cropped.
const MAX_POINTS: usize = 8_000_000;
const ARRAY: &str = "network";

/// Lays the training clouds side by side, since a network trains on one cloud, and has `train` make a learner of them.
pub fn fit(
    config: LearnerConfig,
    colour: Colour,
    training: &Training,
    context: &Context,
    train: impl FnOnce(&Task, &Context) -> Result<Learner, MethodError>,
) -> Result<Fitted, MethodError> {
    let radius = config.balls.radius.metres as f32;
    let mut parts = Vec::new();
    training.for_each(|task, _| {
        parts.push(cropped(
            task,
            radius,
            MAX_POINTS / training.count(),
            context.seed(),
        ));
        Ok(())
    })?;
    let (cloud, labelled) = side_by_side(&Vec::from_iter(&parts), 4.0 * radius);
    drop(parts);
    if labelled.is_empty() {
        return Err(Training::nothing_labelled());
    }
    let task = Task {
        cloud: &cloud,
        classes: training.classes,
        labelled: &labelled,
        suggested: 0,
    };
    let mut weights = Weights::default();
    weights.insert(
        ARRAY,
        &train(&task, &training.fresh_context())?.parameters()?,
    );
    Ok(Fitted {
        weights,
        channels: colour.channels(),
        margin: radius,
    })
}

/// Labels every point with the network in `weights`.
pub fn predict(
    config: LearnerConfig,
    colour: Colour,
    weights: &Weights,
    task: &Task,
    context: &Context,
) -> Result<Output, MethodError> {
    let mut learner = Learner::new(config, colour, Sampling::Uniform, task, context)?;
    let values = weights.get::<f32>(ARRAY)?;
    if !values.iter().all(|value| value.is_finite()) || !learner.set_parameters(&values)? {
        return Err(Weights::invalid(ARRAY));
    }
    learner.label_all(task, context)
}

/// The whole task, or else about `max_points` around labelled points of every class.
fn cropped(task: &Task, radius: f32, max_points: usize, seed: u64) -> Part {
    let mut labels = task.labelled.to_vec();
    if task.cloud.points.len() <= max_points {
        return (task.cloud.clone(), labels);
    }
    labels.shuffle(&mut generator(seed, "training crop", 0));
    // The classes take turns.
    let mut seen = vec![0_usize; task.classes.len()];
    labels.sort_by_cached_key(|label| {
        seen[usize::from(label.class)] += 1;
        seen[usize::from(label.class)]
    });
    crop(task.cloud, labels, radius, max_points)
}
