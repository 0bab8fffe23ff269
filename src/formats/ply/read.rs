//! Finds the vertices of a PLY file. serde-ply parses the header and the elements before them.

use std::io::{BufReader, Read, Seek};
use std::path::Path;

use serde_ply::{PlyFormat, PlyReader};

use super::element::{Element, UNITS_COMMENT};
use crate::formats::binary::open_at;
use crate::formats::error::{Cause, Result, ensure, invalid};
use crate::formats::label::Legend;
use crate::formats::reader::{Input, Metadata, PointReader, Sink};
use crate::formats::rows::excerpt;
use crate::formats::table::{Encoding, Table};
use crate::formats::units::Units;

const KEYWORDS: &str = "format comment obj_info element property end_header";

pub(in crate::formats) struct Reader {
    pub(super) table: Table,
    pub(super) format: PlyFormat,
    pub(super) elements: Vec<Element>,
    pub(super) vertex_index: usize,
    /// The `comment` and `obj_info` lines, except those of the legend.
    pub(super) notes: Vec<String>,
    pub(super) header_lines: usize,
    pub(super) header_bytes: u64,
}

/// A row whose properties are all ignored.
#[derive(serde::Deserialize)]
struct Skipped {}

/// Whether `line` is the first of a PLY file.
pub(in crate::formats) fn is_magic(line: &[u8]) -> bool {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    line.trim_ascii().eq_ignore_ascii_case(b"ply")
}

impl Reader {
    pub fn open(input: &Input) -> Result<Self> {
        let (lines, header_bytes) =
            (input.header_lines(|line| line == "end_header")).ok_or_else(|| {
                invalid("the header has no `end_header` in its first MiB; is it cut off?")
            })?;
        let text = normalise(&lines)?;
        let mut body = BufReader::new(open_at(input.path, header_bytes)?);
        let mut ply = PlyReader::from_reader(text.as_bytes().chain(&mut body))
            .map_err(|error| invalid(format!("its header is invalid: {}", error.0)))?;
        let format = ply.header().format;
        let elements = Vec::from_iter(ply.header().elem_defs.iter().map(Element::from));
        let vertex_index = (elements.iter().position(|element| element.name == "vertex"))
            .ok_or_else(|| invalid("it has no element `vertex`"))?;

        let mut skipped = 0;
        for element in &elements[..vertex_index] {
            skipped = (element.count as u64).saturating_add(skipped);
            let is_complete = skipped <= input.length
                && (format == PlyFormat::Ascii || ply.next_element::<Vec<Skipped>>().is_ok());
            ensure(is_complete, "it ends before its vertices; is it cut off?")?;
        }
        let (header_lines, is_big_endian) = (lines.len(), format == PlyFormat::BinaryBigEndian);
        let encoding = match format {
            PlyFormat::Ascii => Encoding::Text {
                header_lines,
                skipped,
            },
            _ => Encoding::Rows { is_big_endian },
        };
        let Element {
            properties, count, ..
        } = &elements[vertex_index];
        let has_list = properties.iter().any(|property| property.length.is_some());
        ensure(
            !has_list,
            "a property of its vertices is a list; save it without",
        )?;
        let fields = properties
            .iter()
            .map(|property| (property.name.clone(), property.scalar));

        let is_note = |line: &String| line.starts_with("comment") || line.starts_with("obj_info");
        let legend_of = |lines: &[String]| {
            Legend::parse(
                lines
                    .iter()
                    .filter_map(|line| Some(line.strip_prefix("comment")?.trim())),
            )
        };
        let (extent, legend) = ((body.stream_position()?, *count as u64), legend_of(&lines));
        let mut notes = Vec::from_iter(lines.into_iter().filter(is_note));
        notes.retain(|line| legend_of(std::slice::from_ref(line)).0.is_empty());
        Ok(Self {
            table: Table::new(input, fields.collect(), encoding, extent, Some(legend))?,
            format,
            elements,
            vertex_index,
            notes,
            header_lines,
            header_bytes,
        })
    }
}

impl PointReader for Reader {
    fn metadata(&self) -> Metadata {
        let mut metadata = self.table.metadata();
        if let Some(scales) = self
            .notes
            .iter()
            .find_map(|line| line.strip_prefix(UNITS_COMMENT))
        {
            let mut scales = scales.split_whitespace();
            metadata.units = Units::of_axes([(); 3].map(|()| scales.next()?.parse().ok()));
        }
        metadata
    }

    fn for_each_block(&self, path: &Path, sink: Sink) -> Result<()> {
        self.table.for_each_block(path, sink)
    }
}

/// The header as serde-ply needs it. That crate would ignore a misspelt line, and lacks 64-bit integers: they become
/// doubles, which have the same size, with the true type before the name.
fn normalise(lines: &[String]) -> Result<String> {
    let mut text = "ply\n".to_owned();
    for (line, number) in lines.iter().zip(1..).skip(1) {
        text += &match Vec::from_iter(line.split_ascii_whitespace())[..] {
            ["property", ref list @ .., kind @ ("int64" | "uint64"), name] => {
                format!("property {} double {kind}:{name}\n", list.join(" "))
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
