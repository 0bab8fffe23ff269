//! Variable length records (VLRs), which precede the points, and extended ones (EVLRs), which follow them.

use std::ops::Range;

use super::fields::{Field, put, text};

/// A record's user ID and record ID.
pub(super) type Id = (&'static str, u16);

pub(super) const EXTRA_BYTES: Id = ("LASF_Spec", 4);
pub(super) const GEO_KEYS: Id = ("LASF_Projection", 34735);
pub(super) const GEO_DOUBLES: Id = ("LASF_Projection", 34736);
pub(super) const LIBLAS_WKT: Id = ("liblas", 2112);
pub(super) const WKT: Id = ("LASF_Projection", 2112);
pub(super) const LASZIP: Id = ("laszip encoded", 22204);
pub(super) const COPC: [Id; 3] = [("copc", 1), ("copc", 1000), ("copc", 10000)];
pub(super) const LEGEND: Id = ("pointbench", 1);

pub(super) const HEAD_BYTES: usize = 54;
pub(super) const EXTENDED_HEAD_BYTES: usize = 60;
const USER: Range<usize> = 2..18;
const NUMBER: Field = Field(18, 2);
pub(super) const LENGTH: Field = Field(20, 2);
pub(super) const EXTENDED_LENGTH: Field = Field(20, 8);
const DESCRIPTION: usize = 22;

#[derive(Debug, Clone)]
pub(super) struct Vlr {
    /// The record's header, as stored.
    pub head: Vec<u8>,
    /// Empty for a long extended record: waveforms can be larger than memory.
    pub payload: Vec<u8>,
    /// Its offset in the file, if it is an extended record that was read.
    pub offset: Option<u64>,
}

impl Vlr {
    /// None if `payload` is too long for a record before the points.
    pub fn new((user, number): Id, description: &str, payload: Vec<u8>) -> Option<Self> {
        let mut head = vec![0; HEAD_BYTES];
        put(&mut head, USER.start, user.as_bytes());
        NUMBER.set(&mut head, number.into());
        LENGTH.set(&mut head, u16::try_from(payload.len()).ok()?.into());
        put(&mut head, DESCRIPTION, description.as_bytes());
        Some(Self {
            head,
            payload,
            offset: None,
        })
    }

    pub fn is(&self, (user, number): Id) -> bool {
        text(&self.head[USER]) == user.as_bytes() && NUMBER.get(&self.head) == u64::from(number)
    }
}
