//! The layout of the header and of a point record (ASPRS LAS 1.4, revision 15).

/// An unsigned little-endian field: its offset and its size in bytes.
#[derive(Clone, Copy)]
pub(super) struct Field(pub usize, pub usize);

pub(super) const GLOBAL_ENCODING: Field = Field(6, 2);
pub(super) const MAJOR_VERSION: Field = Field(24, 1);
pub(super) const MINOR_VERSION: Field = Field(25, 1);
pub(super) const HEADER_LENGTH: Field = Field(94, 2);
pub(super) const POINTS_START: Field = Field(96, 4);
pub(super) const VLR_COUNT: Field = Field(100, 4);
pub(super) const POINT_FORMAT: Field = Field(104, 1);
pub(super) const RECORD_LENGTH: Field = Field(105, 2);
pub(super) const LEGACY_POINT_COUNT: Field = Field(107, 4);
pub(super) const WAVEFORMS_START: Field = Field(227, 8);
pub(super) const EVLRS_START: Field = Field(235, 8);
pub(super) const EVLR_COUNT: Field = Field(243, 4);
pub(super) const POINT_COUNT: Field = Field(247, 8);
pub(super) const FIRST_RETURN_COUNT: Field = Field(255, 8);

pub(super) const SYSTEM: usize = 26;
pub(super) const SOFTWARE: usize = 58;
/// Three doubles, followed by three offsets and then the maximum and minimum of each axis.
pub(super) const SCALES: usize = 131;

/// The length of the header in versions 1.0 to 1.5.
pub(super) const HEADER_LENGTHS: [usize; 6] = [227, 227, 227, 235, 375, 393];
/// LASzip sets this bit of the point format.
pub(super) const COMPRESSED: u64 = 0x80;

pub(super) const INTENSITY: usize = 12;
pub(super) const RETURNS: usize = 14;
pub(super) const FLAGS: usize = 15;
pub(super) const USER_DATA: usize = 17;
/// Among the flags of point formats 6 and above.
pub(super) const KEY_POINT: u8 = 0x02;

/// ASPRS's "created, never classified".
pub(super) const NO_CLASS: u8 = 0;

impl Field {
    pub fn get(self, bytes: &[u8]) -> u64 {
        let bytes = bytes[self.0..][..self.1].iter().rev();
        bytes.fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    pub fn set(self, bytes: &mut [u8], value: u64) {
        put(bytes, self.0, &value.to_le_bytes()[..self.1]);
    }
}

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

    /// The return number and the number of returns, from the byte that holds both.
    pub fn returns(self, byte: u8) -> [u8; 2] {
        if self.0 < 6 {
            [byte & 7, byte >> 3 & 7]
        } else {
            [byte & 15, byte >> 4]
        }
    }

    /// The bit of the flags that marks a point as deleted.
    pub fn withheld(self) -> u8 {
        if self.0 < 6 { 0x80 } else { 0x04 }
    }

    /// The offset and bit mask of the class. Before format 6 the other bits are flags.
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

/// A fixed-length string, without its padding.
pub(super) fn text(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)
}
