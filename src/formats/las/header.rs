//! Everything in a LAS file but its points. It is kept as bytes, so that it can be written back exactly.

use std::path::Path;

use super::fields::{self, PointFormat, get, unsigned};
use super::vlr::{self, Id, Payload, Vlr};
use crate::formats::FormatError;
use crate::formats::table::read_at;

const MAX_RECORD_BYTES: usize = 4096;
const MAX_BYTES_BEFORE_POINTS: u64 = 1 << 26;
const MAX_EVLRS: u64 = 10_000;
/// A longer payload of an extended record is not read.
const MAX_PAYLOAD_BYTES: u64 = 1 << 16;
/// The bit of the global encoding that says that the waveforms are in the file.
const INTERNAL_WAVEFORMS: u8 = 2;

#[derive(Debug, thiserror::Error)]
enum HeaderFault {
    #[error("it ends within its {0}; is it cut off?")]
    CutOff(&'static str),
    #[error("it is LAS {0}.{1}, and only 1.0 to 1.4 can be read")]
    Version(u8, u8),
    #[error("its header is damaged: {0}")]
    Damaged(&'static str),
    #[error("its point format is {0}, and LAS has 0 to 10")]
    Format(u8),
    #[error("it has {0} {1}, and the limit is {2}")]
    Limit(u64, &'static str, u64),
}

#[derive(Debug, Clone)]
pub(super) struct Header {
    /// The public header block.
    pub block: Vec<u8>,
    pub vlrs: Vec<Vlr>,
    /// What lies between the last of them and the points.
    pub padding: Vec<u8>,
    pub evlrs: Vec<Vlr>,
}

impl Header {
    /// Reads the header of a file of `length` bytes.
    pub fn read(path: &Path, length: u64) -> Result<Self, FormatError> {
        let refuse = |fault| FormatError::content(path, fault);
        let shortest = fields::HEADER_LENGTHS[0];
        if length < shortest as u64 {
            return Err(refuse(HeaderFault::CutOff("header")));
        }
        let start = unsigned::<4>(&read_at(path, 0, shortest)?, fields::POINTS_START);
        if start > length {
            return Err(refuse(HeaderFault::CutOff("variable length records")));
        }
        within(start, "bytes before its points", MAX_BYTES_BEFORE_POINTS).map_err(refuse)?;
        let bytes = read_at(path, 0, shortest.max(start as usize))?;
        let mut header = Self::parse(&bytes, start as usize).map_err(refuse)?;
        header.check().map_err(refuse)?;
        header.read_evlrs(path, length)?;
        Ok(header)
    }

    fn parse(bytes: &[u8], points_start: usize) -> Result<Self, HeaderFault> {
        let [major, minor] = get(bytes, fields::VERSION);
        let least = (fields::HEADER_LENGTHS
            .get(usize::from(minor))
            .filter(|_| major == 1))
        .ok_or(HeaderFault::Version(major, minor))?;
        let length = unsigned::<2>(bytes, fields::HEADER_LENGTH) as usize;
        if !(*least..=points_start).contains(&length) {
            return Err(HeaderFault::Damaged(
                "its length does not suit its version and its points",
            ));
        }
        let (block, mut rest) = bytes[..points_start].split_at(length);
        let mut next = || {
            let head = rest.split_off(..vlr::HEAD_BYTES)?;
            let payload = rest.split_off(..unsigned::<2>(head, vlr::LENGTH) as usize)?;
            Some(Vlr {
                head: head.to_vec(),
                payload: Payload::Bytes(payload.to_vec()),
                is_waveforms: false,
            })
        };
        let vlrs: Option<_> = (0..unsigned::<4>(block, fields::VLR_COUNT))
            .map(|_| next())
            .collect();
        Ok(Self {
            block: block.to_vec(),
            vlrs: vlrs.ok_or(HeaderFault::Damaged(
                "its variable length records run into its points",
            ))?,
            padding: rest.to_vec(),
            evlrs: Vec::new(),
        })
    }

    fn check(&self) -> Result<(), HeaderFault> {
        let format = self.format();
        if format.0 > 10 {
            return Err(HeaderFault::Format(format.0));
        }
        if self.record_length() < format.length() {
            return Err(HeaderFault::Damaged(
                "its records are too short for their format",
            ));
        }
        let (scales, offsets) = self.scales_and_offsets();
        if !scales.iter().all(|scale| scale.is_normal())
            || !offsets.iter().all(|offset| offset.is_finite())
        {
            return Err(HeaderFault::Damaged(
                "a scale is 0, or a scale or an offset is not finite",
            ));
        }
        within(
            self.record_length() as u64,
            "bytes a point",
            MAX_RECORD_BYTES as u64,
        )
    }

    fn read_evlrs(&mut self, path: &Path, length: u64) -> Result<(), FormatError> {
        let refuse = |fault| FormatError::content(path, fault);
        let has_waveforms = self.block[fields::GLOBAL_ENCODING] & INTERNAL_WAVEFORMS != 0;
        let waveforms = (self.minor_version() >= 3)
            .then(|| unsigned::<8>(&self.block, fields::WAVEFORMS_START))
            .filter(|&start| start > 0);
        let (mut start, count) = match (self.minor_version(), waveforms) {
            (4, _) => (
                unsigned::<8>(&self.block, fields::EVLRS_START),
                unsigned::<4>(&self.block, fields::EVLR_COUNT),
            ),
            (3, Some(start)) if has_waveforms => (start, 1),
            _ => (0, 0),
        };
        within(count, "extended variable length records", MAX_EVLRS).map_err(refuse)?;
        let end_of = |start: u64, bytes| {
            let end = start.checked_add(bytes).filter(|&end| end <= length);
            end.ok_or_else(|| {
                refuse(HeaderFault::CutOff(
                    "points or extended variable length records",
                ))
            })
        };
        for _ in 0..count {
            let payload_start = end_of(start, vlr::EXTENDED_HEAD_BYTES as u64)?;
            let head = read_at(path, start, vlr::EXTENDED_HEAD_BYTES)?;
            let bytes = unsigned::<8>(&head, vlr::LENGTH);
            let end = end_of(payload_start, bytes)?;
            self.evlrs.push(Vlr {
                head,
                payload: if bytes <= MAX_PAYLOAD_BYTES {
                    Payload::Bytes(read_at(path, payload_start, bytes as usize)?)
                } else {
                    Payload::InFile(payload_start..end)
                },
                is_waveforms: waveforms == Some(start),
            });
            start = end;
        }
        Ok(())
    }

    pub fn minor_version(&self) -> u8 {
        self.block[fields::VERSION + 1]
    }

    /// Old compressors set the second bit too.
    pub fn format(&self) -> PointFormat {
        PointFormat(self.block[fields::POINT_FORMAT] & 0x3f)
    }

    pub fn is_compressed(&self) -> bool {
        self.block[fields::POINT_FORMAT] != self.format().0
    }

    pub fn record_length(&self) -> usize {
        unsigned::<2>(&self.block, fields::RECORD_LENGTH) as usize
    }

    pub fn points_start(&self) -> u64 {
        unsigned::<4>(&self.block, fields::POINTS_START)
    }

    /// Where the points must end in a file of `length` bytes.
    pub fn points_end(&self, length: u64) -> u64 {
        match self.minor_version() {
            _ if self.evlrs.is_empty() => length,
            4 => unsigned::<8>(&self.block, fields::EVLRS_START),
            _ => unsigned::<8>(&self.block, fields::WAVEFORMS_START),
        }
    }

    pub fn point_count(&self) -> u64 {
        let wide =
            (self.minor_version() == 4).then(|| unsigned::<8>(&self.block, fields::POINT_COUNT));
        (wide.filter(|&count| count > 0))
            .unwrap_or(unsigned::<4>(&self.block, fields::LEGACY_POINT_COUNT))
    }

    pub fn scales_and_offsets(&self) -> ([f64; 3], [f64; 3]) {
        let three =
            |at: usize| [0, 8, 16].map(|axis| f64::from_le_bytes(get(&self.block, at + axis)));
        (three(fields::SCALES), three(fields::OFFSETS))
    }

    /// The payloads of the records of this kind.
    pub fn payloads(&self, id: Id) -> impl Iterator<Item = &[u8]> {
        let records = self.vlrs.iter().chain(&self.evlrs);
        records.filter(move |record| record.is(id)).map(Vlr::bytes)
    }
}

fn within(found: u64, what: &'static str, limit: u64) -> Result<(), HeaderFault> {
    if found <= limit {
        Ok(())
    } else {
        Err(HeaderFault::Limit(found, what, limit))
    }
}
