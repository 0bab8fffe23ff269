//! From an experiment and the command line to every combination of scene, method and values. It reads no points.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use itertools::iproduct;

use super::keys::{SPLIT, VARIANT, check_file_keys, section};
use super::scenes::SceneSource;
use super::shard::Shard;
use super::spec::{Split, Values, Variant};
use super::split::SplitScenes;
use super::store::SplitSummary;
use super::{DrawConfig, Experiment, ExperimentError, MAX_RUNS, Preset};
use crate::datasets::{Catalogue, DataFolders, Dataset};
use crate::engine::{MethodEntry, Parameter, Params, Registry};

/// What the command line changes in every experiment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Overrides {
    /// Unless empty, these replace the experiment's scenes.
    pub datasets: Vec<String>,
    /// Unless empty, these replace the experiment's methods.
    pub methods: Vec<String>,
    /// Replaces the number of seeds.
    pub seeds: Option<u64>,
    /// Keys and values that win over the experiment's. A key with several values is a sweep.
    pub set: Vec<(String, String)>,
    /// The values beneath those of the experiment.
    pub preset: Preset,
    /// The part of the runs to do, if not all.
    pub shard: Option<Shard>,
}

/// One row of a table, on one scene.
pub(super) struct Cell<'a> {
    pub dataset: Arc<Dataset>,
    /// Its split and the scenes that it trains on, if it has any.
    pub training: Option<(SplitSummary, Vec<SceneSource>)>,
    /// Its place among the rows of its scene. The test scenes of a split have the same rows.
    pub row: usize,
    pub method: &'a MethodEntry,
    /// For the method, the draw and the scene together.
    pub params: Params,
    /// What the experiment calls it.
    pub name: Option<String>,
    /// The keys that were given several values.
    pub swept: Vec<String>,
    /// For each seed, whether this process does the run, or else another shard.
    pub is_own: Vec<bool>,
}

impl Cell<'_> {
    pub fn has_own_run(&self) -> bool {
        self.is_own.contains(&true)
    }

    pub fn source(&self) -> SceneSource {
        SceneSource {
            dataset: self.dataset.clone(),
            params: self.params.clone(),
        }
    }
}

pub(super) struct Grid<'a> {
    pub cells: Vec<Cell<'a>>,
}

/// The values to try for one key, and where they were given.
struct Axis {
    values: Vec<String>,
    origin: String,
}

impl<'a> Grid<'a> {
    pub fn expand(
        experiment: &Experiment,
        overrides: &Overrides,
        registry: &'a Registry,
        catalogue: &Catalogue,
        folders: &DataFolders,
    ) -> Result<Self, ExperimentError> {
        let every_method: Vec<_> = registry.iter().map(|method| method.name.clone()).collect();
        let own_methods = experiment.methods.as_ref().unwrap_or(&every_method);
        let splits = SplitScenes::all(experiment, &overrides.datasets, catalogue, folders)?;
        let (names, origin) = match &overrides.methods[..] {
            [] => (own_methods, &experiment.origin[..]),
            _ => (&overrides.methods, "--method"),
        };
        let methods = names.iter().map(|name| {
            registry
                .get(name)
                .map_err(|cause| ExperimentError::unknown(origin, cause))
        });
        let methods: Vec<_> = methods.collect::<Result<_, _>>()?;

        // The file may set keys for the scenes and methods that the command line has replaced.
        let possible_datasets = if overrides.datasets.is_empty() {
            Vec::from_iter(splits.iter().flat_map(|split| split.test.clone()))
        } else {
            catalogue.iter().cloned().collect()
        };
        let possible_methods = if overrides.methods.is_empty() {
            methods.clone()
        } else {
            registry.iter().collect()
        };
        check_file_keys(experiment, &possible_datasets, &possible_methods)?;

        let seeds = overrides.seeds.unwrap_or(experiment.seeds);
        let wrong_size = || ExperimentError::Size(experiment.origin.clone());
        let max_cells = (MAX_RUNS as u64)
            .checked_div(seeds)
            .ok_or_else(wrong_size)? as usize;
        let (mut cells, mut rows_of_split) = (Vec::new(), HashMap::new());
        let scenes = splits
            .iter()
            .flat_map(|split| split.test.iter().map(move |dataset| (split, dataset)));
        for (scenes, dataset) in scenes {
            let (split, summary, first) = (&scenes.split, scenes.summary(), cells.len());
            // The test scenes of a split are scored together, so they have the same rows.
            let peers = summary
                .as_ref()
                .map_or(std::slice::from_ref(dataset), |_| &scenes.test);
            let variants = iproduct!(&experiment.variant, &methods)
                .filter(|(variant, method)| {
                    peers
                        .iter()
                        .any(|peer| variant.applies_to(&peer.name, &method.name))
                })
                .map(|(variant, &method)| (method, Some(variant)));
            // Variants come last, because plots and renders show only the first rows.
            let rows = methods.iter().map(|&method| (method, None)).chain(variants);
            for (method, variant) in rows {
                let sections = [
                    Some(&experiment.set),
                    Some(&split.set),
                    experiment.method.get(&method.name),
                    variant.map(|variant| &variant.set),
                ];
                let keys = sections
                    .into_iter()
                    .flatten()
                    .flat_map(IndexMap::keys)
                    .chain(overrides.set.iter().map(|(key, _)| key));
                let declared = declared(dataset, method, keys)?;
                let axes = axes(
                    experiment,
                    overrides,
                    (dataset, split, &method.name, variant),
                    &declared,
                );
                let combinations = axes
                    .values()
                    .fold(1, |product, axis| axis.values.len().saturating_mul(product));
                if combinations > max_cells - cells.len() {
                    return Err(wrong_size());
                }
                let swept = axes.iter().filter(|(_, axis)| axis.values.len() > 1);
                let swept: Vec<_> = swept.map(|(key, _)| (*key).to_owned()).collect();
                let combined = sweep(Params::defaults(&declared, &dataset.defaults()), &axes)?;
                let rows = combined.into_iter().zip(cells.len() - first..);
                cells.extend(rows.map(|(params, row)| {
                    Cell {
                        dataset: Arc::clone(dataset),
                        training: summary.clone().map(|summary| {
                            (summary, training_sources(&scenes.train, &params, &axes))
                        }),
                        row,
                        method,
                        params,
                        name: variant
                            .map_or(experiment.names.get(&method.name), |variant| {
                                variant.name.as_ref()
                            })
                            .cloned(),
                        swept: swept.clone(),
                        is_own: vec![true; seeds as usize],
                    }
                }));
            }
            let rows = cells.len() - first;
            if summary.is_some_and(|summary| *rows_of_split.entry(summary).or_insert(rows) != rows)
            {
                return Err(ExperimentError::UnevenSweep(experiment.origin.clone()));
            }
        }
        if cells.is_empty() {
            Err(wrong_size())
        } else {
            Ok(Self { cells })
        }
    }
}

/// A training scene gets those values of a row's `params` that were given, and has its own defaults for the rest.
fn training_sources(
    scenes: &[Arc<Dataset>],
    params: &Params,
    axes: &IndexMap<&str, Axis>,
) -> Vec<SceneSource> {
    let source = |dataset: &Arc<Dataset>| {
        let own = dataset.parameters();
        let is_given = |parameter: &Parameter| {
            own.contains(parameter) && axes.contains_key(&parameter.name[..])
        };
        SceneSource {
            dataset: dataset.clone(),
            params: params.only(is_given),
        }
    };
    scenes.iter().map(source).collect()
}

/// Assigns the distinct runs of `grids` to the shards round-robin, and marks those of the other shards.
///
/// The assignment depends on the command alone, so shards agree on it without loading a scene. The test scenes of one
/// model go to one shard.
pub(super) fn restrict(grids: &mut [Grid], shard: Shard) {
    let mut runs = IndexSet::new();
    for cell in grids.iter_mut().flat_map(|grid| &mut grid.cells) {
        let own = cell.dataset.parameters();
        let (scene, is_split) = match &cell.training {
            Some((split, _)) => (split.train.join(" "), true),
            None => (cell.dataset.name.clone(), false),
        };
        let settings = cell
            .params
            .settings(|parameter, _| !is_split || !own.contains(parameter));
        let row = (scene, is_split, &cell.method.name, settings);
        for (seed, is_own) in cell.is_own.iter_mut().enumerate() {
            *is_own = shard.does(runs.insert_full((row.clone(), seed)).0);
        }
    }
}

/// The parameters of a row, given the `keys` that are set for it.
fn declared<'a>(
    dataset: &Dataset,
    method: &MethodEntry,
    keys: impl Iterator<Item = &'a String>,
) -> Result<Vec<Parameter>, ExperimentError> {
    let mut declared = [dataset.parameters(), Parameter::all_of::<DrawConfig>()].concat();
    let own_keys = keys.filter(|&key| declared.iter().all(|parameter| parameter.name != *key));
    for parameter in method.parameters_with(own_keys.map(String::as_str)) {
        if declared.iter().any(|other| other.name == parameter.name) {
            return Err(ExperimentError::KeyInUse {
                method: method.name.clone(),
                key: parameter.name,
            });
        }
        declared.push(parameter);
    }
    Ok(declared)
}

/// `--set` wins over a variant, then the method's own section, then the split, then `[set]`, and then the preset.
fn axes<'a>(
    experiment: &'a Experiment,
    overrides: &'a Overrides,
    (dataset, split, method, variant): (&Dataset, &'a Split, &str, Option<&'a Variant>),
    declared: &'a [Parameter],
) -> IndexMap<&'a str, Axis> {
    let mut axes = IndexMap::new();
    for (settings, name) in [
        (Some(&experiment.set), "set".to_owned()),
        (Some(&split.set), SPLIT.to_owned()),
        (experiment.method.get(method), format!("method.{method}")),
        (variant.map(|variant| &variant.set), VARIANT.to_owned()),
    ] {
        for (key, Values(values)) in settings.into_iter().flatten() {
            axes.insert(
                key.as_str(),
                Axis {
                    values: values.clone(),
                    origin: section(experiment, &name),
                },
            );
        }
    }
    axes.retain(|key, _| declared.iter().any(|parameter| parameter.name == *key));
    for parameter in declared {
        let given = overrides
            .set
            .iter()
            .filter(|(key, _)| *key == parameter.name);
        let values = Vec::from_iter(
            given
                .flat_map(|(_, text)| parameter.split(text))
                .map(str::to_owned),
        );
        if !values.is_empty() {
            axes.insert(
                &parameter.name,
                Axis {
                    values,
                    origin: "--set".to_owned(),
                },
            );
        } else if let (Preset::Paper, Some(value)) =
            (overrides.preset, parameter.in_paper_on(&dataset.paper))
        {
            let (values, origin) = (
                vec![value.clone()],
                format!("scene `{}`, `paper`", dataset.name),
            );
            axes.entry(&parameter.name)
                .or_insert(Axis { values, origin });
        }
    }
    axes
}

fn sweep(defaults: Params, axes: &IndexMap<&str, Axis>) -> Result<Vec<Params>, ExperimentError> {
    axes.iter().try_fold(vec![defaults], |so_far, (key, axis)| {
        let combined = so_far.iter().flat_map(|params| {
            axis.values
                .iter()
                .map(|value| params.clone().with([(key, value)]))
        });
        combined
            .collect::<Result<_, _>>()
            .map_err(|cause| ExperimentError::Value {
                origin: axis.origin.clone(),
                cause,
            })
    })
}
