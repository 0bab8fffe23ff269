//! The files of a SemanticKITTI sequence: scans, labels, poses, calibration and images.

use std::fs;
use std::path::Path;

use super::rows::{self, MAX_COORDINATE, RowError};
use super::{FormatError, Record};
use crate::cloud::{Camera, Pose, Viewpoint};
use crate::support::files::FileError;

/// What `calib.txt` says of the scanner and the left colour camera.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Calibration {
    /// `Tr`: from the scanner's frame to that of the reference camera, whose poses `poses.txt` has.
    pub scanner_to_reference: Pose,
    reference_to_camera: Pose,
    focal: [f64; 2],
    centre: [f64; 2],
}

impl Calibration {
    /// Reads `P2` and `Tr` from the file at `path`.
    pub fn read(path: &Path) -> Result<Self, FormatError> {
        let matrices = rows::parse_all(rows::open(path)?, path, |line| {
            let (name, numbers) = line.split_once(':').unwrap_or(("", line));
            Ok((name.trim().to_owned(), matrix(numbers)?))
        })?;
        let named = |wanted: &str| {
            let found = matrices
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            let absent = || FormatError::content(path, format!("there is no line `{wanted}:`"));
            found.map(|&(_, matrix)| matrix).ok_or_else(absent)
        };
        let scanner_to_reference = rigid(named("Tr")?, path, "`Tr`")?;
        // P2 is K · [I | t], since the images are rectified.
        match named("P2")? {
            [[fx, 0.0, cx, x], [0.0, fy, cy, y], [0.0, 0.0, 1.0, z]] if fx > 0.0 && fy > 0.0 => {
                let offset = [(x - cx * z) / fx, (y - cy * z) / fy, z];
                Ok(Self {
                    scanner_to_reference,
                    reference_to_camera: Pose::translation(offset),
                    focal: [fx, fy],
                    centre: [cx, cy],
                })
            }
            _ => Err(FormatError::content(
                path,
                "`P2` is not the projection of a rectified camera",
            )),
        }
    }

    /// The camera that took the PNG file `image`.
    pub fn camera(&self, image: &Path, cloud_to_reference: Pose) -> Result<Camera, FormatError> {
        let (photo, size) = super::image::open(image)?;
        let viewpoint = Viewpoint {
            size,
            distortion: [0.0; 5],
            focal: self.focal,
            centre: self.centre,
            cloud_to_camera: cloud_to_reference.then(&self.reference_to_camera),
        };
        Ok(Camera { photo, viewpoint })
    }
}

/// Reads `poses.txt`: for each frame, the transformation from the reference camera's frame to that of the first frame.
pub fn read_poses(path: &Path) -> Result<Vec<Pose>, FormatError> {
    let matrices = rows::parse_all(rows::open(path)?, path, matrix)?;
    let pose = |(frame, matrix)| rigid(matrix, path, &format!("the pose of frame {frame}"));
    matrices.into_iter().enumerate().map(pose).collect()
}

/// Reads the points of a `.bin` file, in the scanner's frame, with their classes from a `.label` file.
pub fn read_scan(scan: &Path, labels: &Path) -> Result<Vec<(Record, u32)>, FormatError> {
    let values = fs::read(scan).map_err(FileError::reading(scan))?;
    let codes = fs::read(labels).map_err(FileError::reading(labels))?;
    if values.len() % 16 != 0 || values.len() != 4 * codes.len() {
        let cause = format!(
            "it has {} bytes and {} has {}, but a point takes 16 and its label 4; is one cut off?",
            values.len(),
            labels.display(),
            codes.len()
        );
        return Err(FormatError::content(scan, cause));
    }
    let points = values.as_chunks::<4>().0.as_chunks::<4>().0;
    let codes = codes.as_chunks::<4>().0;
    let parse = |(index, (point, &code)): (usize, (&[[u8; 4]; 4], &[u8; 4]))| {
        let values @ [x, y, z, remission] = point.map(f32::from_le_bytes);
        let is_in_range = |value: &f32| f64::from(value.abs()) <= MAX_COORDINATE;
        if !values.iter().all(is_in_range) {
            let cause = format!("point {index} is not finite within ±{MAX_COORDINATE:e}");
            return Err(FormatError::content(scan, cause));
        }
        let record = Record {
            returns: None,
            position: [x, y, z].map(f64::from),
            colour: None,
            intensity: Some(remission),
        };
        // The high 16 bits are the instance id.
        Ok((record, u32::from_le_bytes(code) & 0xffff))
    };
    points.iter().zip(codes).enumerate().map(parse).collect()
}

fn matrix(line: &str) -> Result<[[f64; 4]; 3], RowError> {
    let mut matrix = [[0.0; 4]; 3];
    let fields = rows::fields::<12>(line, "a 3 × 4 matrix")?;
    for (cell, field) in matrix.as_flattened_mut().iter_mut().zip(fields) {
        *cell = rows::number(field)?;
    }
    Ok(matrix)
}

fn rigid(matrix: [[f64; 4]; 3], path: &Path, name: &str) -> Result<Pose, FormatError> {
    let pose = Pose::from_rows(matrix);
    if pose.is_rigid() && matrix.iter().all(|row| row[3].abs() <= MAX_COORDINATE) {
        return Ok(pose);
    }
    let cause = format!("{name} is not a rotation and a translation");
    Err(FormatError::content(path, cause))
}
