//! Which runs the store has already, and why the others must be done.

use std::collections::BTreeMap;

use super::plan::{Job, Plan};
use super::store::{Outcome, Run, Store};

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
