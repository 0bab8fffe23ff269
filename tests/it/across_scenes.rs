//! The summary of several scenes.

use pointbench::MethodError;

use crate::support::{Workspace, assert_contains, method, small_methods};

/// Tiles with ten points of lawn, and a roof that grows from tile to tile.
fn tiles(count: usize, datasets: &str) -> Workspace {
    let workspace = Workspace::new(&format!(
        "datasets = [{datasets}]\nseeds = 2\nrenders = false\n[set]\nlabels = 1"
    ));
    let catalogue = "['tile-*']\nradius = 1\nsource.cloud.file = 'tiles/*.csv'\n";
    workspace.write(
        "catalogue.toml",
        &format!("{catalogue}{}", crate::support::CATALOGUE),
    );
    for tile in 0..count {
        let line = |x: usize| format!("{x},0,{}\n", if x < 10 { "0,lawn" } else { "90,roof" });
        let lines = String::from_iter((0..12 + tile).map(line));
        workspace.write(
            &format!("data/tiles/{tile}.csv"),
            &format!("x,y,z,label\n{lines}"),
        );
    }
    workspace
}

#[test]
fn the_report_opens_with_means_pooled_scores_and_ranks() {
    let workspace = tiles(6, "'tile-*'");
    let picky = method("picky", |task, _| match task.cloud.points.len() {
        12 => Err(MethodError::failed("too small")),
        points => Ok(vec![1; points].into_iter().collect()),
    });
    workspace.run(small_methods().with_entry(picky));
    let column = |name| workspace.column("across-scenes.csv", name);
    assert_eq!(column("scenes"), ["6", "6", "5"]);
    assert_eq!(column("mean_rank"), ["1.0000", "2.0000", ""]);
    // `first` calls everything lawn: 9 scored points on each tile, against 1 to 6 of the roof.
    let mean_f = (1..=6)
        .map(|roof| 900.0 / f64::from(18 + roof))
        .sum::<f64>()
        / 6.0;
    assert_eq!(column("mean_f"), ["100.0000", &format!("{mean_f:.4}"), ""]);
    assert_eq!(column("pooled_mean_iou"), ["100.0000", "36.0000", ""]);
    assert_eq!(workspace.column("rank-tests.csv", "holm_p"), ["3.1250e-2"]);

    assert_eq!(
        workspace.output("table.md").lines().nth(2),
        Some("## Summary of 6 scenes")
    );
    let page = workspace.output("index.html");
    let places = [
        "Summary of 6 scenes",
        "critical-difference.pdf",
        "mean scores and time",
    ]
    .map(|text| page.find(text).unwrap());
    assert!(places.is_sorted());
    assert_contains(&page, &["level: 1 of 1.", "thick bar"]);
    assert_contains(
        &workspace.output("critical-difference.svg"),
        &[">nearest<", ">(2.00)<"],
    );
}

#[test]
fn other_classes_are_not_pooled_and_one_scene_has_no_summary() {
    let workspace = tiles(1, "'tile-0', 'yard', 'rellis'");
    workspace.run(small_methods());
    let table = workspace.output("table.md");
    assert_contains(
        &table,
        &[
            "Summary of 2 scenes",
            "leaves out rellis",
            "takes at least 6 scenes",
        ],
    );
    assert!(!table.contains("Pooled"));
    assert_contains(
        &workspace.output("critical-difference.svg"),
        &["Too few scenes"],
    );
    assert!(!workspace.output("index.html").contains("thick bar"));

    workspace.write(
        "trial.toml",
        "datasets = ['yard']\nseeds = 1\nrenders = false",
    );
    workspace.run(small_methods());
    assert!(!workspace.output("table.md").contains("Summary"));
    assert!(
        !workspace
            .path("results/trial/critical-difference.svg")
            .exists()
    );
}
