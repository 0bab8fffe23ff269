//! From an experiment and the command line to every combination of scene, method and values. It reads no points.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use itertools::iproduct;

use super::shard::Shard;
use super::spec::{Values, Variant};
use super::{DrawConfig, Experiment, ExperimentError, MAX_RUNS, Preset};
use crate::datasets::{Catalogue, DataFolders, Dataset};
use crate::engine::{MethodEntry, Parameter, Params, Registry};
use crate::support::names::UnknownName;

/// How errors name the tables of variants.
const VARIANT: &str = "[variant]";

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

/// One row of a table.
pub(super) struct Cell<'a> {
    pub dataset: Arc<Dataset>,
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
        let datasets = choose(
            (&overrides.datasets, "--dataset"),
            (&experiment.datasets, &experiment.origin),
            |name| folders.select(catalogue, name),
        )?
        .concat();
        let methods = choose(
            (&overrides.methods, "--method"),
            (own_methods, &experiment.origin),
            |name| registry.get(name),
        )?;

        // The file may set keys for the scenes and methods that the command line has replaced.
        let possible_datasets = if overrides.datasets.is_empty() {
            datasets.clone()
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
        let mut cells = Vec::new();
        for dataset in &datasets {
            let variants = iproduct!(&experiment.variant, &methods)
                .filter(|(variant, method)| variant.applies_to(&dataset.name, &method.name))
                .map(|(variant, &method)| (method, Some(variant)));
            // Variants come last, because plots and renders show only the first rows.
            let rows = methods.iter().map(|&method| (method, None)).chain(variants);
            for (method, variant) in rows {
                let sections = [
                    Some(&experiment.set),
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
                    (dataset, &method.name, variant),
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
                cells.extend(combined.into_iter().map(|params| {
                    Cell {
                        dataset: Arc::clone(dataset),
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
        }
        if cells.is_empty() {
            Err(wrong_size())
        } else {
            Ok(Self { cells })
        }
    }
}

/// Assigns the distinct runs of `grids` to the shards round-robin, and marks those of the other shards.
///
/// The assignment depends on the command alone, so shards agree on it without loading a scene.
pub(super) fn restrict(grids: &mut [Grid], shard: Shard) {
    let mut runs = IndexSet::new();
    for cell in grids.iter_mut().flat_map(|grid| &mut grid.cells) {
        let row = (
            cell.dataset.name.clone(),
            &cell.method.name,
            cell.params.settings(|_, _| true),
        );
        for (seed, is_own) in cell.is_own.iter_mut().enumerate() {
            *is_own = shard.does(runs.insert_full((row.clone(), seed)).0);
        }
    }
}

/// Checks that each key of `--set` belongs to a chosen method or scene, or to the draw.
pub(super) fn check_set_keys(
    grids: &[Grid],
    overrides: &Overrides,
    registry: &Registry,
) -> Result<(), ExperimentError> {
    let cells = grids.iter().flat_map(|grid| &grid.cells);
    let declared = Vec::from_iter(cells.flat_map(|cell| cell.params.parameters().cloned()));
    let has = |parameters: &[Parameter], key: &str| {
        parameters.iter().any(|parameter| parameter.name == key)
    };
    let keys = overrides.set.iter().map(|(key, _)| key);
    for key in keys.clone().filter(|key| !has(&declared, key)) {
        if let Some(method) = registry.iter().find(|method| has(&method.parameters, key)) {
            return Err(ExperimentError::KeyOfAnother {
                key: key.clone(),
                method: method.name.clone(),
            });
        }
    }
    check_keys(keys, &declared, "--set")
}

/// Checks that each of `keys` is among `declared`.
fn check_keys<'a>(
    mut keys: impl Iterator<Item = &'a String>,
    declared: &[Parameter],
    origin: &str,
) -> Result<(), ExperimentError> {
    let valid = || declared.iter().map(|parameter| &parameter.name);
    match keys.find(|key| valid().all(|name| name != *key)) {
        Some(key) => Err(unknown(origin, UnknownName::new("key", key, valid()))),
        None => Ok(()),
    }
}

fn check_file_keys(
    experiment: &Experiment,
    datasets: &[Arc<Dataset>],
    methods: &[&MethodEntry],
) -> Result<(), ExperimentError> {
    let common: Vec<_> = datasets
        .iter()
        .flat_map(|dataset| dataset.parameters())
        .chain(Parameter::all_of::<DrawConfig>())
        .collect();
    let for_all = experiment
        .variant
        .iter()
        .filter(|variant| variant.method.is_none());
    let for_all = for_all.map(|variant| (&variant.set, VARIANT));
    for (settings, place) in [(&experiment.set, "set")].into_iter().chain(for_all) {
        let of_all: Vec<_> = methods
            .iter()
            .flat_map(|method| method.parameters_with(settings.keys().map(String::as_str)))
            .chain(common.clone())
            .collect();
        check_keys(settings.keys(), &of_all, &section(experiment, place))?;
    }
    let find = |name: &String, origin: &str| {
        let valid = methods.iter().map(|method| &method.name);
        let method = methods.iter().find(|method| method.name == *name);
        method.ok_or_else(|| unknown(origin, UnknownName::new("method", name, valid)))
    };
    for name in experiment.names.keys() {
        find(name, &section(experiment, "names"))?;
    }
    for name in &experiment.trace {
        find(name, &format!("{}, `trace`", experiment.origin))?;
    }
    for name in experiment
        .variant
        .iter()
        .flat_map(|variant| variant.datasets.iter().flatten())
    {
        if !experiment.datasets.contains(name) {
            let cause = UnknownName::new("scene", name, &experiment.datasets);
            return Err(unknown(&section(experiment, VARIANT), cause));
        }
    }
    let of_methods = (experiment.method.iter())
        .map(|(name, settings)| (name, settings, format!("method.{name}")));
    let of_variants = (experiment.variant.iter())
        .filter_map(|variant| Some((variant.method.as_ref()?, &variant.set, VARIANT.to_owned())));
    for (name, settings, place) in of_methods.chain(of_variants) {
        let origin = section(experiment, &place);
        let method = find(name, &origin)?;
        check_keys(
            settings.keys(),
            &[
                method.parameters_with(settings.keys().map(String::as_str)),
                common.clone(),
            ]
            .concat(),
            &origin,
        )?;
    }
    Ok(())
}

/// Looks up the command line's names if it has any, and otherwise the file's. Each list comes with its origin.
fn choose<T>(
    command_line: (&[String], &str),
    file: (&[String], &str),
    look_up: impl Fn(&str) -> Result<T, UnknownName>,
) -> Result<Vec<T>, ExperimentError> {
    let (names, origin) = if command_line.0.is_empty() {
        file
    } else {
        command_line
    };
    names
        .iter()
        .map(|name| look_up(name).map_err(|cause| unknown(origin, cause)))
        .collect()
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

/// `--set` wins over a variant, which wins over the method's own section, which wins over `[set]`, and then the preset.
fn axes<'a>(
    experiment: &'a Experiment,
    overrides: &'a Overrides,
    (dataset, method, variant): (&Dataset, &str, Option<&'a Variant>),
    declared: &'a [Parameter],
) -> IndexMap<&'a str, Axis> {
    let mut axes = IndexMap::new();
    for (settings, name) in [
        (Some(&experiment.set), "set".to_owned()),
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

fn section(experiment: &Experiment, name: &str) -> String {
    format!("{}, [{name}]", experiment.origin)
}

fn unknown(origin: &str, cause: UnknownName) -> ExperimentError {
    ExperimentError::Unknown {
        origin: origin.to_owned(),
        cause,
    }
}
