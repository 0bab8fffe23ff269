//! E57 files: all their scans in order, each transformed by its pose.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use e57::{CartesianCoordinate, E57Reader, Point, PointCloud, RecordDataType};

use super::error::{Cause, Result, ensure, invalid};
use super::reader::{FilePoint, Input, Metadata, PointReader, Purpose, Sink, checked_count};
use crate::support::panics;

const BLOCK_POINTS: usize = 1 << 16;

pub(super) struct Reader {
    scans: Vec<PointCloud>,
}

impl Reader {
    pub fn open(input: &Input) -> Result<Self> {
        let wants_labels = input.purpose != Purpose::Points;
        ensure(!wants_labels, "an E57 file holds no labels")?;
        let mut scans = decoder(input.path)?.pointclouds();
        scans.retain(|scan| scan.records > 0);
        let counts = scans.iter().map(|scan| scan.records);
        // A scan whose points take no bits would have no end.
        let min_bits = scans.iter().map(bits_per_point).min().unwrap_or(1);
        let max_count = input.length.saturating_mul(8).checked_div(min_bits);
        checked_count(counts.fold(0, u64::saturating_add), max_count.unwrap_or(0))?;
        Ok(Self { scans })
    }
}

impl PointReader for Reader {
    fn metadata(&self) -> Metadata {
        Metadata {
            has_colour: self.scans.iter().any(PointCloud::has_color),
            has_intensity: self.scans.iter().any(PointCloud::has_intensity),
            ..Metadata::default()
        }
    }

    fn for_each_block(&self, path: &Path, sink: Sink) -> Result<()> {
        let mut decoder = decoder(path)?;
        for scan in &self.scans {
            let mut points = decoder.pointcloud_simple(scan).map_err(damaged)?;
            points.intensity_to_color(false);
            points.normalize_intensity(false);
            for _ in (0..scan.records).step_by(BLOCK_POINTS) {
                let block = points.by_ref().take(BLOCK_POINTS);
                sink(catch(|| block.map(|point| point.map(convert)).collect())?)?;
            }
        }
        Ok(())
    }
}

fn decoder(path: &Path) -> Result<E57Reader<BufReader<File>>> {
    let file = BufReader::new(File::open(path)?);
    catch(|| E57Reader::new(file))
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

/// The decoder can panic on a damaged file.
fn catch<T>(decode: impl FnOnce() -> e57::Result<T>) -> Result<T> {
    panics::quietly(decode).map_err(damaged)?.map_err(damaged)
}

fn damaged(cause: impl std::fmt::Display) -> Cause {
    invalid(format!("it is damaged or cut off ({cause})"))
}
