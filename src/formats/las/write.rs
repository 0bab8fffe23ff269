//! Writes classified points as LAS or LAZ. From LAS, only the class and the confidence of a record change.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use laz::{LazVlr, LazVlrBuilder, ParLasZipCompressor};
use rayon::prelude::*;

use super::conversion::Conversion;
use super::fields::{self, put};
use super::header::Header;
use super::vlr::{self, Payload, Vlr};
use super::{NO_CLASS, extra_bytes};
use crate::formats::classified::Verdict;
use crate::formats::point_file::Reader;
use crate::formats::{Classified, FormatError, PointFile};
use crate::support::files::FileError;

/// Where the LASzip record lists its items, each as a type, a size and a version of two bytes.
const LASZIP_ITEMS: usize = 34;
const WAVEFORM_ITEM: u8 = 9;

/// The largest class code that LAS can hold for the points of `source`.
pub(in crate::formats) fn largest_code(source: &PointFile) -> u8 {
    match &source.reader {
        Reader::Las(reader) => reader.header.format().class().1,
        _ => u8::MAX,
    }
}

pub(in crate::formats) fn write(
    classified: &Classified,
    is_compressed: bool,
    path: &Path,
    out: &mut (impl Write + Seek + Send + Sync),
) -> Result<(), FormatError> {
    let failed = |error| FormatError::from(FileError::writing(path)(error));
    let mut header = match &classified.source.reader {
        Reader::Las(reader) => reader.header.clone(),
        _ => Conversion::new(classified).header(),
    };
    let confidence_at = describe_output(&mut header, classified).ok_or_else(|| {
        FormatError::content(
            path,
            "there are too many extra fields or class names for LAS",
        )
    })?;
    let laszip = is_compressed.then(|| describe_compression(&mut header));
    let laszip = laszip.transpose().map_err(failed)?;

    write_front(&mut header, out).map_err(failed)?;
    match laszip {
        None => for_each_block(classified, &header, confidence_at, |records| {
            out.write_all(records).map_err(failed)
        })?,
        Some(laszip) => {
            // Whole chunks are compressed in parallel, so enough of them are gathered for all cores.
            let batch = 2
                * rayon::current_num_threads()
                * laszip.chunk_size() as usize
                * header.record_length();
            let lost = |error| failed(io::Error::other(error));
            let mut compressor = ParLasZipCompressor::new(&mut *out, laszip).map_err(lost)?;
            let mut pending = Vec::new();
            for_each_block(classified, &header, confidence_at, |records| {
                pending.extend(records);
                let ready = pending.drain(..pending.len() / batch * batch);
                compressor.compress_many(ready.as_slice()).map_err(failed)
            })?;
            compressor.compress_many(&pending).map_err(failed)?;
            compressor.done().map_err(lost)?;
        }
    }
    write_back(&mut header, classified.source.path(), out).map_err(failed)
}

/// Makes `header` that of uncompressed output, and gives the offset of the confidence in a record.
fn describe_output(header: &mut Header, classified: &Classified) -> Option<usize> {
    // COPC's index gives the places of chunks, which do not last.
    let is_kept = |record: &Vlr| {
        let mut outdated = [vlr::LASZIP, vlr::LEGEND].into_iter().chain(vlr::COPC);
        !outdated.any(|id| record.is(id))
    };
    header.vlrs.retain(is_kept);
    header.evlrs.retain(is_kept);
    header.block[fields::POINT_FORMAT] = header.format().0;
    let confidence_at = extra_bytes::add_confidence(header)?;
    let legend = Vec::from_iter(classified.legend().lines()).join("\n");
    header.vlrs.push(Vlr::new(
        vlr::LEGEND,
        "Names of the classes",
        legend.into_bytes(),
    )?);
    Some(confidence_at)
}

fn describe_compression(header: &mut Header) -> io::Result<LazVlr> {
    let extra = header.record_length() - header.format().length();
    let builder = LazVlrBuilder::default().with_point_format(header.format().0, extra as u16);
    let (laszip, mut payload) = (builder.map_err(io::Error::other)?.build(), Vec::new());
    laszip.write_to(&mut payload)?;
    // The `laz` crate codes waveform packets as version 1 but calls that version 2, which LASzip refuses.
    for item in payload[LASZIP_ITEMS..].as_chunks_mut().0 {
        if let [WAVEFORM_ITEM, _, _, _, version, _] = item {
            *version = 1;
        }
    }
    header
        .vlrs
        .extend(Vlr::new(vlr::LASZIP, LazVlr::DESCRIPTION, payload));
    header.block[fields::POINT_FORMAT] |= fields::COMPRESSED;
    Ok(laszip)
}

/// Hands the finished records to `take` in order.
fn for_each_block(
    classified: &Classified,
    header: &Header,
    confidence_at: usize,
    mut take: impl FnMut(&[u8]) -> Result<(), FormatError>,
) -> Result<(), FormatError> {
    let (length, (class_at, class_bits)) = (header.record_length(), header.format().class());
    let mark = |(record, (class, confidence)): (&mut [u8], Verdict)| {
        let code = class.map_or(NO_CLASS, |class| classified.codes[usize::from(class)] as u8);
        record[class_at] = record[class_at] & !class_bits | code;
        put(record, confidence_at, &confidence.to_le_bytes());
    };
    let mut verdicts = classified.verdicts();
    let mut finish = |count: usize, fill: &(dyn Fn(usize, &mut [u8]) + Sync)| {
        let mut records = vec![0; count * length];
        let slots = records.par_chunks_exact_mut(length).enumerate();
        slots
            .zip(verdicts.next(count)?)
            .for_each(|((index, record), verdict)| {
                fill(index, record);
                mark((record, verdict));
            });
        take(&records)
    };
    let source = classified.source;
    if let Reader::Las(reader) = &source.reader {
        let old = reader.header.record_length();
        reader.for_each_raw_block(source.path(), |records| {
            finish(records.len() / old, &|index, record| {
                put(record, 0, &records[index * old..][..old])
            })
        })
    } else {
        let conversion = Conversion::new(classified);
        source.for_each_block(&mut |points| {
            finish(points.len(), &|index, record| {
                conversion.fill(record, &points[index])
            })
        })
    }
}

/// Writes all that comes before the points.
fn write_front(header: &mut Header, out: &mut impl Write) -> io::Result<()> {
    let records = header
        .vlrs
        .iter()
        .flat_map(|record| [&record.head, record.bytes()]);
    let rest = Vec::from_iter(records.chain([&header.padding[..]])).concat();
    let start = (header.block.len() + rest.len()) as u32;
    put(
        &mut header.block,
        fields::POINTS_START,
        &start.to_le_bytes(),
    );
    put(
        &mut header.block,
        fields::VLR_COUNT,
        &(header.vlrs.len() as u32).to_le_bytes(),
    );
    out.write_all(&header.block)?;
    out.write_all(&rest)
}

/// Writes the extended records, and then the header again with their places.
fn write_back(header: &mut Header, source: &Path, out: &mut (impl Write + Seek)) -> io::Result<()> {
    if header.minor_version() == 4 {
        let count = header.evlrs.len() as u32;
        let start = if count == 0 {
            0
        } else {
            out.stream_position()?
        };
        put(&mut header.block, fields::EVLRS_START, &start.to_le_bytes());
        put(&mut header.block, fields::EVLR_COUNT, &count.to_le_bytes());
    }
    for record in &header.evlrs {
        if record.is_waveforms {
            put(
                &mut header.block,
                fields::WAVEFORMS_START,
                &out.stream_position()?.to_le_bytes(),
            );
        }
        out.write_all(&record.head)?;
        match &record.payload {
            Payload::Bytes(bytes) => out.write_all(bytes)?,
            Payload::InFile(range) => {
                let mut file = std::fs::File::open(source)?;
                file.seek(SeekFrom::Start(range.start))?;
                io::copy(&mut file.take(range.end - range.start), out)?;
            }
        }
    }
    out.rewind()?;
    out.write_all(&header.block)
}
