//! The records of an E57 scan. Each field is one stream of bits, of which every data packet holds a piece.
//!
//! The `e57` crate unpacks them on one thread, with an allocation for each record. Here any thread can unpack a block.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::Path;

use e57::{PointCloud, RecordDataType};

use super::pages::Pages;
use crate::formats::binary::unsigned;

const SECTION_HEADER_BYTES: usize = 32;
const COMPRESSED_VECTOR: u8 = 1;
/// Where the section's header has the offset of its first packet.
const DATA_OFFSET: usize = 16;

const INDEX_PACKET: u8 = 0;
const DATA_PACKET: u8 = 1;
const EMPTY_PACKET: u8 = 2;

/// The bits of each value of a field.
pub(super) fn bits_of(kind: &RecordDataType) -> u32 {
    match *kind {
        RecordDataType::Single { .. } => 32,
        RecordDataType::Double { .. } => 64,
        RecordDataType::ScaledInteger { min, max, .. } | RecordDataType::Integer { min, max } => {
            u64::BITS - max.abs_diff(min).leading_zeros()
        }
    }
}

/// One field of some records.
pub(super) struct Column<'a> {
    kind: &'a RecordDataType,
    bits: u32,
    /// With zeros at the end, so that a `u128` can be read at any value.
    bytes: Vec<u8>,
}

impl Column<'_> {
    /// With its scale and offset applied.
    #[inline(always)]
    pub fn value(&self, record: usize) -> f64 {
        let first = record * self.bits as usize;
        let word = self.bytes[first / 8..].first_chunk().copied();
        let word = (u128::from_le_bytes(word.unwrap_or_default()) >> (first % 8)) as u64;
        let integer = |min: i64| {
            let mask = !u64::MAX.unbounded_shl(self.bits);
            min.wrapping_add_unsigned(word & mask) as f64
        };
        match *self.kind {
            RecordDataType::Single { .. } => f32::from_bits(word as u32).into(),
            RecordDataType::Double { .. } => f64::from_bits(word),
            RecordDataType::Integer { min, .. } => integer(min),
            RecordDataType::ScaledInteger {
                min, scale, offset, ..
            } => integer(min) * scale + offset,
        }
    }
}

pub(super) struct Packets<'a> {
    scan: &'a PointCloud,
    pages: Pages,
    /// For each field, what the packets so far have held and no block has taken.
    streams: Vec<VecDeque<u8>>,
}

impl<'a> Packets<'a> {
    pub fn open(path: &Path, scan: &'a PointCloud) -> io::Result<Self> {
        let mut header = [0; SECTION_HEADER_BYTES];
        Pages::open(path, scan.file_offset)?.read_exact(&mut header)?;
        if header[0] != COMPRESSED_VECTOR {
            return Err(io::Error::other("a scan's points are not where it says"));
        }
        Ok(Self {
            scan,
            pages: Pages::open(path, unsigned::<8>(&header, DATA_OFFSET))?,
            streams: vec![VecDeque::new(); scan.prototype.len()],
        })
    }

    /// Each field of the next `records`. They must be a multiple of 8, and so whole bytes, unless they are the last.
    pub fn block(&mut self, records: usize) -> io::Result<Vec<Column<'a>>> {
        let scan = self.scan;
        let column = |(field, record): (usize, &'a e57::Record)| {
            let (kind, bits) = (&record.data_type, bits_of(&record.data_type));
            let length = (records * bits as usize).div_ceil(8);
            while self.streams[field].len() < length {
                self.read_packet()?;
            }
            let mut bytes = vec![0; length + size_of::<u128>()];
            self.streams[field].read_exact(&mut bytes[..length])?;
            Ok(Column { kind, bits, bytes })
        };
        scan.prototype.iter().enumerate().map(column).collect()
    }

    fn read_packet(&mut self) -> io::Result<()> {
        let malformed = || io::Error::other("a packet of points is malformed");
        // Its type, its flags, and its whole length less one.
        let mut header = [0; 4];
        self.pages.read_exact(&mut header)?;
        let length = (unsigned::<2>(&header, 2) as usize + 1).checked_sub(header.len());
        let mut content = vec![0; length.ok_or_else(malformed)?];
        self.pages.read_exact(&mut content)?;
        match header[0] {
            DATA_PACKET => self.distribute(&content).ok_or_else(malformed),
            INDEX_PACKET | EMPTY_PACKET => Ok(()),
            _ => Err(malformed()),
        }
    }

    /// A data packet has the number of fields, the length of each one's piece, and then the pieces.
    fn distribute(&mut self, mut content: &[u8]) -> Option<()> {
        let numbers = content.split_off(..2 * (1 + self.streams.len()))?;
        let mut numbers = numbers.chunks(2).map(|two| unsigned::<2>(two, 0) as usize);
        (numbers.next()? == self.streams.len()).then_some(())?;
        for (stream, length) in self.streams.iter_mut().zip(numbers) {
            stream.extend(content.split_off(..length)?);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use e57::{Record, RecordName};

    use super::*;

    #[test]
    fn a_value_may_span_packets_with_other_kinds_between_them() {
        let mut page = vec![0; SECTION_HEADER_BYTES];
        (page[0], page[DATA_OFFSET]) = (COMPRESSED_VECTOR, SECTION_HEADER_BYTES as u8);
        page.extend([DATA_PACKET, 0, 11, 0, 1, 0, 1, 0, 0x21, 0, 0, 0]);
        page.extend([EMPTY_PACKET, 0, 7, 0, 0, 0, 0, 0]);
        page.extend([INDEX_PACKET, 0, 15, 0].into_iter().chain([0; 12]));
        page.extend([DATA_PACKET, 0, 11, 0, 1, 0, 2, 0, 0x43, 0x65, 0, 0]);
        page.resize(1020, 0);
        page.extend(crc32c::crc32c(&page).to_be_bytes());
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut scan = PointCloud::default();
        scan.prototype.push(Record {
            name: RecordName::CartesianX,
            data_type: RecordDataType::Integer { min: 0, max: 0xfff },
        });
        let read = |page: &[u8]| {
            std::fs::write(file.path(), page).unwrap();
            let columns = Packets::open(file.path(), &scan)?.block(2)?;
            io::Result::Ok([0, 1].map(|record| columns[0].value(record) as u32))
        };
        assert_eq!(read(&page).unwrap(), [0x321, 0x654]);
        page[40] += 1;
        assert!(read(&page).unwrap_err().to_string().contains("checksum"));
    }
}
