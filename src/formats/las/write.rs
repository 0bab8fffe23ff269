//! Writes classified points as LAS or LAZ. From LAS, only the class and the confidence of a record change, and
//! withheld and noise points keep their class.

use std::io::{self, Read, Seek, Write};
use std::path::Path;

use laz::{LazVlr, LazVlrBuilder, ParLasZipCompressor};

use super::conversion::Conversion;
use super::extra_bytes;
use super::fields::{self, NO_CLASS, put};
use super::header::Header;
use super::read::Reader;
use super::vlr::{self, Vlr};
use crate::formats::binary::open_at;
use crate::formats::classified::Prediction;
use crate::formats::error::{Cause, Result};
use crate::formats::{Classified, PointFile};

/// Where the LASzip record lists its items, each as a type, a size and a version of two bytes.
const LASZIP_ITEMS: usize = 34;
const WAVEFORM_ITEM: u8 = 9;

/// The largest class code that LAS can hold for the points of `source`.
pub(in crate::formats) fn max_code(source: &PointFile) -> u8 {
    (source.reader::<Reader>()).map_or(u8::MAX, |reader| reader.header.format().class().1)
}

pub(in crate::formats) fn write_las(
    classified: &Classified,
    is_compressed: bool,
    out: &mut (impl Write + Seek + Send + Sync),
) -> Result<()> {
    let mut header = match classified.source.reader::<Reader>() {
        Some(reader) => reader.header.clone(),
        None => Conversion::new(classified).header(),
    };
    let confidence_at = describe_output(&mut header, classified)
        .ok_or_else(|| failed("there are too many extra fields or class names for LAS"))?;
    let laszip = is_compressed.then(|| describe_compression(&mut header));
    let laszip = laszip.transpose().map_err(Cause::Write)?;

    write_header(&mut header, out).map_err(Cause::Write)?;
    if let Some(laszip) = laszip {
        // Whole chunks are compressed in parallel, so enough of them are gathered for all cores.
        let chunk_bytes = laszip.chunk_size() as usize * header.record_length();
        let batch = 2 * rayon::current_num_threads() * chunk_bytes;
        let mut compressor = ParLasZipCompressor::new(&mut *out, laszip).map_err(failed)?;
        let mut pending = Vec::new();
        write_records(classified, &header, confidence_at, |records| {
            pending.extend(records);
            let ready = pending.drain(..pending.len() / batch * batch);
            compressor.compress_many(ready.as_slice())
        })?;
        compressor.compress_many(&pending).map_err(failed)?;
        compressor.done().map_err(failed)?;
    } else {
        let out = |records: &[u8]| out.write_all(records);
        write_records(classified, &header, confidence_at, out)?;
    }
    write_evlrs(&mut header, classified.source.path(), out).map_err(Cause::Write)
}

fn failed(cause: impl ToString) -> Cause {
    Cause::Write(io::Error::other(cause.to_string()))
}

/// Adapts `header` to uncompressed output, and returns the offset of the confidence in a record.
fn describe_output(header: &mut Header, classified: &Classified) -> Option<usize> {
    // COPC's index holds the offsets of the chunks, which change.
    let is_kept = |record: &Vlr| {
        let mut outdated = [vlr::LASZIP, vlr::LEGEND].into_iter().chain(vlr::COPC);
        !outdated.any(|id| record.is(id))
    };
    header.vlrs.retain(is_kept);
    header.evlrs.retain(is_kept);
    header.set(fields::POINT_FORMAT, header.format().0.into());
    let confidence_at = extra_bytes::add_confidence(header)?;
    let legend = Vec::from_iter(classified.legend().lines()).join("\n");
    let legend = Vlr::new(vlr::LEGEND, "Names of the classes", legend.into_bytes())?;
    header.vlrs.push(legend);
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
    (header.vlrs).extend(Vlr::new(vlr::LASZIP, LazVlr::DESCRIPTION, payload));
    let format = u64::from(header.format().0) | fields::COMPRESSED;
    header.set(fields::POINT_FORMAT, format);
    Ok(laszip)
}

/// Passes the finished point records to `out` in order.
fn write_records(
    classified: &Classified,
    header: &Header,
    confidence_at: usize,
    out: impl FnMut(&[u8]) -> io::Result<()>,
) -> Result<()> {
    let (length, (class_at, class_bits)) = (header.record_length(), header.format().class());
    let classify = |record: &mut [u8], (class, confidence): Prediction| {
        let code = class.map_or(NO_CLASS, |class| classified.codes[class] as u8);
        record[class_at] = record[class_at] & !class_bits | code;
        put(record, confidence_at, &confidence.to_le_bytes());
    };
    let (source, mut writer) = (classified.source, classified.row_writer(out));
    if let Some(reader) = source.reader::<Reader>() {
        return reader.for_each_raw_block(source.path(), |records| {
            let stride = reader.header.record_length();
            writer.write(records.len() / stride, |bytes, index, prediction| {
                let original = &records[index * stride..][..stride];
                let start = bytes.len();
                bytes.extend(original);
                if stride < length {
                    bytes.extend(0_f32.to_le_bytes());
                }
                if !reader.is_hidden(original) {
                    classify(&mut bytes[start..], prediction);
                }
            })
        });
    }
    let conversion = Conversion::new(classified);
    source.for_each_block(&mut |points| {
        let first = writer.written;
        writer.write(points.len(), |bytes, index, prediction| {
            let point = &points.point(index);
            let start = bytes.len();
            bytes.resize(start + length, 0);
            let record = &mut bytes[start..];
            conversion.fill(record, point);
            if let Some((truth, is_given)) = classified.reference_of(first + index) {
                record[fields::USER_DATA] = truth as u8;
                record[fields::FLAGS] |= fields::KEY_POINT * u8::from(is_given);
            }
            classify(record, prediction);
        })
    })
}

/// Writes everything that precedes the points.
fn write_header(header: &mut Header, out: &mut impl Write) -> io::Result<()> {
    let records = (header.vlrs.iter()).flat_map(|record| [&record.head[..], &record.payload]);
    let rest = Vec::from_iter(records.chain([&header.padding[..]])).concat();
    let start = header.block.len() + rest.len();
    header.set(fields::POINTS_START, start as u64);
    header.set(fields::VLR_COUNT, header.vlrs.len() as u64);
    out.write_all(&header.block)?;
    out.write_all(&rest)
}

/// Copies the extended records from the source, and then writes the header again with their offsets.
fn write_evlrs(
    header: &mut Header,
    source: &Path,
    out: &mut (impl Write + Seek),
) -> io::Result<()> {
    let (records, waveforms) = (std::mem::take(&mut header.evlrs), header.waveforms_start());
    if header.has_evlr_fields() {
        let end = out.stream_position()?;
        let start = if records.is_empty() { 0 } else { end };
        header.set(fields::EVLRS_START, start);
        header.set(fields::EVLR_COUNT, records.len() as u64);
    }
    for record in records {
        if record.offset == waveforms {
            header.set(fields::WAVEFORMS_START, out.stream_position()?);
        }
        let length = vlr::EXTENDED_HEAD_BYTES as u64 + vlr::EXTENDED_LENGTH.get(&record.head);
        let file = open_at(source, record.offset.unwrap_or(0))?;
        io::copy(&mut file.take(length), out)?;
    }
    out.rewind()?;
    out.write_all(&header.block)
}
