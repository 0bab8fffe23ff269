//! E57 files: all their scans in order, each transformed by its pose.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use e57::{
    CartesianCoordinate, E57Reader, Point, PointCloud, RecordDataType, RecordName, RecordValue,
};

use super::error::{Cause, Result, ensure, invalid};
use super::reader::{FilePoint, Input, Metadata, PointReader, Sink, checked_count};
use super::units::Units;
use crate::support::panics;

const BLOCK_POINTS: usize = 1 << 16;

pub(super) struct Reader {
    scans: Vec<PointCloud>,
}

impl Reader {
    pub fn open(input: &Input) -> Result<Self> {
        let wants_labels = input.purpose.needs_labels();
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
            count: Some(self.scans.iter().map(|scan| scan.records as usize).sum()),
            units: Units::Lengths([1.0; 3]),
            has_z_up: true,
            ..Metadata::default()
        }
    }

    fn for_each_block(&self, path: &Path, sink: Sink) -> Result<()> {
        let mut decoder = decoder(path)?;
        for scan in &self.scans {
            let mut points = decoder.pointcloud_simple(scan).map_err(damaged)?;
            points.intensity_to_color(false);
            points.normalize_intensity(false);
            let limits = intensity_limits(scan).unwrap_or([0.0, 1.0]);
            let convert = |point| convert(point, limits);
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

/// The limits that the scan states, or else those of its field. The decoder's own scaling would take a float field
/// without limits to span all floats, and so flatten it.
fn intensity_limits(scan: &PointCloud) -> Option<[f64; 2]> {
    let mut fields = scan.prototype.iter();
    let kind = &fields
        .find(|field| field.name == RecordName::Intensity)?
        .data_type;
    let value = |limit: &Option<RecordValue>| limit.as_ref()?.to_f64(kind).ok();
    let stated = (scan.intensity_limits.as_ref())
        .and_then(|limits| Some([value(&limits.intensity_min)?, value(&limits.intensity_max)?]));
    let of_field = || match *kind {
        RecordDataType::Single { min, max } => Some([min?, max?].map(f64::from)),
        RecordDataType::Double { min, max } => Some([min?, max?]),
        RecordDataType::Integer { min, max } => Some([min as f64, max as f64]),
        RecordDataType::ScaledInteger {
            min,
            max,
            scale,
            offset,
        } => Some([min, max].map(|limit| limit as f64 * scale + offset)),
    };
    let is_usable = |[min, max]: &[f64; 2]| min < max && max - min < f32::MAX.into();
    stated
        .filter(is_usable)
        .or_else(|| of_field().filter(is_usable))
}

/// Scales the intensity so that its limits become 0 and 1, as those of two scans may differ.
fn convert(point: Point, [min, max]: [f64; 2]) -> FilePoint {
    let scaled = |intensity| ((f64::from(intensity) - min) / (max - min)) as f32;
    let colour = (point.color).map_or([f32::NAN; 3], |colour| {
        [colour.red, colour.green, colour.blue]
    });
    FilePoint {
        position: match point.cartesian {
            CartesianCoordinate::Valid { x, y, z } => [x, y, z],
            _ => [f64::NAN; 3],
        },
        colour: colour.map(|channel| (channel * f32::from(u16::MAX)).round()),
        intensity: point.intensity.map_or(f32::NAN, scaled),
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
