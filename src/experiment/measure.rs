//! One run: draw, label, score. It is the only place where a method and the ground truth meet.

use std::cell::RefCell;

use super::draw::Draw;
use super::plan::Job;
use super::queries::with_suggestions;
use super::store::{Labelled, Measurement, RoundScores};
use crate::datasets::Scene;
use crate::engine::{Context, Execution, MethodError, Round, execute};

pub(super) fn measure(
    job: &Job,
    scene: &Scene,
    context: Context,
    concurrent_runs: usize,
) -> Result<(Measurement, Labelled), MethodError> {
    let (draw, context) = match job.draw.has_suggestions() {
        false => (Draw::with(scene, &job.draw, context.seed)?, context),
        // These labels are this run's own, so it must not share the cache of its seed's random draw.
        true => (
            with_suggestions(scene, &job.draw, &job.method, &context)?,
            context.for_draw(context.seed),
        ),
    };
    let (rounds, waited) = (RefCell::new(Vec::new()), RefCell::new(Vec::<u16>::new()));
    let on_round = |round: Round| {
        let if_stopped = job.is_traced.then(round.if_stopped).transpose()?;
        rounds.borrow_mut().push(RoundScores {
            labelled: round.accepted.iter().flatten().count(),
            accepted: draw.score(round.accepted).without_unclassified(),
            if_stopped: if_stopped.map(|output| draw.score(&output.labels)),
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
    let task = draw.task();
    let Execution { output, time } = execute(&job.method, &task, &context)?;
    for request in &job.artifacts {
        request.save(&output.artifacts)?;
    }
    let labels = output.labels;

    let measurement = Measurement {
        confusion: draw.score(&labels),
        in_view: draw.score_in_view(&labels),
        rounds: rounds.take(),
        suggested_draw: job.draw.has_suggestions().then(|| task.labelled_indices()),
        seconds: time.as_secs_f64(),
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
