//! Points as CSV, XYZ, PTS or other text, one to a line.

mod header;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::path::Path;

use self::header::Header;
use super::columns::{self, Columns};
use super::point_file::{self, Description, FilePoint, Purpose, Take, checked_count};
use super::rows::{self, Fault};
use super::table::numeric_label;
use super::{Code, FormatError, csv};

pub(super) struct Reader {
    header: Header,
    columns: Columns,
}

/// What a line below the header holds.
#[derive(Default)]
enum Line<T> {
    Point(T),
    /// The number of points in the scan that follows.
    Count(u64),
    #[default]
    Nothing,
}

/// Reads the header from `head`, the start of the file.
pub(super) fn open(
    path: &Path,
    head: &[u8],
    purpose: Purpose,
) -> Result<(point_file::Reader, Description), FormatError> {
    let header = Header::find(&String::from_utf8_lossy(head), purpose)
        .map_err(|fault| FormatError::content(path, fault))?;
    let columns =
        Columns::find(&header.names, purpose).map_err(|fault| FormatError::content(path, fault))?;
    let description = Description {
        remark: header.has_unnamed.then(|| {
            let names = header.names.join(",");
            format!("it has no header, and is read as `{names}`; add one to name the other columns")
        }),
        ..columns.description()
    };
    let reader = Reader { header, columns };
    Ok((point_file::Reader::Text(reader), description))
}

impl Reader {
    pub fn for_each_block(&self, path: &Path, take: Take) -> Result<(), FormatError> {
        let with_line = |line: usize, point| FilePoint {
            line: u32::try_from(line).ok(),
            ..point
        };
        self.for_each_parsed(path, |fields| self.point(fields), with_line, take)
    }

    /// The header of [`Reader::for_each_csv_block`].
    pub fn csv_header(&self) -> String {
        let mut names: Vec<_> = self.header.names.iter().map(String::as_str).collect();
        for (column, axis) in self.columns.position.into_iter().zip(["x", "y", "z"]) {
            names[column] = axis;
        }
        self.as_csv(&self.kept_columns(), &names)
    }

    /// Hands over each point as a row of CSV, with all its columns but those that labelling replaces.
    pub fn for_each_csv_block(
        &self,
        path: &Path,
        take: impl FnMut(Vec<String>) -> Result<(), FormatError>,
    ) -> Result<(), FormatError> {
        let kept = self.kept_columns();
        self.for_each_parsed(
            path,
            |fields| Ok(self.as_csv(&kept, fields)),
            |_, row| row,
            take,
        )
    }

    fn kept_columns(&self) -> Vec<usize> {
        let names = &self.header.names;
        Vec::from_iter((0..names.len()).filter(|&column| !columns::is_replaced(&names[column])))
    }

    fn as_csv(&self, columns: &[usize], fields: &[&str]) -> String {
        let cell = |&column: &usize| match number(fields[column], self.header.separator) {
            number if number.parse::<f64>().is_ok() => number,
            _ => csv::quoted(&fields[column].replace("\"\"", "\"")).into(),
        };
        Vec::from_iter(columns.iter().map(cell)).join(",")
    }

    /// Hands over what `parse` makes of the fields of each point, once `with_line` has been told its line.
    fn for_each_parsed<T: Send>(
        &self,
        path: &Path,
        parse: impl Fn(&[&str]) -> Result<T, Fault> + Sync,
        with_line: impl Fn(usize, T) -> T,
        mut take: impl FnMut(Vec<T>) -> Result<(), FormatError>,
    ) -> Result<(), FormatError> {
        let (mut promised, mut found) = (0_u64, 0);
        rows::for_each_block(rows::open(path)?, path, |rows| {
            let rows = &rows[rows.partition_point(|row| row.line <= self.header.line)..];
            let lines = rows::parse_block(rows, path, |line| self.line(line, &parse))?;
            let mut points = Vec::with_capacity(rows.len());
            for (row, line) in rows.iter().zip(lines) {
                match line {
                    Line::Point(point) => points.push(with_line(row.line, point)),
                    Line::Count(count) => promised = promised.saturating_add(count),
                    Line::Nothing => (),
                }
            }
            found += points.len() as u64;
            take(points)
        })?;
        checked_count(path, promised, found).map(drop)
    }

    fn line<T>(
        &self,
        line: &str,
        parse: impl Fn(&[&str]) -> Result<T, Fault>,
    ) -> Result<Line<T>, Fault> {
        let Header {
            separator, names, ..
        } = &self.header;
        if self.header.is_counted
            && let Some(count) = header::count(line)
        {
            return Ok(Line::Count(count));
        }
        let mut fields = Vec::with_capacity(names.len());
        fields.extend(split(line, *separator));
        // Files that were joined have their header again.
        let is_name = |(field, name): (&&str, &String)| field.eq_ignore_ascii_case(name);
        if fields.iter().all(|field| field.is_empty()) || fields.iter().zip(names).all(is_name) {
            return Ok(Line::Nothing);
        }
        let width = names.len();
        if fields.len() < width || fields[width..].iter().any(|field| !field.is_empty()) {
            return Err(Fault::field_count(&names.join(" "), fields.len(), width));
        }
        parse(&fields).map(Line::Point)
    }

    fn point(&self, fields: &[&str]) -> Result<FilePoint, Fault> {
        let value = |column: usize| number(fields[column], self.header.separator);
        let mut point = FilePoint {
            position: [f64::NAN; 3],
            ..FilePoint::default()
        };
        if let Some(column) = self.columns.label {
            point.label = match value(column).parse::<f64>() {
                Ok(number) => numeric_label(number)?,
                Err(_) => word(fields[column])?,
            };
        }
        let [x, y, z] = self.columns.position.map(value);
        if [&x, &y, &z]
            .iter()
            .all(|axis| axis.eq_ignore_ascii_case("nan"))
        {
            return Ok(point);
        }
        point.position = rows::position([&x, &y, &z])?;
        for (channel, column) in point
            .colour
            .iter_mut()
            .zip(self.columns.colour.iter().flatten())
        {
            *channel = rows::channel(&value(*column))?;
        }
        if let Some(column) = self.columns.intensity {
            point.intensity = rows::number(&value(column))? as f32;
        }
        Ok(point)
    }
}

fn word(field: &str) -> Result<Option<Code>, Fault> {
    if field.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Fault::Encoding);
    }
    if rows::SPREADSHEET_ERRORS.contains(&field) || field.contains(char::is_control) {
        return Err(Fault::Name(rows::excerpt(field)));
    }
    let name = csv::unguarded(field).replace("\"\"", "\"");
    Ok((!name.is_empty()).then(|| Code::parse(&name)))
}

/// Where something else parts the fields, a comma is the decimal mark.
fn number(field: &str, separator: char) -> Cow<'_, str> {
    if separator != ',' && field.contains(',') {
        field.replace(',', ".").into()
    } else {
        field.into()
    }
}

/// The fields of one line, without the quotes and blanks around them. Blanks in a row are one separator.
fn split(line: &str, separator: char) -> impl Iterator<Item = &str> {
    // Every separator is ASCII, and bytes are far quicker to search than characters.
    let separators = [separator, if separator == ' ' { '\t' } else { separator }]
        .map(|character| character as u8);
    let mut rest = Some(line);
    let next_field = move || {
        let (text, mut is_quoted) = (rest?, false);
        let end = text.bytes().position(|byte| {
            is_quoted ^= byte == b'"';
            !is_quoted && (byte == separators[0] || byte == separators[1])
        });
        rest = end.map(|end| &text[end + 1..]);
        Some(&text[..end.unwrap_or(text.len())])
    };
    std::iter::from_fn(next_field)
        .filter(move |field| separator != ' ' || !field.is_empty())
        .map(|field| {
            let field = field.trim();
            let inner = field
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'));
            inner.map_or(field, str::trim)
        })
}
