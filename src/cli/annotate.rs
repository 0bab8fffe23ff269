//! `pointbench annotate`

use std::path::PathBuf;

use clap::Args;

use super::browser::Browser;
use super::error::CliError;
use super::options::Labelling;
use crate::engine::Registry;
use crate::viewer::annotate;

#[derive(Args)]
#[command(mut_arg("labels", |labels| labels.required(true).help("The CSV file that keeps the clicks; it is made if need be")))]
pub(super) struct Arguments {
    /// What the page can save: the labelled cloud as .las, .laz, .ply or .csv, or a .model; may be repeated
    #[arg(short, long, value_name = "OUT", required = true)]
    output: Vec<PathBuf>,
    #[command(flatten)]
    browser: Browser,
    #[command(flatten)]
    labelling: Labelling,
}

pub(super) fn run(arguments: &Arguments, registry: &Registry) -> Result<(), CliError> {
    let Arguments {
        output,
        browser,
        labelling,
    } = arguments;
    let served = labelling.carry_out(registry, |request| {
        Ok(browser.serve(|listener| annotate(request, output, listener)))
    })?;
    Ok(served?)
}
