//! `pointbench methods`

use clap::Args;

use super::console::print;
use super::error::CliError;
use super::help::entry;
use crate::engine::{MethodEntry, Registry};

#[derive(Args)]
pub(super) struct Arguments {
    /// The method to explain [default: list them all]
    name: Option<String>,
}

pub(super) fn run(arguments: &Arguments, registry: &Registry) -> Result<(), CliError> {
    print(&match &arguments.name {
        Some(name) => explain(registry.get(name)?),
        None => registry
            .iter()
            .map(|method| entry(&method.name, &method.summary, &[]))
            .collect(),
    })
}

fn explain(method: &MethodEntry) -> String {
    let facts = [
        if method.needs_labels {
            "It needs a few labelled points."
        } else {
            "It needs no labelled points."
        },
        if method.uses_device {
            " It runs on a GPU where there is one."
        } else {
            " It runs on the CPU."
        },
        if method.has_artifacts {
            " It has files for --keep."
        } else {
            ""
        },
    ];
    let keys = method
        .parameters
        .iter()
        .map(|parameter| format!("  {:<20} {parameter}\n", parameter.name));
    format!(
        "{}: {}\n{}\n\nKeys, for --set KEY=VALUE:\n{}",
        method.name,
        method.summary,
        facts.concat(),
        String::from_iter(keys)
    )
}
