//! What the tables and the exit status say of scenes that are missing or only stand in.

use crate::support::{CATALOGUE, Workspace, assert_contains, small_methods};

#[test]
fn a_missing_scene_is_a_row_and_the_others_run() {
    let workspace = Workspace::new(
        "datasets = ['semantic3d-domfountain1', 'yard', 's3dis-area5-hallway6']\nmethods = ['nearest']\nseeds = 1",
    );
    assert_eq!(workspace.run(small_methods()).finished, 1);
    let status = workspace.column("scores.csv", "status");
    assert_eq!(status[1], "ok");
    let folder = workspace.path("").display().to_string();
    for file in ["scores.csv", "table.md", "index.html"] {
        assert!(!workspace.output(file).contains(&folder), "{file}");
    }
    assert_contains(
        &status[0],
        &["not run: ", "data fetch semantic3d-domfountain1"],
    );
    assert_contains(
        &status[2],
        &["not run: ", "form", "Aligned_Version.zip", "--data-dir"],
    );
    assert_contains(
        &workspace.output("table.md"),
        &[
            "(data not present)",
            "| not run |",
            "15 labels per class on yard",
            "30 labels per class on semantic3d",
        ],
    );
}

#[test]
fn the_exit_fails_only_if_nothing_ran() {
    let workspace = Workspace::new("");
    let run =
        "run --catalogue catalogue.toml --method forest --seeds 1 --threads 1 --dataset kitti-00";
    let alone = workspace.command(run);
    assert_eq!(alone.status.code(), Some(1));
    assert_contains(
        &String::from_utf8(alone.stderr).unwrap(),
        &["Register at", "nothing ran"],
    );
    assert_contains(
        &workspace.stdout(&format!("{run} --dataset yard")),
        &["not run", "yard (80 points)"],
    );
}

#[test]
fn a_stand_in_is_marked_beside_its_scores_and_a_scene_sets_its_labels() {
    let workspace = Workspace::new("datasets = ['yard']\nmethods = ['nearest']\nseeds = 1");
    let keys = "radius = 0.5\nlabels = 3\nstand_in = 'another yard'";
    workspace.write("catalogue.toml", &CATALOGUE.replace("radius = 0.5", keys));
    workspace.run(small_methods());
    for file in ["table.md", "table.tex"] {
        assert_contains(
            &workspace.output(file),
            &["yard (stand-in, 80 points)", "is a stand-in: another yard"],
        );
    }
    assert_contains(&workspace.output("class-f.svg"), &["stand-in"]);
    for file in ["scores.csv", "table.csv"] {
        assert_eq!(workspace.column(file, "stand_in"), ["another yard"]);
    }
    assert_contains(&workspace.column("scores.csv", "params")[0], &["labels=3"]);
}
