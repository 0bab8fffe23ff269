//! The vertices of a PLY file, in text or in binary of either byte order.

mod header;
mod write;

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

pub(super) use self::write::write;

use self::header::{Element, Encoding, Header};
use super::label::Legend;
use super::point_file::{self, Description, Purpose, Take, checked_count};
use super::table::{Table, for_each_binary_block};
use super::{FormatError, rows};

pub(super) struct Reader {
    table: Table,
    count: usize,
    start: Start,
}

/// Where the vertices are.
enum Start {
    /// After the lines of the header and the rows of other elements.
    Text(usize, u64),
    Binary {
        offset: u64,
        is_big_endian: bool,
    },
}

/// Reads the header from `head`, the start of a file of `length` bytes.
pub(super) fn open(
    path: &Path,
    head: &[u8],
    length: u64,
    purpose: Purpose,
) -> Result<(point_file::Reader, Description), FormatError> {
    let refuse = |cause: &str| FormatError::content(path, cause);
    let header = Header::parse(path, head)?;
    let place = (header
        .elements
        .iter()
        .position(|element| element.name == "vertex"))
    .ok_or_else(|| refuse("it has no element `vertex`"))?;
    let (before, vertices) = (&header.elements[..place], &header.elements[place]);
    let fields = vertices
        .properties
        .iter()
        .map(|property| match property.length {
            None => Ok((property.name.clone(), property.scalar)),
            Some(_) => Err(refuse(
                "a property of its vertices is a list; save it without",
            )),
        });
    let table = Table::new(path, fields.collect::<Result<_, _>>()?, purpose)?;

    let (start, room) = if header.encoding == Encoding::Text {
        let skipped = before
            .iter()
            .map(|element| element.count)
            .fold(0, u64::saturating_add);
        let room = table.room_in_text(length.saturating_sub(header.bytes));
        (Start::Text(header.lines, skipped), room)
    } else {
        let is_big_endian = header.encoding == Encoding::BigEndian;
        let mut file = BufReader::new(rows::open(path)?);
        let offset = skip(&mut file, header.bytes, before, is_big_endian, length)
            .map_err(|_| refuse("it ends before its vertices; is it cut off?"))?;
        let room = length.saturating_sub(offset) / table.stride as u64;
        (
            Start::Binary {
                offset,
                is_big_endian,
            },
            room,
        )
    };
    let count = checked_count(path, vertices.count, room)?;
    let description = Description {
        sure_points: if header.encoding == Encoding::Text {
            0
        } else {
            count
        },
        legend: Legend::parse(header.comments.iter().map(String::as_str)),
        ..table.description()
    };
    let reader = Reader {
        count,
        table,
        start,
    };
    Ok((point_file::Reader::Ply(reader), description))
}

/// The offset after binary `elements` that begin at `start`.
fn skip(
    file: &mut BufReader<impl Read + Seek>,
    start: u64,
    elements: &[Element],
    is_big_endian: bool,
    length: u64,
) -> io::Result<u64> {
    file.seek(SeekFrom::Start(start))?;
    for element in elements
        .iter()
        .filter(|element| !element.properties.is_empty())
    {
        if element
            .count
            .saturating_mul(element.properties.len() as u64)
            > length
        {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        for property in (0..element.count).flat_map(|_| &element.properties) {
            let mut items = 1;
            if let Some(scalar) = property.length {
                let mut bytes = [0; 8];
                file.read_exact(&mut bytes[..scalar.size()])?;
                items = scalar.read(&bytes, is_big_endian) as u32;
            }
            file.seek_relative(i64::from(items) * property.scalar.size() as i64)?;
        }
    }
    file.stream_position()
}

impl Reader {
    pub fn for_each_block(&self, path: &Path, take: Take) -> Result<(), FormatError> {
        let Self { table, count, .. } = self;
        match self.start {
            Start::Text(lines, skipped) => table.read_text(path, (lines, skipped), *count, take),
            Start::Binary {
                offset,
                is_big_endian,
            } => for_each_binary_block(path, offset, (*count, table.stride), |rows| {
                take(table.decode(path, rows, is_big_endian)?)
            }),
        }
    }
}
