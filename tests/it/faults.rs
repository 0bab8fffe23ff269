//! A full disk, a folder that cannot be written, Ctrl-C, and two runners in one folder.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use walkdir::WalkDir;

use crate::support::{Workspace, assert_contains};

const TRIAL: &str = "datasets = ['street']\nmethods = ['forest']\nseeds = 8\nrenders = false\n\
                     [set]\nscene_points = 5000\nlabels = 2";
const RUN: &str = "run trial.toml --device cpu --threads 1";

/// Runs a command after the shell's commands in `limits`.
fn limited(workspace: &Workspace, limits: &str, arguments: &str) -> Output {
    Command::new("sh")
        .args(["-c", &format!("{limits}; exec \"$0\" {arguments}")])
        .arg(env!("CARGO_BIN_EXE_pointbench"))
        .current_dir(workspace.path(""))
        .output()
        .unwrap()
}

/// The errors of a command for which a write fails once a file has so many blocks of 512 bytes.
fn on_a_full_disk(workspace: &Workspace, blocks: usize, arguments: &str) -> String {
    let limits = format!("trap '' XFSZ; ulimit -f {blocks}");
    let exit = limited(workspace, &limits, arguments);
    let errors = String::from_utf8(exit.stderr).unwrap();
    assert_eq!(exit.status.code(), Some(1), "{errors}");
    errors
}

fn files(workspace: &Workspace, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = WalkDir::new(workspace.path(folder))
        .into_iter()
        .map(Result::unwrap);
    let paths = entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path());
    paths
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

/// Finishes the experiment, checks it against one that nothing disturbed, and gives its progress.
fn finish(workspace: &Workspace) -> String {
    let (exit, undisturbed) = (workspace.command(RUN), Workspace::new(TRIAL));
    undisturbed.stdout(RUN);
    assert_eq!(
        workspace.output("class-scores.csv"),
        undisturbed.output("class-scores.csv")
    );
    String::from_utf8(exit.stderr).unwrap()
}

#[test]
fn a_full_disk_costs_no_finished_run_and_no_report() {
    let workspace = Workspace::new(TRIAL);
    workspace.stdout(&format!("{RUN} --seeds 1"));
    let report = files(&workspace, "results/trial");

    // There is no room for a run.
    let errors = on_a_full_disk(&workspace, 8, &format!("{RUN} --seeds 2"));
    assert_contains(
        &errors,
        &["seed 1: mean F", "cannot write results/.store/runs/"],
    );
    assert!(files(&workspace, "results/trial") == report);

    // There is room for the runs and the tables, but not for the page.
    let errors = on_a_full_disk(&workspace, 24, &format!("{RUN} --seeds 2"));
    assert_contains(
        &errors,
        &["1 runs done, 1 reused", "cannot write results/trial/"],
    );
    assert!(files(&workspace, "results/trial") == report);

    assert_contains(&finish(&workspace), &["6 runs done, 2 reused"]);
}

#[test]
fn a_full_disk_or_a_kill_during_the_write_leaves_the_earlier_output_of_label() {
    let workspace = Workspace::new("");
    let point = |index: u32| format!("{},{},{}\n", index % 20, index / 20, index / 200 * 9);
    workspace.write(
        "cloud.csv",
        &format!("x,y,z\n{}", String::from_iter((0..400).map(point))),
    );
    workspace.write("clicks.csv", "x,y,z,label\n0,0,0,ground\n0,19,9,roof");
    for out in ["out.csv", "out.ply", "out.las", "out.laz"] {
        workspace.write(out, "earlier");
        let before = files(&workspace, "");
        let label = format!("label cloud.csv --labels clicks.csv --method forest -o {out}");
        assert_contains(
            &on_a_full_disk(&workspace, 1, &label),
            &["cannot write", out],
        );
        if cfg!(target_os = "linux") {
            // Without the trap, the write that passes the limit kills it.
            let exit = limited(&workspace, "ulimit -c 0; ulimit -f 1", &label);
            assert_eq!(exit.status.code(), None);
        }
        assert!(files(&workspace, "") == before, "{out}");
    }
}

#[test]
fn a_folder_that_cannot_be_written_is_refused_before_any_run() {
    // Permissions do not stop root, but a file in the way does.
    let workspace = Workspace::new(TRIAL);
    let exit = workspace.command(&format!("{RUN} --out trial.toml/results"));
    let errors = String::from_utf8(exit.stderr).unwrap();
    assert_contains(&errors, &["cannot write trial.toml/results"]);
    assert!(exit.status.code() == Some(1) && !errors.contains("mean F"));
}

#[test]
fn ctrl_c_keeps_the_finished_runs() {
    let workspace = Workspace::new(TRIAL);
    let mut run = workspace.program(&format!("{RUN} --seeds 200"));
    let mut run = run
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(run.stderr.take().unwrap()).lines();
    lines
        .find(|line| line.as_ref().unwrap().contains("seed 7: mean F"))
        .unwrap()
        .unwrap();
    // A shell that starts the tests in the background makes them ignore SIGINT, so SIGTERM follows.
    let signals = format!("kill -INT {0}; kill -TERM {0}", run.id());
    Command::new("sh").args(["-c", &signals]).output().unwrap();
    assert!(!run.wait().unwrap().success());
    assert_contains(&finish(&workspace), &["0 runs done, 8 reused"]);
}

#[test]
fn two_runners_of_one_experiment_leave_its_whole_table() {
    let workspace = Workspace::new(TRIAL);
    std::thread::scope(|scope| {
        scope.spawn(|| workspace.stdout(RUN));
        scope.spawn(|| workspace.stdout(RUN));
    });
    assert_eq!(workspace.column("scores.csv", "status"), ["ok"; 8]);
    assert_contains(&finish(&workspace), &["0 runs done, 8 reused"]);
}
