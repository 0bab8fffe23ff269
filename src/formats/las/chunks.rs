//! The compressed chunks of a LAZ file. Their sizes are checked here, as the decoder allocates whatever they say.

use std::io::{BufReader, Cursor, Seek, SeekFrom};
use std::path::Path;

use laz::laszip::ChunkTable;
use laz::record::{
    LayeredPointRecordDecompressor, RecordDecompressor, SequentialPointRecordDecompressor,
};
use laz::{LazItem, LazItemRecordBuilder, LazItemType, LazVlr};
use rayon::prelude::*;

use super::fields::unsigned;
use super::header::Header;
use super::vlr;
use crate::formats::point_file::checked_count;
use crate::formats::table::{block_records, read_at};
use crate::formats::{FormatError, rows};
use crate::support::panics;

/// The compressor of the first versions of LASzip, which made no chunks.
const UNCHUNKED: u64 = 1;
/// A chunk that unpacks to more is unpacked alone, and piece by piece.
const LARGE_CHUNK_BYTES: u64 = 1 << 24;
const OFFSET_BYTES: u64 = 8;

type Decoder = Box<dyn RecordDecompressor<Cursor<Vec<u8>>>>;

pub(super) struct Chunks {
    items: Vec<LazItem>,
    record_length: usize,
    list: Vec<Chunk>,
}

struct Chunk {
    start: u64,
    bytes: u64,
    points: u64,
}

impl Chunks {
    /// Finds the chunks that hold the points of `header`, in a file of `length` bytes.
    pub fn find(path: &Path, header: &Header, length: u64) -> Result<Self, FormatError> {
        let payload = header.payloads(vlr::LASZIP).next();
        let payload = payload.ok_or_else(|| damaged(path, "it has no LASzip record"))?;
        let laszip = LazVlr::from_buffer(payload).map_err(|error| damaged(path, error))?;
        let kinds = |items: &[LazItem]| {
            Vec::from_iter(items.iter().map(|item| (item.item_type(), item.size())))
        };
        let extra = header.record_length() - header.format().length();
        let expected =
            LazItemRecordBuilder::default_for_point_format_id(header.format().0, extra as u16);
        if !expected.is_ok_and(|items| kinds(&items) == kinds(laszip.items())) {
            return Err(damaged(
                path,
                "its LASzip record does not suit its point format",
            ));
        }

        let (start, count) = (header.points_start(), header.point_count());
        let list = if unsigned::<2>(payload, 0) == UNCHUNKED {
            let bytes = header.points_end(length).saturating_sub(start);
            vec![Chunk {
                start,
                bytes,
                points: count,
            }]
        } else {
            read_table(path, header, &laszip, length)?
        };
        checked_count(path, count, list.iter().map(|chunk| chunk.points).sum())?;
        Ok(Self {
            items: laszip.items().clone(),
            record_length: header.record_length(),
            list,
        })
    }

    /// Unpacks the chunks on all cores, and hands their records to `take` in order.
    pub fn for_each_block(
        &self,
        path: &Path,
        mut take: impl FnMut(&[u8]) -> Result<(), FormatError>,
    ) -> Result<(), FormatError> {
        let is_large = |chunk: &Chunk| chunk.points * self.record_length as u64 > LARGE_CHUNK_BYTES;
        let whole = |chunk| {
            let mut records = Vec::new();
            self.unpack(path, chunk, &mut |piece| {
                records.extend(piece);
                Ok(())
            })?;
            Ok(records)
        };
        for group in self.list.chunks(4 * rayon::current_num_threads()) {
            if group.iter().any(is_large) {
                group
                    .iter()
                    .try_for_each(|chunk| self.unpack(path, chunk, &mut take))?;
            } else {
                let unpacked: Result<Vec<Vec<u8>>, FormatError> =
                    group.par_iter().map(whole).collect();
                unpacked?.iter().try_for_each(|records| take(records))?;
            }
        }
        Ok(())
    }

    fn unpack(
        &self,
        path: &Path,
        chunk: &Chunk,
        take: &mut dyn FnMut(&[u8]) -> Result<(), FormatError>,
    ) -> Result<(), FormatError> {
        let packed = read_at(path, chunk.start, chunk.bytes as usize)?;
        let mut decoder: Decoder = match self.layers() {
            0 => Box::new(SequentialPointRecordDecompressor::new(Cursor::new(packed))),
            _ if self.has_sound_layers(&packed, chunk.points) => {
                Box::new(LayeredPointRecordDecompressor::new(Cursor::new(packed)))
            }
            _ => {
                return Err(damaged(
                    path,
                    "a chunk does not hold what the header promises",
                ));
            }
        };
        (decoder.set_fields_from(&self.items)).map_err(|error| damaged(path, error))?;
        let (points, step) = (chunk.points as usize, block_records(self.record_length));
        for first in (0..points).step_by(step) {
            let mut records = vec![0; step.min(points - first) * self.record_length];
            if !matches!(
                panics::quietly(|| decoder.decompress_many(&mut records)),
                Ok(Ok(()))
            ) {
                return Err(damaged(
                    path,
                    "a chunk does not hold what the header promises",
                ));
            }
            take(&records)?;
        }
        Ok(())
    }

    /// From point format 6 on, a chunk has a layer for each group of attributes.
    fn layers(&self) -> usize {
        let layers = self.items.iter().map(|item| match item.item_type() {
            LazItemType::Point14 => 9,
            LazItemType::RGB14 | LazItemType::WavePacket14 => 1,
            LazItemType::RGBNIR14 => 2,
            LazItemType::Byte14(count) => usize::from(count),
            _ => 0,
        });
        layers.sum()
    }

    /// The first record is followed by the number of points and the size of each layer.
    fn has_sound_layers(&self, packed: &[u8], points: u64) -> bool {
        let numbers = packed.get(self.record_length..self.record_length + 4 * (1 + self.layers()));
        numbers.is_some_and(|numbers| {
            let mut numbers = numbers
                .chunks_exact(4)
                .map(|number| unsigned::<4>(number, 0));
            numbers.next() >= Some(points) && numbers.sum::<u64>() <= packed.len() as u64
        })
    }
}

fn read_table(
    path: &Path,
    header: &Header,
    laszip: &LazVlr,
    length: u64,
) -> Result<Vec<Chunk>, FormatError> {
    let cut_off = || FormatError::content(path, "its table of chunks is missing; is it cut off?");
    let number_at = |at| {
        read_at(path, at, 8)
            .map(|bytes| unsigned::<8>(&bytes, 0))
            .map_err(|_| cut_off())
    };
    let mut start = header.points_start() + OFFSET_BYTES;
    let table_start = match number_at(header.points_start())? {
        // A writer that cannot seek leaves the offset at the end of the file.
        u64::MAX => number_at(length - OFFSET_BYTES)?,
        offset => offset,
    };
    let room = table_start.checked_sub(start).ok_or_else(cut_off)?;
    // The table starts with its version and its length. A chunk holds at least one plain record.
    if number_at(table_start)? >> 32 > 1 + room / header.record_length() as u64 {
        return Err(damaged(path, "it lists more chunks than it can hold"));
    }
    let (mut file, is_variable) = (
        BufReader::new(rows::open(path)?),
        laszip.uses_variable_size_chunks(),
    );
    let read = || {
        file.seek(SeekFrom::Start(table_start))?;
        ChunkTable::read(&mut file, is_variable)
    };
    let table = panics::quietly(read)
        .ok()
        .and_then(Result::ok)
        .ok_or_else(cut_off)?;

    let (mut chunks, mut left) = (Vec::new(), header.point_count());
    for entry in &table {
        let bytes = entry.byte_count;
        if bytes > table_start - start {
            return Err(damaged(path, "its chunks run into their table"));
        }
        let points = left.min(if is_variable {
            entry.point_count
        } else {
            laszip.chunk_size().into()
        });
        chunks.extend((points > 0).then_some(Chunk {
            start,
            bytes,
            points,
        }));
        (start, left) = (start + bytes, left - points);
    }
    Ok(chunks)
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> FormatError {
    FormatError::content(path, format!("its compressed points are damaged: {cause}"))
}
