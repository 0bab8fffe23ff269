//! `pointbench data`

use std::sync::Arc;

use clap::{Args, Subcommand};
use itertools::Itertools;

use super::console::{print, tell};
use super::error::CliError;
use super::options::Data;
use crate::datasets::{Catalogue, DataFolders, Dataset, Scene};
use crate::engine::Params;
use crate::support::names::UnknownName;

#[derive(Args)]
pub(super) struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    data: Data,
}

#[derive(Subcommand)]
enum Action {
    /// Show each scene, and whether its files are here
    List,
    /// Download scenes into the cache, and check them
    Fetch {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Read scenes, and check them against the catalogue; downloads nothing
    Verify {
        /// [default: every scene whose files are here]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
}

pub(super) fn run(arguments: &Arguments) -> Result<(), CliError> {
    let Arguments { action, data } = arguments;
    let (catalogue, folders) = (data.catalogue()?, data.folders()?);
    match action {
        Action::List => list(&catalogue, &folders),
        Action::Fetch { names } => fetch(
            &choose(&catalogue, &folders, names)?,
            &data.fetching_folders()?,
        ),
        Action::Verify { names } if names.is_empty() => {
            verify(&Vec::from_iter(catalogue.iter().cloned()), &folders, false)
        }
        Action::Verify { names } => verify(&choose(&catalogue, &folders, names)?, &folders, true),
    }
}

fn choose(
    catalogue: &Catalogue,
    folders: &DataFolders,
    names: &[String],
) -> Result<Vec<Arc<Dataset>>, UnknownName> {
    names
        .iter()
        .map(|name| folders.select(catalogue, name))
        .flatten_ok()
        .collect()
}

fn list(catalogue: &Catalogue, folders: &DataFolders) -> Result<(), CliError> {
    let state = |dataset: &Dataset| match folders.find(dataset) {
        _ if dataset.is_simulated() => "simulated".to_owned(),
        Some(folder) => format!("in {}", folder.display()),
        None if dataset.can_be_fetched() => "missing, can be fetched".to_owned(),
        None => "missing, get it by hand".to_owned(),
    };
    let scenes = catalogue.iter().map(|dataset| (dataset, state(dataset)));
    let families = catalogue
        .families()
        .map(|family| (family, "many scenes".to_owned()));
    let rows: Vec<_> = scenes.chain(families).collect();
    let name_width = rows
        .iter()
        .map(|(dataset, _)| dataset.name.len())
        .max()
        .unwrap_or(0);
    let state_width = rows.iter().map(|(_, state)| state.len()).max().unwrap_or(0);
    rows.iter().try_for_each(|(dataset, state)| {
        let line = format!(
            "{:name_width$}  {state:state_width$}  {}",
            dataset.name, dataset.about
        );
        print(&format!("{}\n", line.trim_end()))
    })
}

fn fetch(datasets: &[Arc<Dataset>], folders: &DataFolders) -> Result<(), CliError> {
    (datasets.iter()).try_for_each(|dataset| {
        print(&describe(
            &folders.load_or_repair(dataset, &Params::default())?,
        ))
    })
}

/// A scene that was asked for by name must be here.
fn verify(
    datasets: &[Arc<Dataset>],
    folders: &DataFolders,
    are_required: bool,
) -> Result<(), CliError> {
    let mut faulty = 0;
    for dataset in datasets {
        match folders.load(dataset, &Params::default()) {
            Ok(scene) => print(&describe(&scene))?,
            Err(error) => {
                let state = if error.is_absence() {
                    "missing"
                } else {
                    "damaged"
                };
                print(&format!("{}: {state}\n", dataset.name))?;
                if are_required || !error.is_absence() {
                    tell(&format!("error: {error}"));
                    faulty += 1;
                }
            }
        }
    }
    if faulty == 0 {
        Ok(())
    } else {
        Err(CliError::Scenes(faulty))
    }
}

fn describe(scene: &Scene) -> String {
    format!(
        "{}: ok: {} points, {} classes, hash {}\n",
        scene.name(),
        scene.truth().len(),
        scene.classes().len(),
        scene.content_hash()
    )
}
