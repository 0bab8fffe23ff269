//! Reads the points of a LAS or LAZ file.

use std::path::Path;

use rayon::prelude::*;

use super::chunks::Chunks;
use super::fields::{self, NO_CLASS, get};
use super::header::Header;
use super::{units, vlr};
use crate::formats::binary;
use crate::formats::error::{Result, invalid};
use crate::formats::label::{Code, Legend};
use crate::formats::reader::{
    FilePoint, Input, Metadata, PointReader, Purpose, Sink, checked_count,
};

pub(in crate::formats) struct Reader {
    pub(super) header: Header,
    /// None if the points are not compressed.
    chunks: Option<Chunks>,
    /// The smallest code that is a label. None if labels are not wanted.
    min_label: Option<u8>,
}

impl Reader {
    pub fn open(input: &Input) -> Result<Self> {
        let header = Header::read(input)?;
        let (count, length) = (header.point_count(), header.record_length() as u64);
        let chunks = if header.is_compressed() && count > 0 {
            Some(Chunks::find(input, &header)?)
        } else {
            checked_count(count, header.point_bytes(input.length) / length)?;
            None
        };
        let min_label = match input.purpose {
            Purpose::Points => None,
            Purpose::Labels(Some(name)) if !name.eq_ignore_ascii_case("classification") => {
                let cause =
                    format!("the labels of a LAS file are its classification, not `{name}`");
                return Err(invalid(cause));
            }
            Purpose::Labels(_) if legend(&header).0.contains_key(&NO_CLASS.into()) => {
                Some(NO_CLASS)
            }
            Purpose::Labels(_) => Some(NO_CLASS + 1),
        };
        Ok(Self {
            header,
            chunks,
            min_label,
        })
    }

    /// Passes the uncompressed records to `sink` a block at a time.
    pub(super) fn for_each_raw_block(
        &self,
        path: &Path,
        sink: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let header = &self.header;
        let size = (header.point_count() as usize, header.record_length());
        match &self.chunks {
            Some(chunks) => chunks.for_each_block(path, sink),
            None => binary::for_each_block(path, header.get(fields::POINTS_START), size, sink),
        }
    }
}

impl PointReader for Reader {
    fn metadata(&self) -> Metadata {
        let count = self.header.point_count() as usize;
        Metadata {
            has_colour: self.header.format().colour().is_some(),
            has_intensity: true,
            units: units::of(&self.header),
            legend: legend(&self.header),
            remark: None,
            capacity: if self.chunks.is_none() { count } else { 0 },
        }
    }

    fn for_each_block(&self, path: &Path, sink: Sink) -> Result<()> {
        let (format, (scales, offsets)) = (self.header.format(), self.header.scales_and_offsets());
        let (class_at, class_bits) = format.class();
        let point = |record: &[u8]| {
            let word = |at| f32::from(u16::from_le_bytes(get(record, at)));
            let integer = |axis: usize| f64::from(i32::from_le_bytes(get(record, 4 * axis)));
            let class = record[class_at] & class_bits;
            let is_label = self.min_label.is_some_and(|min| class >= min);
            FilePoint {
                position: std::array::from_fn(|axis| integer(axis) * scales[axis] + offsets[axis]),
                colour: (format.colour()).map_or([0.0; 3], |at| [at, at + 2, at + 4].map(word)),
                intensity: word(fields::INTENSITY),
                label: is_label.then_some(Code::Number(class.into())),
                line: None,
            }
        };
        self.for_each_raw_block(path, |records| {
            let records = records.par_chunks_exact(self.header.record_length());
            sink(records.map(point).collect())
        })
    }
}

fn legend(header: &Header) -> Legend {
    let payload = header.payloads(vlr::LEGEND).next().unwrap_or_default();
    Legend::parse(String::from_utf8_lossy(payload).lines())
}
