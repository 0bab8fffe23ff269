//! E57 files: all their scans in order, each moved by its pose.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use e57::{CartesianCoordinate, E57Reader, Point, PointCloud, RecordDataType};

use super::point_file::{self, Description, FilePoint, Purpose, Take, checked_count};
use super::{FormatError, rows};
use crate::support::panics;

const BLOCK_POINTS: usize = 1 << 16;

/// Checks the scans that a file of `length` bytes lists.
pub(super) fn open(
    path: &Path,
    length: u64,
    purpose: Purpose,
) -> Result<(point_file::Reader, Description), FormatError> {
    if purpose != Purpose::Points {
        return Err(FormatError::content(path, "an E57 file holds no labels"));
    }
    let scans = scans(&reader(path)?);
    let points = scans
        .iter()
        .map(|scan| scan.records)
        .fold(0, u64::saturating_add);
    // A scan whose points take no bits would have no end.
    let fewest_bits = scans.iter().map(bits_per_point).min().unwrap_or(1);
    checked_count(
        path,
        points,
        length
            .saturating_mul(8)
            .checked_div(fewest_bits)
            .unwrap_or(0),
    )?;
    let description = Description {
        has_colour: scans.iter().any(PointCloud::has_color),
        has_intensity: scans.iter().any(PointCloud::has_intensity),
        ..Description::default()
    };
    Ok((point_file::Reader::E57, description))
}

pub(super) fn for_each_block(path: &Path, take: Take) -> Result<(), FormatError> {
    let mut reader = reader(path)?;
    for scan in scans(&reader) {
        let mut points = (reader.pointcloud_simple(&scan)).map_err(|error| damaged(path, error))?;
        points.intensity_to_color(false);
        points.normalize_intensity(false);
        for _ in (0..scan.records).step_by(BLOCK_POINTS) {
            let block = points
                .by_ref()
                .take(BLOCK_POINTS)
                .map(|point| point.map(convert));
            take(decoding(path, || block.collect())?)?;
        }
    }
    Ok(())
}

fn reader(path: &Path) -> Result<E57Reader<BufReader<File>>, FormatError> {
    let file = BufReader::new(rows::open(path)?);
    decoding(path, || E57Reader::new(file))
}

fn scans(reader: &E57Reader<BufReader<File>>) -> Vec<PointCloud> {
    let mut scans = reader.pointclouds();
    scans.retain(|scan| scan.records > 0);
    scans
}

fn bits_per_point(scan: &PointCloud) -> u64 {
    let bits = scan.prototype.iter().map(|record| match record.data_type {
        RecordDataType::Single { .. } => 32,
        RecordDataType::Double { .. } => 64,
        RecordDataType::ScaledInteger { min, max, .. } | RecordDataType::Integer { min, max } => {
            u64::BITS - max.abs_diff(min).leading_zeros()
        }
    });
    bits.map(u64::from).sum()
}

fn convert(point: Point) -> FilePoint {
    let colour = (point.color).map_or([0.0; 3], |colour| [colour.red, colour.green, colour.blue]);
    FilePoint {
        position: match point.cartesian {
            CartesianCoordinate::Valid { x, y, z } => [x, y, z],
            _ => [f64::NAN; 3],
        },
        colour: colour.map(|channel| (channel * f32::from(u16::MAX)).round()),
        intensity: point.intensity.unwrap_or(0.0),
        ..FilePoint::default()
    }
}

fn decoding<T>(path: &Path, work: impl FnOnce() -> e57::Result<T>) -> Result<T, FormatError> {
    let result = panics::quietly(work).map_err(|message| damaged(path, message))?;
    result.map_err(|error| damaged(path, error))
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> FormatError {
    FormatError::content(path, format!("it is damaged or cut off ({cause})"))
}
