//! Binary numbers and fixed-size records.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use super::error::Result;
use super::pipeline;

/// The approximate size of a block of records.
const BLOCK_BYTES: usize = 1 << 20;

/// A numeric type, with its size in bytes: 1, 2, 4 or 8.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scalar {
    Signed(usize),
    Unsigned(usize),
    Float(usize),
}

impl Scalar {
    pub fn size(self) -> usize {
        let (Self::Signed(size) | Self::Unsigned(size) | Self::Float(size)) = self;
        size
    }

    /// The little-endian bytes of the number in `text`, padded to eight. None if it is no value of this type.
    pub fn encode(self, text: &str) -> Option<[u8; 8]> {
        let bits = 8 * self.size() as u32;
        let range = match self {
            Self::Float(4) => {
                return Some(u64::from(text.parse::<f32>().ok()?.to_bits()).to_le_bytes());
            }
            Self::Float(_) => return Some(text.parse::<f64>().ok()?.to_le_bytes()),
            Self::Signed(_) => -1_i128 << (bits - 1)..1 << (bits - 1),
            Self::Unsigned(_) => 0..1 << bits,
        };
        let as_float = || text.parse().ok().filter(|value: &f64| value.fract() == 0.0);
        let value = text.parse().ok().or_else(|| Some(as_float()? as i128))?;
        range
            .contains(&value)
            .then_some((value as u64).to_le_bytes())
    }

    /// The number that `bytes` start with.
    #[inline(always)]
    pub fn read(self, bytes: &[u8], is_big_endian: bool) -> f64 {
        let mut bits = match self.size() {
            1 => bytes[0].into(),
            2 => unsigned::<2>(bytes, 0),
            4 => unsigned::<4>(bytes, 0),
            _ => unsigned::<8>(bytes, 0),
        };
        let unused = 64 - 8 * self.size();
        if is_big_endian {
            bits = bits.swap_bytes() >> unused;
        }
        match self {
            Self::Unsigned(_) => bits as f64,
            Self::Signed(_) => ((bits << unused) as i64 >> unused) as f64,
            Self::Float(4) => f32::from_bits(bits as u32).into(),
            Self::Float(_) => f64::from_bits(bits),
        }
    }
}

/// One number of each of consecutive records.
#[derive(Clone, Copy)]
pub(super) struct Strided<'a> {
    /// From the first number on.
    pub bytes: &'a [u8],
    pub stride: usize,
    pub scalar: Scalar,
    pub is_big_endian: bool,
}

impl Strided<'_> {
    #[inline(always)]
    pub fn get(self, index: usize) -> f64 {
        self.scalar
            .read(&self.bytes[index * self.stride..], self.is_big_endian)
    }

    /// The first `count` numbers of these `columns`, side by side.
    pub fn gather<T: Copy + Default, const N: usize>(
        columns: [Self; N],
        count: usize,
        cast: impl Fn(f64) -> T,
    ) -> Vec<[T; N]> {
        let (Self { scalar, stride, .. }, mut values) =
            (columns[0], vec![[T::default(); N]; count]);
        let is_uniform = (columns.iter()).all(|other| {
            (other.scalar, other.stride, other.is_big_endian) == (scalar, stride, false)
        });
        // Each common type gets a loop of its own, in which reading a number is one load.
        macro_rules! fill {
            ($($known:tt)*) => {
                for (index, row) in values.iter_mut().enumerate() {
                    for at in 0..N {
                        row[at] = cast(Self { $($known)* ..columns[at] }.get(index));
                    }
                }
            };
        }
        match scalar {
            Scalar::Float(4) if is_uniform => {
                fill!(scalar: Scalar::Float(4), stride, is_big_endian: false,)
            }
            Scalar::Float(8) if is_uniform => {
                fill!(scalar: Scalar::Float(8), stride, is_big_endian: false,)
            }
            Scalar::Unsigned(1) if is_uniform => {
                fill!(scalar: Scalar::Unsigned(1), stride, is_big_endian: false,)
            }
            _ => fill!(),
        }
        values
    }
}

/// The little-endian number of `N` bytes at `offset`. A fixed size compiles to one load.
#[inline]
pub(super) fn unsigned<const N: usize>(bytes: &[u8], offset: usize) -> u64 {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(&bytes[offset..offset + N]);
    u64::from_le_bytes(wide)
}

/// How many records of `stride` bytes make a block.
pub(super) fn block_records(stride: usize) -> usize {
    BLOCK_BYTES.div_ceil(stride)
}

/// The indices of each block of `count` records of `stride` bytes.
pub(super) fn block_ranges(
    count: usize,
    stride: usize,
) -> impl Iterator<Item = Result<Range<usize>>> {
    let step = block_records(stride);
    (0..count)
        .step_by(step)
        .map(move |first| Ok(first..count.min(first + step)))
}

/// Reads `count` records of `stride` bytes from `offset` on. Each block is decoded on the core that read it, with the
/// index of its first record.
pub(super) fn for_each_block<T: Send>(
    path: &Path,
    offset: u64,
    (count, stride): (usize, usize),
    decode: impl Fn(Vec<u8>, usize) -> Result<T> + Sync,
    sink: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let read = |records: Range<usize>| {
        let start = offset + (records.start * stride) as u64;
        decode(read_at(path, start, records.len() * stride)?, records.start)
    };
    pipeline::for_each(block_ranges(count, stride), read, sink)
}

/// Passes such records to `sink` a block at a time, from the position of an open `file`.
pub(super) fn read_blocks(
    mut file: impl Read,
    (count, stride): (usize, usize),
    mut sink: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut block = Vec::new();
    for records in block_ranges(count, stride) {
        block.resize(records?.len() * stride, 0);
        file.read_exact(&mut block)?;
        sink(&block)?;
    }
    Ok(())
}

pub(super) fn open_at(path: &Path, offset: u64) -> io::Result<File> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset)).map(|_| file)
}

/// The `length` bytes at `offset`, which the caller has checked to be within the file.
pub(super) fn read_at(path: &Path, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    // Unlike `read_exact`, this need not clear the memory first.
    let mut bytes = Vec::with_capacity(length);
    open_at(path, offset)?
        .take(length as u64)
        .read_to_end(&mut bytes)?;
    (bytes.len() == length)
        .then_some(bytes)
        .ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_in_both_byte_orders() {
        assert_eq!(Scalar::Signed(2).read(&[0xfe, 0xff], false), -2.0);
        assert_eq!(Scalar::Unsigned(2).read(&[0xfe, 0xff], true), 65279.0);
        assert_eq!(Scalar::Signed(8).read(&(-7_i64).to_be_bytes(), true), -7.0);
        assert_eq!(Scalar::Float(4).read(&1.5_f32.to_be_bytes(), true), 1.5);
        assert_eq!(Scalar::Float(8).read(&0.1_f64.to_le_bytes(), false), 0.1);
    }
}
