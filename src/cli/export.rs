//! `pointbench export`

use std::path::{Path, PathBuf};

use clap::Args;
use indexmap::IndexSet;
use itertools::Itertools;

use super::error::CliError;
use super::options::{Data, key_and_value};
use crate::cloud::Class;
use crate::datasets::Scene;
use crate::engine::Params;
use crate::experiment::store::{Outcome, Run, Store};
use crate::experiment::{Draw, DrawConfig, TRAINING_SCENES};
use crate::labelling::export;
use crate::report::{Scenes, key_values};

#[derive(Args)]
pub(super) struct Arguments {
    /// An experiment's folder of results; without it, only the scene and a random draw are written
    #[arg(value_name = "RESULTS/EXPERIMENT")]
    results: Option<PathBuf>,
    /// The scene
    #[arg(long, value_name = "NAME")]
    dataset: String,
    /// The method whose labels are written [default: none]
    #[arg(long, value_name = "NAME", requires = "results")]
    method: Option<String>,
    /// The seed of the draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Choose among the rows of a sweep, or set a key of the scene or the draw; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// Where to write the cloud: .las, .laz, .ply or .csv
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), CliError> {
    let Arguments {
        seed, output, data, ..
    } = arguments;
    let (catalogue, folders) = (&data.catalogue()?, &data.fetching_folders()?);
    let dataset = catalogue.get(&arguments.dataset)?;

    let (scene, draw, stored) = match &arguments.results {
        None => {
            let declared = [dataset.parameters(), DrawConfig::random_parameters()].concat();
            let params = Params::defaults(&declared, &dataset.defaults())
                .with(arguments.set.iter().cloned())?;
            (folders.load(&dataset, &params)?, params.config(), None)
        }
        Some(results) => {
            let (store, run) = choose(results, arguments)?;
            let scene = Scenes { catalogue, folders }.load(&run)?;
            let stored = match store.run(&run.key)?.filter(|_| arguments.method.is_some()) {
                Some((Outcome::Finished(measurement), labelled)) => {
                    Some((run.given(&scene, &measurement)?, labelled.labels))
                }
                _ if arguments.method.is_some() => {
                    return Err(CliError::NoSuchRun("it has not finished".to_owned()));
                }
                _ => run
                    .scene
                    .split
                    .as_ref()
                    .map(|_| (Vec::new(), vec![None; scene.truth().len()])),
            };
            (scene, run.draw_params().config(), stored)
        }
    };
    let (given, labels) = match stored {
        Some(stored) => stored,
        None => without_method(&scene, &draw, *seed)?,
    };
    let inputs = folders.files(&dataset);
    let inputs = Vec::from_iter(inputs.iter().map(PathBuf::as_path));
    Ok(export(&scene, &given, &labels, output, &inputs)?)
}

/// The drawn points, and no labels. With label noise the truth does not tell their labels, so they have them.
fn without_method(
    scene: &Scene,
    config: &DrawConfig,
    seed: u64,
) -> Result<(Vec<usize>, Vec<Option<Class>>), CliError> {
    let draw = Draw::with(scene, config, seed)?;
    let mut labels = vec![None; scene.truth().len()];
    for point in draw
        .task()
        .labelled
        .iter()
        .filter(|_| config.label_noise > 0.0)
    {
        labels[point.index] = Some(point.class);
    }
    Ok((draw.task().labelled_indices(), labels))
}

/// The one run in `results` that the arguments describe. Without a method, any that has their random draw.
fn choose(results: &Path, arguments: &Arguments) -> Result<(Store, Run), CliError> {
    let Arguments {
        dataset,
        method,
        seed,
        set,
        ..
    } = arguments;
    let (store, experiments) = Store::find(results)?;
    let mut runs = Vec::new();
    for experiment in experiments {
        runs.extend(store.manifest_to_report(&experiment)?.runs);
    }
    let has = |run: &Run, (key, wanted): &(String, String)| {
        let is_same_number = |value: &String| {
            value
                .parse::<f64>()
                .is_ok_and(|number| wanted.parse() == Ok(number))
        };
        run.value(key)
            .is_some_and(|value| value == wanted || is_same_number(value))
    };
    runs.retain(|run| {
        (&run.scene.name, run.key.seed) == (dataset, *seed)
            && method
                .as_ref()
                .is_none_or(|method| *method == run.key.method)
            && set.iter().all(|setting| has(run, setting))
    });
    let random = DrawConfig::random_parameters();
    let describe = |run: &Run| match method {
        Some(_) => key_values(
            run.shown
                .iter()
                .chain(run.key.params.get_key_value(TRAINING_SCENES)),
        ),
        None => {
            let draw = run
                .draw_params()
                .settings(|parameter, _| random.contains(parameter));
            let is_stated = |(key, _): &(&String, _)| run.key.params.contains_key(*key);
            key_values(draw.iter().filter(is_stated).chain(&run.scene.params))
        }
    };
    match IndexSet::<_>::from_iter(runs.iter().map(describe)) {
        rows if rows.len() == 1 => Ok((store, runs.swap_remove(0))),
        rows if rows.is_empty() => Err(CliError::NoSuchRun(format!(
            "{} has none with that scene, method, seed and settings",
            results.display()
        ))),
        rows => Err(CliError::NoSuchRun(format!(
            "choose with --set among: {}",
            rows.iter().join("; ")
        ))),
    }
}
