//! Finds the vertices of a PLY file. serde-ply parses the header and the elements before them.

use std::io::{BufReader, Read, Seek};

use serde_ply::{PlyFormat, PlyProperty, PlyReader, PropertyType, ScalarType};

use crate::formats::binary::{Scalar, open_at};
use crate::formats::error::{Cause, Result, ensure, invalid};
use crate::formats::label::Legend;
use crate::formats::reader::Input;
use crate::formats::rows::excerpt;
use crate::formats::table::{Encoding, Table};

const KEYWORDS: &str = "ply format comment obj_info element property end_header";

/// A row whose properties are all ignored.
#[derive(serde::Deserialize)]
struct Skipped {}

pub(in crate::formats) fn open(input: &Input) -> Result<Table> {
    let (lines, offset) = (input.header_lines(|line| line == "end_header")).ok_or_else(|| {
        invalid("the header has no `end_header` in its first MiB; is it cut off?")
    })?;
    let text = normalise(&lines)?;
    let mut body = BufReader::new(open_at(input.path, offset)?);
    let mut ply = PlyReader::from_reader(text.as_bytes().chain(&mut body))
        .map_err(|error| invalid(format!("its header is invalid: {}", error.0)))?;
    let header = ply.header().clone();

    let mut skipped = 0;
    let mut elements = header.elem_defs.iter();
    let vertices = loop {
        let element = (elements.next()).ok_or_else(|| invalid("it has no element `vertex`"))?;
        if element.name == "vertex" {
            break element;
        }
        let is_complete = element.count as u64 <= input.length
            && (header.format == PlyFormat::Ascii || ply.next_element::<Vec<Skipped>>().is_ok());
        ensure(is_complete, "it ends before its vertices; is it cut off?")?;
        skipped += element.count as u64;
    };
    let encoding = match header.format {
        PlyFormat::Ascii => Encoding::Text {
            header_lines: lines.len(),
            skipped,
        },
        PlyFormat::BinaryLittleEndian => Encoding::LittleEndian,
        PlyFormat::BinaryBigEndian => Encoding::BigEndian,
    };
    let fields = vertices.properties.iter().map(field);
    let extent = (body.stream_position()?, vertices.count as u64);
    let mut table = Table::new(input, fields.collect::<Result<_>>()?, encoding, extent)?;
    let comments = lines.iter().filter_map(|line| line.strip_prefix("comment"));
    table.legend = Legend::parse(comments.map(str::trim));
    Ok(table)
}

/// The header as serde-ply needs it. That crate would ignore a misspelt line, and lacks 64-bit integers: they become
/// doubles, which have the same size, with the true type before the name.
fn normalise(lines: &[String]) -> Result<String> {
    let mut text = String::new();
    for (line, number) in lines.iter().zip(1..) {
        text += &match Vec::from_iter(line.split_ascii_whitespace())[..] {
            ["property", kind @ ("int64" | "uint64"), name] => {
                format!("property double {kind}:{name}\n")
            }
            [first, ..] if !KEYWORDS.split(' ').any(|keyword| keyword == first) => {
                let cause = format!("`{}` has no meaning in a PLY header", excerpt(line));
                return Err(Cause::Line(number, cause));
            }
            _ => format!("{line}\n"),
        };
    }
    Ok(text)
}

fn field(property: &PlyProperty) -> Result<(String, Scalar)> {
    let PropertyType::Scalar(kind) = property.property_type else {
        return Err(invalid(
            "a property of its vertices is a list; save it without",
        ));
    };
    let scalar = match (property.name.split_once(':'), kind) {
        (Some(("int64", name)), _) => return Ok((name.to_owned(), Scalar::Signed(8))),
        (Some(("uint64", name)), _) => return Ok((name.to_owned(), Scalar::Unsigned(8))),
        (_, ScalarType::I8) => Scalar::Signed(1),
        (_, ScalarType::I16) => Scalar::Signed(2),
        (_, ScalarType::I32) => Scalar::Signed(4),
        (_, ScalarType::U8) => Scalar::Unsigned(1),
        (_, ScalarType::U16) => Scalar::Unsigned(2),
        (_, ScalarType::U32) => Scalar::Unsigned(4),
        (_, ScalarType::F32) => Scalar::Float(4),
        (_, ScalarType::F64) => Scalar::Float(8),
    };
    Ok((property.name.clone(), scalar))
}
