//! `pointbench run`

use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use indexmap::IndexSet;

use super::console::{print, tell};
use super::error::CliError;
use super::options::{Data, Hardware, announce, key_and_value};
use super::report;
use crate::engine::Registry;
use crate::experiment::store::{Outcome, Run, Store};

use crate::experiment::{
    Experiment, Harness, MAX_RUNS, Overrides, Plan, Preset, RunCounts, Runner, Shard,
    with_external_methods,
};
use crate::report::{aligned, has_finished_report, key_values};

#[derive(Args)]
pub(super) struct Arguments {
    /// A built-in name, or the path of a TOML file
    #[arg(value_name = "EXPERIMENT", default_value = "demo")]
    experiments: Vec<PathBuf>,
    /// Write to DIR/EXPERIMENT/
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Use this scene instead, or all that match NAME*; may be repeated
    #[arg(long = "dataset", value_name = "NAME")]
    datasets: Vec<String>,
    /// Use this method or FILE.py instead; may be repeated
    #[arg(long = "method", value_name = "NAME")]
    methods: Vec<String>,
    /// Make N label draws, with the seeds 0 to N-1
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MAX_RUNS as u64))]
    seeds: Option<u64>,
    /// Set a key; KEY=A,B,C is a sweep; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// Default settings
    #[arg(long, value_enum, default_value_t, value_name = "NAME")]
    preset: Preset,
    /// List each run with its settings and whether it is stored; write nothing
    #[arg(long)]
    dry_run: bool,
    /// Do only part I of N of the runs; the other parts may write to the same folder at once
    #[arg(long, value_name = "I/N", hide_short_help = true)]
    shard: Option<Shard>,
    /// Reuse stored runs that another build of pointbench made; the report names the builds
    #[arg(long, hide_short_help = true)]
    accept_other_builds: bool,
    /// Save each method's artifacts, such as the knowledge graph, in DIR/SCENE-METHOD/
    #[arg(long, value_name = "DIR", hide_short_help = true)]
    keep: Option<PathBuf>,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    hardware: Hardware,
}

pub(super) fn run(arguments: Arguments, registry: Registry) -> Result<(), CliError> {
    let Arguments {
        experiments,
        out,
        datasets,
        mut methods,
        seeds,
        set,
        preset,
        dry_run,
        shard,
        accept_other_builds,
        keep,
        data,
        hardware,
    } = arguments;
    let mut experiments = Experiment::find_all(&experiments)?;
    let registry = with_external_methods(registry, &mut experiments, &mut methods)?;
    let harness = Harness {
        registry,
        catalogue: data.catalogue()?,
        data: if dry_run {
            data.folders()?
        } else {
            data.fetching_folders()?
        },
        device: hardware.start()?,
    };
    let mut plans = harness.plan(
        &experiments,
        &Overrides {
            datasets,
            methods,
            seeds,
            set,
            preset,
            shard,
        },
    )?;
    if keep.is_some() {
        check_artifacts(&plans)?;
    }
    announce(&harness.device);

    let store = Store::new(&out);

    if accept_other_builds {
        plans
            .iter_mut()
            .for_each(|plan| plan.accept_other_builds(&store));
    }
    if dry_run {
        return print_plans(plans, &store, keep.as_deref());
    }
    let runner = Runner {
        store: &store,
        concurrent_runs: harness.device.concurrent_runs(),
        on_start: &tell,
        on_outcome: &log,
    };
    let (mut failures, mut scored, mut has_damaged_scene) = (0, 0, false);
    for mut plan in plans {
        for folder in keep
            .iter()
            .flat_map(|keep| plan.request_artifacts(keep, None))
        {
            tell(&format!("keeping files in {}", folder.display()));
        }
        let name = plan.name().to_owned();
        for reason in &plan.problems {
            tell(&format!("{name}: not run: {reason}"));
        }
        has_damaged_scene |= plan.has_damaged_scene;
        if !plan.has_work() && has_finished_report(&store, &name) {
            plan.obstacles()
                .iter()
                .for_each(|status| tell(&format!("{name}: {status}")));
            tell(&format!(
                "{name}: nothing can run, so the earlier report is left as it is"
            ));
            continue;
        }
        let RunCounts {
            reused,
            finished,
            failed,
            elsewhere,
        } = runner.run(plan)?;
        let left = shard.map_or(String::new(), |_| {
            format!(", {elsewhere} left to other shards")
        });
        tell(&format!(
            "{name}: {finished} runs done, {reused} reused, {failed} failed{left}"
        ));
        // A shard loads no scene for its renders until the experiment is complete.
        let has_renders = shard.is_none() || store.is_complete(&name)?;
        report::write(&store, &name, &data, has_renders)?;
        failures += failed;
        scored += reused + finished + elsewhere;
    }
    match (failures, scored) {
        (0, 0) => Err(CliError::NothingRan),
        (0, _) if has_damaged_scene => Err(CliError::DamagedScene),
        (0, _) => Ok(()),
        _ => Err(CliError::Runs(failures)),
    }
}

fn print_plans(plans: Vec<Plan>, store: &Store, keep: Option<&Path>) -> Result<(), CliError> {
    let header = [
        "experiment",
        "scene",
        "method",
        "seed",
        "device",
        "settings | status",
    ];
    let mut rows = vec![header.map(String::from).to_vec()];
    for mut plan in plans {
        plan.request_own_artifacts(store);
        if let Some(keep) = keep {
            plan.request_artifacts(keep, None);
        }
        rows.extend(plan.preview(store).map(|(Run { key, scene, .. }, status)| {
            let rest = format!("{} | {status}", key_values(&key.params));
            [
                plan.name(),
                &scene.name,
                &key.method,
                &key.seed.to_string(),
                &key.device,
                &rest,
            ]
            .map(String::from)
            .to_vec()
        }));
    }
    print(&(aligned(&rows, header.len()) + "\n"))
}

/// `--keep` must have something to save, and the user hears of each method that has nothing.
fn check_artifacts(plans: &[Plan]) -> Result<(), CliError> {
    let methods = || plans.iter().flat_map(Plan::methods);
    let without = IndexSet::<_>::from_iter(
        methods()
            .filter(|method| !method.has_artifacts)
            .map(|method| format!("`{}`", method.name)),
    );
    let names = Vec::from_iter(without).join(", ");
    if names.is_empty() {
        return Ok(());
    }
    if !methods().any(|method| method.has_artifacts) {
        return Err(CliError::NoArtifacts(names));
    }
    tell(&format!("--keep: there are no files to keep for {names}"));
    Ok(())
}

fn log(run: &Run, outcome: &Outcome) {
    let result = match outcome {
        Outcome::Finished(draw) => format!(
            "mean F {:.1} in {:.1} s",
            draw.confusion.mean_f(),
            draw.seconds
        ),
        Outcome::Failed(reason) => format!("failed: {reason}"),
    };
    let what = format!(
        "{} {} {}",
        run.scene.name,
        run.key.method,
        key_values(&run.shown)
    );
    tell(&format!(
        "{}, seed {}: {result}",
        what.trim_end(),
        run.key.seed
    ));
}
