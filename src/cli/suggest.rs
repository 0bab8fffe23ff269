//! `pointbench suggest`

use std::path::PathBuf;

use clap::{Args, value_parser};

use super::console::tell;
use super::error::CliError;
use super::options::Labelling;
use crate::engine::Registry;
use crate::labelling::suggest;

#[derive(Args)]
pub(super) struct Arguments {
    /// The cloud: LAS, LAZ, PLY, PCD, E57, PTX, NPY, KITTI's BIN, or text such as CSV, XYZ and PTS
    cloud: PathBuf,
    /// How many points to suggest
    #[arg(short = 'n', long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    count: u32,
    /// Where to write them, as CSV of `index,x,y,z`
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    labelling: Labelling,
}

pub(super) fn run(arguments: &Arguments, registry: &Registry) -> Result<(), CliError> {
    let (count, output) = (arguments.count as usize, &arguments.output);
    let points = (arguments.labelling).carry_out(&arguments.cloud, registry, |request| {
        suggest(request, count, output)
    })?;
    tell(&format!(
        "{} points in {}; add a column `label`, and give it as a further --labels",
        points.len(),
        output.display()
    ));
    Ok(())
}
