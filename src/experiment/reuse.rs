//! Which runs the store has already, and why the others must be done.

use std::collections::BTreeMap;
use std::time::Duration;

use super::plan::{Job, Plan};
use super::store::{Outcome, Run, Store};
use crate::methods::cost::core_seconds;

/// Why `run` cannot be taken from the store, or none if it can.
pub(super) fn reason_to_run(store: &Store, run: &Run, job: &Job) -> Option<String> {
    let method = &run.key.method;
    Some(match store.run(&run.key) {
        Ok(Some((Outcome::Finished(measurement), _)))
            if job.is_traced && !measurement.is_traced() =>
        {
            "stored without a trace".to_owned()
        }
        Ok(Some((Outcome::Finished(_), _)))
            if job.artifacts.iter().all(|request| request.is_done()) =>
        {
            return None;
        }
        Ok(Some((Outcome::Finished(_), _))) => "needed for the files to keep".to_owned(),
        Ok(Some((Outcome::Failed(_), _))) => "failed before".to_owned(),
        Err(_) => "damaged in the store".to_owned(),
        Ok(None) => match store
            .latest(run)
            .filter(|latest| store.finished(&latest.key).is_some())
        {
            Some(latest) if latest.key.scene != run.key.scene => {
                format!("the scene `{}` has changed", run.scene.name)
            }
            Some(ref latest) if let Some(key) = latest.differing_key(run) => {
                format!("`{key}` of `{method}` has changed")
            }
            _ if !store.in_any_build(&run.key).is_empty() => {
                format!("the code of `{method}` has changed; --accept-other-builds reuses them")
            }
            Some(_) => format!("the keys of `{method}` have changed"),
            None => format!("not in the store for the device `{}`", run.key.device),
        },
    })
}

impl Plan<'_> {
    /// Each run, and what the command would do about it.
    pub fn preview<'a>(&'a self, store: &'a Store) -> impl Iterator<Item = (&'a Run, String)> {
        self.runs.iter().map(|(run, job)| {
            let status = match job
                .as_ref()
                .map(|job| (reason_to_run(store, run, job), job.is_for_another_shard))
            {
                None => run.obstacle.clone().unwrap_or_default(),
                Some((None, _)) => "stored".to_owned(),
                Some((Some(_), true)) => "left to another shard".to_owned(),
                Some((Some(reason), false)) => format!("to run: {reason}"),
            };
            (run, status)
        })
    }

    /// Where `store` lacks a run of this build, takes the latest run of another that is otherwise the same.
    pub fn accept_other_builds(&mut self, store: &Store) {
        for (run, job) in self.jobs_mut() {
            let keys = [run.key.clone()]
                .into_iter()
                .chain(store.in_any_build(&run.key));
            let mut candidates = keys.map(|key| Run { key, ..run.clone() });
            if let Some(stored) = candidates.find(|run| reason_to_run(store, run, job).is_none()) {
                *run = stored;
            }
        }
    }
}

/// Says how many runs are `reused`, and gives a line for each of the `reasons` why others are not.
pub(super) fn describe<'a>(
    experiment: &str,
    reused: usize,
    reasons: impl Iterator<Item = &'a String>,
) -> String {
    let mut counts = BTreeMap::new();
    reasons.for_each(|reason| *counts.entry(reason).or_insert(0_usize) += 1);
    let lines = String::from_iter(
        counts
            .iter()
            .map(|(reason, count)| format!("\n  {count}: {reason}")),
    );
    format!(
        "{experiment}: reusing {reused} runs, running {}{lines}",
        counts.values().sum::<usize>()
    )
}

/// Roughly how long `runs` will take, if all are of built-in methods on the CPU, without training scenes.
pub(super) fn expected_time(runs: &[(Run, Job)]) -> Option<Duration> {
    let cost = |(run, job): &(Run, Job)| {
        job.entry
            .fingerprint
            .filter(|_| run.key.device == "cpu" && job.training.is_none())?;
        core_seconds(&run.key.method, &job.method.params, run.scene.points)
    };
    let total = runs
        .iter()
        .map(cost)
        .sum::<Option<f64>>()
        .filter(|&total| total > 0.0)?;
    // Serial stages make a further core worth a little less.
    let speed_up = 2.0 * (rayon::current_num_threads() as f64 / 2.0).powf(0.8);
    Some(Duration::from_secs_f64((total / speed_up).max(1.0)))
}
