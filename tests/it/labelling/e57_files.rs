//! E57 files, as the `e57` crate writes them.

use e57::RecordValue::{Double, Integer, ScaledInteger, Single};
use e57::{
    CartesianCoordinate, E57Reader, E57Writer, Quaternion, Record, RecordDataType, RecordName,
    Transform, Translation,
};
use pointbench::internals::formats::is_valid;

use super::formats::points;
use super::workspace;

#[test]
fn each_e57_scan_is_scaled_by_its_own_intensity_limits() {
    let workspace = workspace();
    let mut writer = E57Writer::from_file(workspace.path("in.e57"), "file").unwrap();
    for max in [Some(1.0), Some(2048.0), None] {
        let intensity = Record {
            name: RecordName::Intensity,
            data_type: RecordDataType::Single {
                min: max.map(|_| 0.0),
                max,
            },
        };
        let fields = vec![
            Record::CARTESIAN_X_F32,
            Record::CARTESIAN_Y_F32,
            Record::CARTESIAN_Z_F32,
            intensity,
        ];
        let mut scan = writer.add_pointcloud("scan", fields).unwrap();
        let values = [0.0, 0.0, 0.0, 0.25 * max.unwrap_or(1.0)];
        scan.add_point(values.map(Single).to_vec()).unwrap();
        scan.finalize().unwrap();
    }
    writer.finalize().unwrap();
    assert_eq!(points(&workspace, "in.e57").intensities.unwrap(), [0.25; 3]);
}

#[test]
fn e57_integers_of_every_width_are_unpacked() {
    let workspace = workspace();
    let mut writer = E57Writer::from_file(workspace.path("in.e57"), "file").unwrap();
    let mut expected = Vec::new();
    for bits in 0..=64 {
        let half = (1_i128 << bits) / 2;
        let (min, max, scale) = (-half, (half - 1).max(0), 100.0 / half.max(1) as f64);
        let x = Record {
            name: RecordName::CartesianX,
            data_type: RecordDataType::ScaledInteger {
                min: min as i64,
                max: max as i64,
                scale,
                offset: 3.0,
            },
        };
        let fields = vec![x, Record::CARTESIAN_Y_F32, Record::CARTESIAN_Z_F64];
        let mut scan = writer.add_pointcloud("scan", fields).unwrap();
        // The last scans have several packets and blocks.
        let last = if bits > 60 { 9000 } else { 20 };
        for point in 0..=last {
            let x = (min + (max - min) * point / last) as i64;
            let (y, z) = (point as f32 / 8.0, f64::from(bits));
            let values = vec![ScaledInteger(x), Single(y), Double(z)];
            scan.add_point(values).unwrap();
            expected.push([x as f64 * scale + 3.0, y.into(), z]);
        }
        scan.finalize().unwrap();
    }
    writer.finalize().unwrap();
    let contents = points(&workspace, "in.e57");
    let found = (0..contents.positions.len()).map(|point| contents.record(point).position);
    assert!(found.eq(expected));
}

#[test]
fn a_spherical_e57_scan_is_read_as_the_crate_itself_converts_it() {
    let workspace = workspace();
    let path = workspace.path("in.e57");
    let mut writer = E57Writer::from_file(&path, "file").unwrap();
    let prototype = vec![
        Record::COLOR_BLUE_U8,
        Record::COLOR_GREEN_U8,
        Record::COLOR_RED_U8,
        Record {
            name: RecordName::IsColorInvalid,
            data_type: RecordDataType::Integer { min: 0, max: 1 },
        },
        Record::SPHERICAL_INVALID_STATE,
        Record::SPHERICAL_ELEVATION_F64,
        Record::SPHERICAL_AZIMUTH_F64,
        Record {
            name: RecordName::SphericalRange,
            data_type: RecordDataType::ScaledInteger {
                min: 0,
                max: 9000,
                scale: 0.5,
                offset: 1.0,
            },
        },
    ];
    let mut scan = writer.add_pointcloud("scan", prototype).unwrap();
    scan.set_transform(Some(Transform {
        rotation: Quaternion {
            w: 0.8,
            x: 0.2,
            y: -0.4,
            z: 0.4,
        },
        translation: Translation {
            x: 10.0,
            y: 20.0,
            z: 30.0,
        },
    }));
    // More than one block.
    for point in 0..9000 {
        let numbers = [point % 256, point % 251, point % 241, point % 2, point % 3];
        let spherical = [point % 7 - 3, point % 11 - 5].map(|value| Double(value as f64 / 2.0));
        scan.add_point(
            numbers
                .map(Integer)
                .into_iter()
                .chain(spherical)
                .chain([ScaledInteger(point)])
                .collect(),
        )
        .unwrap();
    }
    scan.finalize().unwrap();
    writer.finalize().unwrap();
    drop(writer);

    let contents = points(&workspace, "in.e57");
    assert_eq!(contents.positions.len(), 9000);
    let mut reader = E57Reader::from_file(&path).unwrap();
    let scans = reader.pointclouds();
    for (index, point) in reader.pointcloud_simple(&scans[0]).unwrap().enumerate() {
        let (expected, found) = (point.unwrap(), contents.record(index));
        match expected.cartesian {
            CartesianCoordinate::Valid { x, y, z } => assert!(
                glam::dvec3(x, y, z).abs_diff_eq(found.position.into(), 1e-9),
                "{index}"
            ),
            _ => assert!(!is_valid(&found.position), "{index}"),
        }
        let colour = expected
            .color
            .map_or([0.0; 3], |colour| [colour.red, colour.green, colour.blue]);
        assert_eq!(
            found.colour,
            Some(colour.map(|channel| (255.0 * channel).round() as u8))
        );
    }
}
