//! `pointbench run`

use std::path::PathBuf;

use clap::{Args, value_parser};

use super::console::tell;
use super::error::CliError;
use super::options::{Data, Hardware, announce, key_and_value};
use super::report;
use crate::engine::Registry;
use crate::experiment::store::{Outcome, Run, Store};
use crate::experiment::{Experiment, Harness, MAX_RUNS, Overrides, RunCounts, Runner, Shard};
use crate::report::spell;

#[derive(Args)]
pub(super) struct Arguments {
    /// A built-in name, or the path of a TOML file
    #[arg(value_name = "EXPERIMENT", default_value = "demo")]
    experiments: Vec<PathBuf>,
    /// Write to DIR/EXPERIMENT/
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Use this scene instead of the experiment's; may be repeated
    #[arg(long = "dataset", value_name = "NAME")]
    datasets: Vec<String>,
    /// Use this method instead of the experiment's; may be repeated
    #[arg(long = "method", value_name = "NAME")]
    methods: Vec<String>,
    /// Make N label draws, with the seeds 0 to N-1
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=MAX_RUNS as u64))]
    seeds: Option<u64>,
    /// Set a key wherever it applies; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// Do only part I of N of the runs; the other parts may write to the same folder at once
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Reuse stored runs that another build of pointbench made; the report names the builds
    #[arg(long)]
    accept_other_builds: bool,
    /// Save each method's artifacts, such as the knowledge graph, in DIR/SCENE-METHOD/
    #[arg(long, value_name = "DIR")]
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
        methods,
        seeds,
        set,
        shard,
        accept_other_builds,
        keep,
        data,
        hardware,
    } = arguments;
    let experiments = Experiment::find_all(&experiments)?;
    let harness = Harness {
        registry,
        catalogue: data.catalogue()?,
        data: data.fetching_folders()?,
        device: hardware.start()?,
    };
    let mut plans = harness.plan(
        &experiments,
        &Overrides {
            datasets,
            methods,
            seeds,
            set,
        },
    )?;
    announce(&harness.device);

    let store = Store::new(&out);
    if let Some(shard) = shard {
        shard.restrict(&mut plans);
    }
    if accept_other_builds {
        plans
            .iter_mut()
            .for_each(|plan| plan.accept_other_builds(&store));
    }
    let runner = Runner {
        store: &store,
        concurrent_runs: harness.device.concurrent_runs(),
        on_outcome: &log,
    };
    let (mut failures, mut scored) = (0, 0);
    for mut plan in plans {
        for folder in keep
            .iter()
            .flat_map(|keep| plan.request_artifacts(keep, None))
        {
            tell(&format!("keeping files in {}", folder.display()));
        }
        let name = plan.name().to_owned();
        for reason in plan.missing_scenes() {
            tell(&format!("{name}: not run: {reason}"));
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
        report::write(&store, &name, &data)?;
        failures += failed;
        scored += reused + finished + elsewhere;
    }
    match (failures, scored) {
        (0, 0) => Err(CliError::NothingRan),
        (0, _) => Ok(()),
        _ => Err(CliError::Runs(failures)),
    }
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
        spell(&run.shown)
    );
    tell(&format!(
        "{}, seed {}: {result}",
        what.trim_end(),
        run.key.seed
    ));
}
