//! The options of `score`.

use super::{error, workspace};
use crate::support::{Workspace, assert_contains};

/// Points in a row, with these labels.
fn write(workspace: &Workspace, name: &str, labels: &str) {
    let rows = labels
        .split(' ')
        .enumerate()
        .map(|(x, label)| format!("{x},0,0,{label}\n"));
    workspace.write(name, &format!("x,y,z,label\n{}", String::from_iter(rows)));
}

#[test]
fn classes_are_merged_swapped_or_dropped() {
    let workspace = workspace();
    write(
        &workspace,
        "ours.csv",
        "ground ground tree tree car Road car",
    );
    write(&workspace, "theirs.csv", "2 2 3 5 1 2 4");
    for (options, accuracy) in [
        ("", "42.86"),
        ("--map 3,4,5=plants", "57.14"),
        ("--map 3,4=5 --map road=ground", "71.43"),
        ("--map 3,4=5 --map road=ground --map 1=", "83.33"),
        ("--map-predicted car=1 --map-truth 4=1 --map 4=", "71.43"),
        ("--map-truth 2=5 --map-truth 5=2", "0.00"),
        ("--map 2=5 --map 5=2", "42.86"),
    ] {
        let printed = workspace.stdout(format!("score ours.csv theirs.csv {options}").trim());
        assert_contains(&printed, &[&format!("overall_accuracy {accuracy}\n")]);
    }
    let notes = workspace
        .command("score ours.csv theirs.csv --map rood=2")
        .stderr;
    assert_contains(
        &String::from_utf8(notes).unwrap(),
        &["has a class `rood` to map"],
    );
    assert_contains(
        &error(&workspace, "score ours.csv theirs.csv --map 1,2,3,4,5="),
        &["every point"],
    );
    for mapping in ["2", "=2", "2=3,4"] {
        let exit = workspace.command(&format!("score ours.csv theirs.csv --map {mapping}"));
        assert_eq!(exit.status.code(), Some(2));
    }
}

#[test]
fn clicked_points_are_left_out() {
    let workspace = workspace();
    write(&workspace, "ours.csv", "a a a b b a");
    write(&workspace, "theirs.csv", "a a a b b b");
    workspace.write("one.csv", "x,y,z,kind\n0.1,0,0,a\n");
    workspace.write("two.csv", "x,y,z,label\n3,0.1,0,b\n");
    let score =
        "score ours.csv theirs.csv --leave-out one.csv --leave-out two.csv --label-field kind";
    assert_contains(&workspace.stdout(score), &["overall_accuracy 75.00\n"]);
    workspace.write("two.csv", "x,y,z,label\n30,0,0,b\n");
    assert_contains(&error(&workspace, score), &["two.csv, line 2", "m away"]);
}
