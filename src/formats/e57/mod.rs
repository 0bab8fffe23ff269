//! E57 files: all their scans in order, each transformed by its pose.

mod fields;
mod packets;
mod pages;

use std::path::Path;

use e57::{E57Reader, PointCloud};

use self::fields::Fields;
use self::packets::{Column, Packets, bits_of};
use super::error::{Cause, Result, ensure, invalid};
use super::pipeline;
use super::reader::{Input, Metadata, PointReader, Sink, checked_count};
use super::units::Units;
use crate::support::panics;

const BLOCK_POINTS: usize = 1 << 13;

pub(super) struct Reader {
    scans: Vec<PointCloud>,
}

impl Reader {
    pub fn open(input: &Input) -> Result<Self> {
        let wants_labels = input.purpose.needs_labels();
        ensure(!wants_labels, "an E57 file holds no labels")?;
        // The crate can panic on a damaged file.
        let file = panics::quietly(|| E57Reader::from_file(input.path));
        let mut scans = file.map_err(damaged)?.map_err(damaged)?.pointclouds();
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
        for scan in &self.scans {
            let mut packets = Packets::open(path, scan).map_err(damaged)?;
            let (fields, total) = (Fields::of(scan), scan.records as usize);
            let blocks = (0..total).step_by(BLOCK_POINTS).map(|first| {
                let count = BLOCK_POINTS.min(total - first);
                Ok((count, packets.block(count).map_err(damaged)?))
            });
            let convert = |(count, columns): (usize, Vec<Column>)| {
                Ok((0..count).map(|at| fields.point(&columns, at)).collect())
            };
            pipeline::for_each(blocks, convert, &mut *sink)?;
        }
        Ok(())
    }
}

fn bits_per_point(scan: &PointCloud) -> u64 {
    let bits = scan.prototype.iter().map(|field| bits_of(&field.data_type));
    bits.map(u64::from).sum()
}

fn damaged(cause: impl std::fmt::Display) -> Cause {
    invalid(format!("it is damaged or cut off ({cause})"))
}
