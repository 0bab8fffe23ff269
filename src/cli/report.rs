//! `pointbench report`

use std::path::PathBuf;

use clap::Args;

use super::console::{print, tell};
use super::error::CliError;
use super::options::Data;
use crate::experiment::store::Store;
use crate::report::{self, Scenes};

#[derive(Args)]
pub(super) struct Arguments {
    /// The folder that `run --out` was given, or one experiment's folder in it
    dir: PathBuf,
    // Renders load their scene again.
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), CliError> {
    let (store, experiments) = Store::find(&arguments.dir)?;
    experiments
        .iter()
        .try_for_each(|experiment| write(&store, experiment, &arguments.data, true))
}

/// Writes the files of `experiment` and prints its tables.
pub(super) fn write(
    store: &Store,
    experiment: &str,
    data: &Data,
    has_renders: bool,
) -> Result<(), CliError> {
    let scenes = Scenes {
        catalogue: &data.catalogue()?,
        folders: &data.folders()?,
    };
    let written = report::write(store, experiment, has_renders.then_some(&scenes))?;
    print(&format!("\n{}\n", written.text))?;
    written
        .warnings
        .iter()
        .for_each(|warning| tell(&format!("warning: {warning}")));
    if let Some(replaced) = written.replaced {
        tell(&format!(
            "the earlier tables had other runs, and are kept in {}",
            replaced.display()
        ));
    }
    if written.is_set_aside {
        tell("the earlier report has runs that this one lacks, so it is left as it is");
    }
    tell(&format!("wrote {}", written.folder.display()));
    Ok(())
}
