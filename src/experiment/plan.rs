//! The runs of one experiment, checked and ready to be done.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use super::artifacts::ArtifactRequest;
use super::protocol::DrawConfig;
use super::scenes::{SceneLoader, SceneSource};
use super::training::TrainingScenes;
use super::{Experiment, Preset};
use crate::engine::{MethodEntry, Prepared, SceneInfo, Settings};
use crate::experiment::store::{Manifest, Run, Store};
use crate::nn::Device;

/// An experiment that is ready to run.
pub struct Plan<'a> {
    pub(super) experiment: Experiment,
    /// The fingerprint of each method.
    pub(super) builds: Settings,
    pub(super) preset: Preset,
    /// In the order of the rows. A run with an obstacle has no job.
    pub(super) runs: Vec<(Run, Option<Job<'a>>)>,
    /// For each scene or input of a method that is missing or damaged, what is wrong and what to do.
    pub problems: IndexSet<String>,
    /// Whether the files of a scene are there but cannot be used.
    pub has_damaged_scene: bool,
    pub(super) loader: Arc<SceneLoader<'a>>,
}

/// What it takes to do one run.
pub(super) struct Job<'a> {
    pub scene: SceneSource,
    /// Where the labels are drawn, if not on `scene`.
    pub training: Option<Arc<TrainingScenes>>,
    pub draw: DrawConfig,
    pub entry: &'a MethodEntry,
    pub method: Arc<Prepared>,
    /// What `method` was prepared for.
    pub info: SceneInfo,
    pub device: Device,
    /// Whether each round is evaluated in full.
    pub is_traced: bool,
    pub is_for_another_shard: bool,
    pub artifacts: Vec<ArtifactRequest>,
}

/// Whether a method learns from labelled points, with the settings that it was `prepared` with.
pub(super) fn uses_labels(method: &MethodEntry, prepared: &Prepared) -> bool {
    method.needs_labels && !prepared.declared.ignores_labels
}

impl Job<'_> {
    /// The scenes that its model is fitted to, if it needs one.
    pub fn model_scenes(&self) -> Option<&TrainingScenes> {
        self.training
            .as_deref()
            .filter(|_| uses_labels(self.entry, &self.method))
    }
}

impl<'a> Plan<'a> {
    /// The name of its results folder.
    pub fn name(&self) -> &str {
        &self.experiment.name
    }

    /// Whether any run can be done, here or by another shard.
    pub fn has_work(&self) -> bool {
        self.runs
            .iter()
            .any(|(run, job)| job.is_some() || run.has_skipped_scene())
    }

    /// The status of each run that cannot be done.
    pub fn obstacles(&self) -> IndexSet<&String> {
        self.runs
            .iter()
            .filter_map(|(run, _)| run.obstacle.as_ref())
            .collect()
    }

    /// The method of each run that can be done.
    pub fn methods(&self) -> impl Iterator<Item = &MethodEntry> {
        self.runs
            .iter()
            .filter_map(|(_, job)| Some(job.as_ref()?.entry))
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

    /// Requests the artifacts that the experiment saves beside its tables.
    pub fn request_own_artifacts(&mut self, store: &Store) {
        let names = self.experiment.keep.clone();
        if !names.is_empty() {
            self.request_artifacts(&store.tables_folder(self.name()), Some(&names));
        }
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
            build: String::new(),
            builds: self.builds.clone(),
            preset: Some(self.preset),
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
