//! Every reader with every writer.

use pointbench::internals::formats::{Contents, PointFile, Purpose, is_valid};

use super::samples::{self, POINTS};
use super::{column, text, try_label, workspace};
use crate::support::Workspace;

const OUTPUTS: [&str; 4] = ["out.las", "out.laz", "out.ply", "out.csv"];

fn read(workspace: &Workspace, name: &str) -> Contents {
    Contents::read(&PointFile::open(&workspace.path(name), Purpose::Labels(None)).unwrap()).unwrap()
}

fn name_of(contents: &Contents, point: usize) -> Option<String> {
    Some(contents.labels[contents.label_of(point)?].name.to_string())
}

#[test]
fn every_point_comes_back_in_order_with_its_colour_and_a_class() {
    let workspace = workspace();
    for (input, bytes) in samples::all() {
        workspace.write(input, &bytes);
        for output in OUTPUTS {
            try_label(&workspace, [input, "clicks.csv", output]).unwrap();
            let contents = read(&workspace, output);
            assert_eq!(contents.positions.len(), POINTS);
            for point in 0..POINTS {
                let (record, case) = (
                    contents.record(point),
                    format!("{input} to {output}, point {point}"),
                );
                let errors = record.position.iter().zip(samples::position(point));
                assert!(
                    errors.map(|(a, b)| (a - b).abs()).sum::<f64>() < 1e-6,
                    "{case}"
                );
                assert_eq!(record.colour, Some(samples::colour(point)), "{case}");
                assert_eq!(
                    name_of(&contents, point).unwrap(),
                    samples::class(point),
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn invalid_points_keep_their_places_and_get_no_class() {
    let (workspace, invalid) = (workspace(), [0, 1, 60, POINTS - 1]);
    workspace.write("grid.pcd", &samples::pcd("binary", &invalid));
    workspace.write("text.pcd", &samples::pcd("ascii", &invalid));
    workspace.write("grid.e57", &samples::e57(&invalid));
    for input in ["grid.pcd", "text.pcd", "grid.e57"] {
        for output in OUTPUTS {
            let counts = try_label(&workspace, [input, "clicks.csv", output]).unwrap();
            assert_eq!(counts.without_class, invalid.len());
            let contents = read(&workspace, output);
            let expected =
                |point| (!invalid.contains(&point)).then(|| samples::class(point).to_owned());
            assert!((0..POINTS).all(|point| name_of(&contents, point) == expected(point)));
            assert_eq!(
                is_valid(&contents.positions[60]),
                output.starts_with("out.la")
            );
        }
    }
    workspace.stdout("suggest grid.pcd --labels clicks.csv --method forest -n 200 -o next.csv");
    let indices = column(&workspace, "next.csv", "index")
        .into_iter()
        .map(|index| index.parse().unwrap());
    for (index, y) in indices.zip(column(&workspace, "next.csv", "y")) {
        assert!(!invalid.contains(&index) && y == samples::position(index)[1].to_string());
    }
}

#[test]
fn text_keeps_its_other_columns() {
    let workspace = workspace();
    workspace.write(
        "survey.txt",
        "Id;X;Y;Z;Class;Note\n7;0,50;0;0;old;a, \"\"b\"\"\n8;9;0;0;old;\n",
    );
    workspace.write("clicks.csv", "x,y,z,label\n0.5,0,0,near\n9,0,0,far\n");
    try_label(&workspace, ["survey.txt", "clicks.csv", "out.csv"]).unwrap();
    let expected = "id,x,y,z,note,label,confidence\n7,0.50,0,0,\"a, \"\"b\"\"\",near,1.0000\n8,9,0,0,,far,1.0000\n";
    assert_eq!(text(&workspace, "out.csv"), expected);
    try_label(&workspace, ["out.csv", "clicks.csv", "again.csv"]).unwrap();
    assert_eq!(text(&workspace, "again.csv"), expected);
}

#[test]
fn odd_class_names_stay_text_in_every_format() {
    let workspace = workspace();
    workspace.write(
        "clicks.csv",
        &samples::clicks("=1+1", "\"Façade, \"\"old\"\" <&%_>\""),
    );
    for output in OUTPUTS {
        try_label(&workspace, ["cloud.csv", "clicks.csv", output]).unwrap();
        let contents = read(&workspace, output);
        assert_eq!(name_of(&contents, 0).unwrap(), "=1+1");
        assert_eq!(
            name_of(&contents, POINTS - 1).unwrap(),
            "façade, \"old\" <&%_>"
        );
    }
    assert_eq!(column(&workspace, "out.csv", "label")[0], "'=1+1");
}

#[test]
fn a_catalogue_takes_a_classified_file_of_any_format() {
    let workspace = workspace();
    for output in OUTPUTS {
        try_label(&workspace, ["cloud.csv", "clicks.csv", output]).unwrap();
        let classes = "[{ name = 'ground' }, { name = 'roof', codes = [6, 'building'] }]";
        let entry = format!(
            "[mine]\nradius = 1\nsource.cloud = {{ file = '{output}', classes = {classes} }}"
        );
        workspace.write("catalogue.toml", &entry);
        assert_eq!(workspace.load("mine").unwrap().class_sizes(), [80, 40]);
    }
}
