//! `label --cameras`: a user's own photographs.

use std::fs;

use pointbench::internals::cloud::{Image, pixels_of};
use pointbench::internals::formats::image;

use crate::support::{Workspace, assert_contains};

const LABEL: &str = "label wall.csv --labels clicks.csv --method multiview --cameras photos/cameras.toml \
                     --set encoder=small --set decoder_updates=100 --set vote_smoothing=0 -o out.csv";
/// 10 m south of the wall, looking north.
const CAMERA: &str = "[[camera]]
image = 'north.png'
focal = [100, 100]
centre = [63.5, 31.5]
position = [500000, 4000000, 2]
rotation = [[1, 0, 0], [0, 0, 1], [0, -1, 0]]
";

/// A plain wall 20 m long, of which the photograph shows the middle: red in the west and blue in the east.
fn wall() -> Workspace {
    let workspace = Workspace::new("");
    let point = |east: f64, up: f64| format!("{},4000010,{up}", 500_000.0 + east);
    let points =
        pixels_of([80, 16]).map(|[x, z]| point(x as f64 / 4.0 - 10.0, z as f64 / 4.0) + "\n");
    workspace.write("wall.csv", &format!("x,y,z\n{}", String::from_iter(points)));
    let clicks = pixels_of([5, 2]).flat_map(|[x, z]| {
        let (east, up) = (1.0 + x as f64, 1.0 + 2.0 * z as f64);
        [point(-east, up) + ",brick\n", point(east, up) + ",glass\n"]
    });
    workspace.write(
        "clicks.csv",
        &format!("x,y,z,label\n{}", String::from_iter(clicks)),
    );
    let picture = Image::from_fn([128, 64], |[column, _]| {
        if column < 64 {
            [200, 40, 40]
        } else {
            [40, 40, 200]
        }
    });
    workspace.write("photos/north.png", &image::encode(&picture).unwrap());
    workspace.write("photos/cameras.toml", CAMERA);
    workspace
}

#[test]
fn a_photograph_labels_what_it_shows_and_nothing_else() {
    let workspace = wall();
    workspace.stdout(LABEL);
    let labelled = fs::read_to_string(workspace.path("out.csv")).unwrap();
    assert_eq!(labelled.lines().count(), 1 + 80 * 16);
    for line in labelled.lines().skip(1) {
        let cells: Vec<_> = line.split(',').collect();
        let expected = match cells[0].parse::<f64>().unwrap() - 500_000.0 {
            -6.4..-0.6 => "brick",
            0.6..6.4 => "glass",
            -0.6..=0.6 => continue,
            _ => "",
        };
        assert_eq!(cells[3], expected, "{line}");
    }
}

#[test]
fn a_bad_calibration_is_named() {
    let workspace = wall();
    for (good, bad, cause) in [
        (
            "north.png",
            "south.png",
            "camera 1 (south.png): cannot read",
        ),
        ("[100, 100]", "[0.035, 0.035]", "`focal`"),
        ("[63.5, 31.5]", "[31.5, 64.5]", "`centre`"),
        ("[0, -1, 0]", "[0, 1, 0]", "no mirror"),
        ("[1, 0, 0]", "[nan, 0, 0]", "`rotation`"),
        ("focal", "size = [64, 128]\nfocal", "[128, 64]"),
        (
            "focal",
            "distortion = [inf, 0, 0, 0, 0]\nfocal",
            "`distortion`",
        ),
        ("centre", "center", "line 4"),
        (
            "4000000",
            "4000020",
            "no point of the cloud falls into any image",
        ),
        (CAMERA, "", "no [[camera]]"),
    ] {
        workspace.write("photos/cameras.toml", &CAMERA.replace(good, bad));
        let exit = workspace.command(LABEL);
        assert_eq!(exit.status.code(), Some(1));
        assert_contains(
            &String::from_utf8_lossy(&exit.stderr),
            &["cameras.toml", cause],
        );
    }
    assert!(!workspace.path("out.csv").exists());
}
