//! Reads the points of a LAS or LAZ file.

use std::path::Path;

use laz::DecompressionSelection;

use super::chunks::Chunks;
use super::decoded::Decoded;
use super::fields::{self, NO_CLASS, PointFormat};
use super::header::Header;
use super::{extra_bytes, vlr};
use crate::formats::asprs::NOISE_CODES;
use crate::formats::binary::{self, Scalar, unsigned};
use crate::formats::block::Block;
use crate::formats::crs::{geotiff, wkt};
use crate::formats::error::{Result, invalid};
use crate::formats::label::{Code, Legend};
use crate::formats::reader::{Input, Metadata, PointReader, Purpose, Sink, checked_count, lenient};
use crate::formats::rows;
use crate::formats::units::Units;

pub(in crate::formats) struct Reader {
    pub(super) header: Header,
    /// None if the points are not compressed.
    chunks: Option<Chunks>,
    pub(in crate::formats) decoded: Decoded,
    /// The smallest code that is a label. None if labels are not wanted.
    min_label: Option<u8>,
    /// The type and offset of the labels, if they are not the classification.
    label_field: Option<(Scalar, usize)>,
    has_label_field: bool,
    needs_labels: bool,
    format: PointFormat,
    /// Per class code.
    is_noise: [bool; 256],
}

impl Reader {
    pub fn open(input: &Input) -> Result<Self> {
        let header = Header::read(input)?;
        let (count, length) = (header.point_count(), header.record_length() as u64);
        let chunks = if header.is_compressed() && count > 0 {
            Some(Chunks::find(input, &header)?)
        } else {
            checked_count(count, header.point_bytes(input.length) / length)?;
            None
        };
        let name = input.purpose.field().map(str::to_lowercase);
        let label_field = name.as_deref().and_then(|name| match name {
            "user_data" | "userdata" => Some((Scalar::Unsigned(1), fields::USER_DATA)),
            _ => extra_bytes::find(&header, name),
        });
        // A code that our own legend names is one of the user's classes, whatever ASPRS uses it for.
        let legend = legend(&header);
        let is_named = |code: u8| legend.0.contains_key(&code.into());
        let wants_classes = input.purpose != Purpose::Points && label_field.is_none();
        Ok(Self {
            min_label: wants_classes.then(|| NO_CLASS + u8::from(!is_named(NO_CLASS))),
            label_field,
            has_label_field: label_field.is_some()
                || name.is_some_and(|name| name == "classification"),
            needs_labels: input.purpose.needs_labels(),
            format: header.format(),
            is_noise: std::array::from_fn(|code| {
                NOISE_CODES.contains(&(code as u8)) && !is_named(code as u8)
            }),
            header,
            chunks,
            decoded: Decoded::default(),
        })
    }

    /// Whether the point of this `record` is withheld or noise.
    #[inline]
    pub(super) fn is_hidden(&self, record: &[u8]) -> bool {
        let (class_at, class_bits) = self.format.class();
        record[fields::FLAGS] & self.format.withheld() != 0
            || self.is_noise[usize::from(record[class_at] & class_bits)]
    }

    fn decode(&self, records: &[u8]) -> Result<Block> {
        let (scales, offsets) = self.header.scales_and_offsets();
        let all = || records.chunks_exact(self.header.record_length());
        let word = |record: &[u8], at| f32::from(unsigned::<2>(record, at) as u16);
        let position = |record: &[u8]| {
            std::array::from_fn(|axis| {
                f64::from(unsigned::<4>(record, 4 * axis) as i32) * scales[axis] + offsets[axis]
            })
        };
        let colours = |at| {
            Vec::from_iter(
                all().map(|record| [word(record, at), word(record, at + 2), word(record, at + 4)]),
            )
        };
        let (class_at, class_bits) = self.format.class();
        let class = |record: &[u8]| record[class_at] & class_bits;
        let labels = match (self.label_field, self.min_label) {
            (Some((scalar, offset)), _) => {
                let labels =
                    all().map(|record| rows::numeric_label(scalar.read(&record[offset..], false)));
                let labels = labels.map(|label| lenient(label, self.needs_labels));
                labels.collect::<Result<_, _>>().map_err(invalid)?
            }
            (None, Some(min)) => {
                let label = |class: u8| (class >= min).then(|| Code::Number(class.into()));
                all().map(class).map(label).collect()
            }
            (None, None) => Vec::new(),
        };
        let hidden = all()
            .enumerate()
            .filter(|(_, record)| self.is_hidden(record));
        Ok(Block {
            positions: all().map(position).collect(),
            colours: self.format.colour().map_or(Vec::new(), colours),
            intensities: all()
                .map(|record| word(record, fields::INTENSITY))
                .collect(),
            returns: all()
                .map(|record| self.format.returns(record[fields::RETURNS]))
                .collect(),
            labels,
            lines: Vec::new(),
            hidden: hidden
                .map(|(index, record)| (index, class(record)))
                .collect(),
        })
    }

    /// The layers of a LAZ file that [`Reader::decode`] looks at.
    fn needed_layers(&self) -> DecompressionSelection {
        let layers = DecompressionSelection::base()
            .decompress_z()
            .decompress_classification()
            .decompress_flags()
            .decompress_intensity()
            .decompress_rgb();
        match self.label_field {
            Some(_) => layers.decompress_user_data().decompress_extra_bytes(),
            None => layers,
        }
    }

    fn size(&self) -> (usize, usize) {
        (
            self.header.point_count() as usize,
            self.header.record_length(),
        )
    }

    /// Passes the uncompressed records to `sink` a block at a time.
    pub(super) fn for_each_raw_block(
        &self,
        path: &Path,
        mut sink: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let (start, all) = (
            self.header.get(fields::POINTS_START),
            DecompressionSelection::all(),
        );
        match &self.chunks {
            Some(chunks) => (self.decoded).for_each_block(self.size(), sink, |sink| {
                chunks.for_each_block(path, all, sink)
            }),
            None => binary::for_each_block(
                path,
                start,
                self.size(),
                |records, _| Ok(records),
                |records| sink(&records),
            ),
        }
    }
}

impl PointReader for Reader {
    fn metadata(&self) -> Metadata {
        let (count, legend) = (self.header.point_count() as usize, legend(&self.header));
        Metadata {
            has_colour: self.header.format().colour().is_some(),
            has_intensity: true,
            has_returns: true,
            has_label_field: self.has_label_field,
            is_own_output: !legend.0.is_empty(),
            units: units(&self.header),
            legend: self.label_field.map_or(legend, |_| Legend::default()),
            has_z_up: true,
            count: Some(count),
            ..Metadata::default()
        }
    }

    fn for_each_block(&self, path: &Path, sink: Sink) -> Result<()> {
        let Some(chunks) = &self.chunks else {
            let decode = |records: Vec<u8>, _| self.decode(&records);
            let start = self.header.get(fields::POINTS_START);
            return binary::for_each_block(path, start, self.size(), decode, sink);
        };
        let sink = |records: &[u8]| sink(self.decode(records)?);
        if self.decoded.is_wanted() {
            self.for_each_raw_block(path, sink)
        } else {
            chunks.for_each_block(path, self.needed_layers(), sink)
        }
    }
}

/// WKT comes first, and GeoTIFF keys supply what it lacks.
fn units(header: &Header) -> Units {
    let payload = |id| header.payloads(id).next().unwrap_or_default();
    let wkt = |id| wkt::parse(&String::from_utf8_lossy(payload(id)));
    let keys = geotiff::parse(payload(vlr::GEO_KEYS), payload(vlr::GEO_DOUBLES));
    wkt(vlr::WKT).or(keys).or(wkt(vlr::LIBLAS_WKT)).units()
}

fn legend(header: &Header) -> Legend {
    let payload = header.payloads(vlr::LEGEND).next().unwrap_or_default();
    Legend::parse(String::from_utf8_lossy(payload).lines())
}
