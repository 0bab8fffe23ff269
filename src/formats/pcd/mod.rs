//! The PCD files of the Point Cloud Library: text, binary or compressed.

mod header;
mod lzf;

use std::path::Path;

use rayon::prelude::*;

use self::header::{Field, Header};
use super::FormatError;
use super::point_file::{self, Description, Purpose, Take, checked_count};
use super::table::{Scalar, Table, block_records, for_each_binary_block, read_at};

/// Compressed points follow their packed and unpacked sizes.
const SIZES_BYTES: u64 = 8;

pub(super) struct Reader {
    header: Header,
    table: Table,
    count: usize,
    encoding: Encoding,
}

enum Encoding {
    Text,
    Binary,
    Compressed { bytes: usize },
}

/// Reads the header from `head`, the start of a file of `length` bytes.
pub(super) fn open(
    path: &Path,
    head: &[u8],
    length: u64,
    purpose: Purpose,
) -> Result<(point_file::Reader, Description), FormatError> {
    let refuse = |cause: &str| Err(FormatError::content(path, cause));
    let header = Header::parse(path, head)?;
    let values = |field: &Field| vec![(field.name.clone(), field.scalar); field.count];
    let table = Table::new(
        path,
        header.fields.iter().flat_map(values).collect(),
        purpose,
    )?;
    let (rest, stride) = (length.saturating_sub(header.bytes), table.stride as u64);
    let (encoding, room) = match header.encoding.as_str() {
        "ascii" => (Encoding::Text, table.room_in_text(rest)),
        "binary" => (Encoding::Binary, rest / stride),
        "binary_compressed" if rest < SIZES_BYTES => (Encoding::Binary, 0),
        "binary_compressed" => {
            let sizes = read_at(path, header.bytes, SIZES_BYTES as usize)?;
            let [packed, unpacked] =
                [0, 4].map(|at| Scalar::Unsigned(4).read(&sizes[at..], false) as u64);
            if packed > rest - SIZES_BYTES {
                return refuse("it ends within its compressed points; is it cut off?");
            }
            (
                Encoding::Compressed {
                    bytes: packed as usize,
                },
                unpacked / stride,
            )
        }
        _ => return refuse("its `DATA` is not `ascii`, `binary` or `binary_compressed`"),
    };
    let count = checked_count(path, header.points, room)?;
    let description = Description {
        sure_points: if matches!(encoding, Encoding::Binary) {
            count
        } else {
            0
        },
        ..table.description()
    };
    let reader = Reader {
        count,
        header,
        table,
        encoding,
    };
    Ok((point_file::Reader::Pcd(reader), description))
}

impl Reader {
    pub fn for_each_block(&self, path: &Path, take: Take) -> Result<(), FormatError> {
        let (Self { header, table, .. }, count) = (self, self.count);
        match self.encoding {
            Encoding::Text => table.read_text(path, (header.lines, 0), count, take),
            Encoding::Binary => {
                for_each_binary_block(path, header.bytes, (count, table.stride), |rows| {
                    take(table.decode(path, rows, false)?)
                })
            }
            Encoding::Compressed { bytes } => {
                let packed = read_at(path, header.bytes + SIZES_BYTES, bytes)?;
                let by_field = lzf::unpack(&packed, count * table.stride).ok_or_else(|| {
                    FormatError::content(path, "its compressed points are damaged")
                })?;
                let step = block_records(table.stride);
                (0..count).step_by(step).try_for_each(|first| {
                    let rows = self.rows(&by_field, first..count.min(first + step));
                    take(table.decode(path, &rows, false)?)
                })
            }
        }
    }

    /// Compressed files hold all of one field, and then all of the next.
    fn rows(&self, by_field: &[u8], points: std::ops::Range<usize>) -> Vec<u8> {
        let mut rows = vec![0; points.len() * self.table.stride];
        rows.par_chunks_exact_mut(self.table.stride)
            .zip(points)
            .for_each(|(row, point)| {
                let mut start = 0;
                for field in &self.header.fields {
                    let size = field.scalar.size() * field.count;
                    row[start..][..size]
                        .copy_from_slice(&by_field[self.count * start + point * size..][..size]);
                    start += size;
                }
            });
        rows
    }
}
