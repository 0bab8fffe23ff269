//! Writes classified points as binary PLY. serde-ply's writer would need all of them in memory.

use std::io::Write;

use super::copy::copy;
use super::element::{Element, Property, UNITS_COMMENT};
use super::header::{push_prediction, write_header};
use super::read::Reader;
use crate::formats::Classified;
use crate::formats::binary::Scalar;
use crate::formats::error::Result;

pub(in crate::formats) fn write_ply(classified: &Classified, out: &mut impl Write) -> Result<()> {
    let Classified { source, ranges, .. } = *classified;
    if let Some(reader) = source.reader::<Reader>() {
        return copy(reader, classified, out);
    }
    let has_returns = ranges.has_later_returns();
    let mut properties = Vec::new();
    for (is_present, scalar, names) in [
        (true, Scalar::Float(8), &["x", "y", "z"][..]),
        (
            ranges.has_colour(),
            Scalar::Unsigned(1),
            &["red", "green", "blue"],
        ),
        (ranges.has_intensity(), Scalar::Float(4), &["intensity"]),
        (
            has_returns,
            Scalar::Unsigned(1),
            &["return_number", "number_of_returns"],
        ),
        (
            classified.reference.is_some(),
            Scalar::Signed(4),
            &["truth"],
        ),
        (
            classified.reference.is_some(),
            Scalar::Unsigned(1),
            &["given"],
        ),
    ] {
        let names = names.iter().filter(|_| is_present);
        properties.extend(names.map(|name| Property::new(name, scalar)));
    }
    let vertices = Element {
        name: "vertex".to_owned(),
        count: classified.predictions.count(),
        properties,
    };
    let units = source.units().non_metric();
    let notes = units.map(|[x, y, z]| format!("{UNITS_COMMENT} {x} {y} {z}"));
    write_header(
        classified,
        notes.as_slice(),
        &[vertices],
        (0, "confidence"),
        out,
    )?;

    let mut writer = classified.row_writer(|bytes| out.write_all(bytes));
    source.for_each_block(&mut |points| {
        let first = writer.written;
        writer.write(points.len(), |bytes, index, prediction| {
            let point = points.point(index);
            bytes.extend(point.position.map(f64::to_le_bytes).as_flattened());
            if ranges.has_colour() {
                bytes.extend(ranges.colour_u8(point.colour));
            }
            if ranges.has_intensity() {
                bytes.extend(point.intensity.to_le_bytes());
            }
            if has_returns {
                bytes.extend(point.returns);
            }
            if let Some((truth, is_given)) = classified.reference_of(first + index) {
                bytes.extend(truth.to_le_bytes());
                bytes.push(is_given.into());
            }
            match points.noise_code(index) {
                Some(code) => bytes.extend([i32::from(code).to_le_bytes(), [0; 4]].as_flattened()),
                None => push_prediction(bytes, classified, prediction),
            }
        })
    })
}
