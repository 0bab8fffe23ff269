//! Points as rows of typed numbers, in text or in binary, as PLY and PCD have them.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use rayon::prelude::*;

use super::columns::Columns;
use super::point_file::{Description, FilePoint, Purpose, Take, checked_count};
use super::rows::{self, Fault};
use super::{Code, FormatError};
use crate::support::files::FileError;

/// Binary records are read about so many bytes at a time.
const BLOCK_BYTES: usize = 1 << 22;

/// A type of number, with its size in bytes: 1, 2, 4 or 8.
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

    /// The number that `bytes` start with.
    #[inline]
    pub fn read(self, bytes: &[u8], is_big_endian: bool) -> f64 {
        let bits = match self.size() {
            1 => bytes[0].into(),
            2 => unsigned::<2>(bytes, 0),
            4 => unsigned::<4>(bytes, 0),
            _ => unsigned::<8>(bytes, 0),
        };
        let bits = if is_big_endian {
            bits.swap_bytes() >> (64 - 8 * self.size())
        } else {
            bits
        };
        match self {
            Self::Unsigned(_) => bits as f64,
            Self::Signed(size) => ((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)) as f64,
            Self::Float(4) => f32::from_bits(bits as u32).into(),
            Self::Float(_) => f64::from_bits(bits),
        }
    }
}

/// The little-endian number of `N` bytes at `at`. A fixed size makes it one load.
#[inline]
pub(super) fn unsigned<const N: usize>(bytes: &[u8], at: usize) -> u64 {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(&bytes[at..at + N]);
    u64::from_le_bytes(wide)
}

/// The layout of a row.
pub(super) struct Table {
    /// The bytes of a binary row.
    pub stride: usize,
    names: Vec<String>,
    /// The type of each column, and its offset in a binary row.
    cells: Vec<(Scalar, usize)>,
    columns: Columns,
    /// The column in which PCL packs all three channels.
    packed_colour: Option<usize>,
}

impl Table {
    pub fn new(
        path: &Path,
        fields: Vec<(String, Scalar)>,
        purpose: Purpose,
    ) -> Result<Self, FormatError> {
        let (mut names, mut cells, mut stride) = (Vec::new(), Vec::new(), 0);
        let mut packed_colour = None;
        for (name, mut scalar) in fields {
            if (name == "rgb" || name == "rgba") && scalar.size() == 4 {
                (packed_colour, scalar) = (Some(names.len()), Scalar::Unsigned(4));
            }
            names.push(name);
            cells.push((scalar, stride));
            stride += scalar.size();
        }
        Ok(Self {
            columns: Columns::find(&names, purpose).map_err(|e| FormatError::content(path, e))?,
            stride,
            names,
            cells,
            packed_colour,
        })
    }

    pub fn description(&self) -> Description {
        let mut description = self.columns.description();
        description.has_colour |= self.packed_colour.is_some();
        description
    }

    /// The most rows of text that `bytes` can hold.
    pub fn room_in_text(&self, bytes: u64) -> u64 {
        (bytes + 1) / (2 * self.names.len() as u64)
    }

    /// The points of binary `rows`.
    pub fn decode(
        &self,
        path: &Path,
        rows: &[u8],
        is_big_endian: bool,
    ) -> Result<Vec<FilePoint>, FormatError> {
        let point = |row: &[u8]| {
            self.point(|column| {
                let (scalar, offset) = self.cells[column];
                Ok(scalar.read(&row[offset..], is_big_endian))
            })
        };
        let rows = rows.par_chunks_exact(self.stride);
        rows::all_or_first_fault(rows, point)
            .map_err(|(_, fault)| FormatError::content(path, fault))
    }

    /// Reads `count` rows of text, which follow `header_lines` and `skipped` rows of something else.
    pub fn read_text(
        &self,
        path: &Path,
        (header_lines, mut skipped): (usize, u64),
        count: usize,
        take: Take,
    ) -> Result<(), FormatError> {
        let mut found = 0;
        rows::for_each_block(rows::open(path)?, path, |rows| {
            let rows = &rows[rows.partition_point(|row| row.line <= header_lines)..];
            let start = skipped.min(rows.len() as u64) as usize;
            let rows = &rows[start..rows.len().min(start + count - found)];
            (skipped, found) = (skipped - start as u64, found + rows.len());
            take(rows::parse_block(rows, path, |line| self.parse(line))?)
        })?;
        checked_count(path, count as u64, found as u64).map(drop)
    }

    fn parse(&self, line: &str) -> Result<FilePoint, Fault> {
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        if fields.len() != self.names.len() {
            let layout = self.names.join(" ");
            return Err(Fault::field_count(&layout, fields.len(), self.names.len()));
        }
        self.point(|column| {
            let field = fields[column];
            let value: f64 = (field.parse()).map_err(|_| Fault::Number(rows::excerpt(field)))?;
            // PCL writes a packed colour as a whole number, and once wrote the float with those bits.
            let is_disguised = Some(column) == self.packed_colour && field.parse::<u32>().is_err();
            Ok(if is_disguised {
                (value as f32).to_bits().into()
            } else {
                value
            })
        })
    }

    #[inline]
    fn point(&self, value: impl Fn(usize) -> Result<f64, Fault>) -> Result<FilePoint, Fault> {
        let three = |[a, b, c]: [usize; 3]| Ok::<_, Fault>([value(a)?, value(b)?, value(c)?]);
        let colour = match (self.columns.colour, self.packed_colour) {
            (Some(columns), _) => three(columns)?.map(|channel| channel as f32),
            (None, Some(column)) => {
                let [_, channels @ ..] = (value(column)? as u32).to_be_bytes();
                channels.map(f32::from)
            }
            (None, None) => [0.0; 3],
        };
        let label = self
            .columns
            .label
            .map(|column| numeric_label(value(column)?));
        Ok(FilePoint {
            position: three(self.columns.position)?,
            colour,
            intensity: self.columns.intensity.map_or(Ok(0.0), &value)? as f32,
            label: label.transpose()?.flatten(),
            line: None,
        })
    }
}

/// A negative number or NaN is how files say that a point has no label.
pub(super) fn numeric_label(value: f64) -> Result<Option<Code>, Fault> {
    if value < 0.0 || value.is_nan() {
        Ok(None)
    } else if f64::from(value as u32) == value {
        Ok(Some(Code::Number(value as u32)))
    } else {
        Err(Fault::Label(rows::excerpt(&value.to_string())))
    }
}

/// The lines at the start of a file, each with its number and the offset of its end.
pub(super) fn header_lines(head: &[u8]) -> impl Iterator<Item = (usize, u64, String)> {
    let lines = head.split_inclusive(|&byte| byte == b'\n').zip(1..);
    lines.scan(0, |end, (bytes, line)| {
        *end += bytes.len() as u64;
        Some((line, *end, String::from_utf8_lossy(bytes).trim().to_owned()))
    })
}

/// How many records of `stride` bytes make a block.
pub(super) fn block_records(stride: usize) -> usize {
    BLOCK_BYTES.div_ceil(stride)
}

/// Hands `count` records of `stride` bytes, from `start` on, to `take` a block at a time.
pub(super) fn for_each_binary_block(
    path: &Path,
    start: u64,
    (count, stride): (usize, usize),
    mut take: impl FnMut(&[u8]) -> Result<(), FormatError>,
) -> Result<(), FormatError> {
    let (mut file, mut block) = (rows::open(path)?, Vec::new());
    (file.seek(SeekFrom::Start(start))).map_err(FileError::reading(path))?;
    for first in (0..count).step_by(block_records(stride)) {
        block.resize(block_records(stride).min(count - first) * stride, 0);
        (file.read_exact(&mut block)).map_err(FileError::reading(path))?;
        take(&block)?;
    }
    Ok(())
}

/// The `length` bytes at `start`, which the caller knows to be within the file.
pub(super) fn read_at(path: &Path, start: u64, length: usize) -> Result<Vec<u8>, FileError> {
    let (mut file, mut bytes) = (rows::open(path)?, vec![0; length]);
    let reading = (file.seek(SeekFrom::Start(start))).and_then(|_| file.read_exact(&mut bytes));
    reading.map(|()| bytes).map_err(FileError::reading(path))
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
