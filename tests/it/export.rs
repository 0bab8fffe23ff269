//! `export`, and the confusion counts.

use std::collections::HashMap;

use pointbench::internals::experiment::Draw;

use crate::support::{Workspace, assert_contains};

const EXPORT: &str = "export results/trial --dataset street --seed 1";

fn with_runs() -> Workspace {
    let workspace = Workspace::new(
        "datasets = ['street']\nmethods = ['forest']\nseeds = 2\nrenders = false\n[set]\nscene_points = 5000\nlabels = [2, 3]",
    );
    workspace.stdout("run trial.toml");
    workspace
}

fn rows(workspace: &Workspace, name: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(workspace.path(name))
        .unwrap()
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn an_exported_run_has_the_counts_of_its_report() {
    let workspace = with_runs();
    workspace.stdout(&format!(
        "{EXPORT} --method forest --set labels=3 -o out.csv"
    ));
    assert!(
        std::fs::read(workspace.path("out.csv"))
            .unwrap()
            .starts_with(b"x,y,z,label,truth,given\n")
    );
    let points = rows(&workspace, "out.csv");
    let mut counts = rows(&workspace, "results/trial/confusion.csv");
    counts.retain(|row| row["seed"] == "1" && row["params"].contains("labels=3"));
    for row in &counts {
        let is_counted = |point: &&HashMap<_, String>| {
            point["given"] == "0"
                && point["truth"] == row["truth"]
                && point["label"] == row["label"]
        };
        assert_eq!(
            points.iter().filter(is_counted).count().to_string(),
            row["points"]
        );
    }
    assert_eq!(
        counts
            .iter()
            .map(|row| row["points"].parse::<usize>().unwrap())
            .sum::<usize>(),
        5000 - 18
    );
}

#[test]
fn every_format_has_the_labels_the_truth_and_the_draw() {
    let workspace = with_runs();
    for name in ["out.csv", "out.ply", "out.laz"] {
        workspace.stdout(&format!(
            "{EXPORT} --method forest --set labels=3 -o {name}"
        ));
    }
    for name in ["out.ply", "out.laz"] {
        assert_contains(
            &workspace.stdout(&format!("score {name} out.csv")),
            &["mean_f 100.00"],
        );
    }
    assert_contains(
        &workspace.stdout("score out.ply out.csv --label-field truth --label-field truth"),
        // The truth in PLY is a code, so only the classes with standard codes match by name.
        &[
            "building       1293     100.00  100.00",
            "ground         3172     100.00  100.00",
        ],
    );
    let las = las::Reader::from_path(workspace.path("out.laz"))
        .unwrap()
        .read_all()
        .unwrap();
    for (point, row) in las
        .points()
        .map(Result::unwrap)
        .zip(rows(&workspace, "out.csv"))
    {
        assert_eq!(point.is_key_point, row["given"] == "1");
        assert_eq!(
            point.user_data == u8::from(point.classification),
            row["truth"] == row["label"]
        );
        assert!(point.color.is_some());
    }
}

#[test]
fn a_draw_is_exported_without_any_run() {
    let workspace = Workspace::new("");
    workspace.stdout(
        "export --dataset yard --catalogue catalogue.toml --seed 4 --set labels=5 -o draw.csv",
    );
    let points = rows(&workspace, "draw.csv");
    let mut drawn = Draw::new(&workspace.load("yard").unwrap(), 5, 4)
        .unwrap()
        .task()
        .labelled_indices();
    drawn.sort_unstable();
    assert_eq!(
        Vec::from_iter((0..80).filter(|&point| points[point]["given"] == "1")),
        drawn
    );
    assert!(points.iter().all(|point| point["label"].is_empty()));
}

#[test]
fn an_ambiguous_or_absent_run_and_the_scenes_own_file_are_refused() {
    let workspace = with_runs();
    workspace.write(
        "catalogue.toml",
        "[own]\nradius = 1\nlabels = 1\nsource.cloud.file = 'own.csv'",
    );
    workspace.write("own.csv", "x,y,z,label\n0,0,0,a\n1,0,0,a\n");
    for (arguments, cause) in [
        (
            format!("{EXPORT} --method forest -o out.csv"),
            "choose with --set among: labels=2",
        ),
        (format!("{EXPORT} --method crf -o out.csv"), "has none with"),
        (
            "export --dataset own --catalogue catalogue.toml -o own.csv".to_owned(),
            "also an input",
        ),
    ] {
        assert_contains(
            &String::from_utf8_lossy(&workspace.command(&arguments).stderr),
            &[cause],
        );
    }
}
