//! `pointbench export`

use std::path::{Path, PathBuf};

use clap::Args;
use indexmap::IndexSet;
use itertools::Itertools;

use super::error::CliError;
use super::options::{Data, key_and_value};
use crate::engine::{Parameter, Params};
use crate::experiment::store::{Outcome, Run, Store};
use crate::experiment::{Draw, DrawConfig};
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
    /// Choose among the rows of a sweep, or set a key of the scene or `labels`; may be repeated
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

    let (scene, labels_per_class, stored) = match &arguments.results {
        None => {
            let mut declared = [dataset.parameters(), Parameter::all_of::<DrawConfig>()].concat();
            // Only a method can suggest labels.
            declared.retain(|parameter| parameter.name != "draw");
            let params = Params::defaults(&declared, &dataset.defaults())
                .with(arguments.set.iter().cloned())?;
            (
                folders.load(&dataset, &params)?,
                params.config::<DrawConfig>().labels,
                None,
            )
        }
        Some(results) => {
            let (store, run) = choose(results, arguments)?;
            let stored = match store.run(&run.key)?.filter(|_| arguments.method.is_some()) {
                Some((Outcome::Finished(measurement), labelled)) => {
                    Some((measurement.suggested_draw, labelled.labels))
                }
                _ if arguments.method.is_some() => {
                    return Err(CliError::NoSuchRun("it has not finished".to_owned()));
                }
                _ => None,
            };
            (
                Scenes { catalogue, folders }.load(&run)?,
                run.labels_per_class().unwrap_or_default(),
                stored,
            )
        }
    };
    let (suggested, labels) = stored.unwrap_or_else(|| (None, vec![None; scene.truth().len()]));
    let given = match suggested {
        Some(points) => points,
        None => Draw::new(&scene, labels_per_class, *seed)?
            .task()
            .labelled_indices(),
    };
    Ok(export(
        &scene,
        &given,
        &labels,
        output,
        folders.single_file(&dataset).as_deref(),
    )?)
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
        run.key
            .params
            .get(key)
            .is_some_and(|value| value == wanted || is_same_number(value))
    };
    runs.retain(|run| {
        (&run.scene.name, run.key.seed) == (dataset, *seed)
            && method
                .as_ref()
                .is_none_or(|method| *method == run.key.method)
            && set.iter().all(|setting| has(run, setting))
    });
    let describe = |run: &Run| match method {
        Some(_) => key_values(&run.shown),
        None => format!(
            "labels={} {}",
            run.labels_per_class().unwrap_or_default(),
            key_values(&run.scene.params)
        ),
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
