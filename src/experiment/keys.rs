//! Checks that every key, and every name in a section of an experiment's file, belongs to something.

use std::sync::Arc;

use super::{DrawConfig, Experiment, ExperimentError};
use crate::datasets::Dataset;
use crate::engine::{MethodEntry, Parameter, Registry};
use crate::support::names::UnknownName;

/// How errors name the tables of variants and splits.
pub(super) const VARIANT: &str = "[variant]";
pub(super) const SPLIT: &str = "[split]";

/// Checks that each key of `--set` is `declared` by a chosen method or scene, or by the draw.
pub(super) fn check_set_keys(
    set: &[(String, String)],
    declared: &[Parameter],
    registry: &Registry,
) -> Result<(), ExperimentError> {
    let has = |parameters: &[Parameter], key: &str| {
        parameters.iter().any(|parameter| parameter.name == key)
    };
    let keys = set.iter().map(|(key, _)| key);
    for key in keys.clone().filter(|key| !has(declared, key)) {
        if let Some(method) = registry.iter().find(|method| has(&method.parameters, key)) {
            return Err(ExperimentError::KeyOfAnother {
                key: key.clone(),
                method: method.name.clone(),
            });
        }
    }
    check_keys(keys, declared, "--set")
}

/// Checks that each of `keys` is among `declared`.
fn check_keys<'a>(
    mut keys: impl Iterator<Item = &'a String>,
    declared: &[Parameter],
    origin: &str,
) -> Result<(), ExperimentError> {
    let valid = || declared.iter().map(|parameter| &parameter.name);
    match keys.find(|key| valid().all(|name| name != *key)) {
        Some(key) => Err(ExperimentError::unknown(
            origin,
            UnknownName::new("key", key, valid()),
        )),
        None => Ok(()),
    }
}

pub(super) fn check_file_keys(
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
    let for_all = for_all.chain(experiment.split.iter().map(|split| (&split.set, SPLIT)));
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
        method.ok_or_else(|| {
            ExperimentError::unknown(origin, UnknownName::new("method", name, valid))
        })
    };
    for name in experiment.names.keys() {
        find(name, &section(experiment, "names"))?;
    }
    for name in &experiment.trace {
        find(name, &format!("{}, `trace`", experiment.origin))?;
    }
    let scenes = Vec::from_iter(experiment.splits().flat_map(|split| split.datasets));
    for name in experiment
        .variant
        .iter()
        .flat_map(|variant| variant.datasets.iter().flatten())
    {
        if !scenes.contains(name) {
            let cause = UnknownName::new("scene", name, &scenes);
            return Err(ExperimentError::unknown(
                &section(experiment, VARIANT),
                cause,
            ));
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

pub(super) fn section(experiment: &Experiment, name: &str) -> String {
    format!("{}, [{name}]", experiment.origin)
}
