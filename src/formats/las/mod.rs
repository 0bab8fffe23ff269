//! LAS and LAZ, versions 1.0 to 1.4. COPC is LAZ with an index, which is not needed to read all of it.
//!
//! Headers and records stay bytes, so that what is not understood is still written back exactly.

mod chunks;
mod conversion;
mod extra_bytes;
mod fields;
mod header;
mod units;
mod vlr;
mod write;

use std::path::Path;

use rayon::prelude::*;

pub(super) use self::write::{largest_code, write};

use self::chunks::Chunks;
use self::fields::get;
use self::header::Header;
use super::label::Legend;
use super::point_file::{self, Description, FilePoint, Purpose, Take, checked_count};
use super::table::for_each_binary_block;
use super::{Code, FormatError};

/// ASPRS's "created, never classified".
const NO_CLASS: u8 = 0;

pub(super) struct Reader {
    header: Header,
    /// None if the points are not compressed.
    chunks: Option<Chunks>,
    /// The least code that is a label. None if labels are not wanted.
    least_label: Option<u8>,
}

/// Reads the header of a file of `length` bytes.
pub(super) fn open(
    path: &Path,
    length: u64,
    purpose: Purpose,
) -> Result<(point_file::Reader, Description), FormatError> {
    let header = Header::read(path, length)?;
    let chunks = if header.is_compressed() && header.point_count() > 0 {
        Some(Chunks::find(path, &header, length)?)
    } else {
        let bytes = header
            .points_end(length)
            .saturating_sub(header.points_start());
        checked_count(
            path,
            header.point_count(),
            bytes / header.record_length() as u64,
        )?;
        None
    };
    let legend = String::from_utf8_lossy(header.payloads(vlr::LEGEND).next().unwrap_or_default());
    let legend = Legend::parse(legend.lines());
    let least_label = match purpose {
        Purpose::Points => None,
        Purpose::Labels(Some(name)) if !name.eq_ignore_ascii_case("classification") => {
            let cause = format!("the labels of a LAS file are its classification, not `{name}`");
            return Err(FormatError::content(path, cause));
        }
        Purpose::Labels(_) if legend.0.contains_key(&NO_CLASS.into()) => Some(NO_CLASS),
        Purpose::Labels(_) => Some(NO_CLASS + 1),
    };
    let description = Description {
        has_colour: header.format().colour().is_some(),
        has_intensity: true,
        units: units::of(&header),
        legend,
        remark: None,
        sure_points: if chunks.is_none() {
            header.point_count() as usize
        } else {
            0
        },
    };
    let reader = Reader {
        header,
        chunks,
        least_label,
    };
    Ok((point_file::Reader::Las(reader), description))
}

impl Reader {
    pub fn for_each_block(&self, path: &Path, take: Take) -> Result<(), FormatError> {
        let (format, (scales, offsets)) = (self.header.format(), self.header.scales_and_offsets());
        let (class_at, class_bits) = format.class();
        let point = |record: &[u8]| {
            let word = |at| f32::from(u16::from_le_bytes(get(record, at)));
            let class = record[class_at] & class_bits;
            let is_label = self.least_label.is_some_and(|least| class >= least);
            FilePoint {
                position: std::array::from_fn(|axis| {
                    f64::from(i32::from_le_bytes(get(record, 4 * axis))) * scales[axis]
                        + offsets[axis]
                }),
                colour: format
                    .colour()
                    .map_or([0.0; 3], |at| [at, at + 2, at + 4].map(word)),
                intensity: word(fields::INTENSITY),
                label: is_label.then_some(Code::Number(class.into())),
                line: None,
            }
        };
        self.for_each_raw_block(path, |records| {
            take(
                records
                    .par_chunks_exact(self.header.record_length())
                    .map(point)
                    .collect(),
            )
        })
    }

    fn for_each_raw_block(
        &self,
        path: &Path,
        take: impl FnMut(&[u8]) -> Result<(), FormatError>,
    ) -> Result<(), FormatError> {
        let header = &self.header;
        let shape = (header.point_count() as usize, header.record_length());
        match &self.chunks {
            Some(chunks) => chunks.for_each_block(path, take),
            None => for_each_binary_block(path, header.points_start(), shape, take),
        }
    }
}
