//! A LAS 1.4 header and records for points from another format.

use super::fields::{self, Field, PointFormat, put};
use super::header::Header;
use super::vlr::{self, Vlr};
use crate::formats::block::FilePoint;
use crate::formats::crs::wkt;
use crate::formats::ranges::MAX_RETURNS;
use crate::formats::{Classified, Ranges, is_valid};

/// The bit of the global encoding that point formats from 6 on require.
const WKT: u64 = 16;

/// In the source's units. The first that can span the cloud is used.
const SCALES: [f64; 5] = [0.0001, 0.001, 0.01, 0.1, 1.0];

pub(super) struct Conversion<'a> {
    ranges: &'a Ranges,
    format: PointFormat,
    count: u64,
    scale: f64,
    offsets: [f64; 3],
    /// Metres per unit, if the source declares other units than metres.
    units: Option<[f64; 3]>,
}

impl<'a> Conversion<'a> {
    pub fn new(classified: &Classified<'a>) -> Self {
        let [low, high] = classified.ranges.bounds;
        let offsets = low.map(f64::floor);
        let spans =
            |scale: &f64| (0..3).all(|axis| (high[axis] - offsets[axis]) / scale < i32::MAX.into());
        let has_colour = classified.ranges.has_colour();
        Self {
            ranges: classified.ranges,
            format: PointFormat(if has_colour { 7 } else { 6 }),
            count: classified.predictions.count() as u64,
            scale: SCALES.into_iter().find(spans).unwrap_or(1.0),
            offsets,
            units: classified.source.units().non_metric(),
        }
    }

    /// It has no date, so that the same labels give the same file.
    pub fn header(&self) -> Header {
        let length = fields::HEADER_LENGTHS[4];
        let mut block = vec![0; length];
        let [low, high] = self.ranges.bounds.map(|corner| self.quantise(corner));
        let bounds = [0, 1, 2].map(|axis| {
            [high, low].map(|corner| f64::from(corner[axis]) * self.scale + self.offsets[axis])
        });
        let doubles = [&[self.scale; 3][..], &self.offsets, bounds.as_flattened()].concat();
        let doubles = Vec::from_iter(doubles.into_iter().flat_map(f64::to_le_bytes));
        let software = concat!("pointbench ", env!("CARGO_PKG_VERSION"));
        put(&mut block, 0, b"LASF");
        put(&mut block, fields::SYSTEM, b"OTHER");
        put(&mut block, fields::SOFTWARE, software.as_bytes());
        put(&mut block, fields::SCALES, &doubles);
        for (field, value) in [
            (fields::GLOBAL_ENCODING, WKT),
            (fields::MAJOR_VERSION, 1),
            (fields::MINOR_VERSION, 4),
            (fields::HEADER_LENGTH, length as u64),
            (fields::POINT_FORMAT, self.format.0.into()),
            (fields::RECORD_LENGTH, self.format.length() as u64),
            (fields::POINT_COUNT, self.count),
        ] {
            field.set(&mut block, value);
        }
        let Field(first, size) = fields::FIRST_RETURN_COUNT;
        let later = self.ranges.later_returns;
        let counts = [self.count - later.iter().sum::<u64>()]
            .into_iter()
            .chain(later);
        for (index, count) in counts.enumerate() {
            Field(first + index * size, size).set(&mut block, count);
        }
        let crs = |units| Vlr::new(vlr::WKT, "Units", (wkt::local(units) + "\0").into_bytes());
        Header {
            block,
            vlrs: Vec::from_iter(self.units.and_then(crs)),
            padding: Vec::new(),
            evlrs: Vec::new(),
        }
    }

    /// Fills a `record` of zeros. LAS has no invalid points, so one is withheld and put in the lowest corner.
    pub fn fill(&self, record: &mut [u8], point: &FilePoint) {
        let mut position = point.position;
        if !is_valid(&position) {
            (position, record[fields::FLAGS]) = (self.ranges.bounds[0], self.format.withheld());
        }
        let integers = self.quantise(position).map(i32::to_le_bytes);
        put(record, 0, integers.as_flattened());
        let intensity = self.ranges.intensity_u16(point.intensity);
        put(record, fields::INTENSITY, &intensity.to_le_bytes());
        let [number, count] = point.returns.map(|value| value.clamp(1, MAX_RETURNS));
        record[fields::RETURNS] = count << 4 | number;
        if let Some(at) = self.format.colour() {
            let colour = self.ranges.colour_u16(point.colour);
            put(record, at, colour.map(u16::to_le_bytes).as_flattened());
        }
    }

    fn quantise(&self, position: [f64; 3]) -> [i32; 3] {
        std::array::from_fn(|axis| {
            ((position[axis] - self.offsets[axis]) / self.scale).round() as i32
        })
    }
}
