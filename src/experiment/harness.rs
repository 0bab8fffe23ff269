//! Everything that is checked before the first run starts.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use xxhash_rust::xxh3::xxh3_64;

use super::grid::{Cell, Grid, restrict};
use super::keys::check_set_keys;
use super::plan::{Plan, trace};
use super::row::{Row, Unloaded};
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
        // Training scenes come first, because one scene is held at a time.
        let trainings = training_scenes(cells, loader);
        let is_needed = |&index: &usize| cells[index].has_own_run() && trainings[index].is_ok();
        let mut scenes: IndexMap<_, Vec<_>> = IndexMap::new();
        for (index, cell) in cells.iter().enumerate() {
            scenes.entry(cell.source().id()).or_default().push(index);
        }
        let mut rows = Vec::new();
        // Backwards, so that the scene which runs first is still loaded.
        for members in scenes.values().rev() {
            let source = cells[members[0]].source();
            let scene = match members.iter().any(is_needed).then(|| loader.load(&source)) {
                None => Err(Unloaded::Skipped),
                Some(Ok(scene)) => Ok(scene),
                Some(Err(error)) if error.is_absence() || scenes.len() > 1 => {
                    Err(Unloaded::new(&source, &error))
                }
                Some(Err(error)) => return Err(error.into()),
            };
            for &index in members {
                let found = trainings[index]
                    .clone()
                    .and_then(|training| Ok((scene.clone()?, training)));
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

/// The training scenes of each of `cells`, if it has any. Each is read once, unless only other shards train on it.
fn training_scenes(
    cells: &[&Cell],
    loader: &SceneLoader,
) -> Vec<Result<Option<Arc<TrainingScenes>>, Unloaded>> {
    let own = cells.iter().filter(|cell| cell.has_own_run());
    let needed = HashSet::<_>::from_iter(own.filter_map(|cell| Some(&cell.training.as_ref()?.0)));
    let read = |source: &SceneSource| match loader.facts(source) {
        Ok(facts) => Ok((source.clone(), facts)),
        Err(error) => Err(Unloaded::new(source, &error)),
    };
    let mut known = HashMap::new();
    let mut of_cell = Vec::new();
    for cell in cells {
        of_cell.push(match &cell.training {
            None => Ok(None),
            Some((split, _)) if !needed.contains(split) => Err(Unloaded::Skipped),
            Some((split, sources)) => {
                let values = sources
                    .iter()
                    .map(|source| source.params.settings(|_, _| true));
                let scenes = known
                    .entry((split, Vec::from_iter(values)))
                    .or_insert_with(|| {
                        let scenes = sources.iter().map(read).collect::<Result<_, _>>()?;
                        Ok(Some(Arc::new(TrainingScenes::new(scenes))))
                    });
                scenes.clone()
            }
        });
    }
    of_cell
}
