//! Reads points that are rows of typed numbers, in text or binary, as in PLY, PCD and NPY.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use super::binary::{self, Scalar};
use super::columns::{Colour, Columns};
use super::error::{Result, invalid};
use super::label::Legend;
use super::lzf;
use super::reader::{FilePoint, Input, Metadata, PointReader, Sink, checked_count, lenient};
use super::rows::{self, RowError};

/// How the rows are stored.
pub(super) enum Encoding {
    /// After the lines of the header, and then `skipped` rows of other data.
    Text {
        header_lines: usize,
        skipped: u64,
    },
    Rows {
        is_big_endian: bool,
    },
    /// All the values of one column, then all those of the next.
    Columns {
        is_big_endian: bool,
    },
    /// LZF of all the values of one field, then all those of the next.
    Compressed {
        compressed_bytes: usize,
        bytes: u64,
        field_sizes: Vec<usize>,
    },
}

pub(super) struct Table {
    pub columns: Columns,
    pub remark: Option<String>,
    legend: Legend,
    encoding: Encoding,
    offset: u64,
    count: usize,
    /// The size of a binary row.
    stride: usize,
    names: Vec<String>,
    /// The type of each column, and its offset in a binary row.
    cells: Vec<(Scalar, usize)>,
}

impl Table {
    /// A table of `count` rows that start at `offset`, if the file can hold them.
    pub fn new(
        input: &Input,
        fields: Vec<(String, Scalar)>,
        encoding: Encoding,
        (offset, count): (u64, u64),
        legend: Option<Legend>,
    ) -> Result<Self> {
        let (mut names, mut cells, mut stride) = (Vec::new(), Vec::new(), 0);
        for (name, scalar) in fields {
            names.push(name);
            cells.push((scalar, stride));
            stride += scalar.size();
        }
        let legend = legend.unwrap_or_default();
        let mut columns = Columns::find(&names, input.purpose, !legend.0.is_empty())?;
        // Writers declare the bits of a colour as whatever type is at hand.
        match columns.colour {
            Some(Colour::Packed(column)) if cells[column].0.size() == 4 => {
                cells[column].0 = Scalar::Unsigned(4)
            }
            Some(Colour::Packed(_)) => columns.colour = None,
            Some(Colour::Channels(channels)) => {
                for column in channels {
                    if let Scalar::Signed(size @ (1 | 2)) = cells[column].0 {
                        cells[column].0 = Scalar::Unsigned(size);
                    }
                }
            }
            _ => (),
        }
        let remaining = input.length.saturating_sub(offset);
        let max_count = match encoding {
            Encoding::Text { .. } => (remaining + 1) / (2 * names.len() as u64),
            Encoding::Compressed { bytes, .. } => bytes / stride as u64,
            _ => remaining / stride as u64,
        };
        Ok(Self {
            legend,
            remark: None,
            encoding,
            offset,
            count: checked_count(count, max_count)?,
            stride,
            names,
            cells,
            columns,
        })
    }

    /// Hand-written: for columns chosen at run time, serde-ply takes a fifth longer on one thread and cannot use more.
    fn decode(&self, rows: &[u8]) -> Result<Vec<FilePoint>> {
        let is_big_endian = matches!(
            self.encoding,
            Encoding::Rows {
                is_big_endian: true
            } | Encoding::Columns {
                is_big_endian: true
            }
        );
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
            let value = if self.columns.colour == Some(Colour::Packed(column)) {
                rows::packed_colour(field)
            } else {
                field.parse().ok()
            };
            value.ok_or_else(|| RowError::Column(rows::excerpt(field), self.names[column].clone()))
        })
    }

    #[inline]
    fn point(&self, value: impl Fn(usize) -> Result<f64, RowError>) -> Result<FilePoint, RowError> {
        let [x, y, z] = self.columns.position;
        let colour = self.columns.colour.map(|colour| colour.read(&value));
        let label = |column| {
            lenient(
                value(column).and_then(rows::numeric_label),
                self.columns.needs_labels,
            )
        };
        Ok(FilePoint {
            position: [value(x)?, value(y)?, value(z)?],
            colour: colour.unwrap_or(Ok([f32::NAN; 3]))?,
            intensity: self.columns.intensity.map_or(Ok(f64::NAN), &value)? as f32,
            returns: self.columns.returns(&value),
            label: self.columns.label.map_or(Ok(None), label)?,
            ..FilePoint::INVALID
        })
    }

    /// The rows of some `points` from data that is stored field by field.
    fn transpose(&self, by_field: &[u8], field_sizes: &[usize], points: Range<usize>) -> Vec<u8> {
        let (mut rows, count) = (
            vec![0; points.len() * self.stride],
            by_field.len() / self.stride,
        );
        let slots = rows.par_chunks_exact_mut(self.stride).zip(points);
        slots.for_each(|(row, point)| {
            let mut start = 0;
            for &size in field_sizes {
                let value = &by_field[count * start + point * size..][..size];
                row[start..][..size].copy_from_slice(value);
                start += size;
            }
        });
        rows
    }
}

impl PointReader for Table {
    fn metadata(&self) -> Metadata {
        let is_binary = matches!(
            self.encoding,
            Encoding::Rows { .. } | Encoding::Columns { .. }
        );
        let has_own_labels =
            (self.columns.label).is_none_or(|column| self.names[column] == "label");
        Metadata {
            is_own_output: !self.legend.0.is_empty(),
            legend: if has_own_labels {
                self.legend.clone()
            } else {
                Legend::default()
            },
            remark: self.remark.clone(),
            count: Some(self.count),
            capacity: if is_binary { self.count } else { 0 },
            ..self.columns.metadata()
        }
    }

    fn for_each_block(&self, path: &Path, sink: Sink) -> Result<()> {
        let (count, stride, step) = (self.count, self.stride, binary::block_records(self.stride));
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
                (0..count).step_by(step).try_for_each(|first| {
                    let points = first..count.min(first + step);
                    sink(self.decode(&self.transpose(&by_field, field_sizes, points))?)
                })
            }
            Encoding::Columns { .. } => (0..count).step_by(step).try_for_each(|first| {
                let (points, mut by_field) = (step.min(count - first), Vec::new());
                let sizes = Vec::from_iter(self.cells.iter().map(|cell| cell.0.size()));
                for (size, (_, start)) in sizes.iter().zip(&self.cells) {
                    let offset = self.offset + (count * start + first * size) as u64;
                    by_field.extend(binary::read_at(path, offset, points * size)?);
                }
                sink(self.decode(&self.transpose(&by_field, &sizes, 0..points))?)
            }),
            Encoding::Rows { .. } => {
                binary::for_each_block(path, self.offset, (count, stride), |rows| {
                    sink(self.decode(rows)?)
                })
            }
        }
    }
}
