//! `pointbench annotate`

use std::path::PathBuf;

use clap::Args;

use super::browser::Browser;
use super::error::CliError;
use super::options::{Labelling, Pieces};
use crate::engine::Registry;
use crate::labelling::Request;
use crate::viewer::annotate;

#[derive(Args)]
#[command(mut_arg("labels", |labels| labels.required(true).help("The CSV file that keeps the clicks; it is made if need be")))]
pub(super) struct Arguments {
    /// The cloud, in any format that `label` reads
    cloud: PathBuf,
    /// What the page can save: the labelled cloud as .las, .laz, .ply or .csv, or a .model; may be repeated
    #[arg(short, long, value_name = "OUT", required = true)]
    output: Vec<PathBuf>,
    #[command(flatten)]
    browser: Browser,
    #[command(flatten)]
    labelling: Labelling,
    #[command(flatten)]
    pieces: Pieces,
}

pub(super) fn run(arguments: &Arguments, registry: &Registry) -> Result<(), CliError> {
    let Arguments {
        cloud,
        output,
        browser,
        labelling,
        pieces,
    } = arguments;
    let served = labelling.carry_out(cloud, registry, |request| {
        let request = Request {
            max_points: pieces.max_points as usize,
            ..request
        };
        Ok(browser.serve(|listener| annotate(request, output, listener)))
    })?;
    Ok(served?)
}
