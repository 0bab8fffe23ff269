//! Writes a PLY file again as little-endian binary, with all its elements and properties and with classes.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};

use serde_ply::PlyFormat;

use super::element::{Element, Property};
use super::header::{push_prediction, write_header};
use super::read::Reader;
use crate::formats::Classified;
use crate::formats::binary::{Scalar, block_records, open_at};
use crate::formats::error::{Cause, Result, invalid};
use crate::formats::rows::{self, RowError};

pub(super) fn copy(reader: &Reader, classified: &Classified, out: &mut impl Write) -> Result<()> {
    let mut elements = reader.elements.clone();
    let vertices = &mut elements[reader.vertex_index];
    let has = |name| {
        vertices
            .properties
            .iter()
            .any(|property| property.name == name)
    };
    // Another program's confidence is kept.
    let is_taken = has("confidence") && !classified.source.is_own_output();
    let confidence = if is_taken || has("pointbench_confidence") {
        "pointbench_confidence"
    } else {
        "confidence"
    };
    for (index, property) in vertices.properties.iter_mut().enumerate() {
        property.is_kept = property.name != "label" && property.name != confidence;
        // Text often has more digits than its declared type can hold.
        if reader.format == PlyFormat::Ascii && reader.table.columns.position.contains(&index) {
            property.scalar = Scalar::Float(8);
        }
    }
    write_header(
        classified,
        &reader.notes,
        &elements,
        (reader.vertex_index, confidence),
        out,
    )?;
    match reader.format {
        PlyFormat::Ascii => copy_text(reader, &elements, classified, out),
        _ => copy_binary(reader, &elements, classified, out),
    }
}

fn copy_binary(
    reader: &Reader,
    elements: &[Element],
    classified: &Classified,
    out: &mut impl Write,
) -> Result<()> {
    let is_big_endian = reader.format == PlyFormat::BinaryBigEndian;
    let mut file = BufReader::new(open_at(classified.source.path(), reader.header_bytes)?);
    let mut writer = classified.row_writer(|bytes| out.write_all(bytes));
    let mut bytes = Vec::new();
    for (index, element) in elements
        .iter()
        .enumerate()
        .filter(|(_, element)| !element.properties.is_empty())
    {
        if index != reader.vertex_index {
            for _ in 0..element.count {
                bytes.clear();
                (element.properties.iter())
                    .try_for_each(|property| {
                        copy_property(property, &mut file, is_big_endian, &mut bytes)
                    })
                    .map_err(|_| cut_off(element))?;
                writer.write_other(&bytes)?;
            }
            continue;
        }
        let stride = element
            .properties
            .iter()
            .map(|property| property.scalar.size())
            .sum();
        for first in (0..element.count).step_by(block_records(stride)) {
            bytes.resize(block_records(stride).min(element.count - first) * stride, 0);
            file.read_exact(&mut bytes)?;
            writer.write(bytes.len() / stride, |out, index, prediction| {
                let mut row = &bytes[index * stride..];
                for property in &element.properties {
                    let value;
                    (value, row) = row.split_at(property.scalar.size());
                    match (property.is_kept, is_big_endian) {
                        (true, false) => out.extend(value),
                        (true, true) => out.extend(value.iter().rev()),
                        (false, _) => (),
                    }
                }
                push_prediction(out, classified, prediction);
            })?;
        }
    }
    Ok(())
}

fn copy_property(
    property: &Property,
    file: &mut impl Read,
    is_big_endian: bool,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let mut copy_value = |scalar: Scalar| -> io::Result<f64> {
        let value = &mut [0; 8][..scalar.size()];
        file.read_exact(value)?;
        if is_big_endian {
            value.reverse();
        }
        out.extend(&*value);
        Ok(scalar.read(value, false))
    };
    let items = property.length.map_or(Ok(1.0), &mut copy_value)?;
    (0..items as u64).try_for_each(|_| copy_value(property.scalar).map(drop))
}

fn copy_text(
    reader: &Reader,
    elements: &[Element],
    classified: &Classified,
    out: &mut impl Write,
) -> Result<()> {
    let mut writer = classified.row_writer(|bytes| out.write_all(bytes));
    let rows_of = |element: &Element| {
        if element.properties.is_empty() {
            0
        } else {
            element.count
        }
    };
    let mut remaining = Vec::from_iter(elements.iter().map(rows_of));
    rows::for_each_block(
        File::open(classified.source.path())?,
        reader.header_lines,
        |mut rows| {
            for (index, (element, remaining)) in elements.iter().zip(&mut remaining).enumerate() {
                let own;
                (own, rows) = rows.split_at(rows.len().min(*remaining));
                *remaining -= own.len();
                let encoded =
                    rows::parse_block(own, |line| encode_line(&element.properties, line))?;
                if index == reader.vertex_index {
                    writer.write(encoded.len(), |out, index, prediction| {
                        out.extend(&encoded[index]);
                        push_prediction(out, classified, prediction);
                    })?;
                } else {
                    writer.write_other(&encoded.concat())?;
                }
            }
            Ok(())
        },
    )?;
    let incomplete = remaining.iter().position(|&rows| rows > 0);
    incomplete.map_or(Ok(()), |index| Err(cut_off(&elements[index])))
}

fn encode_line(properties: &[Property], line: &str) -> Result<Vec<u8>, RowError> {
    let (mut fields, mut out) = (line.split_ascii_whitespace(), Vec::with_capacity(64));
    for property in properties {
        if !property.is_kept {
            fields.next();
            continue;
        }
        let mut encode_value = |scalar: Scalar| {
            let field = fields.next().unwrap_or_default();
            let bytes = (scalar.encode(field))
                .ok_or_else(|| RowError::Property(rows::excerpt(field), property.name.clone()))?;
            out.extend(&bytes[..scalar.size()]);
            Ok(scalar.read(&bytes, false))
        };
        let items = property.length.map_or(Ok(1.0), &mut encode_value)?;
        (0..items as u64).try_for_each(|_| encode_value(property.scalar).map(drop))?;
    }
    Ok(out)
}

fn cut_off(element: &Element) -> Cause {
    invalid(format!(
        "it ends within its element `{}`; is it cut off?",
        rows::excerpt(&element.name)
    ))
}
