//! Scenes of S3DIS, of Semantic3D and of a user's own text files.

use std::fs;

use crate::support::{Workspace, assert_contains, real_scene, zip};

const HALLWAY: &str = "s3dis-area5-hallway6";

#[test]
fn a_damaged_room_is_the_same_from_the_archive_and_from_its_folder() {
    let members = [
        (
            "Area_5/hallway_6/Annotations/wall_3 (1).txt",
            "0 0 1 9 9 9\n",
        ),
        (
            "Area_5/hallway_6/Annotations/ceiling_1.txt",
            "0 0 3 185\x00187 182\n1 0 3 1.000000 2.000000 3.0\x100000\n",
        ),
        ("Area_5/hallway_6/Annotations/stairs_1.txt", "2 2 0 7 7 7"),
        ("Area_5/hallway_6/Annotations/._wall_1.txt", "\0"),
        ("Area_5/hallway_6/Annotations/Icon", ""),
        ("Area_5/hallway_6/hallway_6.txt", "not read"),
        ("Area_5/hallway_60/Annotations/wall_1.txt", "not read"),
    ]
    .map(|(name, text)| {
        (
            format!("Stanford3dDataset_v1.2_Aligned_Version/{name}"),
            text,
        )
    });
    let workspace = Workspace::new("");
    let archive = zip(&members
        .each_ref()
        .map(|(name, text)| (name.as_str(), *text)));
    workspace.write("data/s3dis/release.zip", &archive);
    let zipped = workspace.load(HALLWAY).unwrap();
    assert_eq!(zipped.classes(), ["ceiling", "wall", "clutter"]);
    assert_eq!(zipped.truth(), [0, 0, 2, 1].map(Some));
    assert_eq!(
        zipped.cloud().colours.as_ref().unwrap()[..2],
        [[185, 187, 182], [1, 2, 3]]
    );
    assert!(
        workspace
            .load("s3dis-area5-hallway7")
            .unwrap_err()
            .is_absence()
    );

    workspace.write("data/s3dis/release.zip", &archive[..500]);
    assert_contains(
        &workspace.load(HALLWAY).unwrap_err().to_string(),
        &["release.zip", "cut off"],
    );

    for (name, text) in &members {
        workspace.write(&format!("data/s3dis/{name}"), text);
    }
    assert_eq!(workspace.load(HALLWAY).unwrap(), zipped);

    workspace.write(
        "data/s3dis/unaligned/Area_5/hallway_6/Annotations/wall_1.txt",
        "",
    );
    assert_contains(
        &workspace.load(HALLWAY).unwrap_err().to_string(),
        &["keep one"],
    );
}

#[test]
#[ignore = "needs the real data"]
fn the_real_rooms_load() {
    let sample = real_scene("s3dis-sample");
    assert_eq!(
        (sample.truth().len(), sample.classes().len()),
        (111_620, 12)
    );
    assert_eq!(
        real_scene("s3dis-area1-conferenceroom1").classes(),
        ["chair", "bookcase", "board"]
    );
}

/// Line `i` has the intensity `i` and the label `i % 9`.
fn write_scan(workspace: &Workspace, points: &str, labels: &str, lines: usize) {
    let text: String = (0..lines)
        .map(|line| format!("{line}.250 1.5 -2 {line} 10 20 30\r\n"))
        .collect();
    workspace.write(&format!("data/semantic3d/{points}.txt"), &text);
    let text: String = (0..lines).map(|line| format!("{}\n", line % 9)).collect();
    workspace.write(&format!("data/semantic3d/{labels}.labels"), &text);
}

#[test]
fn a_semantic3d_scan_has_one_vegetation_class_and_no_unlabelled_points() {
    let workspace = Workspace::new("");
    write_scan(
        &workspace,
        "station1_xyz_intensity_rgb",
        "neugasse_station1_xyz_intensity_rgb",
        90,
    );
    let scene = workspace.load("semantic3d-neugasse1").unwrap();
    assert_eq!(scene.classes()[2], "vegetation");
    assert_eq!(scene.class_sizes(), [10, 10, 20, 10, 10, 10, 10]);
    assert!(
        workspace
            .load("semantic3d-domfountain1")
            .unwrap_err()
            .is_absence()
    );
}

#[test]
fn a_sample_keeps_each_point_with_its_label_and_follows_the_seed() {
    let workspace = Workspace::new("");
    let classes =
        "[{ name = 'even', codes = [0, 2, 4, 6, 8] }, { name = 'odd', codes = [1, 3, 5, 7] }]";
    let entry = |name, seed| {
        format!(
            "[{name}]\nradius = 1\nsource.semantic3d = {{ folder = 'semantic3d', scan = 'a', sample = 999, seed = {seed}, classes = {classes} }}\n"
        )
    };
    workspace.write("catalogue.toml", &(entry("first", 0) + &entry("second", 1)));
    // Several blocks of the reader.
    write_scan(&workspace, "a", "a", 100_000);
    let scene = workspace.load("first").unwrap();
    let lines = scene.cloud().intensities.as_ref().unwrap();
    assert!(lines.len() == 999 && lines.is_sorted() && lines[998] > 99_000.0);
    assert!(
        lines
            .iter()
            .zip(scene.truth().iter().flatten())
            .all(|(&line, &class)| line as usize % 9 % 2 == usize::from(class))
    );
    assert_eq!(workspace.load("first").unwrap(), scene);
    assert_ne!(
        workspace.load("second").unwrap().content_hash(),
        scene.content_hash()
    );

    for labels in [99_999, 100_001] {
        workspace.write("data/semantic3d/a.labels", &"1\n".repeat(labels));
        let message = workspace.load("first").unwrap_err().to_string();
        assert_contains(
            &message,
            &["a.txt: it has 100000 points", &format!("{labels} labels")],
        );
    }
}

#[test]
fn one_entry_makes_a_scene_of_a_csv_file_beside_the_catalogue() {
    let workspace = Workspace::new("");
    let text = "x,y,z,r,g,b,intensity,Label\n0,0,9,1,2,3,0.5,Roof\n1,0,0,4,5,6,0.25,lawn\n2,0,0,7,8,9,1,road\n";
    workspace.write("campus.csv", text);
    let entry = "[campus]\nradius = 1\nsource.cloud.file = 'campus.csv'\n";
    workspace.write("catalogue.toml", entry);
    let scene = workspace.load("campus").unwrap();
    assert_eq!(scene.classes(), ["lawn", "road", "roof"]);
    assert_eq!(scene.truth(), [2, 0, 1].map(Some));
    assert_eq!(scene.cloud().colours.as_ref().unwrap()[1], [4, 5, 6]);

    workspace.write("campus.csv", &text.replace("0.25", "0.75"));
    assert_ne!(
        workspace.load("campus").unwrap().content_hash(),
        scene.content_hash()
    );

    workspace.write(
        "campus.csv",
        "x y z label\n0 0 0 fa\u{e7}ade\n1 1 1 FAC\u{327}ADE",
    );
    assert_eq!(workspace.load("campus").unwrap().classes(), ["façade"]);

    workspace.write("campus.csv", text);
    let merged = "source.cloud.classes = [{ name = 'ground', codes = ['Lawn', 'road'] }]";
    workspace.write("catalogue.toml", &format!("{entry}{merged}"));
    assert_eq!(workspace.load("campus").unwrap().truth(), [0, 0].map(Some));

    fs::remove_file(workspace.path("campus.csv")).unwrap();
    assert!(workspace.load("campus").unwrap_err().is_absence());
}
