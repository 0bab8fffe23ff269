//! One run: draw, label, score. It is the only place where a method and the truth meet.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::plan::Job;
use super::questions::suggested_draw;
use super::recorder::{History, Recorder};
use crate::cloud::Class;
use crate::datasets::{DatasetError, Draw};
use crate::experiment::store::{Labelled, Measurement};
use crate::methods::{Context, MethodError, Task};
use crate::support::files::FileError;
use crate::support::panics;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Draw(#[from] DatasetError),
    #[error(transparent)]
    Method(#[from] MethodError),
    #[error(transparent)]
    Keep(#[from] FileError),
    #[error("the method panicked: {0}")]
    Panic(String),
    #[error("the method returned {labels} labels for {points} points")]
    Length { labels: usize, points: usize },
    #[error("the method returned class {0}, which the scene does not have")]
    Class(Class),
}

pub(super) fn measure(
    job: &Job,
    context: Context,
    concurrent_runs: usize,
) -> Result<(Measurement, Labelled), Failure> {
    let (draw, context) = if job.is_suggested {
        // These labels are this run's own, so it must not share the work of its seed's random draw.
        (
            caught(|| suggested_draw(job, &context))??,
            context.for_another_draw(),
        )
    } else {
        (Draw::new(&job.scene, job.labels, context.seed())?, context)
    };
    let task = draw.task();
    let recorder = Arc::new(Recorder::new(&job.scene, &draw, job.is_traced));
    let context = context.observed_by(recorder.clone());
    let attempt = || context.cost_alone(|| job.method.run(&task, &job.params, &context));
    let (output, cost) = caught(attempt)?;
    let labels = output?.labels;
    check(&labels, &task)?;
    if !job.keeps.is_empty() {
        let files = job.method.files(&task, &job.params, &context)?;
        job.keeps.iter().try_for_each(|keep| keep.save(&files))?;
    }
    let History { rounds, waited } = recorder.take();
    let measurement = Measurement {
        confusion: draw.score(&labels),
        in_view: draw.score_in_view(&labels),
        rounds,
        suggested_draw: job
            .is_suggested
            .then(|| task.labelled.iter().map(|point| point.index).collect()),
        seconds: cost.as_secs_f64(),
        device_name: job.device.to_string(),
        threads: rayon::current_num_threads(),
        concurrent_runs,
        version: env!("CARGO_PKG_VERSION").to_owned(),
    };
    Ok((measurement, Labelled { labels, waited }))
}

fn caught<T>(work: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|panic| Failure::Panic(panics::message(&*panic).to_owned()))
}

pub(super) fn check(labels: &[Option<Class>], task: &Task) -> Result<(), Failure> {
    let points = task.cloud.points.len();
    if labels.len() != points {
        return Err(Failure::Length {
            labels: labels.len(),
            points,
        });
    }
    let stray = labels
        .iter()
        .flatten()
        .find(|&&class| usize::from(class) >= task.classes.len());
    stray.map_or(Ok(()), |&class| Err(Failure::Class(class)))
}
