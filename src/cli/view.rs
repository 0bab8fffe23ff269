//! `pointbench view`

use std::path::PathBuf;

use clap::Args;

use super::browser::Browser;
use super::console::tell;
use super::error::CliError;
use super::options::{Coordinates, Data};
use crate::report::Scenes;
use crate::viewer::{Files, view_files, view_runs};

#[derive(Args)]
pub(super) struct Arguments {
    /// An experiment's folder of results, or a cloud
    #[arg(value_name = "RESULTS/EXPERIMENT | CLOUD")]
    path: PathBuf,
    /// The points of CLOUD in the same order, with their true labels
    truth: Option<PathBuf>,
    #[command(flatten)]
    browser: Browser,
    /// The column or property of the labels, in each file that has it; if given twice, of CLOUD and then of TRUTH
    #[arg(long, value_name = "NAME")]
    label_field: Vec<String>,
    #[command(flatten)]
    coordinates: Coordinates,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), CliError> {
    let Arguments {
        path,
        truth,
        browser,
        data,
        ..
    } = arguments;
    if path.is_dir() && truth.is_none() {
        let (catalogue, folders) = (&data.catalogue()?, &data.fetching_folders()?);
        return Ok(
            browser.serve(|listener| view_runs(path, Scenes { catalogue, folders }, listener))?
        );
    }
    let files = Files {
        cloud: path,
        truth: truth.as_deref(),
        fields: &arguments.label_field,
        axes: arguments.coordinates.axes(),
        note: &tell,
    };
    Ok(browser.serve(|listener| view_files(files, listener))?)
}
