//! The three commands, through the program.

use std::collections::BTreeSet;
use std::fs;

use pointbench::Registry;

use super::{column, error, samples, text, try_label, workspace};
use crate::support::assert_contains;

#[test]
fn label_prints_counts_and_draws_a_preview() {
    let workspace = workspace();
    let printed = workspace.stdout("label cloud.csv --labels clicks.csv --method forest --set colour=on --preview view.png -o out.laz");
    let rows = Vec::from_iter(
        printed
            .lines()
            .map(|line| Vec::from_iter(line.split_whitespace())),
    );
    assert_eq!(rows[0], ["class", "code", "clicks", "points", "share"]);
    assert_eq!(
        (&rows[2][..3], &rows[3][..3]),
        (&["building", "6", "1"][..], &["ground", "2", "1"][..])
    );
    assert!(
        fs::read(workspace.path("view.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn the_default_method_labels_and_suggests() {
    let workspace = workspace();
    workspace.stdout("label cloud.csv --labels truth.csv -o all.csv");
    assert_eq!(
        column(&workspace, "all.csv", "label"),
        column(&workspace, "truth.csv", "label")
    );
    workspace.stdout("suggest cloud.csv --labels clicks.csv -n 3 -o next.csv");
    assert_eq!(column(&workspace, "next.csv", "index").len(), 3);
}

#[test]
fn knowledge_needs_no_clicks_and_keeps_its_graph() {
    let workspace = workspace();
    let printed = workspace
        .stdout("label cloud.csv --method knowledge --set ontology=street --keep kept -o out.csv");
    let classes = printed
        .lines()
        .skip(2)
        .take(6)
        .filter_map(|line| line.split(' ').next());
    assert_eq!(
        Vec::from_iter(classes),
        ["building", "bush", "car", "ground", "streetlight", "tree"]
    );
    assert_eq!(
        column(&workspace, "out.csv", "label").len(),
        samples::POINTS
    );
    assert!(workspace.path("kept/graph.ttl").is_file());
}

#[test]
fn suggestions_are_distinct_points_without_a_label() {
    let workspace = workspace();
    workspace.stdout("suggest cloud.csv --labels clicks.csv --method seg-aided -n 7 -o next.csv");
    let sheet = text(&workspace, "next.csv");
    let rows = BTreeSet::from_iter(sheet.strip_prefix("index,x,y,z\n").unwrap().lines());
    let row = |point| {
        format!(
            "{point},{}",
            samples::position(point)
                .map(|value| value.to_string())
                .join(",")
        )
    };
    let open = Vec::from_iter(
        (0..samples::POINTS)
            .filter(|point| ![35, 105].contains(point))
            .map(row),
    );
    assert!(rows.len() == 7 && rows.iter().all(|row| open.iter().any(|other| other == row)));
}

#[test]
fn score_matches_names_with_codes_and_checks_the_points() {
    let workspace = workspace();
    // Twenty points of the ground are truly building, and the last twenty have no truth.
    let class = |point: usize| [2, 2, 2, 6, 6, 0][point / 20];
    workspace.write(
        "truth.laz",
        &samples::las(samples::las_header(2, 0, true), class),
    );
    for output in ["out.csv", "out.ply"] {
        try_label(&workspace, ["cloud.csv", "clicks.csv", output]).unwrap();
        let printed = workspace.stdout(&format!("score {output} truth.laz"));
        assert_contains(
            &printed,
            &[
                "mean_f 76.19\n",
                "overall_accuracy 80.00\n",
                "mean_iou 62.50\n",
            ],
        );
    }

    let truth = samples::csv(true);
    let mut rows = Vec::from_iter(truth.lines());
    rows.swap(4, 5);
    workspace.write("swapped.csv", &rows.join("\n"));
    workspace.write("short.csv", &rows[..9].join("\n"));
    workspace.write(
        "other.csv",
        &truth.replace("ground", "floor").replace("building", "wall"),
    );
    for (file, cause) in [
        ("swapped.csv", "point 3 is at"),
        ("short.csv", "8 and 120 points"),
        ("other.csv", "no class in common"),
        ("cloud.csv", "no column `label`"),
    ] {
        assert_contains(
            &error(&workspace, &format!("score {file} truth.csv")),
            &[file, cause],
        );
    }
}

#[test]
fn a_bad_request_fails_before_the_cloud_is_read_and_leaves_nothing() {
    let workspace = workspace();
    workspace.write("late.csv", &format!("{}broken\n", samples::csv(false)));
    let files = || fs::read_dir(workspace.path("")).unwrap().count();
    let before = files();
    for (ending, cause) in [
        ("-o out.csv", "late.csv, line 122"),
        ("-o ./late.csv", "also an input"),
        ("-o data/../clicks.csv", "also an input"),
        ("-o out.csv --preview out.csv", "another output"),
        ("-o out.e57", "must end in .las"),
        ("-o out.copc.laz", "no COPC index"),
        ("-o absent/out.csv", "its folder does not exist"),
        ("-o out.csv --preview data", "it is a folder"),
        ("-o out.csv --set tres=5", "the nearest is `trees`"),
    ] {
        let arguments = format!("label late.csv --labels clicks.csv --method forest {ending}");
        assert_contains(&error(&workspace, &arguments), &[cause]);
    }
    for (arguments, cause) in [
        ("label late.csv --method crf -o out.csv", "give --labels"),
        ("label tlies --labels clicks.csv -o classified", "tlies"),
        (
            "label late.csv --method knowledge --set ontology=stret -o out.csv",
            "the nearest is `street`",
        ),
        (
            "suggest late.csv --labels clicks.csv --method forest -n 1 -o clicks.csv",
            "also an input",
        ),
        ("view missing.laz --no-open", "cannot read missing.laz"),
    ] {
        assert_contains(&error(&workspace, arguments), &[cause]);
    }
    assert_eq!(files(), before);
}

#[test]
fn every_method_answers_or_explains_on_degenerate_clouds() {
    let workspace = workspace();
    let flat: String = (0..36)
        .map(|point| format!("{},{},0\n", point % 6, point / 6))
        .collect();
    for (points, clicks) in [
        (String::new(), "0,0,0,ground"),
        ("0,0,0\n".to_owned(), "0,0,0,ground"),
        ("0,0,0\n".repeat(40), "0,0,0,ground\n0,0,0,building"),
        (flat.clone(), "0,0,0,ground\n5,5,0,building"),
        (flat, "0,0,0,ground"),
    ] {
        workspace.write("cloud.csv", &format!("x,y,z\n{points}"));
        workspace.write("clicks.csv", &format!("x,y,z,label\n{clicks}"));
        for method in Registry::built_in().iter() {
            let parameters = Vec::from_iter(method.defaults().parameters().cloned());
            let has = |key| parameters.iter().any(|parameter| parameter.name == key);
            let short = if has("epoch") {
                " --set epoch=64"
            } else if has("encoder") {
                " --set encoder=small --set decoder_updates=5"
            } else {
                ""
            };
            let name = &method.name;
            let exit = workspace.command(&format!(
                "label cloud.csv --labels clicks.csv --method {name}{short} --device cpu -o out.csv"
            ));
            let message = String::from_utf8(exit.stderr).unwrap();
            if exit.status.success() {
                let confidences = column(&workspace, "out.csv", "confidence");
                assert_eq!(confidences.len(), points.lines().count(), "{name}");
                assert!(
                    confidences
                        .iter()
                        .all(|score| (0.0..=1.0).contains(&score.parse().unwrap())),
                    "{name}"
                );
            } else {
                let is_explained = ["no points", "no colour", "camera", "--set ontology"]
                    .iter()
                    .any(|cause| message.contains(cause));
                assert!(
                    exit.status.code() == Some(1) && is_explained,
                    "{name}: {message}"
                );
            }
        }
    }
}

#[test]
fn every_command_has_an_example_and_completions() {
    let workspace = workspace();
    let (help, script) = (
        workspace.stdout("--help"),
        workspace.stdout("completions bash"),
    );
    let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = commands.map_while(|line| line.split_whitespace().next());
    let commands = Vec::from_iter(commands.filter(|&name| name != "help"));
    assert!(commands.contains(&"label"));
    for command in commands {
        assert_contains(
            &workspace.stdout(&format!("{command} --help")),
            &[&format!("\n  pointbench {command}")],
        );
        assert_contains(&script, &[command]);
    }
}

#[test]
fn suggest_never_overwrites_answers() {
    let workspace = workspace();
    let suggest = "suggest cloud.csv --labels clicks.csv --method forest -n 2 -o next.csv";
    workspace.stdout(suggest);
    let first = text(&workspace, "next.csv");
    workspace.write(
        "next.csv",
        &first.replace('\n', ",\n").replacen("z,", "z,label", 1),
    );
    workspace.stdout(suggest);
    assert_eq!(text(&workspace, "next.csv"), first);

    let answered = first.replace('\n', ",ground\n");
    let with_header = answered.replacen("ground", "label", 1);
    for work in [
        with_header.clone().into_bytes(),
        samples::utf16(&with_header),
        answered.replacen(",ground", "", 1).into_bytes(),
        samples::clicks("ground", "building").into_bytes(),
    ] {
        workspace.write("next.csv", &work);
        assert_contains(
            &error(&workspace, suggest),
            &["next.csv", "answers", "another name"],
        );
        assert_eq!(fs::read(workspace.path("next.csv")).unwrap(), work);
    }
}

#[test]
fn label_field_chooses_among_several_fields() {
    let workspace = workspace();
    let two = samples::csv(true).replace('\n', ",9,ground\n");
    workspace.write(
        "two.csv",
        &two.replacen("9,ground", "Classification,guess", 1),
    );
    let label = "label two.csv --labels two.csv --labels clicks.csv --method forest -o out.csv";
    for command in [label, "score truth.csv two.csv"] {
        assert_contains(
            &error(&workspace, command),
            &["two.csv", "`classification`", "--label-field"],
        );
        assert_contains(
            &error(&workspace, &format!("{command} --label-field lable")),
            &["`lable`"],
        );
        workspace.stdout(&format!("{command} --label-field label"));
    }
    assert_contains(
        &error(&workspace, "score truth.csv truth.csv --label-field guess"),
        &["`guess`"],
    );
    for (arguments, accuracy) in [
        ("truth.csv two.csv --label-field label", "100.00"),
        ("two.csv truth.csv --label-field guess", "66.67"),
        (
            "two.csv two.csv --label-field guess --label-field label",
            "66.67",
        ),
        // Our output has a copy of `guess`, which is not its prediction.
        ("out.csv two.csv --label-field guess", "66.67"),
    ] {
        assert_contains(
            &workspace.stdout(&format!("score {arguments}")),
            &[&format!("overall_accuracy {accuracy}")],
        );
    }

    let mut descriptor = [0; 192];
    descriptor[2] = 1;
    descriptor[4..9].copy_from_slice(b"Truth");
    let mut header = samples::las_header(4, 6, false);
    header.vlrs.push(samples::vlr("LASF_Spec", 4, &descriptor));
    workspace.write("extra.las", &samples::las(header, |_| 1));
    for field in ["truth", "user_data"] {
        workspace.write("catalogue.toml", &format!("[mine]\nradius = 1\nsource.cloud = {{ file = 'extra.las', label_field = '{field}' }}"));
        assert_eq!(
            workspace.load("mine").unwrap().class_sizes(),
            [1; samples::POINTS]
        );
    }
}
