//! Writes CSV.

use std::io::Write;
use std::path::Path;

use rayon::prelude::*;

use super::classified::{Classified, Verdict, Verdicts};
use super::point_file::{FilePoint, Reader};
use super::{FormatError, PointFile, text};
use crate::support::files::{FileError, write_atomically};

const SUGGESTIONS: &str = "index,x,y,z";

/// A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// `text` in a form that a spreadsheet does not run.
pub(crate) fn guarded(text: &str) -> String {
    if text.trim_start().starts_with(FORMULA_STARTS) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

/// Undoes [`guarded`].
pub(super) fn unguarded(cell: &str) -> &str {
    let rest = cell.strip_prefix('\'');
    rest.filter(|rest| rest.starts_with(FORMULA_STARTS))
        .unwrap_or(cell)
}

pub(super) fn quoted(text: &str) -> String {
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.to_owned()
    }
}

/// Whether `file` has the columns of [`write_points`], apart from its labels.
pub fn has_suggestions(file: &PointFile) -> bool {
    let header = |reader: &text::Reader| reader.csv_header().to_lowercase() + ",";
    matches!(&file.reader, Reader::Text(reader) if header(reader).starts_with(&format!("{SUGGESTIONS},")))
}

/// Writes `index,x,y,z` for the points of `source` that have these `indices`.
pub fn write_points(path: &Path, source: &PointFile, indices: &[usize]) -> Result<(), FormatError> {
    let mut sheet = format!("{SUGGESTIONS}\n");
    for (index, position @ [x, y, z]) in indices.iter().zip(source.positions(indices)?) {
        sheet += &format!("{index},");
        if source.is_text() {
            sheet += &format!("{x},{y},{z}");
        } else {
            push_position(&mut sheet, position);
        }
        sheet.push('\n');
    }
    Ok(write_atomically(path, sheet.as_bytes())?)
}

pub(super) fn write(
    classified: &Classified,
    path: &Path,
    out: &mut impl Write,
) -> Result<(), FormatError> {
    let Classified { source, ranges, .. } = *classified;
    let has_colour = source.description.has_colour;
    let header = match &source.reader {
        Reader::Text(reader) => reader.csv_header(),
        _ if has_colour => "x,y,z,r,g,b".to_owned(),
        _ => "x,y,z".to_owned(),
    };
    writeln!(out, "{header},label,confidence").map_err(FileError::writing(path))?;

    let names = Vec::from_iter(classified.names.iter().map(|name| quoted(&guarded(name))));
    let mut rows = Rows {
        names,
        verdicts: classified.verdicts(),
        path,
        out,
    };
    let push_point = |row: &mut String, point: &FilePoint| {
        push_position(row, point.position);
        if has_colour {
            for channel in ranges.narrow_colour(point.colour) {
                row.push(',');
                row.push_str(itoa::Buffer::new().format(channel));
            }
        }
    };
    match &source.reader {
        Reader::Text(reader) => reader.for_each_csv_block(source.path(), |block| {
            rows.write(&block, |row, cells| row.push_str(cells))
        }),
        _ => source.for_each_block(&mut |points| rows.write(&points, push_point)),
    }
}

struct Rows<'a, Out> {
    names: Vec<String>,
    verdicts: Verdicts<'a>,
    path: &'a Path,
    out: Out,
}

impl<Out: Write> Rows<'_, Out> {
    /// Writes a row for each of `points`: what `push` appends, and then its class and confidence.
    fn write<Point: Sync>(
        &mut self,
        points: &[Point],
        push: impl Fn(&mut String, &Point) + Sync,
    ) -> Result<(), FormatError> {
        let names = &self.names;
        let append = |mut text: String, (point, (class, confidence)): (&Point, Verdict)| {
            push(&mut text, point);
            text.push(',');
            text.push_str(class.map_or("", |class| &names[usize::from(class)]));
            text.push(',');
            push_decimal::<4>(&mut text, confidence.into());
            text.push('\n');
            text
        };
        let rows = points.par_iter().zip(self.verdicts.next(points.len())?);
        let pieces: Vec<_> = rows.fold(String::new, append).collect();
        let writing = pieces
            .iter()
            .try_for_each(|piece| self.out.write_all(piece.as_bytes()));
        Ok(writing.map_err(FileError::writing(self.path))?)
    }
}

/// Without the last digits that scaling an integer or widening a float leaves, and without trailing zeros.
fn push_position(text: &mut String, position: [f64; 3]) {
    if !super::is_valid(&position) {
        return text.push_str("NaN,NaN,NaN");
    }
    for value in position {
        push_decimal::<8>(text, value);
        text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
        text.push(',');
    }
    text.pop();
}

/// Like `{:.PLACES$}` for a `value` under 10¹⁰, but through integers, which is several times as fast.
fn push_decimal<const PLACES: u32>(text: &mut String, value: f64) {
    let unit = 10_u64.pow(PLACES);
    let units = (value.abs() * unit as f64 + 0.5) as u64;
    if value < 0.0 && units > 0 {
        text.push('-');
    }
    let mut digits = itoa::Buffer::new();
    text.push_str(digits.format(units / unit));
    text.push('.');
    text.push_str(&digits.format(unit + units % unit)[1..]);
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::support::random::generator;

    #[test]
    fn coordinates_have_their_shortest_form() {
        let mut random = generator(0, "csv test", 0);
        for digits in (0..10_000).map(|round| round % 11) {
            let most = 10_i64.pow(digits);
            let millimetres = [(); 3].map(|()| random.random_range(-most..most) as f64);
            let mut text = String::new();
            push_position(&mut text, millimetres.map(|value| value * 0.001));
            let [x, y, z] = millimetres.map(|value| value / 1000.0);
            assert_eq!(text, format!("{x},{y},{z}"));
        }
    }
}
