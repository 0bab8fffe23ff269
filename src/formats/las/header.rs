//! Everything in a LAS file but its points. It is kept as bytes, so that it can be written back exactly.

use super::fields::{self, Field, PointFormat, get};
use super::vlr::{self, Id, Vlr};
use crate::formats::binary::read_at;
use crate::formats::error::{Result, ensure};
use crate::formats::reader::Input;

const MAX_RECORD_BYTES: u64 = 4096;
const MAX_BYTES_BEFORE_POINTS: u64 = 1 << 26;
const MAX_EVLRS: u64 = 10_000;
/// A longer payload of an extended record is not read.
const MAX_PAYLOAD_BYTES: u64 = 1 << 16;
/// The bit of the global encoding that says that the waveforms are in the file.
const INTERNAL_WAVEFORMS: u64 = 2;

#[derive(Debug, Clone)]
pub(super) struct Header {
    /// The public header block.
    pub block: Vec<u8>,
    pub vlrs: Vec<Vlr>,
    /// The bytes between the last VLR and the points.
    pub padding: Vec<u8>,
    pub evlrs: Vec<Vlr>,
}

impl Header {
    pub fn read(input: &Input) -> Result<Self> {
        check_end(fields::HEADER_LENGTHS[0] as u64, input, "header")?;
        let start = fields::POINTS_START.get(input.head);
        check_end(start, input, "variable length records")?;
        check_limit(start, "bytes before its points", MAX_BYTES_BEFORE_POINTS)?;
        let major = fields::MAJOR_VERSION.get(input.head);
        let minor = fields::MINOR_VERSION.get(input.head);
        let cause = format_args!("it is LAS {major}.{minor}, and only 1.0 to 1.5 can be read");
        ensure(major == 1 && minor <= 5, cause)?;
        let length = fields::HEADER_LENGTH.get(input.head) as usize;
        let plausible = fields::HEADER_LENGTHS[minor as usize]..=start as usize;
        let damage = "its length does not suit its version and its points";
        check(plausible.contains(&length), damage)?;

        let bytes = read_at(input.path, 0, start as usize)?;
        let (block, mut rest) = bytes.split_at(length);
        let next = |_| {
            let head = rest.split_off(..vlr::HEAD_BYTES)?;
            let payload = rest.split_off(..vlr::LENGTH.get(head) as usize)?;
            Some(Vlr {
                head: head.to_vec(),
                payload: payload.to_vec(),
                offset: None,
            })
        };
        let count = fields::VLR_COUNT.get(block);
        let vlrs = Vec::from_iter((0..count).map_while(next));
        let damage = "its variable length records run into its points";
        check(vlrs.len() as u64 == count, damage)?;
        let mut header = Self {
            block: block.to_vec(),
            vlrs,
            padding: rest.to_vec(),
            evlrs: Vec::new(),
        };
        header.check_point_format()?;
        header.read_evlrs(input)?;
        Ok(header)
    }

    fn check_point_format(&self) -> Result<()> {
        let (format @ PointFormat(number), length) = (self.format(), self.record_length());
        let cause = format_args!("its point format is {number}, and LAS has 0 to 10");
        ensure(number <= 10, cause)?;
        let damage = "its records are too short for their format";
        check(length >= format.length(), damage)?;
        let (scales, offsets) = self.scales_and_offsets();
        let is_usable = (0..3).all(|axis| scales[axis].is_normal() && offsets[axis].is_finite());
        let damage = "a scale is 0, or a scale or an offset is not finite";
        check(is_usable, damage)?;
        check_limit(length as u64, "bytes per point", MAX_RECORD_BYTES)
    }

    fn read_evlrs(&mut self, input: &Input) -> Result<()> {
        let has_waveforms = self.get(fields::GLOBAL_ENCODING) & INTERNAL_WAVEFORMS != 0;
        let (mut offset, count) = match self.waveforms_start() {
            _ if self.has_evlr_fields() => {
                (self.get(fields::EVLRS_START), self.get(fields::EVLR_COUNT))
            }
            Some(start) if has_waveforms => (start, 1),
            _ => (0, 0),
        };
        check_limit(count, "extended variable length records", MAX_EVLRS)?;
        let part = "points or extended variable length records";
        for _ in 0..count {
            let start = offset.saturating_add(vlr::EXTENDED_HEAD_BYTES as u64);
            check_end(start, input, part)?;
            let head = read_at(input.path, offset, vlr::EXTENDED_HEAD_BYTES)?;
            let end = start.saturating_add(vlr::EXTENDED_LENGTH.get(&head));
            check_end(end, input, part)?;
            let length = Some(end - start).filter(|&length| length <= MAX_PAYLOAD_BYTES);
            self.evlrs.push(Vlr {
                head,
                payload: read_at(input.path, start, length.unwrap_or(0) as usize)?,
                offset: Some(offset),
            });
            offset = end;
        }
        Ok(())
    }

    pub fn get(&self, field: Field) -> u64 {
        field.get(&self.block)
    }

    pub fn set(&mut self, field: Field, value: u64) {
        field.set(&mut self.block, value);
    }

    /// Whether it has the fields that LAS 1.4 added.
    pub fn has_evlr_fields(&self) -> bool {
        self.get(fields::MINOR_VERSION) >= 4
    }

    pub fn waveforms_start(&self) -> Option<u64> {
        let has_field = self.get(fields::MINOR_VERSION) >= 3;
        (has_field.then(|| self.get(fields::WAVEFORMS_START))).filter(|&start| start > 0)
    }

    /// Without the two highest bits, which compressors set.
    pub fn format(&self) -> PointFormat {
        PointFormat(self.get(fields::POINT_FORMAT) as u8 & 0x3f)
    }

    pub fn is_compressed(&self) -> bool {
        self.get(fields::POINT_FORMAT) != u64::from(self.format().0)
    }

    pub fn record_length(&self) -> usize {
        self.get(fields::RECORD_LENGTH) as usize
    }

    /// The space for points in a file of `length` bytes.
    pub fn point_bytes(&self, length: u64) -> u64 {
        let end = self.evlrs.first().and_then(|record| record.offset);
        (end.unwrap_or(length)).saturating_sub(self.get(fields::POINTS_START))
    }

    pub fn point_count(&self) -> u64 {
        if self.has_evlr_fields() && self.get(fields::POINT_COUNT) > 0 {
            self.get(fields::POINT_COUNT)
        } else {
            self.get(fields::LEGACY_POINT_COUNT)
        }
    }

    pub fn scales_and_offsets(&self) -> ([f64; 3], [f64; 3]) {
        let double =
            |index: usize| f64::from_le_bytes(get(&self.block, fields::SCALES + 8 * index));
        ([0, 1, 2].map(double), [3, 4, 5].map(double))
    }

    /// The payloads of the records of this kind.
    pub fn payloads(&self, id: Id) -> impl Iterator<Item = &[u8]> {
        let records = self.vlrs.iter().chain(&self.evlrs);
        records.filter_map(move |record| record.is(id).then_some(&record.payload[..]))
    }
}

fn check(condition: bool, damage: &str) -> Result<()> {
    ensure(condition, format_args!("its header is damaged: {damage}"))
}

/// Checks that a `part` of the file, which ends at `end`, is complete.
fn check_end(end: u64, input: &Input, part: &str) -> Result<()> {
    let cause = format_args!("it ends within its {part}; is it cut off?");
    ensure(end <= input.length, cause)
}

fn check_limit(found: u64, what: &str, limit: u64) -> Result<()> {
    let cause = format_args!("it has {found} {what}, and the limit is {limit}");
    ensure(found <= limit, cause)
}
