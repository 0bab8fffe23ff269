//! One run: draw, label, score. It is the only place where a method and the ground truth meet.

use std::cell::RefCell;
use std::sync::Arc;

use rayon::prelude::*;

use super::draw::Draw;
use super::plan::{Job, uses_labels};
use super::queries::with_suggestions;
use super::store::{Labelled, Measurement, RoundScores};
use crate::algorithms::geometry::KdTree;
use crate::cloud::Class;
use crate::datasets::{DataFolders, Scene, class_numbers};
use crate::engine::{
    Context, Execution, MethodError, Model, Prepared, Round, SceneInfo, Task, execute, with_model,
};
use crate::metrics::Confusion;

/// All that a run needs besides its job and its context.
pub(super) struct Inputs<'a> {
    pub scene: &'a Scene,
    /// Those in which it is scored and stored.
    pub classes: &'a [String],
    /// The model from its training scenes, and the seconds that fitting took.
    pub model: Option<(Model, f64)>,
    pub folders: &'a DataFolders,
    pub concurrent_runs: usize,
}

pub(super) fn measure(
    job: &Job,
    inputs: Inputs,
    context: Context,
) -> Result<(Measurement, Labelled), MethodError> {
    let Inputs {
        scene,
        classes,
        model,
        folders,
        concurrent_runs,
    } = inputs;
    let draw = match &job.training {
        Some(_) => Draw::held_out(scene),
        None if job.draw.has_suggestions() => {
            with_suggestions(scene, &job.draw, &job.method, &context)?
        }
        None => Draw::with(scene, &job.draw, context.seed)?,
    };
    // Suggested labels and a model are this run's own, so it must not share the cache of its seed's random draw.
    let context = match job.training.is_some() || job.draw.has_suggestions() {
        true => context.for_draw(context.seed),
        false => context,
    };
    let (model, fit_seconds) = model.unzip();
    let method = method_for(job, &draw, model, folders)?;
    let numbers = class_numbers(&method.classes, classes);
    let renumbered = |labels: &[Option<Class>]| {
        Vec::from_iter(
            labels
                .iter()
                .map(|label| label.map(|class| numbers[usize::from(class)])),
        )
    };
    let score = |labels: &[Option<Class>]| draw.score(&renumbered(labels), classes);
    let (rounds, waited) = (RefCell::new(Vec::new()), RefCell::new(Vec::<u16>::new()));
    let on_round = |round: Round| {
        let if_stopped = job.is_traced.then(round.if_stopped).transpose()?;
        rounds.borrow_mut().push(RoundScores {
            labelled: round.accepted.iter().flatten().count(),
            accepted: score(round.accepted).without_unclassified(),
            if_stopped: if_stopped.map(|output| score(&output.labels)),
            flags: round
                .flags
                .iter()
                .map(|&(name, value)| (name.to_owned(), value))
                .collect(),
        });
        let mut waited = waited.borrow_mut();
        waited.resize(round.accepted.len(), 0);
        for (waited, label) in waited.iter_mut().zip(round.accepted) {
            *waited = waited.saturating_add(label.is_none().into());
        }
        Ok(())
    };
    let context = Context {
        on_round: &on_round,
        wants_artifacts: !job.artifacts.is_empty(),
        ..context
    };
    let labelled = draw.labelled_as(&method.classes);
    let task = Task {
        classes: &method.classes,
        labelled: &labelled,
        ..draw.task()
    };
    let Execution { output, time } = execute(&method, &task, &context)?;
    for request in &job.artifacts {
        request.save(&output.artifacts)?;
    }
    let labels = renumbered(&output.labels);

    let measurement = Measurement {
        confusion: match job.training.is_some() && scene.is_sample {
            true => score_raw_points(job, scene, &labels, classes, folders)?,
            false => draw.score(&labels, classes),
        },
        in_view: draw.score_in_view(&labels, classes),
        rounds: rounds.take(),
        suggested_draw: job.draw.has_suggestions().then(|| task.labelled_indices()),
        seconds: time.as_secs_f64(),
        fit_seconds,
        device_name: job.device.to_string(),
        threads: rayon::current_num_threads(),
        concurrent_runs,
        version: env!("CARGO_PKG_VERSION").to_owned(),
    };
    Ok((
        measurement,
        Labelled {
            labels,
            waited: waited.take(),
        },
    ))
}

/// The job's method with its `model`, or else for only the classes that `draw` has labels of.
fn method_for(
    job: &Job,
    draw: &Draw,
    model: Option<Model>,
    folders: &DataFolders,
) -> Result<Arc<Prepared>, MethodError> {
    let prepare = |info| {
        job.entry
            .prepare(&job.method.params, info, &folders.resources)
    };
    if let Some(model) = model {
        return Ok(Arc::new(with_model(
            prepare(job.info.clone())?,
            Arc::new(model),
        )));
    }
    let Task {
        classes, labelled, ..
    } = draw.task();
    let has_label = |(_, class): &(_, Class)| labelled.iter().any(|point| point.class == *class);
    let drawn = Vec::from_iter(
        classes
            .iter()
            .zip(0..)
            .filter(has_label)
            .map(|(name, _)| name.clone()),
    );
    if drawn.len() == classes.len() || !uses_labels(job.entry, &job.method) {
        return Ok(job.method.clone());
    }
    Ok(Arc::new(prepare(SceneInfo {
        classes: drawn,
        ..job.info.clone()
    })?))
}

/// Scores every point of the files that `sample` was taken from, with the label of the nearest sampled point.
fn score_raw_points(
    job: &Job,
    sample: &Scene,
    labels: &[Option<Class>],
    classes: &[String],
    folders: &DataFolders,
) -> Result<Confusion, MethodError> {
    let (tree, origin) = (KdTree::new(&sample.cloud().points)?, sample.cloud().origin);
    let numbers = class_numbers(sample.listed_classes(), classes);
    let pair = |&(position, class): &([f64; 3], Class)| {
        let point = [0, 1, 2].map(|axis| (position[axis] - origin[axis]) as f32);
        let nearest = tree.nearest_within(point, f32::INFINITY);
        (
            numbers[usize::from(class)],
            nearest.and_then(|point| labels[point]),
        )
    };
    let mut confusion = Confusion::count(classes.len(), []);
    let add = |block: &[_]| {
        let pairs: Vec<_> = block.par_iter().map(pair).collect();
        confusion.add(&Confusion::count(classes.len(), pairs), 0..classes.len());
    };
    folders
        .visit_raw_points(&job.scene.dataset, add)
        .map_err(MethodError::failed)?;
    Ok(confusion)
}
