//! `pointbench bench`

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;

use super::console::print;
use super::error::CliError;
use super::options::{Data, Hardware, announce, key_and_value};
use super::stages::{Input, STAGES, Stage, Work};
use crate::engine::{Context, MethodError, Parameter, Params};
use crate::experiment::{Draw, DrawConfig};
use crate::support::names::UnknownName;

const SEED: u64 = 0;

#[derive(Args)]
pub(super) struct Arguments {
    /// The stages to time [default: those on --file if it is given, or else all the others]
    #[arg(value_name = "STAGE")]
    stages: Vec<String>,
    /// The scene, for the stages that need one
    #[arg(long, value_name = "NAME", default_value = "oakland-urban")]
    dataset: String,
    /// The file of points, for the stages that read and write
    #[arg(long, value_name = "CLOUD")]
    file: Option<PathBuf>,
    /// Set a key of the scene, or `labels`; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    hardware: Hardware,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), CliError> {
    let chosen = choose(&arguments.stages, arguments.file.is_some())?;
    let catalogue = arguments.data.catalogue()?;
    let dataset = catalogue.get(&arguments.dataset)?;
    let declared = [dataset.parameters(), Parameter::all_of::<DrawConfig>()].concat();
    let params =
        Params::defaults(&declared, &dataset.defaults()).with(arguments.set.iter().cloned())?;
    let context = Context::new(SEED).on(arguments.hardware.start()?);

    let scene;
    let mut input = None;
    if chosen
        .iter()
        .any(|stage| matches!(stage.work, Work::OnScene(_)))
    {
        let folders = arguments.data.folders()?;
        let start = Instant::now();
        scene = folders.load(&dataset, &params)?;
        let load_time = start.elapsed();

        input = Some(Input {
            draw: Draw::with(&scene, &params.config(), SEED)?,
            load_time,
        });
    }

    announce(context.device());
    print("stage,items,seconds\n")?;
    for stage in chosen {
        let timing = match stage.work {
            Work::OnScene(work) => work(
                input.as_ref().expect("the scene was loaded for this stage"),
                &context,
            ),
            Work::OnFile(work) => match &arguments.file {
                Some(file) => work(file),
                None => Err(MethodError::failed("it needs --file CLOUD")),
            },
            Work::Alone(work) => work(&context),
        };
        let timing = timing.map_err(|cause| CliError::Stage(stage.name, cause))?;
        print(&format!(
            "{},{},{:.6}\n",
            stage.name,
            timing.items,
            timing.time.as_secs_f64()
        ))?;
    }
    Ok(())
}

fn choose(names: &[String], has_file: bool) -> Result<Vec<Stage>, UnknownName> {
    let mut all = STAGES.to_vec();
    if names.is_empty() {
        all.retain(|stage| matches!(stage.work, Work::OnFile(_)) == has_file);
        return Ok(all);
    }
    let find = |name: &String| {
        let stage = all.iter().find(|stage| stage.name == name).copied();
        stage.ok_or_else(|| UnknownName::new("stage", name, all.iter().map(|stage| stage.name)))
    };
    names.iter().map(find).collect()
}
