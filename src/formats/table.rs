//! Reads points that are rows of typed numbers, in text or binary, as in PLY, PCD and NPY.

use std::convert::Infallible;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use super::binary::{self, Scalar, Strided};
use super::block::{Block, FilePoint};
use super::columns::{Colour, Columns};
use super::error::{Result, invalid};
use super::label::{Code, Legend};
use super::lines::{self, Lines};
use super::plain::PlainRows;
use super::reader::{Input, Metadata, PointReader, Sink, checked_count, lenient};
use super::rows::{self, RowError};
use super::{lzf, pipeline};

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

    /// Decodes `count` points. `locate` gives the bytes of a column from its first value on, and their stride.
    /// Hand-written: for columns chosen at run time, serde-ply is several times as slow and cannot use all cores.
    fn decode<'a>(
        &self,
        count: usize,
        locate: impl Fn(usize) -> (&'a [u8], usize),
    ) -> Result<Block> {
        let is_big_endian = match self.encoding {
            Encoding::Rows { is_big_endian } | Encoding::Columns { is_big_endian } => is_big_endian,
            _ => false,
        };
        let column = |column: usize| {
            let ((bytes, stride), scalar) = (locate(column), self.cells[column].0);
            Strided {
                bytes,
                stride,
                scalar,
                is_big_endian,
            }
        };
        let mut block = Block {
            positions: Strided::gather(self.columns.position.map(column), count, |value| value),
            ..Block::default()
        };
        let single = |value| value as f32;
        block.colours = match self.columns.colour {
            None => Vec::new(),
            Some(Colour::Channels(channels)) => {
                Strided::gather(channels.map(column), count, single)
            }
            Some(colour) => Vec::from_iter((0..count).map(|point| {
                let Ok(colour) = colour.read(|at| Ok::<_, Infallible>(column(at).get(point)));
                colour
            })),
        };
        if let Some(intensity) = self.columns.intensity {
            block.intensities =
                Strided::gather([column(intensity)], count, single).into_flattened();
        }
        if let Some(returns) = self.columns.returns {
            block.returns = Strided::gather(returns.map(column), count, |value| value as u8);
        }
        if let Some(labels) = self.columns.label.map(column) {
            let labels = (0..count).map(|point| self.label(Ok(labels.get(point))));
            block.labels = labels.collect::<Result<_, _>>().map_err(invalid)?;
        }
        Ok(block)
    }

    fn label(&self, value: Result<f64, RowError>) -> Result<Option<Code>, RowError> {
        lenient(
            value.and_then(rows::numeric_label),
            self.columns.needs_labels,
        )
    }

    /// The points of those `records` among the `lines`.
    fn parse_lines(
        &self,
        lines: &Lines,
        header_lines: usize,
        records: Range<usize>,
    ) -> Result<Block> {
        let mut plain = PlainRows::new(&self.columns, self.names.len(), ' ');
        let mut block = Block::with_capacity(records.len());
        for row in rows::records(lines, header_lines)
            .take(records.end)
            .skip(records.start)
        {
            let quick = plain
                .read(row.bytes)
                .and_then(|(point, label)| match label {
                    Some(label) => Some((point, self.label(Ok(label.parse().ok()?)).ok()?)),
                    None => Some((point, None)),
                });
            let (point, label) =
                quick.map_or_else(|| rows::parse_row(row, |line| self.parse(line)), Ok)?;
            block.push(point);
            if self.columns.label.is_some() {
                block.labels.push(label);
            }
        }
        Ok(block)
    }

    fn parse(&self, line: &str) -> Result<(FilePoint, Option<Code>), RowError> {
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        if fields.len() != self.names.len() {
            let layout = self.names.join(" ");
            return Err(RowError::field_count(
                &layout,
                fields.len(),
                self.names.len(),
            ));
        }
        let value = |column: usize| {
            let field = fields[column];
            let value = if self.columns.colour == Some(Colour::Packed(column)) {
                rows::packed_colour(field)
            } else {
                field.parse().ok()
            };
            value.ok_or_else(|| RowError::Column(rows::excerpt(field), self.names[column].clone()))
        };
        let label = |column| self.label(value(column));
        Ok((
            self.columns.point(value)?,
            self.columns.label.map_or(Ok(None), label)?,
        ))
    }

    /// For each column of data that is stored field by field: the offset of its first value, and its stride.
    fn locations(&self, field_sizes: &[usize]) -> Vec<(usize, usize)> {
        let (mut sizes, mut field) = (field_sizes.iter(), 0..0);
        Vec::from_iter(self.cells.iter().map(|&(_, offset)| {
            while offset >= field.end
                && let Some(size) = sizes.next()
            {
                field = field.end..field.end + size;
            }
            (self.count * field.start + offset - field.start, field.len())
        }))
    }
}

impl PointReader for Table {
    fn metadata(&self) -> Metadata {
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
                let mut blocks = lines::blocks(File::open(path)?);
                let parts = std::iter::from_fn(|| {
                    let lines = (found < count).then(|| blocks.next())??;
                    Some(lines.map(|lines| {
                        let rows = rows::records(&lines, header_lines).count();
                        let start = skipped.min(rows as u64) as usize;
                        let records = start..rows.min(start + count - found);
                        (skipped, found) = (skipped - start as u64, found + records.len());
                        (lines, records)
                    }))
                });
                let parse = |(lines, records)| self.parse_lines(&lines, header_lines, records);
                pipeline::for_each(parts, parse, sink)?;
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
                let locations = self.locations(field_sizes);
                let decode = |points: Range<usize>| {
                    self.decode(points.len(), |column| {
                        let (start, size) = locations[column];
                        (&by_field[start + points.start * size..], size)
                    })
                };
                pipeline::for_each(binary::block_ranges(count, stride), decode, sink)
            }
            Encoding::Columns { .. } => {
                let decode = |points: Range<usize>| {
                    let read = |&(scalar, start): &(Scalar, usize)| {
                        let offset =
                            self.offset + (count * start + points.start * scalar.size()) as u64;
                        binary::read_at(path, offset, points.len() * scalar.size())
                    };
                    let columns = self.cells.iter().map(read).collect::<Result<Vec<_>, _>>()?;
                    self.decode(points.len(), |column| {
                        (&columns[column], self.cells[column].0.size())
                    })
                };
                pipeline::for_each(binary::block_ranges(count, stride), decode, sink)
            }
            Encoding::Rows { .. } => {
                let decode = |rows: Vec<u8>, _| {
                    self.decode(rows.len() / stride, |column| {
                        (&rows[self.cells[column].1..], stride)
                    })
                };
                binary::for_each_block(path, self.offset, (count, stride), decode, sink)
            }
        }
    }
}
