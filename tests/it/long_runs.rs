//! Shards, kills, and runs of another build.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use pointbench::Registry;
use pointbench::internals::methods::crf::Crf;
use pointbench::internals::methods::forest::{PointwiseForest, Regularised};

use crate::support::{Workspace, assert_contains};

const TRIAL: &str = "datasets = ['street']\nmethods = ['forest', 'crf']\nseeds = 6\nrenders = false\n\
                     [set]\nscene_points = 5000\nlabels = 2";
const RUN: &str = "run trial.toml --device cpu --threads 1";

fn start(workspace: &Workspace, arguments: &str) -> Child {
    let mut command = workspace.program(arguments);
    command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn progress(workspace: &Workspace, arguments: &str) -> String {
    let exit = workspace.command(arguments);
    let progress = String::from_utf8(exit.stderr).unwrap();
    assert!(exit.status.success(), "{progress}");
    progress
}

/// It has every score of every run, and no times.
fn scores_of_one_run() -> String {
    let workspace = Workspace::new(TRIAL);
    assert_contains(&progress(&workspace, RUN), &["12 runs done"]);
    workspace.output("class-scores.csv")
}

#[test]
fn two_shards_at_once_give_the_scores_of_one_run() {
    let workspace = Workspace::new(TRIAL);
    let shards = ["1/2", "2/2"].map(|shard| start(&workspace, &format!("{RUN} --shard {shard}")));
    for shard in shards {
        let exit = shard.wait_with_output().unwrap();
        assert!(exit.status.success());
        assert_contains(
            &String::from_utf8(exit.stderr).unwrap(),
            &["trial: 6 runs done"],
        );
    }
    assert_eq!(workspace.output("class-scores.csv"), scores_of_one_run());
}

#[test]
fn a_shard_shows_the_others_runs_as_not_run_and_may_have_none_itself() {
    let workspace = Workspace::new(TRIAL);
    let first = progress(&workspace, &format!("{RUN} --seeds 1 --shard 1/3"));
    assert_contains(&first, &["1 runs done", "1 left to other shards"]);
    assert_eq!(workspace.column("scores.csv", "status"), ["ok", "not run"]);

    let idle = progress(
        &Workspace::new(TRIAL),
        &format!("{RUN} --seeds 1 --shard 3/3"),
    );
    assert_contains(&idle, &["0 runs done", "2 left to other shards"]);
}

#[test]
fn a_run_killed_half_way_goes_on_to_the_same_scores() {
    let workspace = Workspace::new(TRIAL);
    let mut run = start(&workspace, RUN);
    let lines = BufReader::new(run.stderr.take().unwrap()).lines();
    let mut outcomes = lines
        .map(Result::unwrap)
        .filter(|line| line.contains(": mean F"));
    outcomes.nth(3).unwrap();
    run.kill().unwrap();
    run.wait().unwrap();

    workspace.stdout("report results");
    let statuses = workspace.column("scores.csv", "status");
    let kept = statuses.iter().filter(|status| *status == "ok").count();
    assert!(kept >= 4);
    let tally = format!("{} runs done, {kept} reused", 12 - kept);
    assert_contains(&progress(&workspace, RUN), &[&tally]);
    assert_eq!(workspace.output("class-scores.csv"), scores_of_one_run());
}

#[test]
fn runs_of_another_build_are_taken_only_on_request_and_named() {
    let workspace = Workspace::new(&TRIAL.replace("seeds = 6", "seeds = 1"));
    // Added as a library user's would be, these methods have the build of this program.
    workspace.run(
        Registry::default()
            .with::<PointwiseForest>()
            .with::<Regularised<Crf>>(),
    );
    let other = workspace.column("scores.csv", "build").remove(0);

    let mixed = progress(
        &workspace,
        &format!("{RUN} --seeds 2 --accept-other-builds"),
    );
    assert_contains(&mixed, &["2 runs done, 2 reused"]);
    let builds = workspace.column("scores.csv", "build");
    assert!(builds[0] == other && builds[1] != other);
    for file in ["table.md", "index.html"] {
        assert_contains(
            &workspace.output(file),
            &["other code", &format!("{other} {}", builds[1])],
        );
    }

    assert_contains(
        &progress(&workspace, &format!("{RUN} --seeds 2")),
        &["2 runs done, 2 reused"],
    );
    assert!(!workspace.output("index.html").contains(&other));
}

/// Runs `submit.sh` in `workspace`, and returns its standard error.
#[cfg(unix)]
fn submit<'a>(workspace: &Workspace, arguments: impl IntoIterator<Item = &'a str>) -> String {
    use std::os::unix::fs::PermissionsExt;

    // It runs each task at once, in the way of sbatch.
    let sbatch = r#"#!/usr/bin/env bash
        set -e
        tasks=1
        while [[ $1 == --* ]]; do
            echo "$1" >>options
            [[ $1 != --array=* ]] || tasks=${1#--array=1-}
            shift
        done
        for task in $(seq "$tasks"); do SLURM_ARRAY_TASK_ID=$task bash "$@" >>log; done
        echo '7;cluster'"#;
    workspace.write("bin/sbatch", sbatch);
    fs::set_permissions(
        workspace.path("bin/sbatch"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let exit = std::process::Command::new(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/scripts/slurm/submit.sh"
    ))
    .args(arguments)
    .current_dir(workspace.path(""))
    .env("POINTBENCH", env!("CARGO_BIN_EXE_pointbench"))
    .env(
        "PATH",
        format!(
            "{}:{}",
            workspace.path("bin").display(),
            std::env::var("PATH").unwrap()
        ),
    )
    .output()
    .unwrap();
    let progress = String::from_utf8(exit.stderr).unwrap();
    assert!(
        exit.status.success() && !progress.contains("warning"),
        "{progress}"
    );
    progress
}

#[cfg(unix)]
#[test]
fn the_slurm_scripts_label_a_folder() {
    let workspace = Workspace::new("");
    for tile in 0..3 {
        workspace.write(
            &format!("tiles/{tile}.csv"),
            &format!("x,y,z\n{tile},0,0\n{tile},1,0\n"),
        );
    }
    workspace.write("clicks.csv", "x,y,z,label\n0,0,0,ground\n");
    let arguments = "2 -- label tiles --labels clicks.csv --method forest -o out";
    assert_eq!(
        submit(&workspace, arguments.split(' '))
            .matches("wrote out/")
            .count(),
        3
    );
    assert!(
        !fs::read_to_string(workspace.path("options"))
            .unwrap()
            .contains("dependency")
    );
}

#[cfg(unix)]
#[test]
fn the_slurm_scripts_run_every_shard_and_then_the_report() {
    let workspace = Workspace::new("datasets = ['yard']\nmethods = ['forest']\nseeds = 3");
    let out = "my $(results)";
    let arguments = "2 --time=5 -- trial.toml --catalogue catalogue.toml --data-dir data --out";
    let progress = submit(&workspace, arguments.split(' ').chain([out]));
    assert_eq!(progress.matches("wrote my $(results)/trial").count(), 3);
    let read = |name: &str| fs::read_to_string(workspace.path(name)).unwrap();
    assert_contains(&read("options"), &["--time=5\n--dependency=afterany:7\n"]);
    assert_eq!(
        read(&format!("{out}/trial/scores.csv"))
            .matches(",ok,")
            .count(),
        3
    );
}
