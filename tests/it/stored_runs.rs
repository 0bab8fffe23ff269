//! Runs that a released version stored still open.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::support::Workspace;

/// `tests/data/format-1` was written by version 0.1.0, from the experiment beside it.
#[test]
fn a_store_of_format_1_reports_the_same_scores() {
    let (workspace, saved) = (Workspace::new(""), Path::new("tests/data/format-1"));
    let files = WalkDir::new(saved.join("store"))
        .into_iter()
        .map(Result::unwrap);
    for file in files.filter(|entry| entry.file_type().is_file()) {
        let name = file.path().strip_prefix(saved).unwrap().display();
        workspace.write(&format!("results/.{name}"), &fs::read(file.path()).unwrap());
    }
    workspace.stdout("report results");
    let report = workspace.path("results/format-1");
    for name in ["scores.csv", "class-scores.csv", "rounds.csv"] {
        let [now, then] =
            [&report, saved].map(|folder| fs::read_to_string(folder.join(name)).unwrap());
        assert_eq!(now, then, "{name}");
    }
    // These need the stored labels and rounds, and the scene with the hash that it had.
    assert!(report.join("labels.png").exists() && report.join("stages.png").exists());
}
