//! Everything that is checked and loaded before the first run starts.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use xxhash_rust::xxh3::xxh3_64;

use super::draw::{Draw, DrawConfig};
use super::grid::{Cell, Grid, check_keys};
use super::plan::{Job, Plan, trace};
use super::{Experiment, ExperimentError, Overrides};
use crate::datasets::{Catalogue, DataFolders, Dataset, DatasetError, Scene};
use crate::engine::{MethodError, Parameter, Params, Prepared, Registry, SceneInfo};
use crate::experiment::store::{Run, RunKey, SceneSummary, Settings};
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
            .flat_map(|cell| cell.params.parameters().cloned())
            .collect();
        let keys = overrides.set.iter().map(|(key, _)| key);
        let has = |parameters: &[Parameter], key: &str| {
            parameters.iter().any(|parameter| parameter.name == key)
        };
        for key in keys.clone().filter(|key| !has(&declared, key)) {
            if let Some(method) = self
                .registry
                .iter()
                .find(|method| has(&method.parameters, key))
            {
                return Err(ExperimentError::KeyOfAnother {
                    key: key.clone(),
                    method: method.name.clone(),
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
        let draw: DrawConfig = params.config();
        scene.map_or(Ok(()), |scene| Draw::check(scene, draw.labels))?;
        let (device, defaults) = (method.device(&self.device), dataset.defaults());
        let changed = params.settings(|parameter, value| value != parameter.default_on(&defaults));

        let missing = found.err().and_then(DatasetError::absence);
        let prepared = match scene.map(|scene| self.prepare(cell, scene)) {
            None => Err(format!(
                "not run: {}",
                missing.as_deref().unwrap_or_default()
            )),
            Some(Err(MethodError::Unsuitable(reason))) => Err(format!("not applicable: {reason}")),
            Some(Err(MethodError::Absent(reason))) => {
                absences.insert(format!("method `{}`: {reason}", method.name));
                Err(format!("not run: {reason}"))
            }
            Some(other) => Ok(Arc::new(other?)),
        };
        let (obstacle, prepared) = (prepared.as_ref().err(), prepared.as_ref().ok());
        let params = prepared.map_or(params, |prepared| &prepared.params);
        let mut key_params = params.settings(|_, _| true);
        key_params.extend(
            prepared
                .into_iter()
                .flat_map(|prepared| prepared.declared.hashes.clone()),
        );

        let run = |seed| Run {
            key: RunKey {
                scene: found.map_or_else(|_| String::new(), |(_, hash)| hash.clone()),
                method: method.name.clone(),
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
            shown: params.settings(|parameter, _| {
                parameter.is_always_shown
                    || changed.contains_key(parameter.name)
                    || swept.iter().any(|key| key == parameter.name)
            }),
            caveat: prepared.and_then(|prepared| Some(prepared.declared.caveat?.to_owned())),
            obstacle: obstacle.cloned(),
        };
        let job = |(scene, prepared)| Job {
            scene: Arc::clone(scene),
            draw,
            entry: method,
            method: Arc::clone(prepared),
            device: device.clone(),
            is_traced: false,
            is_for_another_shard: false,
            artifacts: Vec::new(),
        };
        Ok((0..seeds)
            .map(|seed| (run(seed), scene.zip(prepared).map(job)))
            .collect())
    }

    fn prepare(&self, cell: &Cell, scene: &Scene) -> Result<Prepared, MethodError> {
        let info = SceneInfo {
            has_photographs: !scene.cloud().cameras.is_empty(),
            origin: cell.dataset.origin(),
            ..SceneInfo::new(scene.classes())
        };
        let prepared = cell
            .method
            .prepare(&cell.params, info, &self.data.resources)?;
        prepared.check(scene.cloud()).map(|()| prepared)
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
        if !self.registry.is_extended {
            return Ok(env!("POINTBENCH_SOURCE_HASH").to_owned());
        }
        let program = std::env::current_exe().and_then(std::fs::read);
        let program = program.map_err(FileError::reading(Path::new("the running program")))?;
        Ok(format!("{:016x}", xxh3_64(&program)))
    }
}

fn scene_params(cell: &Cell) -> Settings {
    cell.params
        .settings(|parameter, _| cell.dataset.parameters().contains(parameter))
}
