//! Grids, reuse, failures and shared work, with methods added through the public registry.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::thread::sleep;
use std::time::{Duration, Instant};

use pointbench::internals::experiment::{Overrides, RunCounts};
use pointbench::{MethodError, Registry};

use crate::support::{
    SCAN, Workspace, assert_contains, method, nearest, scan, setting, small_methods,
};

const TWO_DRAWS: &str = "datasets = ['yard']\nseeds = 2\n";

fn tally(finished: usize, reused: usize, failed: usize) -> RunCounts {
    RunCounts {
        reused,
        finished,
        failed,
        ..RunCounts::default()
    }
}

#[test]
fn any_keys_can_be_swept_in_a_grid() {
    let workspace = Workspace::new(
        "datasets = ['yard']\nseeds = 1\n[set]\nlabels = [5, 15]\nsteps = 7\n[method.first]\nradius = [0.5, 2, 2.0]\nsteps = 1",
    );
    assert_eq!(workspace.run(small_methods()), tally(6, 0, 0));
    let expected = [
        "flavour=plain labels=5 steps=7",
        "flavour=plain labels=15 steps=7",
        "flavour=plain labels=5 radius=0.5",
        "flavour=plain labels=5 radius=2",
        "flavour=plain labels=15 radius=0.5",
        "flavour=plain labels=15 radius=2",
    ];
    assert_eq!(workspace.column("table.csv", "settings"), expected);
    assert_eq!(
        workspace.column("scores.csv", "params")[4],
        "draw=random flavour=plain labels=15 radius=0.5 steps=1"
    );
}

#[test]
fn set_wins_over_the_file() {
    let workspace = Workspace::new(
        "datasets = ['yard']\nseeds = 1\n[set]\nsteps = [2, 3]\n[method.first]\nsteps = 4",
    );
    workspace
        .try_run(small_methods(), &setting("steps", "9"))
        .unwrap();
    assert_eq!(
        workspace.column("table.csv", "settings"),
        ["flavour=plain steps=9"; 2]
    );
}

#[test]
fn a_run_is_reused_until_its_values_or_its_scene_change() {
    let workspace = Workspace::new(TWO_DRAWS);
    assert_eq!(workspace.run(small_methods()), tally(4, 0, 0));
    let scores = workspace.output("scores.csv");
    assert_eq!(
        workspace
            .try_run(small_methods(), &setting("radius", "0.50"))
            .unwrap(),
        tally(0, 4, 0)
    );
    assert_eq!(workspace.output("scores.csv"), scores);

    assert_eq!(
        workspace
            .try_run(small_methods(), &setting("radius", "0.6"))
            .unwrap(),
        tally(4, 0, 0)
    );
    workspace.write(SCAN, &scan().replacen("0.5 0 0", "0.6 0 0", 1));
    assert_eq!(
        workspace
            .try_run(small_methods(), &setting("radius", "0.5"))
            .unwrap(),
        tally(4, 0, 0)
    );
    assert_eq!(
        workspace.column("scores.csv", "seed").len(),
        4,
        "runs on the old scene are gone"
    );
}

#[test]
fn a_narrower_run_shows_its_own_rows_and_loses_nothing() {
    let workspace = Workspace::new(TWO_DRAWS);
    workspace.run(small_methods());
    let table = workspace.output("table.md");
    let narrower = Overrides {
        methods: vec!["first".into()],
        seeds: Some(1),
        ..Overrides::default()
    };
    assert_eq!(
        workspace.try_run(small_methods(), &narrower).unwrap(),
        tally(0, 1, 0)
    );
    assert_eq!(workspace.column("scores.csv", "method"), ["first"]);
    assert_eq!(workspace.run(small_methods()), tally(0, 4, 0));
    assert_eq!(workspace.output("table.md"), table);

    // Without their store, as in a fresh clone, the tables cannot be made again, so they are set aside.
    fs::remove_dir_all(workspace.path("results/.store")).unwrap();
    workspace.try_run(small_methods(), &narrower).unwrap();
    assert_eq!(workspace.column("scores.csv", "method"), ["first"]);
    let kept = fs::read_dir(workspace.path("results/.store/replaced"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(
        fs::read_to_string(kept.path().join("table.md")).unwrap(),
        table
    );
}

#[test]
fn a_failure_is_a_row_and_is_tried_again() {
    let registry = || {
        Registry::default()
            .with_entry(method("panics", |_, context| {
                panic!("seed {}", context.seed())
            }))
            .with_entry(method("refuses", |_, _| {
                Err(MethodError::Unsuitable("no colour".into()))
            }))
            .with_entry(method("short", |_, _| Ok([0].into_iter().collect())))
            .with_entry(method("stray", |task, _| {
                Ok(task.cloud.points.iter().map(|_| 2).collect())
            }))
            .with_entry(method("nearest", nearest))
    };
    let workspace = Workspace::new("datasets = ['yard']\nseeds = 1");
    assert_eq!(workspace.run(registry()), tally(1, 0, 4));
    let expected = [
        "failed: the method panicked: seed 0",
        "failed: no colour",
        "failed: the method returned 1 labels for 80 points",
        "failed: the method returned class 2, which the scene does not have",
        "ok",
    ];
    assert_eq!(workspace.column("scores.csv", "status"), expected);
    assert_eq!(
        workspace.column("scores.csv", "mean_f"),
        ["", "", "", "", "100.0000"]
    );
    assert_contains(
        &workspace.output("table.md"),
        &["| 0 of 1 | failed |", "on yard: failed: no colour."],
    );
    assert_eq!(workspace.run(registry()), tally(0, 1, 4));
}

#[test]
fn every_method_gets_the_same_draw_for_a_seed() {
    let draws = Arc::new(Mutex::new(Vec::new()));
    let spy = |name| {
        let draws = Arc::clone(&draws);
        method(name, move |task, context| {
            draws
                .lock()
                .unwrap()
                .push((context.seed(), task.labelled.to_vec()));
            nearest(task, context)
        })
    };
    Workspace::new(TWO_DRAWS).run(
        Registry::default()
            .with_entry(spy("a"))
            .with_entry(spy("b")),
    );
    let draws = draws.lock().unwrap();
    assert_eq!((&draws[0], &draws[2]), (&draws[1], &draws[3]));
    assert_eq!((draws[0].0, draws[2].0, draws[0].1.len()), (0, 1, 30));
    assert_ne!(draws[0].1, draws[2].1);
}

#[test]
fn shared_work_is_done_once_charged_to_all_and_freed_with_its_draw() {
    static FOR_SCENE: AtomicUsize = AtomicUsize::new(0);
    static FOR_DRAWS: Mutex<Vec<Weak<u64>>> = Mutex::new(Vec::new());
    let sharer = |name| {
        method(name, |task, context| {
            context.cached(task.cloud, (), |(), _, _| {
                sleep(Duration::from_millis(100));
                Ok(FOR_SCENE.fetch_add(1, SeqCst))
            })?;
            let own = context.cached_for_draw(task, (), |(), _, context| Ok(context.seed()))?;
            let mut earlier = FOR_DRAWS.lock().unwrap();
            let alive: Vec<_> = earlier.iter().filter_map(Weak::upgrade).collect();
            assert_eq!((*own, alive.len()), (context.seed(), earlier.len() % 2));
            earlier.push(Arc::downgrade(&own));
            nearest(task, context)
        })
    };
    let workspace = Workspace::new(TWO_DRAWS);
    assert_eq!(
        workspace.run(
            Registry::default()
                .with_entry(sharer("a"))
                .with_entry(sharer("b"))
        ),
        tally(4, 0, 0)
    );
    assert_eq!(FOR_SCENE.load(SeqCst), 1);
    assert!(
        workspace
            .column("scores.csv", "seconds")
            .iter()
            .all(|seconds| seconds.parse::<f64>().unwrap() >= 0.1)
    );
}

#[test]
fn only_runs_on_the_device_go_at_once_and_the_report_says_so() {
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    let waits_for_its_twin = method("device-twin", |task, context| {
        STARTED.fetch_add(1, SeqCst);
        let start = Instant::now();
        while STARTED.load(SeqCst) < 2 {
            assert!(start.elapsed() < Duration::from_secs(20));
            sleep(Duration::from_millis(1));
        }
        nearest(task, context)
    });
    let mut workspace = Workspace::new(TWO_DRAWS);
    workspace.concurrent_runs = 4;
    assert_eq!(
        workspace.run(small_methods().with_entry(waits_for_its_twin)),
        tally(6, 0, 0)
    );
    assert_eq!(
        workspace.column("table.csv", "concurrent_runs"),
        ["1", "1", "2"]
    );
    assert_contains(
        &workspace.output("table.md"),
        &["device-twin on yard: timed with up to 2 runs"],
    );
}

#[test]
fn a_damaged_run_is_shown_as_not_run_and_then_done_again() {
    let workspace = Workspace::new(TWO_DRAWS);
    workspace.run(small_methods());
    let entries = |folder| {
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let files = entries(workspace.path("results/.store/runs")).flat_map(entries);
    files.for_each(|path| fs::write(path, "pointbench").unwrap());
    assert_contains(
        &workspace.stdout("report results"),
        &["0 of 2  not run", "damaged"],
    );
    assert_eq!(workspace.run(small_methods()), tally(4, 0, 0));
}
