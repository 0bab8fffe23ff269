//! Variable length records, before the points or, as extended ones, after them.

use std::ops::Range;

use super::fields::{put, text, unsigned};

/// A record's user and number.
pub(super) type Id = (&'static str, u16);

pub(super) const EXTRA_BYTES: Id = ("LASF_Spec", 4);
pub(super) const GEO_KEYS: Id = ("LASF_Projection", 34735);
pub(super) const WKT: Id = ("LASF_Projection", 2112);
pub(super) const LASZIP: Id = ("laszip encoded", 22204);
pub(super) const COPC: [Id; 3] = [("copc", 1), ("copc", 1000), ("copc", 10000)];
pub(super) const LEGEND: Id = ("pointbench", 1);

pub(super) const HEAD_BYTES: usize = 54;
pub(super) const EXTENDED_HEAD_BYTES: usize = 60;
const USER: usize = 2;
const NUMBER: usize = 18;
pub(super) const LENGTH: usize = 20;
const DESCRIPTION: usize = 22;

#[derive(Debug, Clone)]
pub(super) struct Vlr {
    /// As the file has it.
    pub head: Vec<u8>,
    pub payload: Payload,
    /// Whether the header points to it as the waveforms.
    pub is_waveforms: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Payload {
    Bytes(Vec<u8>),
    /// Waveforms and the like can be larger than memory, so they stay in the file.
    InFile(Range<u64>),
}

impl Vlr {
    /// None if `payload` is too long for a record before the points.
    pub fn new((user, number): Id, description: &str, payload: Vec<u8>) -> Option<Self> {
        let mut head = vec![0; HEAD_BYTES];
        put(&mut head, USER, user.as_bytes());
        put(&mut head, NUMBER, &number.to_le_bytes());
        put(
            &mut head,
            LENGTH,
            &u16::try_from(payload.len()).ok()?.to_le_bytes(),
        );
        put(&mut head, DESCRIPTION, description.as_bytes());
        Some(Self {
            head,
            payload: Payload::Bytes(payload),
            is_waveforms: false,
        })
    }

    pub fn is(&self, (user, number): Id) -> bool {
        text(&self.head[USER..NUMBER]) == user.as_bytes()
            && unsigned::<2>(&self.head, NUMBER) == u64::from(number)
    }

    /// Its payload, if that was read.
    pub fn bytes(&self) -> &[u8] {
        match &self.payload {
            Payload::Bytes(bytes) => bytes,
            Payload::InFile(_) => &[],
        }
    }
}
