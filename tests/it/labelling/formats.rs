//! Every reader with every writer.

use pointbench::internals::formats::{Contents, PointFile, Purpose, is_valid};

use super::samples::{self, POINTS};
use super::{column, error, text, try_label, workspace};
use crate::support::{Workspace, assert_contains};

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
fn intensity_and_returns_come_back_in_every_format() {
    let workspace = workspace();
    workspace.write(
        "in.laz",
        &samples::las(samples::las_header(4, 8, true), |_| 1),
    );
    for name in OUTPUTS {
        try_label(&workspace, ["in.laz", "clicks.csv", name]).unwrap();
        let record = read(&workspace, name).record(7);
        assert_eq!(
            (record.intensity, record.returns),
            (Some(21.0), Some([2, 2])),
            "{name}"
        );
    }
}

/// Long rows make each file several blocks.
#[test]
fn blocks_are_joined_in_order() {
    let (workspace, count, padding) = (workspace(), 300_u16, 2000);
    let header = |data| {
        format!("FIELDS x pad y z label\nSIZE 2 2 2 2 2\nTYPE U U U U U\nCOUNT 1 {padding} 1 1 1\nPOINTS {count}\nDATA {data}\n").into_bytes()
    };
    let fields = |point| {
        [
            vec![point],
            vec![9; padding],
            vec![point + 1],
            vec![point + 2],
            vec![point % 7],
        ]
    };
    let bytes = |field: Vec<u16>| field.into_iter().flat_map(u16::to_le_bytes);
    let by_point = Vec::from_iter((0..count).flat_map(fields).flat_map(bytes));
    let by_field =
        (0..5).flat_map(|field| (0..count).map(move |point| fields(point)[field].clone()));
    let packed = samples::lzf(&Vec::from_iter(by_field.flat_map(bytes)));
    let pad = " 9".repeat(padding);
    let lines = (0..count)
        .map(|point| format!("{point}{pad} {} {} {}\r\n", point + 1, point + 2, point % 7));
    for (data, body) in [
        ("binary", by_point),
        ("binary_compressed", packed),
        ("ascii", String::from_iter(lines).into()),
    ] {
        workspace.write("in.pcd", &[header(data), body].concat());
        let contents = read(&workspace, "in.pcd");
        for (point, x) in (0..count).map(|point| (usize::from(point), f64::from(point))) {
            assert_eq!(contents.positions[point], [x, x + 1.0, x + 2.0], "{data}");
            assert_eq!(contents.label_of(point), Some(point % 7), "{data}");
        }
    }
}

#[test]
fn invalid_points_keep_their_places_and_get_no_class() {
    let (workspace, invalid) = (workspace(), [0, 1, 60, POINTS - 1]);
    workspace.write("grid.pcd", &samples::pcd("binary", &invalid));
    workspace.write("text.pcd", &samples::pcd("ascii", &invalid));
    workspace.write("grid.e57", &samples::e57(&invalid));
    workspace.write("grid.ptx", &samples::ptx(&invalid));
    for input in ["grid.pcd", "text.pcd", "grid.e57", "grid.ptx"] {
        for output in OUTPUTS {
            let counts = try_label(&workspace, [input, "clicks.csv", output]).unwrap();
            assert_eq!(counts.without_class, invalid.len());
            let contents = read(&workspace, output);
            let expected =
                |point| (!invalid.contains(&point)).then(|| samples::class(point).to_owned());
            assert!((0..POINTS).all(|point| name_of(&contents, point) == expected(point)));
            assert!(!is_valid(&contents.positions[60]));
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

pub(super) fn points(workspace: &Workspace, name: &str) -> Contents {
    Contents::read(&PointFile::open(&workspace.path(name), Purpose::Points).unwrap()).unwrap()
}

#[test]
fn ply_keeps_its_other_properties_and_elements() {
    let workspace = workspace();
    workspace.write("clicks.csv", "x,y,z,label\n0,0,0,ground\n");
    let header = |format: &str, comment: &str, label: [&str; 2]| {
        format!(
            "ply\nformat {format} 1.0\ncomment by hand\n{comment}element camera 1\nproperty short id\nelement vertex 1\n\
             property double x\nproperty double y\nproperty double z\n{}property float confidence\nproperty int64 time\n\
             property ushort scalar_Classification\n{}element face 1\nproperty list uchar int vertex_indices\nend_header\n",
            label[0], label[1]
        )
    };
    let input = |format| {
        header(format, "", ["property uchar label\n", ""])
            .replacen("ply", "ply ", 1)
            .into_bytes()
    };
    let time = (1_i64 << 60) + 1;
    let before: [&[u8]; 2] = [&(-2_i16).to_le_bytes(), &[0; 24]];
    let others: [&[u8]; 3] = [
        &0.5_f32.to_le_bytes(),
        &time.to_le_bytes(),
        &9_u16.to_le_bytes(),
    ];
    let face: [&[u8]; 3] = [&[2], &0_i32.to_le_bytes(), &258_i32.to_le_bytes()];
    let values = [&before[..], &[&[5]], &others, &face].concat();
    let swapped = Vec::from_iter(values.iter().flat_map(|value| value.iter().rev().copied()));

    let added = "property int label\nproperty float pointbench_confidence\n";
    let output = header(
        "binary_little_endian",
        "comment class 2 \"ground\"\n",
        ["", added],
    );
    let prediction: [&[u8]; 2] = [&2_i32.to_le_bytes(), &1_f32.to_le_bytes()];
    let expected = [
        &[output.as_bytes()][..],
        &before,
        &others,
        &prediction,
        &face,
    ]
    .concat()
    .concat();
    for (format, body) in [
        (
            "ascii",
            format!("-2\n0 0 0 5 0.5 {time} 9.0\n2 0 258\n").into_bytes(),
        ),
        ("binary_little_endian", values.concat()),
        ("binary_big_endian", swapped),
    ] {
        workspace.write("in.ply", &[input(format), body].concat());
        for [from, to] in [["in.ply", "out.ply"], ["out.ply", "again.ply"]] {
            try_label(&workspace, [from, "clicks.csv", to]).unwrap();
            assert_eq!(
                std::fs::read(workspace.path(to)).unwrap(),
                expected,
                "{format}, {to}"
            );
        }
        assert_eq!(name_of(&read(&workspace, "out.ply"), 0).unwrap(), "ground");
    }
}

#[test]
fn a_kitti_scan_finds_its_labels() {
    let (workspace, [scan, labels]) = (workspace(), samples::kitti());
    for folder in ["velodyne", "labels"] {
        std::fs::create_dir(workspace.path(folder)).unwrap();
    }
    workspace.write("velodyne/0.bin", &scan);
    try_label(&workspace, ["velodyne/0.bin", "clicks.csv", "out.csv"]).unwrap();
    assert_eq!(
        column(&workspace, "out.csv", "label"),
        column(&workspace, "truth.csv", "label")
    );
    assert_contains(
        &error(&workspace, "score out.csv velodyne/0.bin"),
        &["0.bin", "labels/0.label"],
    );
    workspace.write("labels/0.label", &labels);
    for name in ["velodyne/0.bin", "labels/0.label"] {
        let contents = read(&workspace, name);
        assert_eq!(
            [0, 119].map(|point| name_of(&contents, point).unwrap()),
            ["40", "50"]
        );
        assert_eq!(contents.record(100).intensity, Some(0.5));
    }
    workspace.write("labels/0.label", &labels[4..]);
    assert_contains(
        &error(&workspace, "score out.csv velodyne/0.bin"),
        &["120 points", "476 bytes"],
    );
}

#[test]
fn the_labels_of_a_matrix_are_never_taken_for_an_attribute() {
    let workspace = workspace();
    for (row, colour, intensity, label) in [
        (&[1.0_f32, 2.0, 3.0, 0.25][..], None, Some(0.25), None),
        (&[1.0, 2.0, 3.0, 4.0], None, None, Some("4")),
        (
            &[1.0, 2.0, 3.0, 10.0, 20.0, 30.0, 4.0],
            Some([10, 20, 30]),
            None,
            Some("4"),
        ),
        (&[1.0, 2.0, 3.0, 0.6, 0.8, 0.0], None, None, None),
    ] {
        let (shape, data) = (
            format!("(1, {})", row.len()),
            row.iter().flat_map(|value| value.to_le_bytes()),
        );
        workspace.write("in.npy", &samples::npy("'<f4'", false, &shape, data));
        let point = points(&workspace, "in.npy").record(0);
        assert_eq!(
            (point.position, point.colour, point.intensity),
            ([1.0, 2.0, 3.0], colour, intensity)
        );
        if let Some(label) = label {
            assert_eq!(name_of(&read(&workspace, "in.npy"), 0).unwrap(), label);
        }
    }
}

#[test]
fn an_unknown_format_is_named_as_such() {
    let workspace = workspace();
    let noise = Vec::from_iter((0..1600_u32).map(|at| (at * at * 7 + 3) as u8));
    for (name, bytes, cause) in [
        (
            "cloud.csv.gz",
            &b"\x1f\x8b\x08"[..],
            "its format is a gzip archive",
        ),
        (
            "cloud.bin",
            b"CCB2\0\0\0\0\0\0\0\0\0\0\0\0",
            "its format is CloudCompare's BIN",
        ),
        ("mesh.obj", b"v 1.5 2.5 3.5\n", "its format is OBJ"),
        ("noise.dat", &noise, "its format is unknown"),
        ("noise.bin", &noise, "not a KITTI scan"),
    ] {
        workspace.write(name, bytes);
        let message = try_label(&workspace, [name, "clicks.csv", "out.csv"]).unwrap_err();
        assert_contains(&message, &[name, cause]);
    }
}
