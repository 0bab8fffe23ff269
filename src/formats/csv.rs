//! Writes CSV.

use std::io::Write;
use std::path::Path;

use rayon::prelude::*;

use super::classified::{Classified, Verdict};
use super::point_file::{FilePoint, Reader};
use super::{FormatError, PointFile};
use crate::files::{FileError, write_atomically};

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

/// Writes `index,x,y,z` for the points of `source` that have these `indices`.
pub fn write_points(path: &Path, source: &PointFile, indices: &[usize]) -> Result<(), FormatError> {
    let mut sheet = "index,x,y,z\n".to_owned();
    for (index, position) in indices.iter().zip(source.positions(indices)?) {
        let [x, y, z] = if source.is_text() {
            position
        } else {
            tidy(position)
        };
        sheet += &format!("{index},{x},{y},{z}\n");
    }
    Ok(write_atomically(path, sheet.as_bytes())?)
}

pub(super) fn write(
    classified: &Classified,
    path: &Path,
    out: &mut impl Write,
) -> Result<(), FormatError> {
    let Classified { source, survey, .. } = *classified;
    let has_colour = source.description.has_colour;
    let header = match &source.reader {
        Reader::Text(reader) => reader.csv_header(),
        _ if has_colour => "x,y,z,r,g,b".to_owned(),
        _ => "x,y,z".to_owned(),
    };
    writeln!(out, "{header},label,confidence").map_err(FileError::writing(path))?;

    let names = Vec::from_iter(classified.names.iter().map(|name| quoted(&guarded(name))));
    let with_label = |(row, (class, confidence)): (String, Verdict)| {
        let name = class.map_or("", |class| &names[usize::from(class)]);
        format!("{row},{name},{confidence:.4}\n")
    };
    let mut verdicts = classified.verdicts();
    let mut write_rows = |rows: Vec<String>| {
        let verdicts = verdicts.next(rows.len())?;
        let rows: Vec<_> = rows.into_par_iter().zip(verdicts).map(with_label).collect();
        Ok((out.write_all(rows.concat().as_bytes())).map_err(FileError::writing(path))?)
    };
    let row = |point: FilePoint| {
        let [x, y, z] = tidy(point.position);
        if has_colour {
            let [red, green, blue] = survey.narrow_colour(point.colour);
            format!("{x},{y},{z},{red},{green},{blue}")
        } else {
            format!("{x},{y},{z}")
        }
    };
    match &source.reader {
        Reader::Text(reader) => reader.for_each_csv_block(source.path(), write_rows),
        _ => source
            .for_each_block(&mut |points| write_rows(points.into_par_iter().map(row).collect())),
    }
}

/// Without the last digits that scaling an integer or widening a float leaves.
fn tidy(position: [f64; 3]) -> [f64; 3] {
    if super::is_valid(&position) {
        position.map(|value| (value * 1e8).round() / 1e8)
    } else {
        [f64::NAN; 3]
    }
}
