//! All the points of a file, in memory.

use std::num::NonZeroU32;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::error::{Result, invalid};
use super::reader::checked_count;
use super::rows::{MAX_COORDINATE, RowError};
use super::{FormatError, Label, PointFile, Ranges, Record, asprs};

/// The points of a file, in its order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Contents {
    /// Invalid and hidden points fail [`is_valid`](super::is_valid).
    pub positions: Vec<[f64; 3]>,
    /// In 8 bits, whatever the file has.
    pub colours: Option<Vec<[u8; 3]>>,
    /// In the file's own units.
    pub intensities: Option<Vec<f32>>,
    /// The return number and the number of returns.
    pub returns: Option<Vec<[u8; 2]>>,
    /// The indices of the LAS points that are withheld or noise, in ascending order.
    pub hidden: Vec<u32>,
    /// The distinct labels, sorted. A code and its name are one.
    pub labels: Vec<Label>,
    /// The range of each attribute.
    pub ranges: Ranges,
    /// Indices into `labels`, up to the last point that has a label.
    label_of: Vec<Option<u16>>,
    /// The line numbers of the same points, if the file is text.
    line_of: Vec<u32>,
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
        let mut returns = Vec::with_capacity(capacity(metadata.has_returns));
        file.for_each_block(&mut |points| {
            let first = contents.positions.len();
            checked_count((first + points.len()) as u64, u64::MAX)?;
            let all = || points.par_iter().with_min_len(4096);
            let finite = |value: f32| if value.is_finite() { value } else { f32::NAN };
            (contents.positions).par_extend(all().map(|point| point.position));
            if metadata.has_colour {
                colours.par_extend(all().map(|point| point.colour.map(finite)));
            }
            if metadata.has_intensity {
                intensities.par_extend(all().map(|point| finite(point.intensity)));
            }
            if metadata.has_returns {
                returns.par_extend(all().map(|point| point.returns));
            }
            for (point, index) in points.into_iter().zip(first..) {
                if point.hidden.is_some() {
                    contents.hidden.push(index as u32);
                    contents.positions[index] = [f64::NAN; 3];
                    if let Some(colour) = colours.get_mut(index) {
                        *colour = [f32::NAN; 3];
                    }
                } else if let Some(code) = point.label {
                    let label = u16::try_from(codes.insert_full(code).0)
                        .map_err(|_| invalid("it has more than 65536 different labels"))?;
                    contents.set_label(index, label, point.line);
                }
            }
            Ok(())
        })?;

        let ranges = Ranges::of(&contents.positions, &colours, &intensities).ok_or_else(|| {
            invalid(match contents.hidden[..] {
                [] => "it has no points with coordinates",
                _ => "all its points are withheld or noise",
            })
        })?;
        let mut extremes = ranges.bounds.as_flattened().iter();
        if let Some(value) = extremes.find(|value| value.abs() > MAX_COORDINATE) {
            return Err(invalid(RowError::Coordinate(format!("{value:e}"))));
        }
        let to_u8 = |colour| ranges.colour_u8(colour);
        let or_zero = |value: &mut f32| *value = if value.is_nan() { 0.0 } else { *value };
        intensities.iter_mut().for_each(or_zero);
        let labels = Vec::from_iter(codes.into_iter().map(|code| metadata.legend.label(code)));
        let (labels, merged) = asprs::merge(&labels);
        for label in contents.label_of.iter_mut().flatten() {
            *label = merged[usize::from(*label)] as u16;
        }
        Ok(Self {
            colours: (ranges.has_colour()).then(|| colours.into_par_iter().map(to_u8).collect()),
            intensities: ranges.has_intensity().then_some(intensities),
            returns: metadata.has_returns.then_some(returns),
            labels,
            ranges,
            ..contents
        })
    }

    /// Points must come in ascending order.
    fn set_label(&mut self, point: usize, label: u16, line: Option<NonZeroU32>) {
        self.label_of.resize(point, None);
        self.label_of.push(Some(label));
        if let Some(line) = line {
            self.line_of.resize(point, 0);
            self.line_of.push(line.get());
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
            returns: self.returns.as_ref().map(|values| values[point]),
        }
    }
}
