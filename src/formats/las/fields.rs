//! Where things are in a header and in a point record (ASPRS LAS 1.4, revision 15).

pub(super) use crate::formats::table::unsigned;

pub(super) const GLOBAL_ENCODING: usize = 6;
pub(super) const VERSION: usize = 24;
pub(super) const SYSTEM: usize = 26;
pub(super) const SOFTWARE: usize = 58;
pub(super) const HEADER_LENGTH: usize = 94;
pub(super) const POINTS_START: usize = 96;
pub(super) const VLR_COUNT: usize = 100;
pub(super) const POINT_FORMAT: usize = 104;
pub(super) const RECORD_LENGTH: usize = 105;
pub(super) const LEGACY_POINT_COUNT: usize = 107;
pub(super) const SCALES: usize = 131;
pub(super) const OFFSETS: usize = 155;
pub(super) const BOUNDS: usize = 179;
pub(super) const WAVEFORMS_START: usize = 227;
pub(super) const EVLRS_START: usize = 235;
pub(super) const EVLR_COUNT: usize = 243;
pub(super) const POINT_COUNT: usize = 247;
pub(super) const POINTS_BY_RETURN: usize = 255;

/// The length of the header in versions 1.0 to 1.4.
pub(super) const HEADER_LENGTHS: [usize; 5] = [227, 227, 227, 235, 375];
/// LASzip sets this bit of the point format.
pub(super) const COMPRESSED: u8 = 0x80;

pub(super) const INTENSITY: usize = 12;
pub(super) const RETURNS: usize = 14;
pub(super) const FLAGS: usize = 15;

/// A point data record format, from 0 to 10.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct PointFormat(pub u8);

impl PointFormat {
    /// The length of a record without extra bytes.
    pub fn length(self) -> usize {
        [20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67][usize::from(self.0)]
    }

    pub fn colour(self) -> Option<usize> {
        match self.0 {
            2 => Some(20),
            3 | 5 => Some(28),
            7 | 8 | 10 => Some(30),
            _ => None,
        }
    }

    /// The byte of the class, and its bits there. Before format 6 the others are flags.
    pub fn class(self) -> (usize, u8) {
        if self.0 < 6 { (15, 31) } else { (16, 255) }
    }
}

/// The `N` bytes from `at` on.
pub(super) fn get<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[at + index])
}

pub(super) fn put(bytes: &mut [u8], at: usize, value: &[u8]) {
    bytes[at..at + value.len()].copy_from_slice(value);
}

/// A text of fixed length, without its padding.
pub(super) fn text(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)
}
