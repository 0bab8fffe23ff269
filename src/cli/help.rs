//! The lists at the end of `--help`, made from the declarations.

use crate::bench::stages;
use crate::datasets::{Catalogue, DRAW_KEYS};
use crate::experiment::Experiment;
use crate::methods::{Parameter, Registry};

pub(super) fn for_run(registry: &Registry) -> String {
    let experiments = Vec::from_iter(Experiment::built_in_names()).join(", ");
    let catalogue = Catalogue::built_in();
    let datasets: String = catalogue
        .iter()
        .chain(catalogue.families())
        .map(|dataset| entry(&dataset.name, &dataset.about, &dataset.parameters()))
        .collect();
    let methods: String = registry
        .iter()
        .map(|method| entry(method.name(), method.summary(), &method.parameters()))
        .collect();
    let every_method = entry("(all)", "Keys of the label draw", &DRAW_KEYS);
    format!(
        "Experiments: {experiments}\n\nDatasets and their keys:\n{datasets}\nMethods and their keys:\n{every_method}{methods}"
    )
}

pub(super) fn for_bench() -> String {
    let stages: String = stages()
        .iter()
        .map(|stage| entry(stage.name, stage.about, &[]))
        .collect();
    format!("Stages:\n{stages}")
}

fn entry(name: &str, about: &str, parameters: &[Parameter]) -> String {
    let keys: String = parameters
        .iter()
        .map(|parameter| format!("      {:<20} {parameter}\n", parameter.name))
        .collect();
    format!("  {name:<24} {about}\n{keys}")
}
