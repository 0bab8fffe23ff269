//! The compressed chunks of a LAZ file. Their sizes are checked here, as the decoder allocates whatever they say.

use std::io::{BufReader, Cursor};
use std::path::Path;

use laz::laszip::ChunkTable;
use laz::record::{
    LayeredPointRecordDecompressor, RecordDecompressor, SequentialPointRecordDecompressor,
};
use laz::{DecompressionSelection, LazItem, LazItemRecordBuilder, LazItemType, LazVlr};

use super::header::Header;
use super::{fields, vlr};
use crate::formats::binary::{block_records, open_at, read_at, unsigned};
use crate::formats::error::{Cause, Result, invalid};
use crate::formats::pipeline;
use crate::formats::reader::{Input, checked_count};
use crate::support::panics;

/// The compressor of the first versions of LASzip, which made no chunks.
const UNCHUNKED: u64 = 1;
/// A larger chunk is decompressed alone, a block at a time.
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
    /// Finds the chunks that hold the points.
    pub fn find(input: &Input, header: &Header) -> Result<Self> {
        let payload = header.payloads(vlr::LASZIP).next();
        let payload = payload.ok_or_else(|| damaged("it has no LASzip record"))?;
        let laszip = LazVlr::from_buffer(payload).map_err(damaged)?;
        let kinds = |items: &[LazItem]| {
            Vec::from_iter(items.iter().map(|item| (item.item_type(), item.size())))
        };
        let extra = header.record_length() - header.format().length();
        let expected =
            LazItemRecordBuilder::default_for_point_format_id(header.format().0, extra as u16);
        if !expected.is_ok_and(|items| kinds(&items) == kinds(laszip.items())) {
            return Err(damaged("its LASzip record does not suit its point format"));
        }

        let list = if unsigned::<2>(payload, 0) == UNCHUNKED {
            vec![Chunk {
                start: header.get(fields::POINTS_START),
                bytes: header.point_bytes(input.length),
                points: header.point_count(),
            }]
        } else {
            read_table(input, header, &laszip)?
        };
        let total = list.iter().map(|chunk| chunk.points).sum();
        checked_count(header.point_count(), total)?;
        Ok(Self {
            items: laszip.items().clone(),
            record_length: header.record_length(),
            list,
        })
    }

    /// Decompresses the chunks on all cores, and passes their records to `sink` in order. From point format 6 on,
    /// only these `layers` are decompressed, and the other fields are meaningless.
    pub fn for_each_block(
        &self,
        path: &Path,
        layers: DecompressionSelection,
        mut sink: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let is_large = |chunk: &Chunk| chunk.points * self.record_length as u64 > LARGE_CHUNK_BYTES;
        let whole = |chunk| {
            let mut blocks = Vec::new();
            self.decompress(path, layers, chunk, &mut |block| {
                blocks.push(block);
                Ok(())
            })?;
            Ok(blocks)
        };
        let mut sink = |records: Vec<u8>| sink(&records);
        for group in self
            .list
            .chunk_by(|one, next| !is_large(one) && !is_large(next))
        {
            if is_large(&group[0]) {
                self.decompress(path, layers, &group[0], &mut sink)?;
            } else {
                pipeline::for_each(group.iter().map(Ok), whole, |blocks| {
                    blocks.into_iter().try_for_each(&mut sink)
                })?;
            }
        }
        Ok(())
    }

    fn decompress(
        &self,
        path: &Path,
        layers: DecompressionSelection,
        chunk: &Chunk,
        sink: &mut dyn FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let incomplete = || damaged("a chunk does not hold what the header promises");
        let data = Cursor::new(read_at(path, chunk.start, chunk.bytes as usize)?);
        let mut decoder: Decoder = match self.layers() {
            0 => Box::new(SequentialPointRecordDecompressor::new(data)),
            _ if !self.has_valid_layers(data.get_ref(), chunk.points) => return Err(incomplete()),
            _ => Box::new(LayeredPointRecordDecompressor::new(data)),
        };
        decoder.set_fields_from(&self.items).map_err(damaged)?;
        decoder.set_selection(layers);
        let (points, step) = (chunk.points as usize, block_records(self.record_length));
        for first in (0..points).step_by(step) {
            let mut records = vec![0; step.min(points - first) * self.record_length];
            match panics::quietly(|| decoder.decompress_many(&mut records)) {
                Ok(Ok(())) => sink(records)?,
                _ => return Err(incomplete()),
            }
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
    fn has_valid_layers(&self, data: &[u8], points: u64) -> bool {
        let numbers = data.get(self.record_length..self.record_length + 4 * (1 + self.layers()));
        numbers.is_some_and(|numbers| {
            let mut numbers = numbers.chunks(4).map(|number| unsigned::<4>(number, 0));
            numbers.next() >= Some(points) && numbers.sum::<u64>() <= data.len() as u64
        })
    }
}

fn read_table(input: &Input, header: &Header, laszip: &LazVlr) -> Result<Vec<Chunk>> {
    let cut_off = || invalid("its table of chunks is missing; is it cut off?");
    let number_at = |at| match read_at(input.path, at, 8) {
        Ok(bytes) => Ok(unsigned::<8>(&bytes, 0)),
        Err(_) => Err(cut_off()),
    };
    let mut start = header.get(fields::POINTS_START) + OFFSET_BYTES;
    let table_start = match number_at(start - OFFSET_BYTES)? {
        // A writer that cannot seek leaves the offset at the end of the file.
        u64::MAX => number_at(input.length - OFFSET_BYTES)?,
        offset => offset,
    };
    let chunk_bytes = table_start.checked_sub(start).ok_or_else(cut_off)?;
    // The table starts with its version and its length. A chunk holds at least one uncompressed record.
    if number_at(table_start)? >> 32 > 1 + chunk_bytes / header.record_length() as u64 {
        return Err(damaged("it lists more chunks than it can hold"));
    }
    let mut file = BufReader::new(open_at(input.path, table_start)?);
    let is_variable = laszip.uses_variable_size_chunks();
    let Ok(Ok(table)) = panics::quietly(|| ChunkTable::read(&mut file, is_variable)) else {
        return Err(cut_off());
    };

    let (mut chunks, mut left) = (Vec::new(), header.point_count());
    for entry in &table {
        let bytes = entry.byte_count;
        if bytes > table_start - start {
            return Err(damaged("its chunks run into their table"));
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

fn damaged(cause: impl std::fmt::Display) -> Cause {
    invalid(format!("its compressed points are damaged: {cause}"))
}
