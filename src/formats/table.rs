//! Reads points that are rows of typed numbers, in text or binary, as in PLY and PCD.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::binary::{self, Scalar};
use super::columns::Columns;
use super::error::{Result, invalid};
use super::label::Legend;
use super::lzf;
use super::reader::{FilePoint, Input, Metadata, PointReader, Sink, checked_count};
use super::rows::{self, RowError};

/// How the rows are stored.
pub(super) enum Encoding {
    /// After the lines of the header, and then `skipped` rows of other data.
    Text {
        header_lines: usize,
        skipped: u64,
    },
    LittleEndian,
    BigEndian,
    /// LZF of all the values of one field, then all those of the next.
    Compressed {
        compressed_bytes: usize,
        bytes: u64,
        field_sizes: Vec<usize>,
    },
}

pub(super) struct Table {
    pub legend: Legend,
    encoding: Encoding,
    offset: u64,
    count: usize,
    /// The size of a binary row.
    stride: usize,
    names: Vec<String>,
    /// The type of each column, and its offset in a binary row.
    cells: Vec<(Scalar, usize)>,
    columns: Columns,
    /// The column in which PCL packs all three channels.
    packed_colour: Option<usize>,
}

impl Table {
    /// A table of `count` rows that start at `offset`, if the file can hold them.
    pub fn new(
        input: &Input,
        fields: Vec<(String, Scalar)>,
        encoding: Encoding,
        (offset, count): (u64, u64),
    ) -> Result<Self> {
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
        let columns = Columns::find(&names, input.purpose)?;
        let remaining = input.length.saturating_sub(offset);
        let max_count = match encoding {
            Encoding::Text { .. } => (remaining + 1) / (2 * names.len() as u64),
            Encoding::Compressed { bytes, .. } => bytes / stride as u64,
            _ => remaining / stride as u64,
        };
        Ok(Self {
            legend: Legend::default(),
            encoding,
            offset,
            count: checked_count(count, max_count)?,
            stride,
            names,
            cells,
            columns,
            packed_colour,
        })
    }

    /// Hand-written: for columns chosen at run time, serde-ply takes a fifth longer on one thread and cannot use more.
    fn decode(&self, rows: &[u8]) -> Result<Vec<FilePoint>> {
        let is_big_endian = matches!(self.encoding, Encoding::BigEndian);
        let point = |row: &[u8]| {
            self.point(|column| {
                let (scalar, offset) = self.cells[column];
                Ok(scalar.read(&row[offset..], is_big_endian))
            })
        };
        rows::try_collect(rows.par_chunks_exact(self.stride), point)
            .map_err(|(_, error)| invalid(error))
    }

    fn parse(&self, line: &str) -> Result<FilePoint, RowError> {
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        if fields.len() != self.names.len() {
            let layout = self.names.join(" ");
            return Err(RowError::field_count(
                &layout,
                fields.len(),
                self.names.len(),
            ));
        }
        self.point(|column| {
            let field = fields[column];
            let value: f64 = (field.parse()).map_err(|_| RowError::Number(rows::excerpt(field)))?;
            // PCL writes a packed colour as an integer, and used to write the float with those bits.
            if Some(column) == self.packed_colour && field.parse::<u32>().is_err() {
                return Ok((value as f32).to_bits().into());
            }
            Ok(value)
        })
    }

    #[inline]
    fn point(&self, value: impl Fn(usize) -> Result<f64, RowError>) -> Result<FilePoint, RowError> {
        let three = |[a, b, c]: [usize; 3]| Ok::<_, RowError>([value(a)?, value(b)?, value(c)?]);
        let colour = match (self.columns.colour, self.packed_colour) {
            (Some(columns), _) => three(columns)?.map(|channel| channel as f32),
            (None, Some(column)) => {
                let [_, channels @ ..] = (value(column)? as u32).to_be_bytes();
                channels.map(f32::from)
            }
            (None, None) => [0.0; 3],
        };
        let label = |column| rows::numeric_label(value(column)?);
        Ok(FilePoint {
            position: three(self.columns.position)?,
            colour,
            intensity: self.columns.intensity.map_or(Ok(0.0), &value)? as f32,
            label: self.columns.label.map_or(Ok(None), label)?,
            line: None,
        })
    }

    /// The rows of some `points` from data that is stored field by field.
    fn transpose(&self, by_field: &[u8], field_sizes: &[usize], points: Range<usize>) -> Vec<u8> {
        let mut rows = vec![0; points.len() * self.stride];
        let slots = rows.par_chunks_exact_mut(self.stride).zip(points);
        slots.for_each(|(row, point)| {
            let mut start = 0;
            for &size in field_sizes {
                let value = &by_field[self.count * start + point * size..][..size];
                row[start..][..size].copy_from_slice(value);
                start += size;
            }
        });
        rows
    }
}

impl PointReader for Table {
    fn metadata(&self) -> Metadata {
        let is_binary = matches!(self.encoding, Encoding::LittleEndian | Encoding::BigEndian);
        Metadata {
            has_colour: self.columns.colour.is_some() || self.packed_colour.is_some(),
            legend: self.legend.clone(),
            capacity: if is_binary { self.count } else { 0 },
            ..self.columns.metadata()
        }
    }

    fn for_each_block(&self, path: &Path, sink: Sink) -> Result<()> {
        let (count, stride) = (self.count, self.stride);
        match self.encoding {
            Encoding::Text {
                header_lines,
                mut skipped,
            } => {
                let mut found = 0;
                rows::for_each_block(File::open(path)?, header_lines, |rows| {
                    let start = skipped.min(rows.len() as u64) as usize;
                    let rows = &rows[start..rows.len().min(start + count - found)];
                    (skipped, found) = (skipped - start as u64, found + rows.len());
                    sink(rows::parse_block(rows, |line| self.parse(line))?)
                })?;
                checked_count(count as u64, found as u64).map(drop)
            }
            Encoding::Compressed {
                compressed_bytes,
                ref field_sizes,
                ..
            } => {
                let compressed = binary::read_at(path, self.offset, compressed_bytes)?;
                let by_field = lzf::decompress(&compressed, count * stride)
                    .ok_or_else(|| invalid("its compressed points are damaged"))?;
                let step = binary::block_records(stride);
                (0..count).step_by(step).try_for_each(|first| {
                    let points = first..count.min(first + step);
                    sink(self.decode(&self.transpose(&by_field, field_sizes, points))?)
                })
            }
            _ => binary::for_each_block(path, self.offset, (count, stride), |rows| {
                sink(self.decode(rows)?)
            }),
        }
    }
}
