//! The header of a PLY file.

use std::path::Path;

use crate::formats::FormatError;
use crate::formats::rows::excerpt;
use crate::formats::table::{Scalar, header_lines};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

pub(super) struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    pub comments: Vec<String>,
    pub lines: usize,
    pub bytes: u64,
}

pub(super) struct Element {
    pub name: String,
    pub count: u64,
    pub properties: Vec<Property>,
}

pub(super) struct Property {
    pub name: String,
    pub scalar: Scalar,
    /// If it is a list, the type of its length.
    pub length: Option<Scalar>,
}

impl Header {
    /// From `head`, the start of the file at `path`.
    pub fn parse(path: &Path, head: &[u8]) -> Result<Self, FormatError> {
        let mut header = Self {
            encoding: Encoding::Text,
            elements: Vec::new(),
            comments: Vec::new(),
            lines: 0,
            bytes: 0,
        };
        for (line, end, text) in header_lines(head).skip(1) {
            if text == "end_header" {
                (header.lines, header.bytes) = (line, end);
                return Ok(header);
            }
            header.add(&text).ok_or_else(|| {
                let cause = format!("`{}` has no meaning in a PLY header", excerpt(&text));
                FormatError::line(path, line, cause)
            })?;
        }
        Err(FormatError::content(
            path,
            "the header has no `end_header` in its first MiB; is it cut off?",
        ))
    }

    fn add(&mut self, line: &str) -> Option<()> {
        match Vec::from_iter(line.split_ascii_whitespace())[..] {
            [] | ["obj_info", ..] => (),
            ["comment", ..] => self
                .comments
                .push(line["comment".len()..].trim().to_owned()),
            ["format", "ascii", _] => self.encoding = Encoding::Text,
            ["format", "binary_little_endian", _] => self.encoding = Encoding::LittleEndian,
            ["format", "binary_big_endian", _] => self.encoding = Encoding::BigEndian,
            ["element", name, count] => self.elements.push(Element {
                name: name.to_owned(),
                count: count.parse().ok()?,
                properties: Vec::new(),
            }),
            ["property", "list", length, kind, name] => {
                self.add_property(name, kind, Some(scalar(length)?))?;
            }
            ["property", kind, name] => self.add_property(name, kind, None)?,
            _ => return None,
        }
        Some(())
    }

    fn add_property(&mut self, name: &str, kind: &str, length: Option<Scalar>) -> Option<()> {
        self.elements.last_mut()?.properties.push(Property {
            name: name.to_owned(),
            scalar: scalar(kind)?,
            length,
        });
        Some(())
    }
}

fn scalar(name: &str) -> Option<Scalar> {
    Some(match name {
        "char" | "int8" => Scalar::Signed(1),
        "short" | "int16" => Scalar::Signed(2),
        "int" | "int32" => Scalar::Signed(4),
        "int64" => Scalar::Signed(8),
        "uchar" | "uint8" => Scalar::Unsigned(1),
        "ushort" | "uint16" => Scalar::Unsigned(2),
        "uint" | "uint32" => Scalar::Unsigned(4),
        "uint64" => Scalar::Unsigned(8),
        "float" | "float32" => Scalar::Float(4),
        "double" | "float64" => Scalar::Float(8),
        _ => return None,
    })
}
