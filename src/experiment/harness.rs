//! Everything that is checked and loaded before the first run starts.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use xxhash_rust::xxh3::xxh3_64;

use super::grid::{Cell, Grid, check_keys};
use super::plan::{Job, Plan, trace};
use super::{Experiment, ExperimentError, Overrides};
use crate::datasets::{Catalogue, DRAW, DataFolders, Dataset, DatasetError, Draw, LABELS, Scene};
use crate::experiment::store::{Run, RunKey, SceneSummary, Settings};
use crate::methods::{MethodError, Parameter, Params, Registry, Value};
use crate::nn::Device;
use crate::support::files::FileError;

/// The methods, scenes and device that experiments can use.
pub struct Harness {
    /// The methods.
    pub registry: Registry,
    /// The scenes.
    pub catalogue: Catalogue,
    /// Where the scenes' files are.
    pub data: DataFolders,
    /// The device of the methods that use one.
    pub device: Device,
}

/// A scene with the hash of its content, or why it is missing.
type Found = Result<(Arc<Scene>, String), DatasetError>;

/// By name and parameters.
type Loaded = HashMap<(String, Settings), Found>;

impl Harness {
    /// Checks all names and values, then loads each scene and checks its draws. Bad input fails here and not later.
    ///
    /// A scene that is only missing is no error: its rows say so.
    pub fn plan(
        &self,
        experiments: &[Experiment],
        overrides: &Overrides,
    ) -> Result<Vec<Plan<'_>>, ExperimentError> {
        let mut names = HashSet::new();
        // Letter case does not tell folders apart on every system.
        if let Some(twin) = experiments
            .iter()
            .find(|experiment| !names.insert(experiment.name.to_lowercase()))
        {
            return Err(ExperimentError::Name(twin.name.clone()));
        }
        let expand =
            |experiment| Grid::expand(experiment, overrides, &self.registry, &self.catalogue);
        let grids = experiments
            .iter()
            .map(expand)
            .collect::<Result<Vec<_>, _>>()?;
        let cells = grids.iter().flat_map(|grid| &grid.cells);
        let declared: Vec<_> = cells
            .flat_map(|cell| cell.params.iter().map(|(parameter, _)| parameter))
            .collect();
        let keys = overrides.set.iter().map(|(key, _)| key);
        let has = |parameters: &[Parameter], key: &str| {
            parameters.iter().any(|parameter| parameter.name == key)
        };
        for key in keys.clone().filter(|key| !has(&declared, key)) {
            if let Some(method) = self
                .registry
                .iter()
                .find(|method| has(&method.parameters(), key))
            {
                return Err(ExperimentError::KeyOfAnother {
                    key: key.clone(),
                    method: method.name(),
                });
            }
        }
        check_keys(keys, &declared, "--set")?;

        let build = self.build()?;
        let (mut loaded, mut plans) = (Loaded::new(), Vec::new());
        for (experiment, grid) in experiments.iter().zip(grids) {
            let (mut jobs, mut missing_scenes) = (IndexMap::new(), IndexSet::new());
            for cell in &grid.cells {
                let found = match loaded.entry((cell.dataset.name.clone(), scene_params(cell))) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => entry.insert(self.find(&cell.dataset, &cell.params)?),
                };
                missing_scenes.extend(found.as_ref().err().map(DatasetError::to_string));
                jobs.extend(self.jobs(cell, grid.seeds, &build, found, &mut missing_scenes)?);
            }
            // `auto` and the value that it stands for are one run.
            let mut distinct = HashSet::new();
            jobs.retain(|run, _| distinct.insert((run.scene.name.clone(), run.key.clone())));
            plans.push(Plan {
                experiment: Experiment {
                    // A title speaks of the experiment's own scenes.
                    title: experiment
                        .title
                        .clone()
                        .filter(|_| overrides.datasets.is_empty()),
                    ..experiment.clone()
                },
                build: build.clone(),
                runs: jobs.into_iter().collect(),
                missing_scenes,
            });
        }
        trace(&mut plans);
        Ok(plans)
    }

    fn jobs<'a>(
        &self,
        cell: &Cell<'a>,
        seeds: u64,
        build: &str,
        found: &Found,
        absences: &mut IndexSet<String>,
    ) -> Result<Vec<(Run, Option<Job<'a>>)>, ExperimentError> {
        let Cell {
            ref dataset,
            method,
            ref params,
            ref swept,
        } = *cell;
        let found = found.as_ref();
        let scene = found.ok().map(|(scene, _)| scene);
        let labels = params.integer(LABELS)?;
        let is_suggested = params.choice(DRAW)? == "suggested";
        scene.map_or(Ok(()), |scene| Draw::check(scene, labels))?;

        let device = if method.uses_device() {
            self.device.clone()
        } else {
            Device::cpu()
        };
        let is_changed =
            |parameter: Parameter, value| value != parameter.default_on(dataset.defaults());
        let changed = settings(params, is_changed);
        let supplies = Arc::new(self.data.supplies(Some(dataset)));
        let (mut unsuitable, mut absent, mut prepared) = (None, None, None);
        match scene.map(|scene| method.prepare(params, scene.cloud(), scene.classes(), &*supplies))
        {
            Some(Err(MethodError::Unsuitable(reason))) => unsuitable = Some(reason),
            Some(Err(MethodError::Absent(reason))) => absent = Some(reason),
            other => prepared = other.transpose()?,
        }
        absences.extend(
            absent
                .iter()
                .map(|reason| format!("method `{}`: {reason}", method.name())),
        );
        let params = prepared
            .as_ref()
            .map_or(params, |prepared| &prepared.params);
        let mut key_params = settings(params, |_, _| true);
        let supplies_hash = prepared.as_ref().and_then(|prepared| prepared.hash.clone());
        key_params.extend(supplies_hash.map(|hash| ("supplies_hash".to_owned(), hash)));
        match method.check_inputs(params, scene.map_or(&[], |scene| scene.classes())) {
            Err(MethodError::Unsuitable(reason)) => unsuitable = Some(reason),
            hash => key_params.extend(hash?.map(|hash| ("input_hash".to_owned(), hash))),
        }
        let missing = found.err().and_then(DatasetError::absence);
        let obstacle = match scene {
            None => missing.as_ref().map(|reason| format!("not run: {reason}")),
            Some(scene) => (method.needs_colour(params) && scene.cloud().colours.is_none())
                .then(|| "the scene has no colour".to_owned())
                .or(unsuitable)
                .map(|reason| format!("not applicable: {reason}"))
                .or(absent.map(|reason| format!("not run: {reason}"))),
        };
        let run = |seed| Run {
            key: RunKey {
                scene: found.map_or_else(|_| String::new(), |(_, hash)| hash.clone()),
                method: method.name().to_owned(),
                params: key_params.clone(),
                seed,
                device: device.kind().to_owned(),
                build: build.to_owned(),
            },
            scene: SceneSummary {
                name: dataset.name.clone(),
                params: scene_params(cell),
                is_simulated: dataset.is_simulated(),
                credit: dataset.credit.clone(),
                stand_in: dataset.stand_in.clone(),
                missing: missing.clone(),
                points: scene.map_or(0, |scene| scene.truth().len()),
                classes: scene.map_or(vec![], |scene| scene.classes().to_vec()),
            },
            changed: changed.clone(),
            shown: settings(params, |parameter, _| {
                parameter.is_always_shown
                    || changed.contains_key(parameter.name)
                    || swept.iter().any(|key| key == parameter.name)
            }),
            caveat: method.caveat(params).map(str::to_owned),
            obstacle: obstacle.clone(),
        };
        let job = |scene| Job {
            scene: Arc::clone(scene),
            labels,
            is_suggested,
            method,
            params: params.clone(),
            device: device.clone(),
            supplies: supplies.clone(),
            is_traced: false,
            is_for_another_shard: false,
            keeps: Vec::new(),
        };
        Ok((0..seeds)
            .map(|seed| (run(seed), scene.filter(|_| obstacle.is_none()).map(job)))
            .collect())
    }

    fn find(&self, dataset: &Dataset, params: &Params) -> Result<Found, DatasetError> {
        match self.data.load(dataset, params) {
            Err(error) if error.is_absence() => Ok(Err(error)),
            result => result.map(|scene| {
                let hash = scene.content_hash();
                Ok((Arc::new(scene), hash))
            }),
        }
    }

    /// The hash of pointbench's source cannot see a library user's method, so then the whole program is hashed.
    fn build(&self) -> Result<String, FileError> {
        if !self.registry.is_extended() {
            return Ok(env!("POINTBENCH_SOURCE_HASH").to_owned());
        }
        let program = std::env::current_exe().and_then(std::fs::read);
        let program = program.map_err(FileError::reading(Path::new("the running program")))?;
        Ok(format!("{:016x}", xxh3_64(&program)))
    }
}

fn scene_params(cell: &Cell) -> Settings {
    settings(&cell.params, |parameter, _| {
        cell.dataset.parameters().contains(&parameter)
    })
}

fn settings(params: &Params, is_wanted: impl Fn(Parameter, Value) -> bool) -> Settings {
    let wanted = params
        .iter()
        .filter(|&(parameter, value)| is_wanted(parameter, value));
    wanted
        .map(|(parameter, value)| (parameter.name.to_owned(), value.to_string()))
        .collect()
}
