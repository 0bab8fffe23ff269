//! Everything that is checked and loaded before the first run starts.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use xxhash_rust::xxh3::xxh3_64;

use super::grid::{Cell, Grid, check_keys};
use super::{Experiment, ExperimentError, Overrides};
use crate::datasets::{Catalogue, DataFolders, Dataset, DatasetError, Draw, LABELS, Scene};
use crate::files::FileError;
use crate::methods::{Method, Parameter, Params, Registry, Value};
use crate::nn::Device;
use crate::store::{Manifest, Run, RunKey, SceneSummary, Settings, Store};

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

/// An experiment that is ready to run.
pub struct Plan<'a> {
    name: String,
    title: String,
    /// Whether the command line changed the experiment.
    is_altered: bool,
    pub(super) jobs: IndexMap<Run, Job<'a>>,
    /// The runs whose scene is missing.
    not_run: Vec<Run>,
}

/// What it takes to do one run.
pub(super) struct Job<'a> {
    pub scene: Arc<Scene>,
    pub labels: usize,
    pub method: &'a dyn Method,
    pub params: Params,
    pub device: Device,
}

/// A scene with the hash of its content, or why it is missing.
type Found = Result<(Arc<Scene>, String), String>;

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
        check_keys(overrides.set.iter().map(|(key, _)| key), &declared, "--set")?;

        let build = self.build()?;
        let (mut loaded, mut plans) = (Loaded::new(), Vec::new());
        for (experiment, grid) in experiments.iter().zip(grids) {
            let (mut jobs, mut not_run) = (IndexMap::new(), Vec::new());
            for cell in &grid.cells {
                for (run, job) in self.jobs(cell, grid.seeds, &build, &mut loaded)? {
                    match job {
                        Some(job) => drop(jobs.insert(run, job)),
                        None => not_run.push(run),
                    }
                }
            }
            let name = experiment.name.clone();
            let title = experiment.title.clone().unwrap_or_else(|| name.clone());
            plans.push(Plan {
                name,
                title,
                is_altered: *overrides != Overrides::default(),
                jobs,
                not_run,
            });
        }
        Ok(plans)
    }

    fn jobs<'a>(
        &self,
        cell: &Cell<'a>,
        seeds: u64,
        build: &str,
        loaded: &mut Loaded,
    ) -> Result<Vec<(Run, Option<Job<'a>>)>, DatasetError> {
        let Cell {
            ref dataset,
            method,
            ref params,
        } = *cell;
        let scene_params = settings(params, |parameter, _| {
            dataset.parameters().contains(&parameter)
        });
        let identity = (dataset.name.clone(), scene_params.clone());
        if !loaded.contains_key(&identity) {
            loaded.insert(identity.clone(), self.find(dataset, params)?);
        }
        let found = loaded[&identity].as_ref();
        let scene = found.ok().map(|(scene, _)| scene);
        let labels = params.integer(LABELS)?;
        scene.map_or(Ok(()), |scene| Draw::check(scene, labels))?;

        let device = if method.uses_device() {
            self.device.clone()
        } else {
            Device::cpu()
        };
        let is_changed =
            |parameter: Parameter, value| value != parameter.default_on(dataset.defaults());
        let run = |seed| Run {
            key: RunKey {
                scene: found.map_or_else(|_| String::new(), |(_, hash)| hash.clone()),
                method: method.name().to_owned(),
                params: settings(params, |_, _| true),
                seed,
                device: device.kind().to_owned(),
                build: build.to_owned(),
            },
            scene: SceneSummary {
                name: dataset.name.clone(),
                params: scene_params.clone(),
                is_simulated: dataset.is_simulated(),
                credit: dataset.credit.clone(),
                stand_in: dataset.stand_in.clone(),
                missing: found.err().cloned(),
                points: scene.map_or(0, |scene| scene.truth().len()),
                classes: scene.map_or(vec![], |scene| scene.classes().to_vec()),
            },
            changed: settings(params, is_changed),
            shown: settings(params, |parameter, value| {
                parameter.is_always_shown || is_changed(parameter, value)
            }),
            caveat: method.caveat(params).map(str::to_owned),
        };
        let job = |scene| Job {
            scene: Arc::clone(scene),
            labels,
            method,
            params: params.clone(),
            device: device.clone(),
        };
        Ok((0..seeds).map(|seed| (run(seed), scene.map(job))).collect())
    }

    fn find(&self, dataset: &Dataset, params: &Params) -> Result<Found, DatasetError> {
        match self.data.load(dataset, params) {
            Err(error) if error.is_absence() => Ok(Err(error.to_string())),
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

impl Plan<'_> {
    /// The name of its results folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// For each of its scenes that is missing, what is not there and how to get it.
    pub fn missing_scenes(&self) -> IndexSet<&str> {
        (self.not_run.iter())
            .filter_map(|run| run.scene.missing.as_deref())
            .collect()
    }

    /// The runs that its tables will show.
    ///
    /// An experiment run as written shows exactly its own. One that the command line altered also keeps the finished
    /// runs that its tables had, unless the program or their scene has changed since.
    pub(super) fn manifest(&self, store: &Store) -> Manifest {
        let earlier = store.manifest(&self.name).ok().filter(|_| self.is_altered);
        let planned = || self.jobs.keys().chain(&self.not_run);
        let builds: HashSet<_> = planned().map(|run| &run.key.build).collect();
        let on_scene: HashMap<_, _> = self
            .jobs
            .keys()
            .map(|run| ((&run.scene.name, &run.scene.params), run))
            .collect();
        let is_current = |run: &Run| {
            let now = on_scene.get(&(&run.scene.name, &run.scene.params));
            builds.contains(&run.key.build)
                && now.is_none_or(|now| now.key.scene == run.key.scene && now.scene == run.scene)
        };
        let kept = earlier.into_iter().flat_map(|manifest| manifest.runs);
        let kept = kept.filter(|run| {
            self.jobs.contains_key(run) || (is_current(run) && store.is_finished(&run.key))
        });
        // A run that is planned again keeps its place.
        let mut runs = IndexMap::new();
        for run in kept.chain(planned().cloned()) {
            runs.insert((run.scene.name.clone(), run.key.clone()), run);
        }
        Manifest {
            title: self.title.clone(),
            runs: runs.into_values().collect(),
        }
    }
}

fn settings(params: &Params, is_wanted: impl Fn(Parameter, Value) -> bool) -> Settings {
    let wanted = params
        .iter()
        .filter(|&(parameter, value)| is_wanted(parameter, value));
    wanted
        .map(|(parameter, value)| (parameter.name.to_owned(), value.to_string()))
        .collect()
}
