//! Everything that is checked before the first run starts.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use xxhash_rust::xxh3::xxh3_64;

use super::grid::{Cell, Grid, restrict};
use super::keys::check_set_keys;
use super::plan::{Plan, trace};
use super::row::{Found, Row, Unusable};
use super::scenes::{SceneLoader, SceneSource};
use super::store::remove_twins;
use super::training::TrainingScenes;
use super::{Experiment, ExperimentError, Overrides};
use crate::datasets::{Catalogue, DataFolders};
use crate::engine::{MethodEntry, Registry, Settings};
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
        let cells = grids.iter().flat_map(|grid| &grid.cells);
        let declared = Vec::from_iter(cells.flat_map(|cell| cell.params.parameters().cloned()));
        check_set_keys(&overrides.set, &declared, &self.registry)?;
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
        let is_needed = |index: &usize| cells[*index].is_own.contains(&true);
        let mut scenes: IndexMap<_, Vec<_>> = IndexMap::new();
        // Training scenes come first, because one scene is held at a time.
        let (mut surveys, mut trainings) = (HashMap::new(), Vec::new());
        for (index, cell) in cells.iter().enumerate() {
            scenes.entry(cell.source().id()).or_default().push(index);
            let sources = cell.training.as_ref().filter(|_| is_needed(&index));
            trainings.push(sources.map(|(split, sources)| {
                let known = surveys.entry((
                    &split.train,
                    Vec::from_iter(
                        sources
                            .iter()
                            .map(|source| source.params.settings(|_, _| true)),
                    ),
                ));
                known.or_insert_with(|| survey(sources, loader)).clone()
            }));
        }
        let mut rows = Vec::new();
        // Backwards, so that the scene which runs first is still loaded.
        for members in scenes.values().rev() {
            let (source, can_train) = (cells[members[0]].source(), |index: &&usize| {
                !matches!(trainings[**index], Some(Err(_)))
            });
            let scene = match members
                .iter()
                .filter(can_train)
                .any(is_needed)
                .then(|| loader.load(&source))
            {
                Some(Err(error)) if !error.is_absence() && scenes.len() == 1 => {
                    return Err(error.into());
                }
                scene => scene.map(|scene| {
                    scene.map_err(|error| Unusable::new(&source.dataset.name, &error))
                }),
            };
            for &index in members {
                let found = match (scene.clone(), trainings[index].take().transpose()) {
                    (_, Err(unusable)) | (Some(Err(unusable)), _) => Found::Unusable(unusable),
                    (Some(Ok(scene)), Ok(training))
                        if training.is_some() == cells[index].training.is_some() =>
                    {
                        Found::Scenes(scene, training)
                    }
                    _ => Found::Skipped,
                };
                let row = Row::new(
                    cells[index],
                    &found,
                    &self.data.resources,
                    &self.device,
                    &program,
                )?;
                rows.push((index, row));
            }
        }
        rows.sort_by_key(|&(index, _)| index);
        Ok(rows.into_iter().map(|(_, row)| row).collect())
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

/// Reads each training scene, unless an earlier row has.
fn survey(sources: &[SceneSource], loader: &SceneLoader) -> Result<Arc<TrainingScenes>, Unusable> {
    let read = |source: &SceneSource| match loader.facts(source) {
        Ok(facts) => Ok((source.clone(), facts)),
        Err(error) => Err(Unusable::new(&source.dataset.name, &error)),
    };
    let scenes = sources.iter().map(read).collect::<Result<_, _>>()?;
    Ok(Arc::new(TrainingScenes::new(scenes)))
}
