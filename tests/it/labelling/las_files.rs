//! LAS in and out, as another crate reads it.

use std::fs;

use pointbench::internals::formats::{Contents, PointFile, Purpose};

use super::samples::{self, las_header, vlr};
use super::{column, try_label, workspace};
use crate::support::{Workspace, assert_contains, data_dir, real_scene};

pub fn read(workspace: &Workspace, name: &str) -> (las::Header, Vec<las::Point>) {
    let mut reader = las::Reader::from_path(workspace.path(name)).unwrap();
    let points = reader
        .read_all()
        .unwrap()
        .points()
        .map(Result::unwrap)
        .collect();
    (reader.header().clone(), points)
}

/// The names of the extra fields.
fn extra_fields(header: &las::Header) -> Vec<String> {
    let record = header
        .vlrs()
        .iter()
        .find(|record| record.record_id == 4)
        .unwrap();
    let name = |descriptor: &[u8]| String::from_utf8_lossy(&descriptor[4..36]).replace('\0', "");
    record.data.chunks(192).map(name).collect()
}

#[test]
fn only_the_class_changes_in_every_version_and_point_format() {
    let workspace = workspace();
    let kinds = [
        (0, 0),
        (1, 1),
        (2, 2),
        (2, 3),
        (3, 4),
        (3, 5),
        (4, 1),
        (4, 6),
        (4, 7),
        (4, 8),
        (4, 9),
        (4, 10),
    ];
    for (case, (version, format)) in kinds.into_iter().enumerate() {
        let builder = las_header(version, format, case % 2 == 1);
        workspace.write("in.las", &samples::las(builder, |_| 9));
        let (header, points) = read(&workspace, "in.las");
        for output in ["out.las", "out.laz"] {
            try_label(&workspace, ["in.las", "clicks.csv", output]).unwrap();
            let (new_header, new_points) = read(&workspace, output);
            let facts = |header: &las::Header| {
                let records = header
                    .all_vlrs()
                    .filter(|record| record.user_id == "surveyor");
                let sizes = (
                    header.number_of_points(),
                    header.number_of_points_by_return(2),
                );
                (
                    header.version(),
                    *header.transforms(),
                    header.bounds(),
                    sizes,
                    Vec::from_iter(records.cloned()),
                )
            };
            assert_eq!(facts(&new_header), facts(&header));
            assert_eq!(new_header.point_format().is_compressed, output == "out.laz");
            for (point, (old, new)) in points.iter().zip(new_points).enumerate() {
                let mut expected = old.clone();
                let code = if samples::class(point) == "ground" {
                    2
                } else {
                    6
                };
                expected.classification = las::point::Classification::new(code).unwrap();
                expected.extra_bytes.extend(1_f32.to_le_bytes());
                assert_eq!(new, expected, "1.{version}, format {format}, {output}");
            }
        }
    }
}

#[test]
fn las_1_5_is_written_as_1_5() {
    let (workspace, input) = (workspace(), samples::las_1_5());
    workspace.write("in.las", &input);
    try_label(&workspace, ["in.las", "clicks.csv", "out.laz"]).unwrap();
    let output = fs::read(workspace.path("out.laz")).unwrap();
    assert_eq!(
        (&output[24..26], &output[375..393]),
        (&[1, 5][..], &input[375..393])
    );
}

#[test]
fn withheld_and_noise_points_are_hidden_and_written_back_unchanged() {
    let workspace = workspace();
    let hidden = [(3, 7), (4, 18), (5, 9), (6, 2)];
    let class = |point| {
        let usual = if samples::class(point) == "ground" {
            2
        } else {
            6
        };
        hidden
            .iter()
            .find(|other| other.0 == point)
            .map_or(usual, |other| other.1)
    };
    for (version, format) in [(2, 1), (4, 6)] {
        let header = las_header(version, format, false);
        workspace.write(
            "in.las",
            &samples::las_with_withheld(header, class, |point| [5, 6].contains(&point)),
        );
        // As clicks, they are no classes.
        let counts = try_label(&workspace, ["in.las", "in.las", "out.las"]).unwrap();
        let clicks = Vec::from_iter(
            counts
                .classes
                .iter()
                .map(|class| (class.clicks, class.points)),
        );
        assert_eq!(
            (clicks, counts.hidden, counts.without_class),
            (vec![(76, 76), (40, 40)], 4, 0)
        );
        let ((_, old), (_, new)) = (read(&workspace, "in.las"), read(&workspace, "out.las"));
        for (point, _) in hidden {
            let mut expected = old[point].clone();
            expected.extra_bytes.extend([0; 4]);
            assert_eq!(new[point], expected);
        }
        try_label(&workspace, ["in.las", "clicks.csv", "out.csv"]).unwrap();
        assert_eq!(
            column(&workspace, "out.csv", "label")[2..8],
            ["ground", "7", "18", "", "", "ground"]
        );
        assert_eq!(column(&workspace, "out.csv", "x")[3], "500003.25");
        for files in ["out.las truth.csv", "truth.csv in.las", "out.csv in.las"] {
            assert_contains(
                &workspace.stdout(&format!("score {files}")),
                &[" 76 ", "mean_f 100.00"],
            );
        }
    }
}

#[test]
fn a_class_that_the_user_numbers_7_is_not_noise() {
    let workspace = workspace();
    workspace.write("clicks.csv", &samples::clicks("7", "18"));
    for output in ["out.las", "out.csv"] {
        try_label(&workspace, ["cloud.csv", "clicks.csv", output]).unwrap();
    }
    assert_contains(
        &workspace.stdout("score out.las out.csv"),
        &[" 80 ", "mean_f 100.00"],
    );
}

#[test]
fn our_own_confidence_is_reused_and_another_programs_is_kept() {
    let workspace = workspace();
    let mut descriptor = [0; 192];
    descriptor[2] = 3;
    descriptor[4..14].copy_from_slice(b"confidence");
    let mut builder = las_header(4, 6, true);
    builder.vlrs.push(vlr("LASF_Spec", 4, &descriptor));
    builder.vlrs.push(vlr("copc", 1, &[0; 160]));
    builder.evlrs = vec![
        vlr("copc", 1000, &[0; 32]),
        vlr("surveyor", 9, &[7; 70_000]),
    ];
    workspace.write("in.laz", &samples::las(builder, |_| 0));
    try_label(&workspace, ["in.laz", "clicks.csv", "once.laz"]).unwrap();
    try_label(&workspace, ["once.laz", "clicks.csv", "twice.laz"]).unwrap();

    let (header, _) = read(&workspace, "twice.laz");
    assert_eq!(
        extra_fields(&header),
        ["confidence", "bytes_at_32", "pointbench_confidence"]
    );
    assert!(header.all_vlrs().all(|record| record.user_id != "copc"));
    assert_eq!(header.evlrs()[0].data, [7; 70_000]);
    let [once, twice] =
        ["once.laz", "twice.laz"].map(|name| fs::read(workspace.path(name)).unwrap());
    assert!(once == twice);
}

#[test]
fn waveform_packets_have_the_only_version_that_laszip_reads() {
    let workspace = workspace();
    workspace.write("in.las", &samples::las(las_header(3, 4, false), |_| 0));
    try_label(&workspace, ["in.las", "clicks.csv", "out.laz"]).unwrap();
    let (header, _) = read(&workspace, "out.laz");
    let laszip = laz::LazVlr::from_buffer(&header.vlrs().last().unwrap().data).unwrap();
    let item = laszip.items()[2];
    assert_eq!(
        (item.item_type(), item.version()),
        (laz::LazItemType::WavePacket13, 1)
    );
}

#[test]
fn a_given_code_is_kept_or_refused() {
    let workspace = workspace();
    workspace.write("clicks.csv", &samples::clicks("40", "car"));
    workspace.write("old.las", &samples::las(las_header(2, 1, false), |_| 0));
    let message = try_label(&workspace, ["old.las", "clicks.csv", "out.las"]).unwrap_err();
    assert_contains(&message, &["class `40`", "end at 31"]);
    assert!(!workspace.path("out.las").exists());

    try_label(&workspace, ["cloud.csv", "clicks.csv", "out.las"]).unwrap();
    let (_, points) = read(&workspace, "out.las");
    assert_eq!(
        [0, 119].map(|point| u8::from(points[point].classification)),
        [40, 64]
    );
}

#[test]
fn chunks_of_any_size_are_read_as_in_copc() {
    let workspace = workspace();
    let plain = samples::las(las_header(4, 7, false), |_| 2);
    let start_of = |file: &[u8]| u32::from_le_bytes(file[96..100].try_into().unwrap()) as usize;
    let records = &plain[start_of(&plain)..][..39 * samples::POINTS];

    let mut builder = las_header(4, 7, true);
    builder.evlrs.clear();
    let mut file = samples::las(builder, |_| 2);
    file.truncate(start_of(&file));
    let chunk_size = file
        .windows(4)
        .rposition(|bytes| bytes == 50_000_u32.to_le_bytes())
        .unwrap();
    file[chunk_size..][..4].fill(0xff);
    let laszip = laz::LazVlr::from_buffer(&file[chunk_size - 12..]).unwrap();
    let mut file = std::io::Cursor::new(file);
    file.set_position(file.get_ref().len() as u64);
    let mut compressor = laz::LasZipCompressor::new(&mut file, laszip).unwrap();
    let chunks = [&records[..39], &records[39..39 * 70], &records[39 * 70..]];
    compressor.compress_chunks(chunks).unwrap();
    compressor.done().unwrap();
    drop(compressor);

    workspace.write("tile.copc.laz", file.get_ref());
    workspace.write("tile.las", &plain);
    let [copc, plain] = ["tile.copc.laz", "tile.las"].map(|name| {
        Contents::read(&PointFile::open(&workspace.path(name), Purpose::Labels(None)).unwrap())
            .unwrap()
    });
    assert!(copc == plain);
}

#[test]
#[ignore = "needs the real data"]
fn a_real_tile_gets_the_same_labels_when_moved_to_the_origin() {
    assert_eq!(
        real_scene("aerial-ign").class_sizes(),
        [29_593, 34_316, 6_931]
    );
    assert_eq!(
        real_scene("aerial-ahn").class_sizes(),
        [4_876, 26_668, 11_992]
    );

    let workspace = workspace();
    fs::copy(
        data_dir().join("aerial/ahn_2386_9702.laz"),
        workspace.path("there.laz"),
    )
    .unwrap();
    let mut moved = fs::read(workspace.path("there.laz")).unwrap();
    let shift = [-119_299.37_f64, -485_099.81, 12.345];
    moved[155..179].copy_from_slice(shift.map(f64::to_le_bytes).as_flattened());
    workspace.write("here.laz", &moved);
    for name in ["there", "here"] {
        let (_, points) = read(&workspace, &format!("{name}.laz"));
        let click = |at: &las::Point| {
            format!(
                "{},{},{},{}\n",
                at.x,
                at.y,
                at.z,
                u8::from(at.classification)
            )
        };
        let clicks: String = points.iter().step_by(700).map(click).collect();
        workspace.write("clicks.csv", &format!("x,y,z,label\n{clicks}"));
        workspace.stdout(&format!(
            "label {name}.laz --labels clicks.csv --method forest -o {name}.ply"
        ));
    }
    assert_contains(
        &workspace.stdout("score here.ply there.ply"),
        &["mean_f 100.00"],
    );
}
