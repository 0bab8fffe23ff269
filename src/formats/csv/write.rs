//! Writes classified points, and suggested points, as CSV.

use std::io::Write;
use std::path::Path;

use super::escape::{guarded, record};
use crate::formats::classified::Prediction;
use crate::formats::error::{Cause, Result};
use crate::formats::units::unit_name;
use crate::formats::{Classified, FormatError, PointFile, Purpose, is_valid, text};
use crate::support::files::write_atomically;

const SUGGESTION_COLUMNS: [&str; 4] = ["index", "x", "y", "z"];

/// Whether `file` starts with the columns of [`write_points`], apart from its labels.
fn has_suggestions(file: &PointFile) -> bool {
    let reader = file.reader::<text::Reader>();
    reader.is_some_and(|reader| {
        reader
            .output_columns()
            .iter()
            .take(4)
            .eq(SUGGESTION_COLUMNS)
    })
}

/// Whether `path` holds suggestions and nothing else, so that replacing it loses no work.
pub fn is_unanswered(path: &Path) -> bool {
    PointFile::open(path, Purpose::Points).is_ok_and(|file| {
        let reader = file
            .reader::<text::Reader>()
            .filter(|_| has_suggestions(&file));
        let answers = reader.map(|reader| reader.has_values_after(path, SUGGESTION_COLUMNS.len()));
        matches!(answers, Some(Ok(false)))
    })
}

/// Writes `index,x,y,z` for the points of `source` that have these `indices`.
pub fn write_points(path: &Path, source: &PointFile, indices: &[usize]) -> Result<(), FormatError> {
    let positions = (source.positions(indices)).map_err(|cause| cause.in_file(source.path()))?;
    let mut rows = record(SUGGESTION_COLUMNS);
    for (index, position @ [x, y, z]) in indices.iter().zip(positions) {
        rows.extend(format!("\n{index},").bytes());
        if source.is_text() {
            rows.extend(record([x, y, z].map(|value| value.to_string())));
        } else {
            push_position(&mut rows, position);
        }
    }
    rows.push(b'\n');
    Ok(write_atomically(path, &rows)?)
}

pub(in crate::formats) fn write_csv(classified: &Classified, out: &mut impl Write) -> Result<()> {
    let Classified { source, ranges, .. } = *classified;
    let (text, has_returns) = (source.reader::<text::Reader>(), ranges.has_later_returns());
    let mut header =
        record(text.map_or_else(|| column_names(classified), text::Reader::output_columns));
    header.extend(b",label,confidence\n");
    out.write_all(&header).map_err(Cause::Write)?;

    let names = Vec::from_iter(classified.names.iter().map(|name| record([guarded(name)])));
    let push_prediction = |row: &mut Vec<u8>, (class, confidence): Prediction| {
        row.push(b',');
        row.extend(class.map_or(&[][..], |class| &names[class]));
        row.push(b',');
        push_decimal::<4>(row, confidence.into());
        row.push(b'\n');
    };
    let mut writer = classified.row_writer(|bytes| out.write_all(bytes));
    if let Some(reader) = text {
        return reader.for_each_csv_block(source.path(), &mut |records| {
            writer.write(records.len(), |row, index, prediction| {
                row.extend(&records[index]);
                push_prediction(row, prediction);
            })
        });
    }
    // Hand-written: numbers need no quotes, and the csv crate would add over a third to the time.
    source.for_each_block(&mut |points| {
        writer.write(points.len(), |row, index, prediction| {
            let point = points.point(index);
            push_position(row, point.position);
            if ranges.has_colour() {
                ranges
                    .colour_u8(point.colour)
                    .into_iter()
                    .for_each(|channel| push_cell(row, channel));
            }
            match point.intensity {
                _ if !ranges.has_intensity() => (),
                missing if !missing.is_finite() => row.push(b','),
                whole if whole as i32 as f32 == whole => push_cell(row, whole as i32),
                other => write!(row, ",{other}").unwrap_or_default(),
            }
            if has_returns {
                point
                    .returns
                    .into_iter()
                    .for_each(|number| push_cell(row, number));
            }
            match points.noise_code(index) {
                Some(code) => row.extend(format!(",{code},0.0000\n").bytes()),
                None => push_prediction(row, prediction),
            }
        })
    })
}

/// The columns that points from another format get. Units other than metres are named, or they would be taken for metres.
fn column_names(Classified { source, ranges, .. }: &Classified) -> Vec<String> {
    let mut names = Vec::from(["x", "y", "z"].map(str::to_owned));
    for (name, scale) in names
        .iter_mut()
        .zip(source.units().non_metric().into_iter().flatten())
    {
        *name +=
            &unit_name(scale).map_or_else(|| format!(" ({scale} m)"), |unit| format!(" ({unit})"));
    }
    for (is_present, columns) in [
        (ranges.has_colour(), "r g b"),
        (ranges.has_intensity(), "intensity"),
        (
            ranges.has_later_returns(),
            "return_number number_of_returns",
        ),
    ] {
        names.extend(columns.split(' ').filter(|_| is_present).map(str::to_owned));
    }
    names
}

fn push_cell(row: &mut Vec<u8>, number: impl itoa::Integer) {
    row.push(b',');
    row.extend(itoa::Buffer::new().format(number).as_bytes());
}

/// Eight decimals drop the rounding error of a scaled integer or a widened float. Trailing zeros are left out.
fn push_position(row: &mut Vec<u8>, position: [f64; 3]) {
    if !is_valid(&position) {
        return row.extend(b"NaN,NaN,NaN");
    }
    for value in position {
        push_decimal::<8>(row, value);
        while row.pop_if(|byte| *byte == b'0').is_some() {}
        row.pop_if(|byte| *byte == b'.');
        row.push(b',');
    }
    row.pop();
}

/// Like `{:.PLACES$}` for a `value` under 10¹⁰, but through integers, which is several times as fast.
fn push_decimal<const PLACES: u32>(row: &mut Vec<u8>, value: f64) {
    let unit = 10_u64.pow(PLACES);
    let units = (value.abs() * unit as f64 + 0.5) as u64;
    if value < 0.0 && units > 0 {
        row.push(b'-');
    }
    let mut digits = itoa::Buffer::new();
    row.extend(digits.format(units / unit).as_bytes());
    row.push(b'.');
    row.extend(&digits.format(unit + units % unit).as_bytes()[1..]);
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
            let max = 10_i64.pow(digits);
            let millimetres = [(); 3].map(|()| random.random_range(-max..max) as f64);
            let mut row = Vec::new();
            push_position(&mut row, millimetres.map(|value| value * 0.001));
            let [x, y, z] = millimetres.map(|value| value / 1000.0);
            assert_eq!(row, format!("{x},{y},{z}").as_bytes());
        }
    }
}
