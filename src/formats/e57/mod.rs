//! E57 files: all their scans in order, each transformed by its pose.

mod fields;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use e57::{E57Reader, PointCloud, RecordDataType};

use self::fields::{Fields, stored};

use super::error::{Cause, Result, ensure, invalid};
use super::pipeline;
use super::reader::{Input, Metadata, PointReader, Sink, checked_count};
use super::units::Units;
use crate::support::panics;

const BLOCK_VALUES: usize = 1 << 14;
const BUFFER_BYTES: usize = 1 << 16;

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
            // The crate unpacks a scan on one thread. Its conversion to points would stay there, and take as long again.
            let mut records = decoder.pointcloud_raw(scan).map_err(damaged)?;
            let (fields, width) = (Fields::of(scan), scan.prototype.len());
            let step = BLOCK_VALUES.div_ceil(width);
            let mut values = Vec::new();
            let blocks = (0..scan.records).step_by(step).map(|_| {
                values.clear();
                let mut records = records.by_ref().take(step);
                catch(|| {
                    records.try_for_each(|record| {
                        record.map(|record| values.extend(record.iter().map(stored)))
                    })
                })?;
                // Single stores to memory that another core has just read are far slower than one copy.
                Ok(values.clone())
            });
            let convert = |values: Vec<f64>| {
                Ok(values
                    .chunks_exact(width)
                    .map(|record| fields.point(record))
                    .collect())
            };
            pipeline::for_each(blocks, convert, &mut *sink)?;
        }
        Ok(())
    }
}

/// The decoder seeks to each page, even the next one, for which a [`BufReader`] would empty its buffer.
struct Buffered {
    file: BufReader<File>,
    position: u64,
}

impl Read for Buffered {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        (self.file.read(bytes)).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for Buffered {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        if to != SeekFrom::Start(self.position) {
            self.position = self.file.seek(to)?;
        }
        Ok(self.position)
    }
}

fn decoder(path: &Path) -> Result<E57Reader<Buffered>> {
    let file = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
    catch(|| E57Reader::new(Buffered { file, position: 0 }))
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

/// The decoder can panic on a damaged file.
fn catch<T>(decode: impl FnOnce() -> e57::Result<T>) -> Result<T> {
    panics::quietly(decode).map_err(damaged)?.map_err(damaged)
}

fn damaged(cause: impl std::fmt::Display) -> Cause {
    invalid(format!("it is damaged or cut off ({cause})"))
}
