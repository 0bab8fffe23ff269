//! Adds the outside methods that a command names to its registry.

use std::path::Path;

use indexmap::IndexMap;

use super::{Experiment, ExperimentError};
use crate::engine::Registry;
use crate::methods::external::External;

/// Registers each Python file among `methods` and in `experiments`, and each of their commands. The paths of the files
/// are replaced by the names of their methods.
pub fn with_external_methods(
    mut registry: Registry,
    experiments: &mut [Experiment],
    methods: &mut [String],
) -> Result<Registry, ExperimentError> {
    let mut found = Vec::from_iter(python_files(methods, Path::new("")));
    for experiment in experiments {
        let folder = &experiment.folder;
        found.extend(python_files(
            experiment.methods.as_deref_mut().unwrap_or_default(),
            folder,
        ));
        let commands = experiment.command.iter();
        found.extend(commands.map(|(name, spec)| {
            (
                name.clone(),
                External::Command(spec.clone(), folder.clone()),
            )
        }));
    }
    let mut distinct = IndexMap::new();
    for (name, method) in found {
        if registry.get(&name).is_ok()
            || *distinct.entry(name.clone()).or_insert(method.clone()) != method
        {
            return Err(ExperimentError::MethodName(name));
        }
    }
    for (name, method) in distinct {
        registry = registry.with_entry(method.entry(&name));
    }
    Ok(registry)
}

fn python_files(methods: &mut [String], folder: &Path) -> impl Iterator<Item = (String, External)> {
    methods.iter_mut().filter_map(move |given| {
        let (name, method) = External::python(given, folder)?;
        given.clone_from(&name);
        Some((name, method))
    })
}
