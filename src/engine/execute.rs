//! The one way in which a method is run, and the one in which it is fitted.

use std::cell::{OnceCell, RefCell};
use std::time::Duration;

use super::closed;
use super::context::{Context, Round};
use super::error::MethodError;
use super::model::Model;
use super::output::Output;
use super::registry::{Prepared, caught};
use super::shuffle::Shuffled;
use super::task::Task;
use super::training::{Training, TrainingSet};
use crate::cloud::Class;

/// The result of [`execute`].
#[derive(Debug)]
pub struct Execution {
    /// It has an entry for each point of the task, and only the task's classes.
    pub output: Output,
    /// What the method would have taken with empty caches.
    pub time: Duration,
}

/// Runs `method` on `task`, times it, and checks its output and each round that it reports. A panic becomes an error.
///
/// The method gets the points in a shuffled order, and its answers are put back into the order of `task`.
pub fn execute(
    method: &Prepared,
    task: &Task,
    context: &Context,
) -> Result<Execution, MethodError> {
    method.check(task.cloud)?;
    // The shuffle is the harness's work, so it is not timed.
    let shuffled = context.cached(task.cloud, (), |(), cloud, _| Ok(Shuffled::new(cloud)))?;
    let labelled = shuffled.labelled(task.labelled);
    let task = &Task {
        cloud: &shuffled.cloud,
        labelled: &labelled,
        ..*task
    };
    let checked = |mut output: Output| {
        check_output(&output, task)?;
        closed::reassign(&mut output, task, &context.closed_classes)?;
        Ok(shuffled.restore_output(output))
    };
    let on_round = |round: Round| {
        check_labels(round.accepted, task)?;
        (context.on_round)(Round {
            accepted: &shuffled.restore(round.accepted),
            if_stopped: &|| checked((round.if_stopped)()?),
            ..round
        })
    };
    let context = Context {
        on_round: &on_round,
        ..context.clone()
    };
    let (output, time) = context.timed(|| method.run(task, &context));
    Ok(Execution {
        output: checked(output?)?,
        time,
    })
}

/// Trains `method` on `clouds`. To apply the model, pass it to [`with_model`](crate::with_model). A panic becomes an error.
pub fn fit(
    method: &Prepared,
    clouds: &dyn TrainingSet,
    context: &Context,
) -> Result<Model, MethodError> {
    if clouds.is_empty() {
        return Err(MethodError::failed("there is no cloud to learn from"));
    }
    let training = Training {
        classes: &method.classes,
        clouds,
        check: &|cloud| method.check(cloud),
        context,
        densities: RefCell::default(),
        only: OnceCell::new(),
    };
    let fitted = caught(|| method.steps.fit(&training, context))?;
    Ok(Model {
        method: method.name.clone(),
        settings: method.params.settings(|_, value| !value.is_empty()),
        classes: method.classes.clone(),
        codes: Vec::new(),
        channels: fitted.channels,
        densities: training.density_range(),
        margin: fitted.margin,
        weights: fitted.weights,
    })
}

fn check_output(output: &Output, task: &Task) -> Result<(), MethodError> {
    check_labels(&output.labels, task)?;
    if let Some(confidences) = &output.confidences {
        check_length(confidences.len(), "confidences", task)?;
    }
    for (name, table) in &output.point_tables {
        let lines = table.split_inclusive(|&byte| byte == b'\n').count();
        check_length(lines.saturating_sub(1), &format!("rows of {name}"), task)?;
    }
    check_classes(output.suspects.iter().map(|suspect| suspect.likelier), task)?;
    if output
        .suspects
        .iter()
        .any(|suspect| suspect.label >= task.labelled.len())
    {
        return Err(MethodError::failed(
            "the method suspects a label that it was not given",
        ));
    }
    if output
        .queries
        .iter()
        .any(|&point| point >= task.cloud.points.len())
    {
        return Err(MethodError::failed(
            "the method asks about a point that the cloud does not have",
        ));
    }
    if let Some(runners_up) = &output.runners_up {
        check_length(runners_up.len(), "runners-up", task)?;
        check_classes(runners_up.iter().map(|&(class, _)| class), task)?;
    }
    Ok(())
}

fn check_labels(labels: &[Option<Class>], task: &Task) -> Result<(), MethodError> {
    check_length(labels.len(), "labels", task)?;
    check_classes(labels.iter().flatten().copied(), task)
}

fn check_length(length: usize, what: &str, task: &Task) -> Result<(), MethodError> {
    match task.cloud.points.len() {
        points if points == length => Ok(()),
        points => Err(MethodError::failed(format!(
            "the method returned {length} {what} for {points} points"
        ))),
    }
}

fn check_classes(mut classes: impl Iterator<Item = Class>, task: &Task) -> Result<(), MethodError> {
    match classes.find(|&class| usize::from(class) >= task.classes.len()) {
        None => Ok(()),
        Some(class) => Err(MethodError::failed(format!(
            "the method returned class {class}, which the scene does not have"
        ))),
    }
}
