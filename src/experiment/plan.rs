//! The runs of one experiment, checked and ready to be done.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use super::Experiment;
use super::artifacts::ArtifactRequest;
use super::draw::DrawConfig;
use crate::datasets::Scene;
use crate::engine::{MethodEntry, Prepared};
use crate::experiment::store::{Manifest, Run, RunKey, Store};
use crate::nn::Device;

/// An experiment that is ready to run.
pub struct Plan<'a> {
    pub(super) experiment: Experiment,
    pub(super) build: String,
    /// In the order of the rows. A run with an obstacle has no job.
    pub(super) runs: Vec<(Run, Option<Job<'a>>)>,
    pub(super) missing_scenes: IndexSet<String>,
}

/// What it takes to do one run.
pub(super) struct Job<'a> {
    pub scene: Arc<Scene>,
    pub draw: DrawConfig,
    pub entry: &'a MethodEntry,
    pub method: Arc<Prepared>,
    pub device: Device,
    /// Whether each round is evaluated in full.
    pub is_traced: bool,
    pub is_for_another_shard: bool,
    pub artifacts: Vec<ArtifactRequest>,
}

impl Job<'_> {
    /// Whether the run stored as `key` gives all that this job would.
    pub fn is_done(&self, store: &Store, key: &RunKey) -> bool {
        self.artifacts.iter().all(ArtifactRequest::is_done)
            && store
                .finished(key)
                .is_some_and(|measurement| !self.is_traced || measurement.is_traced())
    }
}

impl<'a> Plan<'a> {
    /// The name of its results folder.
    pub fn name(&self) -> &str {
        &self.experiment.name
    }

    /// For each of its scenes, or of its methods' inputs, that is missing, what is not there and how to get it.
    pub fn missing_scenes(&self) -> &IndexSet<String> {
        &self.missing_scenes
    }

    /// Where `store` lacks a run of this build, takes the latest run of another that is otherwise the same.
    pub fn accept_other_builds(&mut self, store: &Store) {
        for (run, job) in self.jobs_mut() {
            let mut candidates = [run.key.clone()]
                .into_iter()
                .chain(store.in_any_build(&run.key));
            if let Some(key) = candidates.find(|key| job.is_done(store, key)) {
                run.key = key;
            }
        }
    }

    /// Has the first draw of each row save its artifacts under `folder`, even if that run is in the store: those with
    /// these `names`, or else all. Returns the folders of those rows.
    pub fn request_artifacts(&mut self, folder: &Path, names: Option<&[String]>) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for (run, job) in self.jobs_mut() {
            if run.key.seed == 0 && job.entry.has_artifacts {
                let request = ArtifactRequest::new(run, folder, names.map(<[_]>::to_vec));
                folders.push(request.folder.clone());
                job.artifacts.push(request);
            }
        }
        folders
    }

    /// The runs that can be done.
    pub(super) fn jobs_mut(&mut self) -> impl Iterator<Item = (&mut Run, &mut Job<'a>)> {
        self.runs
            .iter_mut()
            .filter_map(|(run, job)| Some((run, job.as_mut()?)))
    }

    /// What its report will show.
    pub(super) fn manifest(&self) -> Manifest {
        let Experiment {
            name,
            title,
            renders,
            per_class,
            matrix,
            trace,
            ..
        } = &self.experiment;
        Manifest {
            title: title.as_ref().unwrap_or(name).clone(),
            build: self.build.clone(),
            has_renders: *renders,
            has_class_tables: *per_class,
            has_matrix: *matrix,
            traced: trace.clone(),
            runs: self.runs.iter().map(|(run, _)| run.clone()).collect(),
        }
    }
}

/// A run that any plan traces is traced in all of them, or else it would be done twice.
pub(super) fn trace(plans: &mut [Plan]) {
    let traced: HashSet<_> = plans
        .iter()
        .flat_map(|plan| {
            let keys = plan.runs.iter().map(|(run, _)| &run.key);
            keys.filter(|key| plan.experiment.trace.contains(&key.method))
        })
        .cloned()
        .collect();
    for (run, job) in plans.iter_mut().flat_map(Plan::jobs_mut) {
        job.is_traced = traced.contains(&run.key);
    }
}
