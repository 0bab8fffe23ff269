//! All the points of a file, in memory.

use indexmap::IndexSet;
use rayon::prelude::*;

use super::error::{Result, invalid};
use super::reader::checked_count;
use super::rows::{MAX_COORDINATE, RowError};
use super::{FormatError, Label, PointFile, Record, is_valid};

/// The points of a file, in its order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Contents {
    /// Invalid points fail [`is_valid`].
    pub positions: Vec<[f64; 3]>,
    /// In 8 bits, whatever the file has.
    pub colours: Option<Vec<[u8; 3]>>,
    /// In the file's own units.
    pub intensities: Option<Vec<f32>>,
    /// The distinct labels.
    pub labels: Vec<Label>,
    /// The range of each attribute.
    pub ranges: Ranges,
    /// Indices into `labels`, up to the last point that has a label.
    label_of: Vec<Option<u16>>,
    /// The line numbers of the same points, if the file is text.
    line_of: Vec<u32>,
}

/// What a writer must know of all the points before it writes the first.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Ranges {
    /// The minimum and maximum coordinates of the valid points.
    pub bounds: [[f64; 3]; 2],
    max_channel: f32,
    intensities: [f32; 2],
}

impl Contents {
    /// Reads `file`, which must have a valid point.
    pub fn read(file: &PointFile) -> Result<Self, FormatError> {
        Self::try_read(file).map_err(|cause| cause.in_file(file.path()))
    }

    fn try_read(file: &PointFile) -> Result<Self> {
        let metadata = &file.metadata;
        let (mut contents, mut codes) = (Self::default(), IndexSet::new());
        let capacity = |is_present: bool| metadata.capacity * usize::from(is_present);
        contents.positions.reserve(metadata.capacity);
        let mut colours = Vec::with_capacity(capacity(metadata.has_colour));
        let mut intensities = Vec::with_capacity(capacity(metadata.has_intensity));
        file.for_each_block(&mut |points| {
            let first = contents.positions.len();
            checked_count((first + points.len()) as u64, u64::MAX)?;
            let all = || points.par_iter().with_min_len(4096);
            let finite = |value: f32| if value.is_finite() { value } else { 0.0 };
            (contents.positions).par_extend(all().map(|point| point.position));
            if metadata.has_colour {
                colours.par_extend(all().map(|point| point.colour.map(finite)));
            }
            if metadata.has_intensity {
                intensities.par_extend(all().map(|point| finite(point.intensity)));
            }
            for (point, index) in points.into_iter().zip(first..) {
                if let Some(code) = point.label {
                    let label = u16::try_from(codes.insert_full(code).0)
                        .map_err(|_| invalid("it has more than 65536 different labels"))?;
                    contents.set_label(index, label, point.line);
                }
            }
            Ok(())
        })?;

        let ranges = Ranges::of(&contents.positions, &colours, &intensities)
            .ok_or_else(|| invalid("it has no points with coordinates"))?;
        let mut extremes = ranges.bounds.as_flattened().iter();
        if let Some(value) = extremes.find(|value| value.abs() > MAX_COORDINATE) {
            return Err(invalid(RowError::Coordinate(format!("{value:e}"))));
        }
        let to_u8 = |colour| ranges.colour_u8(colour);
        let label = |code| metadata.legend.label(code);
        Ok(Self {
            colours: (metadata.has_colour).then(|| colours.into_par_iter().map(to_u8).collect()),
            intensities: metadata.has_intensity.then_some(intensities),
            labels: codes.into_iter().map(label).collect(),
            ranges,
            ..contents
        })
    }

    /// Points must come in ascending order.
    fn set_label(&mut self, point: usize, label: u16, line: Option<u32>) {
        self.label_of.resize(point, None);
        self.label_of.push(Some(label));
        if let Some(line) = line {
            self.line_of.resize(point, 0);
            self.line_of.push(line);
        }
    }

    /// The index into [`Contents::labels`] of the label of `point`, if it has one.
    pub fn label_of(&self, point: usize) -> Option<usize> {
        self.label_of.get(point).copied().flatten().map(usize::from)
    }

    /// The line of a `point` that has a label, if the file is text.
    pub fn line_of(&self, point: usize) -> Option<usize> {
        self.line_of.get(point).map(|&line| line as usize)
    }

    /// Each point that has a label, with the index of that label.
    pub fn labelled(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.label_of.len()).filter_map(|point| Some((point, self.label_of(point)?)))
    }

    /// One point with its attributes.
    pub fn record(&self, point: usize) -> Record {
        Record {
            position: self.positions[point],
            colour: self.colours.as_ref().map(|colours| colours[point]),
            intensity: self.intensities.as_ref().map(|values| values[point]),
        }
    }
}

impl Ranges {
    fn of(positions: &[[f64; 3]], colours: &[[f32; 3]], intensities: &[f32]) -> Option<Self> {
        let valid = positions.par_iter().copied().filter(is_valid);
        let widen = |[low, high]: [[f64; 3]; 2], [other_low, other_high]: [[f64; 3]; 2]| {
            [
                std::array::from_fn(|axis| low[axis].min(other_low[axis])),
                std::array::from_fn(|axis| high[axis].max(other_high[axis])),
            ]
        };
        Some(Self {
            bounds: valid.map(|position| [position; 2]).reduce_with(widen)?,
            max_channel: extreme(colours.as_flattened(), f32::max),
            intensities: [
                extreme(intensities, f32::min),
                extreme(intensities, f32::max),
            ],
        })
    }

    /// The bit depth is inferred from the values, as many files hold 8 bits in a 16-bit field.
    pub(super) fn colour_u16(&self, colour: [f32; 3]) -> [u16; 3] {
        let factor = match self.max_channel {
            ..=1.0 => 65535.0,
            ..=255.0 => 257.0,
            _ => 1.0,
        };
        // The cast rounds down, and is far cheaper than a call of `round`.
        colour.map(|channel| (channel * factor + 0.5) as u16)
    }

    pub(super) fn colour_u8(&self, colour: [f32; 3]) -> [u8; 3] {
        self.colour_u16(colour).map(|channel| (channel >> 8) as u8)
    }

    /// Intensities that 16 bits would clip or flatten are stretched over them.
    pub(super) fn intensity_u16(&self, intensity: f32) -> u16 {
        let ([low, high], full) = (self.intensities, f32::from(u16::MAX));
        if low >= 0.0 && high > 1.0 && high <= full {
            intensity.round() as u16
        } else {
            ((intensity - low) / (high - low) * full).round() as u16
        }
    }
}

/// The minimum or maximum, as `pick` chooses, or 0 if there are no `values`.
fn extreme(values: &[f32], pick: impl Fn(f32, f32) -> f32 + Copy + Send + Sync) -> f32 {
    let of_chunk = |chunk: &[f32]| chunk.iter().copied().reduce(pick);
    let extremes = values.par_chunks(1 << 16).filter_map(of_chunk);
    extremes.reduce_with(pick).unwrap_or(0.0)
}
