//! Where clicks come from, and which points they label.

use super::samples::{self, las_header, vlr};
use super::{column, text, try_label, workspace};
use crate::support::assert_contains;

#[test]
fn a_picking_list_and_a_sparse_cloud_are_clicks_too() {
    let workspace = workspace();
    let pick = |(point, name)| {
        let [x, y, z] = samples::position(point);
        format!("{name},{x:.12},{y:.12},{z:.12}\n")
    };
    workspace.write(
        "picking_list.txt",
        &[(35, "Ground"), (105, "building")].map(pick).concat(),
    );
    try_label(&workspace, ["cloud.csv", "picking_list.txt", "out.csv"]).unwrap();
    assert_eq!(
        column(&workspace, "out.csv", "label"),
        column(&workspace, "truth.csv", "label")
    );

    for (background, ground) in [(0, 1), (1, 2)] {
        let class = |point| match point {
            35 => ground,
            105 => 6,
            _ => background,
        };
        workspace.write("sparse.laz", &samples::las(las_header(2, 1, true), class));
        let counts = try_label(&workspace, ["sparse.laz", "sparse.laz", "out.las"]).unwrap();
        let counts = counts
            .classes
            .iter()
            .map(|class| (class.code, class.clicks, class.points));
        assert_eq!(
            Vec::from_iter(counts),
            [(Some(ground.into()), 1, 80), (Some(6), 1, 40)]
        );
    }
}

#[test]
fn a_click_keeps_its_label_whatever_the_method_says() {
    let workspace = workspace();
    let [x, y, z] = samples::position(36);
    workspace.write(
        "cloud.csv",
        &format!("{}{x},{y},{z},0,0,0\n", samples::csv(false)),
    );
    workspace.write(
        "more.csv",
        &format!("index,x,y,z,label\n36,{x},{y},{z},coin\n"),
    );
    workspace.stdout("label cloud.csv --labels clicks.csv --labels more.csv --method crf --set crf_strength=1000 -o out.csv");
    let (labels, confidences) = (
        column(&workspace, "out.csv", "label"),
        column(&workspace, "out.csv", "confidence"),
    );
    let clicked = [35, 36, 105, samples::POINTS];
    assert_eq!(
        clicked.map(|point| &labels[point]),
        ["ground", "coin", "building", "coin"]
    );
    assert_eq!(clicked.map(|point| &confidences[point]), ["1.0000"; 4]);
}

#[test]
fn a_mistyped_name_is_pointed_out() {
    let workspace = workspace();
    workspace.write("clicks.csv", &samples::clicks("ground", "gruond"));
    let exit = workspace.command("label cloud.csv --labels clicks.csv --method forest -o out.csv");
    assert!(exit.status.success());
    assert_contains(
        &String::from_utf8_lossy(&exit.stderr),
        &["`ground` and `gruond` are two classes"],
    );
}

#[test]
fn bad_clicks_are_named_by_their_line() {
    let workspace = workspace();
    let good = samples::clicks("ground", "building");
    let many: String = (0..256).map(|class| format!("0,0,0,c{class}\n")).collect();
    for (clicks, parts) in [
        (
            format!("{good}\n0,0,0,ground\n"),
            &["clicks.csv, line 5", "m away", "same coordinates"][..],
        ),
        (
            format!("{good}500005.25,5400003.5,100,wall\n"),
            &["line 4: it gives `wall`", "line 2 gives `ground`"],
        ),
        (
            format!("{good}0,0,0,{}\n", "a".repeat(101)),
            &["line 4: a class name may have 100"],
        ),
        (
            format!("x,y,z,label\n{many}"),
            &["256 classes, and the limit is 255"],
        ),
        (
            "x,y,z,label\n1,2,3,\n".to_owned(),
            &["clicks.csv: none of its points has a label"],
        ),
    ] {
        workspace.write("clicks.csv", &clicks);
        assert_contains(
            &try_label(&workspace, ["cloud.csv", "clicks.csv", "out.csv"]).unwrap_err(),
            parts,
        );
    }
}

#[test]
fn degrees_are_refused_with_the_reason() {
    let workspace = workspace();
    let mut builder = las_header(4, 6, false);
    builder
        .vlrs
        .push(vlr("LASF_Projection", 2112, b"GEOGCS[\"WGS 84\"]"));
    let mut geographic = samples::las(builder, |_| 0);
    geographic[155..171].fill(0);
    for (cloud, reason) in [
        (
            &b"x,y,z\n4.8901,52.3701,1\n4.8909,52.3705,19\n"[..],
            "0.00080 wide and 18.0 high",
        ),
        (b"lon,lat,alt\n4,52,1\n6,53,1\n", "its header says so"),
        (&geographic, "its header says so"),
    ] {
        workspace.write("cloud", cloud);
        let message = try_label(&workspace, ["cloud", "clicks.csv", "out.csv"]).unwrap_err();
        assert_contains(&message, &["in degrees", reason, "reproject"]);
    }
}

#[test]
fn answers_to_suggestions_are_clicks_like_any_other() {
    let workspace = workspace();
    workspace.stdout("suggest cloud.csv --labels clicks.csv --method forest -n 3 -o next.csv");
    let next = text(&workspace, "next.csv");
    let answers = next
        .replace('\n', ",ground\n")
        .replacen("ground", "label", 1);
    workspace.write("next.csv", &answers);
    let without_index = answers.lines().map(|row| row.split_once(',').unwrap().1);
    workspace.write("plain.csv", &Vec::from_iter(without_index).join("\n"));
    let [from_answers, from_plain] = ["next.csv", "plain.csv"].map(|file| {
        workspace.stdout(&format!(
            "label cloud.csv --labels clicks.csv --labels {file} -o out.csv"
        ));
        text(&workspace, "out.csv")
    });
    assert_eq!(from_answers, from_plain);
}

#[test]
fn a_code_and_its_name_are_one_class() {
    let workspace = workspace();
    let clicks = samples::clicks("ground", "building");
    workspace.write(
        "clicks.csv",
        &format!("{clicks}500005.25,5400003.5,100,2\n500000.25,5400000.5,100,2.0\n"),
    );
    let counts = try_label(&workspace, ["cloud.csv", "clicks.csv", "out.las"]).unwrap();
    let classes = counts
        .classes
        .iter()
        .map(|class| (class.name.as_str(), class.code, class.clicks));
    assert_eq!(
        Vec::from_iter(classes),
        [("building", Some(6), 1), ("ground", Some(2), 2)]
    );

    workspace.write("more.csv", &samples::clicks("2", "6"));
    workspace
        .stdout("label cloud.csv --labels more.csv --labels clicks.csv --method forest -o out.csv");
    assert_eq!(column(&workspace, "out.csv", "label")[35], "ground");

    workspace.write(
        "mixed.csv",
        &samples::csv(true)
            .replacen("ground", "2", 30)
            .replace("building", "6"),
    );
    assert_contains(
        &workspace.stdout("score out.las mixed.csv"),
        &[" 80 ", "mean_f 100.00"],
    );
    for classes in [
        "",
        ", classes = [{ name = 'building' }, { name = 'low', codes = [2] }]",
    ] {
        workspace.write(
            "catalogue.toml",
            &format!("[mine]\nradius = 1\nsource.cloud = {{ file = 'mixed.csv'{classes} }}"),
        );
        assert_eq!(workspace.load("mine").unwrap().class_sizes(), [40, 80]);
    }
}

#[test]
fn a_click_that_may_be_commented_out_is_refused() {
    let workspace = workspace();
    workspace.write("clicks.csv", "label,x,y,z\nground,1,2,3\n#ground,4,5,6\n");
    let message = try_label(&workspace, ["cloud.csv", "clicks.csv", "out.csv"]).unwrap_err();
    assert_contains(&message, &["line 3", "commented out"]);
}

#[test]
fn utf16_clicks_are_read() {
    let workspace = workspace();
    workspace.write(
        "clicks.txt",
        &samples::utf16(&samples::clicks("ground", "façade")),
    );
    try_label(&workspace, ["cloud.csv", "clicks.txt", "out.csv"]).unwrap();
    assert_eq!(column(&workspace, "out.csv", "label")[119], "façade");
}
