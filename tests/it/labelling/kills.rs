//! `train` and a folder's `label`, killed at random moments.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use pointbench::internals::support::random::generator;
use rand::Rng;

use super::town::{self, town};
use crate::mutations::rounds;
use crate::support::Workspace;

const FOREST: &str = "--labels clicks.csv --method forest --set trees=5 --threads 1";

fn timed(workspace: &Workspace, arguments: &str) -> Duration {
    let start = Instant::now();
    workspace.stdout(arguments);
    start.elapsed()
}

/// Starts a command, and kills it at some moment `within` this time.
fn kill(workspace: &Workspace, arguments: &str, within: Duration, round: u64) {
    let mut program = workspace.program(arguments);
    let program = program.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = program.spawn().unwrap();
    std::thread::sleep(within.mul_f64(generator(0, "kill", round).random()));
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn a_killed_train_leaves_the_earlier_model_or_the_new_one() {
    let workspace = town::workspace(&town(1000));
    let train = format!("train tiles {FOREST} -o town.model");
    let read = || fs::read(workspace.path("town.model")).unwrap();
    workspace.stdout(&format!("{train} --seed 1"));
    let earlier = read();
    let (time, new) = (timed(&workspace, &train), read());
    assert!(earlier != new);
    for round in 0..rounds() / 10 {
        workspace.write("town.model", &earlier);
        kill(&workspace, &train, time, round);
        assert!([&earlier, &new].contains(&&read()), "round {round}");
    }
    workspace.stdout(&train);
    assert!(read() == new);
}

#[test]
fn a_killed_label_leaves_only_whole_tiles_and_goes_on_to_the_same_ones() {
    let workspace = town::workspace(&town(2000));
    let label = |folder: &str| format!("label tiles {FOREST} --max-points 1000 -o {folder}");
    let read = |folder: &str, tile| fs::read(workspace.path(&format!("{folder}/{tile}.las"))).ok();
    let time = timed(&workspace, &label("undisturbed"));
    for series in 0..rounds().div_ceil(50) {
        let folder = &format!("out{series}");
        for round in 4 * series..4 * (series + 1) {
            kill(&workspace, &label(folder), time / 2, round);
            for tile in 0..9 {
                let found = read(folder, tile);
                let is_whole = found.is_none() || found == read("undisturbed", tile);
                assert!(is_whole, "round {round}, tile {tile}");
            }
        }
        workspace.stdout(&label(folder));
        assert!((0..9).all(|tile| read(folder, tile) == read("undisturbed", tile)));
    }
}
