//! Everything that is checked before the first run starts.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use xxhash_rust::xxh3::xxh3_64;

use super::draw::Draw;
use super::grid::{Cell, Grid, check_set_keys, restrict};
use super::plan::{Job, Plan, trace};
use super::protocol::{Budget, DrawConfig};
use super::scenes::{Loaded, SceneLoader, SceneSource};
use super::store::{Run, RunKey, SceneSummary, remove_twins};
use super::{Experiment, ExperimentError, Overrides};
use crate::datasets::{Catalogue, DataFolders, DatasetError, Scene, SceneConfig};
use crate::engine::{MethodEntry, MethodError, Parameter, Prepared, Registry, SceneInfo, Settings};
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

/// What became of loading a scene.
enum Found {
    Scene(Loaded),
    Error(DatasetError),
    /// Only other shards run it, so it was not loaded.
    Skipped,
}

/// The runs of one row.
struct Row<'a> {
    runs: Vec<(Run, Option<Job<'a>>)>,
    /// What is missing or damaged, and how to get it.
    problem: Option<String>,
    has_damaged_scene: bool,
}

impl Harness {
    /// Checks all names and values. Then it loads the scenes one at a time, checks their draws and prepares their
    /// methods, so that bad input fails here and not later.
    ///
    /// A scene that is missing, or one of several that is damaged, is no error: its rows say so.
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
        let expand = |experiment| {
            Grid::expand(
                experiment,
                overrides,
                &self.registry,
                &self.catalogue,
                &self.data,
            )
        };
        let mut grids = experiments
            .iter()
            .map(expand)
            .collect::<Result<Vec<_>, _>>()?;
        check_set_keys(&grids, overrides, &self.registry)?;
        if let Some(shard) = overrides.shard {
            restrict(&mut grids, shard);
        }
        let cells = Vec::from_iter(grids.iter().flat_map(|grid| &grid.cells));
        let loader = Arc::new(SceneLoader::new(&self.data));
        let mut rows = self.rows(&cells, &loader)?.into_iter();

        let mut plans = Vec::new();
        for (experiment, grid) in experiments.iter().zip(&grids) {
            let mut plan = Plan {
                experiment: experiment.clone(),
                builds: Settings::new(),
                preset: overrides.preset,
                runs: Vec::new(),
                problems: IndexSet::new(),
                has_damaged_scene: false,
                loader: loader.clone(),
            };
            // A title speaks of the experiment's own scenes.
            plan.experiment
                .title
                .take_if(|_| !overrides.datasets.is_empty());
            for row in rows.by_ref().take(grid.cells.len()) {
                plan.runs.extend(row.runs);
                plan.problems.extend(row.problem);
                plan.has_damaged_scene |= row.has_damaged_scene;
            }
            remove_twins(&mut plan.runs, |(run, _)| run);
            let builds = plan
                .runs
                .iter()
                .map(|(run, _)| (run.key.method.clone(), run.key.build.clone()));
            plan.builds = builds.collect();
            plans.push(plan);
        }
        trace(&mut plans);
        Ok(plans)
    }

    /// The row of each of `cells`.
    fn rows<'a>(
        &self,
        cells: &[&Cell<'a>],
        loader: &SceneLoader,
    ) -> Result<Vec<Row<'a>>, ExperimentError> {
        let program = self.program_hash()?;
        let mut scenes: IndexMap<_, Vec<_>> = IndexMap::new();
        for (index, cell) in cells.iter().enumerate() {
            scenes.entry(cell.source().id()).or_default().push(index);
        }
        let mut rows = Vec::new();
        // Backwards, so that the scene which runs first is still loaded.
        for members in scenes.values().rev() {
            let is_needed = members
                .iter()
                .any(|&index| cells[index].is_own.contains(&true));
            let found = match is_needed.then(|| loader.load(&cells[members[0]].source())) {
                None => Found::Skipped,
                Some(Ok(scene)) => Found::Scene(scene),
                Some(Err(error)) if error.is_absence() || scenes.len() > 1 => Found::Error(error),
                Some(Err(error)) => return Err(error.into()),
            };
            for &index in members {
                rows.push((index, self.row(cells[index], &found, &program)?));
            }
        }
        rows.sort_by_key(|&(index, _)| index);
        Ok(rows.into_iter().map(|(_, row)| row).collect())
    }

    fn row<'a>(
        &self,
        cell: &Cell<'a>,
        found: &Found,
        program: &str,
    ) -> Result<Row<'a>, ExperimentError> {
        let Cell {
            dataset,
            method,
            params,
            name,
            swept,
            is_own,
        } = cell;
        let draw: DrawConfig = params.config();
        if draw.has_suggestions() && !matches!(draw.labels, Budget::PerClass(_)) {
            return Err(ExperimentError::SuggestedShare);
        }
        let (device, defaults) = (method.device(&self.device), dataset.defaults());
        let changed = params.settings(|parameter, value| value != parameter.default_on(&defaults));
        let mut summary = SceneSummary {
            name: dataset.name.clone(),
            params: cell.source().id().1,
            is_simulated: dataset.is_simulated(),
            credit: dataset.credit.clone(),
            is_tuning: dataset.tuning,
            stand_in: dataset.stand_in.clone(),
            ..SceneSummary::default()
        };
        let (mut hash, mut problem) = (String::new(), None);
        let prepared = match found {
            Found::Skipped => Err("not run: it is left to another shard".to_owned()),
            Found::Error(error) => {
                let name = &dataset.name;
                let damage = || {
                    format!(
                        "scene `{name}`: its files cannot be used. `pointbench data verify {name}` says why."
                    )
                };
                problem = Some(if error.is_absence() {
                    error.to_string()
                } else {
                    format!("scene `{name}`: {error}")
                });
                Err(format!(
                    "not run: {}",
                    summary
                        .missing
                        .insert(error.absence().unwrap_or_else(damage))
                ))
            }
            Found::Scene(loaded) => {
                let scene = &loaded.0;
                Draw::check(scene, draw.labels)?;
                hash.clone_from(&loaded.1);
                (summary.points, summary.classes) = (scene.truth().len(), scene.classes().to_vec());
                summary.note.clone_from(&scene.note);
                match self.prepare(cell, scene) {
                    Err(MethodError::Unsuitable(reason)) => {
                        Err(format!("not applicable: {reason}"))
                    }
                    Err(MethodError::Absent(reason)) => {
                        problem = Some(format!("method `{}`: {reason}", method.name));
                        Err(format!("not run: {reason}"))
                    }
                    other => Ok(Arc::new(other?)),
                }
            }
        };
        let (obstacle, prepared) = (prepared.as_ref().err(), prepared.as_ref().ok());
        let params = prepared.map_or(params, |prepared| &prepared.params);
        let optional = [
            DrawConfig::optional_parameters(),
            Parameter::all_of::<SceneConfig>(),
        ]
        .concat();
        let implied = params.settings(|parameter, _| {
            optional.contains(parameter) && !changed.contains_key(&parameter.name)
        });
        let mut key_params = params.settings(|parameter, _| !implied.contains_key(&parameter.name));
        key_params.extend(
            prepared
                .into_iter()
                .flat_map(|prepared| prepared.declared.hashes.clone()),
        );

        let run = |seed| Run {
            key: RunKey {
                scene: hash.clone(),
                method: method.name.clone(),
                params: key_params.clone(),
                seed,
                device: device.kind().to_owned(),
                build: method.fingerprint.unwrap_or(program).to_owned(),
            },
            scene: summary.clone(),
            implied: implied.clone(),
            changed: changed.clone(),
            shown: params.settings(|parameter, _| {
                parameter.is_always_shown
                    || changed.contains_key(&parameter.name)
                    || swept.contains(&parameter.name)
            }),
            name: name.clone(),
            ignores_labels: prepared.is_some_and(|prepared| prepared.declared.ignores_labels),
            caveat: prepared.and_then(|prepared| Some(prepared.declared.caveat?.to_owned())),
            obstacle: obstacle.cloned(),
        };
        let job = |prepared: &Arc<Prepared>, is_own: bool| Job {
            scene: cell.source(),
            draw,
            entry: method,
            method: prepared.clone(),
            device: device.clone(),
            is_traced: false,
            is_for_another_shard: !is_own,
            artifacts: Vec::new(),
        };
        let seeds = (0..).zip(is_own);
        Ok(Row {
            runs: seeds
                .map(|(seed, &is_own)| (run(seed), prepared.map(|prepared| job(prepared, is_own))))
                .collect(),
            problem,
            has_damaged_scene: matches!(found, Found::Error(error) if !error.is_absence()),
        })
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

    /// A library user's method has no fingerprint, so the hash of the whole program stands for its code.
    fn program_hash(&self) -> Result<String, FileError> {
        if self
            .registry
            .iter()
            .all(|method: &MethodEntry| method.fingerprint.is_some())
        {
            return Ok(String::new());
        }
        let program = std::env::current_exe().and_then(std::fs::read);
        let program = program.map_err(FileError::reading(Path::new("the running program")))?;
        Ok(format!("{:016x}", xxh3_64(&program)))
    }
}

impl Cell<'_> {
    fn source(&self) -> SceneSource {
        SceneSource {
            dataset: self.dataset.clone(),
            params: self.params.clone(),
        }
    }
}
