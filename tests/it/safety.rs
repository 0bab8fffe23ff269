//! Under the defaults, no score is wrong and no finished work is lost.

use std::fs;
use std::process::Command;

use pointbench::{LabelledPoint, Output, Registry, Round};

use crate::support::{CATALOGUE, SCAN, Workspace, assert_contains, method, nearest, scan};

const RUN: &str = "run trial.toml --catalogue catalogue.toml --device cpu";
const FOREST: &str = "datasets = ['yard']\nmethods = ['forest']\nseeds = 2\n";

/// The exit status and the standard error of `run`.
fn run(workspace: &Workspace, arguments: &str) -> (i32, String) {
    let exit = workspace.command(format!("{RUN} {arguments}").trim_end());
    (
        exit.status.code().unwrap(),
        String::from_utf8(exit.stderr).unwrap(),
    )
}

/// Adds `yard2`, a copy of `yard` in a folder of its own.
fn with_two_scenes(trial: &str) -> Workspace {
    let workspace = Workspace::new(trial);
    workspace.write(
        "catalogue.toml",
        &(CATALOGUE.to_owned() + &CATALOGUE.replace("yard", "yard2")),
    );
    workspace.write(
        &SCAN.replace("yard", "yard2"),
        &scan().replace(" 50 ", " 40 "),
    );
    workspace
}

#[test]
fn the_order_of_the_points_says_nothing_about_their_classes() {
    let workspace = Workspace::new("datasets = ['sorted']\nseeds = 1\nrenders = false");
    workspace.write(
        "catalogue.toml",
        "[sorted]\nradius = 1\nsource.cloud.file = 'sorted.csv'",
    );
    let row = |index: u32| format!("{},{},0,{}\n", index % 100, index / 100, index / 1000);
    workspace.write(
        "data/sorted.csv",
        &format!("x,y,z,label\n{}", String::from_iter((0..4000).map(row))),
    );
    let by_index = method("by-index", |task, _| {
        let class = |index: usize| {
            task.labelled
                .iter()
                .min_by_key(|point| point.index.abs_diff(index))
                .map(|point| point.class)
        };
        Ok((0..task.cloud.points.len()).map(class).collect())
    });
    workspace.run(
        Registry::default()
            .with_entry(by_index)
            .with_entry(method("nearest", nearest)),
    );
    let scores = Vec::from_iter(
        workspace
            .column("table.csv", "mean_f")
            .iter()
            .map(|cell| cell.parse::<f64>().unwrap()),
    );
    assert!(scores[0] < 30.0 && scores[1] > 70.0, "{scores:?}");
}

#[test]
fn labels_and_rounds_come_back_in_the_order_of_the_scene() {
    let workspace = Workspace::new("datasets = ['yard']\nseeds = 1\ntrace = ['rounds']");
    let in_rounds = method("rounds", |task, context| {
        let output = nearest(task, context)?;
        let is_roof =
            |&LabelledPoint { index, class }| (task.cloud.points[index][2] > 0.0) == (class == 1);
        assert!(task.labelled.iter().all(is_roof));
        let accepted = Vec::from_iter(
            output
                .labels
                .iter()
                .map(|label| label.filter(|&class| class == 1)),
        );
        context.report(Round {
            accepted: &accepted,
            flags: &[],
            if_stopped: &|| Ok(Output::clone(&output)),
        })?;
        Ok(output)
    });
    workspace.run(Registry::default().with_entry(in_rounds));
    let store = workspace.store();
    let stored = store
        .run(&store.manifest("trial").unwrap().runs[0].key)
        .unwrap()
        .unwrap()
        .1;
    assert_eq!(
        stored.labels,
        [vec![Some(0); 60], vec![Some(1); 20]].concat()
    );
    assert_eq!(stored.waited, [vec![1; 60], vec![0; 20]].concat());
    assert_eq!(
        workspace.column("rounds.csv", "mean_f_if_stopped"),
        ["100.0000"]
    );
}

#[test]
fn an_ontology_that_is_edited_during_the_command_is_not_used() {
    let trial = |file: &std::path::Path| {
        format!(
            "datasets = ['street']\nseeds = 1\nrenders = false\nmethods = ['editor', 'knowledge']\n[set]\nscene_points = 20000\nontology = {file:?}"
        )
    };
    let [edited, untouched] = [true, false].map(|edits| {
        let workspace = Workspace::new("");
        let (file, original) = (
            workspace.path("mine.ttl"),
            include_str!("../../ontologies/street.ttl"),
        );
        workspace.write("mine.ttl", original);
        workspace.write("trial.toml", &trial(&file));
        let editor = method("editor", move |task, context| {
            if edits {
                fs::write(&file, original.replace("\"ground\"", "\"soil\"")).unwrap();
            }
            nearest(task, context)
        });
        assert_eq!(
            workspace
                .run(Registry::built_in().with_entry(editor))
                .finished,
            2
        );
        workspace.column("scores.csv", "mean_f")
    });
    assert_eq!(edited, untouched);
}

#[test]
fn a_scene_that_is_edited_during_the_command_is_not_scored_under_its_old_hash() {
    let workspace = with_two_scenes("datasets = ['yard', 'yard2']\nseeds = 1\nrenders = false");
    let file = workspace.path(&SCAN.replace("yard", "yard2"));
    let editor = method("editor", move |task, context| {
        fs::write(&file, scan().replace(" 50 ", " 30 ")).unwrap();
        nearest(task, context)
    });
    workspace.run(Registry::default().with_entry(editor));
    assert_eq!(
        workspace.column("scores.csv", "status"),
        [
            "ok",
            "failed: the scene's files changed after the command started"
        ]
    );
}

#[test]
fn a_damaged_scene_does_not_stop_the_others() {
    let workspace =
        with_two_scenes("datasets = ['yard', 'yard2']\nmethods = ['forest']\nseeds = 1");
    workspace.write(SCAN, "1 2 three 1200 2\n");
    let (status, errors) = run(&workspace, "");
    assert_eq!(status, 1);
    assert_contains(&errors, &["scan.xyz_label_conf, line 1", "1 runs done"]);
    let statuses = workspace.column("scores.csv", "status");
    assert!(
        statuses[0].starts_with("not run") && statuses[1] == "ok",
        "{statuses:?}"
    );
}

#[test]
fn both_forms_of_a_thinned_part_are_read_and_named() {
    let workspace = Workspace::new(FOREST);
    let catalogue = CATALOGUE
        .replace("points = 80", "points = 80, thinned = ['ground']")
        .replace("1401]", "1401], points = 20");
    workspace.write("catalogue.toml", &catalogue);
    let without = |lines: std::ops::Range<usize>| {
        String::from_iter(
            scan()
                .split_inclusive('\n')
                .enumerate()
                .filter(|(line, _)| !lines.contains(line))
                .map(|line| line.1),
        )
    };
    for (text, note) in [
        (scan(), "scan is the whole file"),
        (
            without(1..31),
            "scan is the thinned file, with 50 of 80 points",
        ),
    ] {
        workspace.write(SCAN, &text);
        assert_eq!(run(&workspace, "").0, 0);
        assert_contains(&workspace.output("table.md"), &[note]);
    }
    workspace.write(SCAN, &without(79..99));
    assert_contains(&run(&workspace, "").1, &["class `roof`", "cut off"]);
}

#[test]
fn a_key_that_is_set_twice_is_swept_or_refused() {
    let workspace = Workspace::new(FOREST);
    assert_eq!(run(&workspace, "--set labels=5 --set labels=10").0, 0);
    assert_eq!(
        workspace.column("table.csv", "settings"),
        ["labels=5", "labels=10"]
    );
    let exit = workspace.command("label none.csv -o out.csv --set trees=5 --set trees=10");
    assert_contains(
        &String::from_utf8_lossy(&exit.stderr),
        &["`trees` is set twice"],
    );
}

#[test]
fn keeping_the_files_of_methods_that_have_none_is_refused() {
    let (status, errors) = run(&Workspace::new(FOREST), "--keep kept");
    assert_eq!(status, 1);
    assert_contains(&errors, &["no files to keep for `forest`"]);
}

#[test]
fn a_forgotten_data_folder_costs_no_finished_row() {
    let workspace =
        with_two_scenes("datasets = ['yard', 'yard2']\nmethods = ['forest']\nseeds = 2");
    run(&workspace, "");
    let scores = workspace.output("scores.csv");
    let is_unchanged = || workspace.output("scores.csv") == scores;

    // Nothing can run.
    fs::create_dir(workspace.path("empty")).unwrap();
    let (status, errors) = run(&workspace, "--data-dir empty");
    assert!(status == 1 && is_unchanged(), "{errors}");

    // One scene can, and the store has the other's rows.
    fs::remove_dir_all(workspace.path("data/yard2")).unwrap();
    assert!(run(&workspace, "").0 == 0 && is_unchanged());
    fs::remove_dir_all(workspace.path("results/trial")).unwrap();
    workspace.stdout("report results");
    assert!(is_unchanged());

    // Only the tables have them, as in a fresh clone.
    fs::remove_dir_all(workspace.path("results/.store")).unwrap();
    assert_contains(&run(&workspace, "").1, &["trial/incomplete"]);
    assert!(is_unchanged());
    assert_contains(&workspace.output("incomplete/scores.csv"), &["not run"]);
}

#[test]
fn an_upgrade_says_what_it_runs_again_and_shows_the_old_rows_meanwhile() {
    let workspace = Workspace::new(FOREST);
    // A library user's method has another build than the built-in one of the same name.
    workspace.run(Registry::default().with_entry(pointbench::MethodEntry::new(
        "forest",
        |_: &mut pointbench::internals::methods::forest::PointwiseForest, _| Ok(nearest),
    )));
    let old = workspace.column("scores.csv", "build");
    let (_, errors) = run(&workspace, "--shard 1/2");
    assert_contains(
        &errors,
        &[
            "reusing 0 runs, running 1",
            "1: the code of `forest` has changed",
        ],
    );
    let builds = workspace.column("scores.csv", "build");
    assert!(builds[0] != old[0] && builds[1] == old[1]);
    assert_eq!(workspace.column("scores.csv", "status"), ["ok"; 2]);
    assert_contains(&workspace.output("table.md"), &["other code"]);

    workspace.write(SCAN, &scan().replace(" 50 ", " 30 "));
    assert_contains(
        &run(&workspace, "--seeds 3").1,
        &["2: the scene `yard` has changed", "1: not in the store"],
    );
}

#[test]
fn a_shard_loads_only_its_own_scenes() {
    let workspace =
        with_two_scenes("datasets = ['yard', 'yard2']\nmethods = ['forest']\nseeds = 1");
    let other = SCAN.replace("yard", "yard2");
    let intact = fs::read(workspace.path(&other)).unwrap();
    workspace.write(&other, "not a scan");
    let (status, errors) = run(&workspace, "--shard 1/2");
    assert!(status == 0 && !errors.contains("yard2"), "{errors}");
    workspace.write(&other, &intact);
    assert_eq!(run(&workspace, "--shard 2/2").0, 0);
    assert_eq!(workspace.column("scores.csv", "status"), ["ok"; 2]);
    assert!(workspace.path("results/trial/labels-on-yard.png").exists());
}

#[test]
fn exhausted_memory_is_one_line_with_advice() {
    let workspace = Workspace::new("");
    let exit = Command::new("sh")
        .args(["-c", "ulimit -v 1500000; exec \"$0\" run --method forest --threads 2 --device cpu --set scene_points=50000000"])
        .arg(env!("CARGO_BIN_EXE_pointbench"))
        .current_dir(workspace.path(""))
        .output()
        .unwrap();
    let errors = String::from_utf8(exit.stderr).unwrap();
    assert_eq!(
        (exit.status.code(), errors.lines().count()),
        (Some(1), 1),
        "{errors}"
    );
    assert_contains(&errors, &["out of memory", "--max-points"]);
}
