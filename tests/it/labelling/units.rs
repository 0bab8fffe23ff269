//! Clouds that are not in metres, or whose z is not up.

use pointbench::internals::datasets::load_cloud;
use pointbench::internals::formats::{Axes, PointFile, Purpose, Unit, Up};

use super::samples::{self, POINTS, las_header, vlr};
use super::{column, error, text, try_label, workspace};
use crate::support::{Workspace, assert_contains};

const US_FOOT: f64 = 1200.0 / 3937.0;

fn las_with_crs(id: u16, payload: &[u8]) -> Vec<u8> {
    let mut builder = las_header(4, 6, false);
    builder.vlrs.push(vlr("LASF_Projection", id, payload));
    samples::las(builder, |point| {
        if samples::class(point) == "ground" {
            2
        } else {
            6
        }
    })
}

fn las_with_code(code: u16) -> Vec<u8> {
    las_with_crs(
        34735,
        [1, 1, 0, 1, 3072, 0, 1, code]
            .map(u16::to_le_bytes)
            .as_flattened(),
    )
}

/// The last point, as methods get it.
fn loaded(workspace: &Workspace, name: &str, axes: Axes) -> [f64; 3] {
    let file = PointFile::open(&workspace.path(name), Purpose::Points).unwrap();
    load_cloud(&file, axes, &|_| ()).unwrap().positions[POINTS - 1]
}

#[test]
fn declared_units_are_converted_and_the_output_keeps_them() {
    let (workspace, [x, y, z]) = (workspace(), samples::position(POINTS - 1));
    let compound = br#"COMPD_CS["",PROJCS["",UNIT["metre",1]],VERT_CS["",UNIT["foot",0.3048]]]"#;
    let header = |names| samples::csv(false).replace("x,y,z", names);
    let spaced = header("X [mm],Y [mm],Z [mm]").replace(',', " ");
    for (name, bytes, [across, up]) in [
        ("code.las", las_with_code(2263), [US_FOOT; 2]),
        ("compound.las", las_with_crs(2112, compound), [1.0, 0.3048]),
        (
            "link.las",
            las_with_crs(2112, br#"PROJCS["",UNIT["link",0.201168]]"#),
            [0.201168; 2],
        ),
        (
            "header.csv",
            header("X (ft),Y (ft),Z (ft)").into(),
            [0.3048; 2],
        ),
        ("spaced.txt", spaced.into(), [0.001; 2]),
    ] {
        workspace.write(name, &bytes);
        let carriers = [name, "out.las", "out.ply", "out.csv"];
        for output in ["out.las", "out.ply", "out.csv"] {
            try_label(&workspace, [name, "clicks.csv", output]).unwrap();
            assert_contains(
                &workspace.stdout(&format!("score {output} truth.csv")),
                &["mean_f 100.00"],
            );
        }
        assert!(text(&workspace, "out.csv").contains(&format!("\n{x},{y},{z},")));
        for file in carriers {
            let errors = loaded(&workspace, file, Axes::default()).into_iter().zip([
                x * across,
                y * across,
                z * up,
            ]);
            assert!(
                errors.map(|(a, b)| (a - b).abs()).sum::<f64>() < 1e-6,
                "{name}, {file}"
            );
        }
    }
}

#[test]
fn units_and_up_give_the_labels_of_the_same_cloud_in_metres() {
    let workspace = workspace();
    let convert = |csv: String| {
        let row = |line: &str| {
            let fields = Vec::from_iter(line.splitn(4, ','));
            let [x, y, z] =
                [0, 1, 2].map(|axis| fields[axis].parse::<f64>().map(|value| 100.0 * value));
            match (x, y, z) {
                (Ok(x), Ok(y), Ok(z)) => format!("{x},{z},{},{}\n", -y, fields[3]),
                _ => format!("{line}\n"),
            }
        };
        String::from_iter(csv.lines().map(row))
    };
    workspace.write("other.csv", &convert(samples::csv(true)));
    workspace.write(
        "other_clicks.csv",
        &convert(samples::clicks("ground", "building")),
    );
    let axes = Axes {
        units: Some(Unit::Cm),
        up: Some(Up::Y),
    };
    assert_eq!(
        loaded(&workspace, "other.csv", axes),
        samples::position(POINTS - 1)
    );

    workspace.stdout("label cloud.csv --labels clicks.csv -o metres.csv");
    workspace.stdout("label other.csv --labels other_clicks.csv --units cm --up y -o out.csv");
    for name in ["label", "confidence"] {
        assert_eq!(
            column(&workspace, "out.csv", name),
            column(&workspace, "metres.csv", name)
        );
    }
    assert_eq!(
        column(&workspace, "out.csv", "z"),
        column(&workspace, "other.csv", "z")
    );

    let entry = |name, keys| format!("[{name}]\nradius = 1\nsource.cloud = {{ {keys} }}\n");
    let entries = [
        entry("metres", "file = 'truth.csv'"),
        entry("other", "file = 'other.csv', units = 'cm', up = 'y'"),
    ];
    workspace.write("catalogue.toml", &entries.concat());
    let [metres, other] = ["metres", "other"].map(|name| workspace.load(name).unwrap());
    assert_eq!(metres.cloud().points, other.cloud().points);
    let known = [metres, other]
        .map(|scene| scene.cloud().frame)
        .map(|frame| (frame.has_known_units, frame.has_known_up));
    assert_eq!(known, [(false, false), (true, true)]);
}

#[test]
fn clicks_that_declare_units_are_converted_or_refused() {
    let workspace = workspace();
    workspace.write("feet.las", &las_with_code(2263));
    let row = |point, scale: f64| {
        let [x, y, z] = samples::position(point).map(|value| value * scale);
        format!("{x},{y},{z},{}\n", samples::class(point))
    };
    for (unit, scale) in [("m", US_FOOT), ("ft", 1.0)] {
        workspace.write(
            "clicks.csv",
            &format!(
                "x ({unit}),y,z,label\n{}{}",
                row(35, scale),
                row(105, scale)
            ),
        );
        try_label(&workspace, ["feet.las", "clicks.csv", "out.csv"]).unwrap();
        assert_eq!(
            column(&workspace, "out.csv", "label"),
            column(&workspace, "truth.csv", "label")
        );
    }
    let message = try_label(&workspace, ["cloud.csv", "clicks.csv", "out.csv"]).unwrap_err();
    assert_contains(&message, &["clicks.csv: it is in ft", "--units"]);
}

#[test]
fn unusable_coordinates_are_refused_by_label_and_in_a_catalogue() {
    let workspace = workspace();
    let points = |rows: &str| format!("x,y,z,label\n{rows}").into_bytes();
    workspace.write(
        "catalogue.toml",
        "[mine]\nradius = 1\nsource.cloud.file = 'cloud'",
    );
    for (bytes, parts) in [
        (las_with_code(4978), ["geocentric", "z is not up"]),
        (
            points("4201000,168000,4780000,a\n4201010,168010,4780010,b"),
            ["geocentric", "reproject"],
        ),
        (
            points("4.8901,52.3701,1,a\n4.8909,52.3705,19,b"),
            ["in degrees", "reproject"],
        ),
        (las_with_code(30000), ["EPSG:30000", "--units"]),
    ] {
        workspace.write("cloud", &bytes);
        assert_contains(
            &error(&workspace, "label cloud --labels clicks.csv -o out.csv"),
            &parts,
        );
        assert_contains(&workspace.load("mine").err().unwrap().to_string(), &parts);
    }
    workspace.stdout("label cloud --labels clicks.csv --units m -o out.csv");
}

#[test]
fn millimetres_and_y_up_are_refused_without_their_option_and_right_with_it() {
    let workspace = workspace();
    // 20 m of ground, and a wall 6 m high across it, whose points come last.
    let at = |index: usize, count: usize, length: f64| index as f64 / count as f64 * length;
    let ground = (0..2500).map(|point| [at(point % 50, 50, 20.0), at(point / 50, 50, 20.0), 0.0]);
    let wall = (0..1250).map(|point| {
        [
            5.0 + at(point % 50, 50, 10.0),
            10.1,
            0.5 + at(point / 50, 25, 5.5),
        ]
    });
    let points = Vec::from_iter(ground.chain(wall));
    let write = |name, header: &str, convert: fn([f64; 3]) -> [f64; 3]| {
        let rows = points.iter().map(|&point| convert(point));
        let rows = String::from_iter(rows.map(|[x, y, z]| format!("{x},{y},{z}\n")));
        workspace.write(name, &format!("{header}\n{rows}"));
    };
    let millimetres = |point: [f64; 3]| point.map(|value| 1000.0 * value);
    write("mm.csv", "x,y,z", millimetres);
    write("declared.csv", "x (mm),y (mm),z (mm)", millimetres);
    write("y_up.csv", "x,y,z", |[x, y, z]| [x, z, -y]);
    let label = |arguments| format!("label {arguments} --method knowledge -o out.csv");
    assert_contains(&error(&workspace, &label("mm.csv")), &["--units"]);
    assert_contains(&error(&workspace, &label("y_up.csv")), &["--up"]);
    for arguments in ["mm.csv --units mm", "declared.csv", "y_up.csv --up y"] {
        workspace.stdout(&label(arguments));
        let labels = column(&workspace, "out.csv", "label");
        let is_right =
            |&point: &usize| labels[point] == if point < 2500 { "ground" } else { "building" };
        assert!(
            (0..points.len()).filter(is_right).count() > 3700,
            "{arguments}"
        );
    }
    // The user's word is final.
    workspace.stdout(&label("y_up.csv --up z --set ontology=street"));
}
