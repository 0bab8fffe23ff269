//! `pointbench report`

use std::path::PathBuf;

use clap::Args;

use super::{CliError, print, tell};
use crate::report;
use crate::store::Store;

#[derive(Args)]
pub(super) struct Arguments {
    /// The folder that `run --out` was given, or one experiment's folder in it
    dir: PathBuf,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), CliError> {
    let (store, experiments) = Store::find(&arguments.dir)?;
    experiments
        .iter()
        .try_for_each(|experiment| write(&store, experiment))
}

/// Writes the files of `experiment` and prints its tables.
pub(super) fn write(store: &Store, experiment: &str) -> Result<(), CliError> {
    let written = report::write(store, experiment)?;
    print(&format!("\n{}\n", written.text))?;
    if let Some(replaced) = written.replaced {
        tell(&format!(
            "the earlier tables had other runs, and are kept in {}",
            replaced.display()
        ));
    }
    tell(&format!("wrote {}", written.folder.display()));
    Ok(())
}
