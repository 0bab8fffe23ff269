//! Text with one record per line: its rows, their fields, and what can be wrong with them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::error::{Cause, FormatError, Result};
use super::label::Code;
use super::lines::{self, Lines, Row};
use crate::support::files::FileError;

/// Beyond any map projection, and far within what squared `f32` distances can hold.
pub const MAX_COORDINATE: f64 = 1e9;

/// Filtering can leave a float colour slightly below 0, but not as low as this.
pub(super) const MIN_CHANNEL: f32 = -1.0;

const SEPARATORS: [char; 4] = [' ', '\t', ',', ';'];

/// What a spreadsheet saves for a failed formula. A row that starts with one is an error, not a comment.
pub(super) const SPREADSHEET_ERRORS: [&str; 7] = [
    "#N/A", "#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
];

/// What is wrong with a row.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum RowError {
    #[error("expected `{0}` but found only {1} of the {2} fields; is the file cut off?")]
    TooFewFields(String, usize, usize),
    #[error("expected `{0}` but found {1} fields (decimals need a point, not a comma)")]
    TooManyFields(String, usize),
    #[error("the coordinate `{0}` is not a finite number within ±{MAX_COORDINATE:e}")]
    Coordinate(String),
    #[error("the label `{0}` is not a whole number")]
    Label(String),
    #[error("the colour `{0}` is not a whole number from 0 to 255")]
    Colour(String),
    #[error("the colour `{0}` is negative or not a number")]
    Channel(String),
    #[error("the label `{0}` is not the name of a class")]
    Name(String),
    #[error("`{0}` is not a finite number")]
    Number(String),
    #[error("`{0}` is not a whole number")]
    Integer(String),
    #[error("`{0}` in the column `{1}` is not a finite number")]
    Column(String, String),
    #[error("`{0}` is not a value of the type that the header gives the property `{1}`")]
    Property(String, String),
    #[error(
        "this is either a comment or a point of the class `{0}`; delete the line, or put the class in quotes"
    )]
    CommentOrClass(String),

    #[error("the label is not UTF-8 text; save the file as UTF-8")]
    Encoding,
}

impl RowError {
    pub(super) fn field_count(layout: &str, found: usize, wanted: usize) -> Self {
        if found < wanted {
            Self::TooFewFields(layout.to_owned(), found, wanted)
        } else {
            Self::TooManyFields(layout.to_owned(), found)
        }
    }
}

pub(super) fn open(path: &Path) -> Result<File, FileError> {
    File::open(path).map_err(FileError::reading(path))
}

/// `bytes` as UTF-8. They are transcoded if they start with the byte-order mark of UTF-16.
pub(super) fn decoded(bytes: impl Read) -> impl Read {
    let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    builder.utf8_passthru(true).strip_bom(true).build(bytes)
}

pub(super) fn open_text(path: &Path) -> io::Result<impl Read> {
    File::open(path).map(decoded)
}

/// Passes the rows of `text` that follow its `header_lines` to `sink` in order, a block at a time.
pub(super) fn for_each_block(
    text: impl Read,
    header_lines: usize,
    mut sink: impl FnMut(&[Row]) -> Result<()>,
) -> Result<()> {
    lines::blocks(text).try_for_each(|lines| sink(&Vec::from_iter(records(&lines?, header_lines))))
}

/// The `lines` that follow the `header_lines` of their file and hold a record.
pub(super) fn records(lines: &Lines, header_lines: usize) -> impl Iterator<Item = Row<'_>> {
    (lines.rows()).filter(move |row| row.line > header_lines && holds_record(row.bytes))
}

/// Whether `line` is neither empty nor a comment.
#[inline]
pub(super) fn holds_record(line: &[u8]) -> bool {
    let first = (line.iter()).position(|&byte| !SEPARATORS.contains(&char::from(byte)));
    first.is_some_and(|first| {
        let starts_with = |start: &&str| line[first..].starts_with(start.as_bytes());
        line[first] != b'#' || SPREADSHEET_ERRORS.iter().any(starts_with)
    })
}

/// Parses the text of `row`. An error gets its line.
pub(super) fn parse_row<T>(row: Row, parse: impl FnOnce(&str) -> Result<T, RowError>) -> Result<T> {
    // Validating is much faster than a lossy conversion that finds nothing to replace.
    let parsed = match str::from_utf8(row.bytes) {
        Ok(line) => parse(line),
        Err(_) => parse(&String::from_utf8_lossy(row.bytes)),
    };
    parsed.map_err(|error| Cause::Line(row.line, error.to_string()))
}

/// Parses `rows` on all cores. The error is that of the first invalid row.
pub(super) fn parse_block<T: Default + Send>(
    rows: &[Row],
    parse: impl Fn(&str) -> Result<T, RowError> + Sync,
) -> Result<Vec<T>> {
    // Rayon's collection of `Result`s would copy each item once more, on one thread.
    let first = Mutex::new(None::<(usize, Cause)>);
    let or_default = |&row: &Row| {
        parse_row(row, &parse).unwrap_or_else(|error| {
            let mut first = first.lock().unwrap_or_else(PoisonError::into_inner);
            // Threads find errors in any order.
            if first.as_ref().is_none_or(|first| row.line < first.0) {
                *first = Some((row.line, error));
            }
            T::default()
        })
    };
    let parsed = rows.par_iter().with_min_len(512).map(or_default).collect();
    let first = first.into_inner().unwrap_or_else(PoisonError::into_inner);
    first.map_or(Ok(parsed), |(_, error)| Err(error))
}

/// Parses every row of `text`, which errors call `path`.
pub(super) fn parse_all<T: Default + Send>(
    text: impl Read,
    path: &Path,
    parse: impl Fn(&str) -> Result<T, RowError> + Sync,
) -> Result<Vec<T>, FormatError> {
    let mut records = Vec::new();
    for_each_block(text, 0, |rows| {
        records.append(&mut parse_block(rows, &parse)?);
        Ok(())
    })
    .map_err(|cause| cause.in_file(path))?;
    Ok(records)
}

/// The fields of `line`, which `layout` names.
pub(super) fn fields<'a, const N: usize>(
    line: &'a str,
    layout: &str,
) -> Result<[&'a str; N], RowError> {
    let (mut fields, mut found) = ([""; N], 0);
    for field in line.split(SEPARATORS).filter(|field| !field.is_empty()) {
        if let Some(slot) = fields.get_mut(found) {
            *slot = field;
        }
        found += 1;
    }
    if found == N {
        Ok(fields)
    } else {
        Err(RowError::field_count(layout, found, N))
    }
}

pub(super) fn position([x, y, z]: [&str; 3]) -> Result<[f64; 3], RowError> {
    let coordinate = |field: &str| match field.parse::<f64>() {
        Ok(value) if value.abs() <= MAX_COORDINATE => Ok(value),
        _ => Err(RowError::Coordinate(excerpt(field))),
    };
    Ok([coordinate(x)?, coordinate(y)?, coordinate(z)?])
}

pub(super) fn colour([red, green, blue]: [&str; 3]) -> Result<[u8; 3], RowError> {
    let channel = |field| {
        let value = integer(field).and_then(|value| u8::try_from(value).ok());
        value.ok_or_else(|| RowError::Colour(excerpt(field)))
    };
    Ok([channel(red)?, channel(green)?, channel(blue)?])
}

/// Red, green or blue, of any bit depth. NaN if it is missing.
pub(super) fn channel(field: &str) -> Result<f32, RowError> {
    // Integers are the usual case, and are much faster to parse.
    let fast = field.parse::<u16>().map(f32::from);
    match fast.or_else(|_| field.parse()) {
        Ok(value) if value > MIN_CHANNEL => Ok(value),
        _ if is_missing(field) => Ok(f32::NAN),
        _ => Err(RowError::Channel(excerpt(field))),
    }
}

/// Whether `field` is one of the ways in which programs write a missing number.
pub(super) fn is_missing(field: &str) -> bool {
    let spellings = ["", "nan", "-nan", "na", "n/a", "#n/a", "null"];
    spellings
        .iter()
        .any(|other| field.eq_ignore_ascii_case(other))
}

/// The bits of a packed colour: an integer, `#rrggbb`, or the float with those bits, which PCL used to write.
pub(super) fn packed_colour(field: &str) -> Option<f64> {
    if let Some(digits) = field.strip_prefix('#') {
        return u32::from_str_radix(digits.get(..6)?, 16)
            .ok()
            .map(f64::from);
    }
    field.parse().ok().map(packed_bits)
}

/// The same for a field that is the number `value`.
pub(super) fn packed_bits(value: f64) -> f64 {
    let is_integer = value as i64 as f64 == value && value.abs() <= u32::MAX.into();
    if is_integer {
        value
    } else {
        (value as f32).to_bits().into()
    }
}

pub(super) fn code(field: &str) -> Result<u32, RowError> {
    integer(field).ok_or_else(|| RowError::Label(excerpt(field)))
}

/// A negative number or NaN means that a point has no label.
pub(super) fn numeric_label(value: f64) -> Result<Option<Code>, RowError> {
    if value < 0.0 || value.is_nan() {
        Ok(None)
    } else if f64::from(value as u32) == value {
        Ok(Some(Code::Number(value as u32)))
    } else {
        Err(RowError::Label(excerpt(&value.to_string())))
    }
}

pub(super) fn number(field: &str) -> Result<f64, RowError> {
    match field.parse::<f64>() {
        Ok(value) if (value as f32).is_finite() => Ok(value),
        _ => Err(RowError::Number(excerpt(field))),
    }
}

/// Many programs write 15 as `15.000000`.
pub(super) fn integer(field: &str) -> Option<u32> {
    field.parse().ok().or_else(|| {
        let value: f64 = field.parse().ok()?;
        (f64::from(value as u32) == value).then_some(value as u32)
    })
}

pub(super) fn excerpt(field: &str) -> String {
    let start = field.chars().take(30);
    start.flat_map(char::escape_debug).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(text: &str) -> Result<Vec<u32>, String> {
        parse_all(text.as_bytes(), Path::new("file"), code).map_err(|error| error.to_string())
    }

    #[test]
    fn lines_are_whole_and_counted_wherever_a_block_ends() {
        for shift in 0..4 {
            let comment = "#".repeat(lines::BLOCK_BYTES - 8 + shift);
            let text = format!("{comment}\r\n123\r\n4.0\r\n");
            assert_eq!(codes(&text).unwrap(), [123, 4]);
            let message = codes(&format!("{text}\n4.5")).unwrap_err();
            let expected = "file, line 5: the label `4.5`";
            assert!(message.starts_with(expected), "{message}");
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        let error = parse_all(std::io::repeat(0), Path::new("file"), code).unwrap_err();
        assert!(error.to_string().contains("line 1: the line is longer"));
    }
}
