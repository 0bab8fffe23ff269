//! Points as CSV, XYZ, PTS or other text, one per line.

pub(super) mod edit;
mod fields;
mod header;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use std::path::Path;

use self::fields::{is_numeric, number, split};
use self::header::Header;
use super::block::{Block, FilePoint};
use super::columns::{self, Colour, Columns};
use super::csv::escape;
use super::error::Result;
use super::lines::{self, Lines, Row};
use super::plain::PlainRows;
use super::reader::{Metadata, PointReader, Purpose, Sink, checked_count, lenient};
use super::rows::{self, RowError};
use super::{Code, pipeline};

/// The column of a clicks file that makes a row fix the class of all points within that distance.
const FIXED_RADIUS: &str = "fixed_radius";

pub(super) struct Reader {
    header: Header,
    columns: Columns,
}

/// How many points some lines declare, as in PTS, and how many they hold.
#[derive(Default)]
struct Counts {
    declared: u64,
    found: u64,
}

impl PointReader for Reader {
    fn metadata(&self) -> Metadata {
        let names = self.header.names.join(",");
        let remark = format!(
            "it has no header, and is read as `{names}`; add one to name the other columns"
        );
        Metadata {
            remark: self.header.has_unnamed.then_some(remark),
            is_own_output: names.ends_with(",label,confidence"),
            ..self.columns.metadata()
        }
    }

    fn for_each_block(&self, path: &Path, sink: Sink) -> Result<()> {
        self.for_each_part(path, |lines, counts| self.block(lines, counts), sink)
    }
}

impl Reader {
    /// Reads the header from `head`, the start of the file.
    pub fn open(head: &str, purpose: Purpose) -> Result<Self> {
        let header = Header::find(head, purpose)?;
        let columns = Columns::find(&header.names, purpose, false)?;
        Ok(Self { header, columns })
    }

    /// The names of the columns of [`Reader::for_each_csv_block`].
    pub fn output_columns(&self) -> Vec<String> {
        let mut names = self.header.names.clone();
        let keeps_units = self.columns.metadata().units.non_metric().is_some();
        for (column, axis) in self.columns.position.into_iter().zip(["x", "y", "z"]) {
            names[column] = match columns::split_unit(&names[column]).1 {
                unit if keeps_units && !unit.is_empty() => format!("{axis} ({unit})"),
                _ => axis.to_owned(),
            };
        }
        Vec::from_iter(
            self.kept_columns()
                .into_iter()
                .map(|column| names[column].clone()),
        )
    }

    /// Whether any row has a value after its first `width` columns.
    pub fn has_values_after(&self, path: &Path, width: usize) -> Result<bool> {
        let mut found = false;
        let has_values =
            |fields: &[&str]| Ok(fields.iter().skip(width).any(|field| !field.is_empty()));
        self.for_each_parsed(path, has_values, &mut |rows| {
            found |= rows.contains(&true);
            Ok(())
        })?;
        Ok(found)
    }

    /// The [`FIXED_RADIUS`] of each point, or 0 where it is blank. Without that column there are none.
    pub fn fixed_radii(&self, path: &Path) -> Result<Vec<f64>> {
        let (name, mut numbers) = (FIXED_RADIUS, Vec::new());
        if let Some(column) = self.header.names.iter().position(|other| other == name) {
            let parse = |fields: &[&str]| match fields[column] {
                field if rows::is_missing(field) => Ok(0.0),
                field => rows::number(&number(field, self.header.separator))
                    .map_err(|_| RowError::Column(rows::excerpt(field), name.to_owned())),
            };
            self.for_each_parsed(path, parse, &mut |block| {
                numbers.extend(block);
                Ok(())
            })?;
        }
        Ok(numbers)
    }

    /// Yields each point as a CSV record, with all its columns but those that labelling replaces.
    pub fn for_each_csv_block(&self, path: &Path, sink: Sink<Vec<Vec<u8>>>) -> Result<()> {
        let kept = self.kept_columns();
        let record = |fields: &[&str]| {
            let cells = kept.iter().map(|&column| self.cell(fields[column]));
            Ok(escape::record(cells))
        };
        self.for_each_parsed(path, record, sink)
    }

    fn kept_columns(&self) -> Vec<usize> {
        let names = &self.header.names;
        Vec::from_iter((0..names.len()).filter(|&column| !columns::is_replaced(&names[column])))
    }

    /// The unescaped text of a field, with a decimal point if it is a number.
    fn cell<'a>(&self, field: &'a str) -> Cow<'a, str> {
        match number(field, self.header.separator) {
            Cow::Owned(number) if number.parse::<f64>().is_ok() => number.into(),
            _ if field.bytes().any(|byte| byte == b'"') => field.replace("\"\"", "\"").into(),
            _ => field.into(),
        }
    }

    /// Yields the result of `parse` for the fields of each point.
    fn for_each_parsed<T: Send>(
        &self,
        path: &Path,
        parse: impl Fn(&[&str]) -> Result<T, RowError> + Sync,
        sink: Sink<Vec<T>>,
    ) -> Result<()> {
        let parse_all = |lines: &Lines, counts: &mut Counts| {
            let parse = |row| self.parse_row(row, counts, &parse).transpose();
            lines.rows().filter_map(parse).collect()
        };
        self.for_each_part(path, parse_all, sink)
    }

    /// Yields the result of `parse` for each block of lines, and checks that no declared point is missing.
    fn for_each_part<T: Send>(
        &self,
        path: &Path,
        parse: impl Fn(&Lines, &mut Counts) -> Result<T> + Sync,
        sink: Sink<T>,
    ) -> Result<()> {
        let (mut declared, mut found) = (0_u64, 0);
        let parse = |lines| {
            let mut counts = Counts::default();
            Ok((parse(&lines, &mut counts)?, counts))
        };
        pipeline::for_each(
            lines::blocks(rows::open_text(path)?),
            parse,
            |(part, counts)| {
                declared = declared.saturating_add(counts.declared);
                found += counts.found;
                sink(part)
            },
        )?;
        checked_count(declared, found).map(drop)
    }

    fn block(&self, lines: &Lines, counts: &mut Counts) -> Result<Block> {
        let Header {
            names, separator, ..
        } = &self.header;
        let mut plain = PlainRows::new(&self.columns, names.len(), *separator);
        let mut block = Block::with_capacity(lines.count());
        for row in lines.rows() {
            let is_record = row.line > self.header.skipped && rows::holds_record(row.bytes);
            let (point, label) = if is_record
                && let Some((point, label)) = plain.read(row.bytes)
                && let Ok(label) = label.map_or(Ok(None), |label| self.label(label))
            {
                counts.found += 1;
                (point, label)
            } else if let Some(parsed) =
                self.parse_row(row, counts, |fields| self.labelled(fields))?
            {
                parsed
            } else {
                continue;
            };
            block.push(point);
            if self.columns.label.is_some() {
                block.labels.push(label);
                block.lines.push(row.line.try_into().unwrap_or(u32::MAX));
            }
        }
        Ok(block)
    }

    /// The result of `parse` for the fields of `row`, if it is a point.
    fn parse_row<T>(
        &self,
        row: Row,
        counts: &mut Counts,
        parse: impl Fn(&[&str]) -> Result<T, RowError>,
    ) -> Result<Option<T>> {
        if !self.is_row(row.bytes, row.line) {
            return Ok(None);
        }
        rows::parse_row(row, |line| self.line(line, counts, parse))
    }

    /// Whether the line with this `number` is below the header, and could be more than a comment.
    fn is_row(&self, line: &[u8], number: usize) -> bool {
        // A `#` may start a class or a point's name, but not a coordinate or a suggestion's index.
        let may_start_row =
            || !self.columns.position.contains(&0) && self.header.names[0] != "index";
        number > self.header.skipped
            && (rows::holds_record(line)
                || may_start_row() && line.trim_ascii_start().starts_with(b"#"))
    }

    fn line<T>(
        &self,
        line: &str,
        counts: &mut Counts,
        parse: impl Fn(&[&str]) -> Result<T, RowError>,
    ) -> Result<Option<T>, RowError> {
        let names = &self.header.names;
        if self.header.is_counted
            && let Some(count) = header::count(line)
        {
            counts.declared = counts.declared.saturating_add(count);
            return Ok(None);
        }
        let mut fields = Vec::with_capacity(names.len());
        fields.extend(split(line, self.header.separator));
        // Concatenated files repeat their header.
        let is_name = |(field, name): (&&str, &String)| field.eq_ignore_ascii_case(name);
        if fields.iter().all(|field| field.is_empty()) || fields.iter().zip(names).all(is_name) {
            return Ok(None);
        }
        let width = names.len();
        let has_width =
            fields.len() >= width && fields[width..].iter().all(|field| field.is_empty());
        if !rows::holds_record(line.as_bytes()) {
            let is_number = |&column: &usize| is_numeric(fields[column], self.header.separator);
            let is_point = has_width && self.columns.position.iter().all(is_number);
            match (is_point, fields[0].starts_with("# ")) {
                (true, false) => (),
                (true, true) if self.columns.label == Some(0) && self.columns.needs_labels => {
                    return Err(RowError::CommentOrClass(rows::excerpt(fields[0])));
                }
                _ => return Ok(None),
            }
        }
        if !has_width {
            return Err(RowError::field_count(&names.join(" "), fields.len(), width));
        }
        counts.found += 1;
        parse(&fields).map(Some)
    }

    fn labelled(&self, fields: &[&str]) -> Result<(FilePoint, Option<Code>), RowError> {
        let label = self
            .columns
            .label
            .map_or(Ok(None), |column| self.label(fields[column]))?;
        Ok((self.point(fields)?, label))
    }

    fn label(&self, field: &str) -> Result<Option<Code>, RowError> {
        let label = match number(field, self.header.separator).parse::<f64>() {
            Ok(number) if !number.is_infinite() => rows::numeric_label(number),
            _ => word(field),
        };
        lenient(label, self.columns.needs_labels)
    }

    fn point(&self, fields: &[&str]) -> Result<FilePoint, RowError> {
        let text = |column: usize| number(fields[column], self.header.separator);
        let value = |column: usize| match rows::number(&text(column)) {
            Err(_) if rows::is_missing(fields[column]) => Ok(f64::NAN),
            result => result.map_err(|_| {
                RowError::Column(
                    rows::excerpt(fields[column]),
                    self.header.names[column].clone(),
                )
            }),
        };
        let mut point = FilePoint::INVALID;

        let [x, y, z] = self.columns.position;
        let axes = [&*text(x), &*text(y), &*text(z)];
        if axes.iter().all(|axis| axis.eq_ignore_ascii_case("nan")) {
            return Ok(point);
        }
        point.position = rows::position(axes)?;
        if let Some(colour) = self.columns.colour {
            point.colour = colour.read(|column| match colour {
                Colour::Channels(_) => rows::channel(&text(column)).map(f64::from),
                Colour::Harmonics(_) => value(column),
                Colour::Packed(_) => Ok(rows::packed_colour(&text(column)).unwrap_or(f64::NAN)),
            })?;
        }
        if let Some(column) = self.columns.intensity {
            point.intensity = value(column)? as f32;
        }
        point.returns = self.columns.returns(value);
        Ok(point)
    }
}

fn word(field: &str) -> Result<Option<Code>, RowError> {
    if field.contains(char::REPLACEMENT_CHARACTER) {
        return Err(RowError::Encoding);
    }
    if rows::SPREADSHEET_ERRORS.contains(&field) || field.contains(char::is_control) {
        return Err(RowError::Name(rows::excerpt(field)));
    }
    let name = escape::unguarded(field).replace("\"\"", "\"");
    Ok((!name.is_empty()).then(|| Code::parse(&name)))
}
