//! The latest result of each row and seed, whatever the code and the files were at the time.
//!
//! A run's key needs its scene's hash and this build's fingerprint. This index finds the result without them: for a
//! scene that is missing or belongs to another shard, and for a run that an upgrade has not redone yet.

use std::collections::HashSet;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_128;

use super::folder::json;
use super::{Manifest, Measurement, Run, Store, StoreError, checksum};
use crate::datasets::Scene;
use crate::engine::{Parameter, Params};
use crate::experiment::draw::{Draw, TooManyLabels};
use crate::experiment::protocol::DrawConfig;

impl Store {
    /// Makes `run` the latest of its row and seed.
    pub fn set_latest(&self, run: &Run) -> Result<(), StoreError> {
        match self.latest(run) {
            Some(latest) if (&latest.key, &latest.obstacle) == (&run.key, &run.obstacle) => Ok(()),
            _ => self.save(&self.row_path(run), &json(run)),
        }
    }

    /// The latest run with the scene's name, the method, the settings, the seed and the kind of device of `run`.
    pub fn latest(&self, run: &Run) -> Option<Run> {
        serde_json::from_slice(&checksum::read(&self.row_path(run)).ok()??).ok()
    }

    /// Adds the finished runs of `experiment` that the index lacks, as in a store from version 0.1.0.
    pub fn index_runs_of(&self, experiment: &str) -> Result<(), StoreError> {
        let runs = self
            .manifest(experiment)
            .map_or(Vec::new(), |manifest| manifest.runs);
        let mut lacking = runs
            .iter()
            .filter(|run| !self.row_path(run).exists() && self.finished(&run.key).is_some());
        lacking.try_for_each(|run| self.set_latest(run))
    }

    /// The runs of `experiment` for its report. One that has not been done shows the latest result of its row, unless
    /// the scene or an input file is known to have changed since.
    pub fn manifest_to_report(&self, experiment: &str) -> Result<Manifest, StoreError> {
        let mut manifest = self.manifest(experiment)?;
        for run in manifest
            .runs
            .iter_mut()
            .filter(|run| !run.is_not_applicable() && !self.run_path(&run.key).exists())
        {
            let Some(mut latest) = self.latest(run).filter(|latest| latest.may_stand_for(run))
            else {
                continue;
            };
            let value = |(key, planned): (&String, &String)| {
                (
                    key.clone(),
                    latest.key.params.get(key).unwrap_or(planned).clone(),
                )
            };
            latest.name.clone_from(&run.name);
            (latest.row, latest.scene.split) = (run.row, run.scene.split.clone());
            latest.shown = run.shown.iter().map(value).collect();
            if !run.key.scene.is_empty() {
                latest.scene = run.scene.clone();
            }
            *run = latest;
        }
        remove_twins(&mut manifest.runs, |run| run);
        Ok(manifest)
    }

    /// Whether no run of `experiment` is waiting for a shard.
    pub fn is_complete(&self, experiment: &str) -> Result<bool, StoreError> {
        let is_settled = |run: &Run| {
            !run.has_skipped_scene() && (run.obstacle.is_some() || self.run_path(&run.key).exists())
        };
        Ok(self
            .manifest_to_report(experiment)?
            .runs
            .iter()
            .all(is_settled))
    }

    fn row_path(&self, run: &Run) -> PathBuf {
        let Run {
            key,
            scene,
            changed,
            ..
        } = run;
        let row = (
            &scene.name,
            &scene.params,
            &key.method,
            changed,
            key.seed,
            &key.device,
        );
        let training = scene.split.iter().flat_map(|split| json(&split.train));
        let text = Vec::from_iter(json(&row).into_iter().chain(training));
        self.path("rows").join(format!("{:032x}", xxh3_128(&text)))
    }
}

/// Keeps the first of the `items` that are one `run`, as are `auto` and the value that it stands for.
pub(in crate::experiment) fn remove_twins<T>(items: &mut Vec<T>, run: fn(&T) -> &Run) {
    let mut distinct = HashSet::new();
    items.retain(|item| {
        let Run { scene, key, .. } = run(item);
        distinct.insert((scene.name.clone(), scene.split.clone(), key.clone()))
    });
}

impl Run {
    /// Whether its method cannot work on its scene.
    pub fn is_not_applicable(&self) -> bool {
        self.obstacle
            .as_ref()
            .is_some_and(|status| status.starts_with("not applicable"))
    }

    /// The value of one of its keys.
    pub fn value(&self, key: &str) -> Option<&String> {
        self.key.params.get(key).or_else(|| self.implied.get(key))
    }

    /// The keys of its draw.
    pub fn draw_params(&self) -> Params {
        let declared = Parameter::all_of::<DrawConfig>();
        let values = declared
            .iter()
            .filter_map(|key| Some((&key.name, self.value(&key.name)?)));
        let defaults = Params::of(&DrawConfig::default());
        defaults.clone().with(values).unwrap_or(defaults)
    }

    /// The points of its `scene` whose class it was given. A test scene has none.
    pub fn given(
        &self,
        scene: &Scene,
        measurement: &Measurement,
    ) -> Result<Vec<usize>, TooManyLabels> {
        Ok(match &measurement.suggested_draw {
            Some(points) => points.clone(),
            None if self.scene.split.is_some() => Vec::new(),
            None => Draw::with(scene, &self.draw_params().config(), self.key.seed)?
                .task()
                .labelled_indices(),
        })
    }

    /// Whether its scene was not loaded, because only other shards run it.
    pub fn has_skipped_scene(&self) -> bool {
        self.key.scene.is_empty() && self.scene.missing.is_none()
    }

    /// The first key that both have and whose values differ.
    pub fn differing_key<'a>(&'a self, other: &Self) -> Option<&'a String> {
        let differs = |(key, value): &(&String, &String)| {
            other.key.params.get(*key).is_some_and(|own| own != *value)
        };
        self.key.params.iter().find(differs).map(|(key, _)| key)
    }

    fn may_stand_for(&self, planned: &Self) -> bool {
        let has_same_scene = planned.key.scene.is_empty() || planned.key.scene == self.key.scene;
        // A run with an obstacle was not prepared, so its `auto` values and its hashes are unknown.
        has_same_scene && (planned.obstacle.is_some() || self.differing_key(planned).is_none())
    }
}
