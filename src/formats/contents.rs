//! All the points of a file, in memory.

use std::num::NonZeroU32;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::error::{Result, invalid};
use super::ranges::Tally;
use super::reader::{FilePoint, Metadata, checked_count};
use super::rows::{MAX_COORDINATE, RowError};
use super::{Code, FormatError, Label, PointFile, Ranges, Record, asprs};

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
        let (mut codes, mut tally) = (Codes::default(), Tally::default());
        let mut all = Unscaled::new(&file.metadata, file.metadata.capacity);
        file.for_each_block(&mut |points| all.append(points, &mut codes))?;
        all.add_to(&mut tally);
        let ranges = checked_ranges(&tally, all.contents.hidden.len())?;
        let (labels, merged) = codes.merge(&file.metadata);
        Ok(Self {
            labels,
            ..all.scale(ranges, &merged)
        })
    }

    /// The index into [`Contents::labels`] of the label of each point, up to the last that has one.
    pub(crate) fn take_label_indices(&mut self) -> Vec<Option<u16>> {
        std::mem::take(&mut self.label_of)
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

/// The distinct labels of a file, in the order in which they first appear.
#[derive(Default)]
pub(super) struct Codes {
    set: IndexSet<Code>,
    /// Neighbours in a file mostly have one label, and comparing is cheaper than hashing.
    last: usize,
}

impl Codes {
    /// None once there are too many.
    fn index(&mut self, code: Code) -> Option<u16> {
        if self.set.get_index(self.last) != Some(&code) {
            self.last = if self.set.len() < usize::from(u16::MAX) {
                self.set.insert_full(code).0
            } else {
                self.set.get_index_of(&code)?
            };
        }
        Some(self.last as u16)
    }

    /// The sorted labels, and the index among them of each code.
    pub fn merge(self, metadata: &Metadata) -> (Vec<Label>, Vec<usize>) {
        let labels = self.set.into_iter().map(|code| metadata.legend.label(code));
        asprs::merge(&Vec::from_iter(labels))
    }
}

/// Points whose colours and labels are as the file has them, because their meaning depends on all its points.
pub(super) struct Unscaled<'a> {
    metadata: &'a Metadata,
    pub contents: Contents,
    pub colours: Vec<[f32; 3]>,
    pub intensities: Vec<f32>,
    pub returns: Vec<[u8; 2]>,
}

impl<'a> Unscaled<'a> {
    pub fn new(metadata: &'a Metadata, points: usize) -> Self {
        let capacity = |is_present: bool| points * usize::from(is_present);
        Self {
            metadata,
            contents: Contents {
                positions: Vec::with_capacity(points),
                ..Contents::default()
            },
            colours: Vec::with_capacity(capacity(metadata.has_colour)),
            intensities: Vec::with_capacity(capacity(metadata.has_intensity)),
            returns: Vec::with_capacity(capacity(metadata.has_returns)),
        }
    }

    pub fn append(&mut self, points: Vec<FilePoint>, codes: &mut Codes) -> Result<()> {
        let Self {
            metadata,
            contents,
            colours,
            intensities,
            returns,
        } = self;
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
                match codes.index(code) {
                    Some(label) => contents.set_label(index, label, point.line),
                    // The column holds the names of points, or the numbers of objects.
                    None if metadata.has_optional_labels => (),
                    None => return Err(invalid("it has more than 65535 different labels")),
                }
            }
        }
        Ok(())
    }

    pub fn add_to(&self, tally: &mut Tally) {
        tally.add(
            &self.contents.positions,
            &self.colours,
            &self.intensities,
            &self.returns,
        );
    }

    /// `merged` is from [`Codes::merge`].
    pub fn scale(mut self, ranges: Ranges, merged: &[usize]) -> Contents {
        let to_u8 = |colour| ranges.colour_u8(colour);
        let or_zero = |value: &mut f32| *value = if value.is_nan() { 0.0 } else { *value };
        self.intensities.iter_mut().for_each(or_zero);
        for label in &mut self.contents.label_of {
            *label = label.and_then(|code| Some(*merged.get(usize::from(code))? as u16));
        }
        Contents {
            colours: (ranges.has_colour())
                .then(|| self.colours.into_par_iter().map(to_u8).collect()),
            intensities: ranges.has_intensity().then_some(self.intensities),
            returns: self.metadata.has_returns.then_some(self.returns),
            ranges,
            ..self.contents
        }
    }
}

/// The ranges of a whole file, of which so many points are `hidden`.
pub(super) fn checked_ranges(tally: &Tally, hidden: usize) -> Result<Ranges> {
    let ranges = tally.ranges().ok_or_else(|| {
        invalid(match hidden {
            0 => "it has no points with coordinates",
            _ => "all its points are withheld or noise",
        })
    })?;
    let mut extremes = ranges.bounds.as_flattened().iter();
    match extremes.find(|value| value.abs() > MAX_COORDINATE) {
        Some(value) => Err(invalid(RowError::Coordinate(format!("{value:e}")))),
        None => Ok(ranges),
    }
}
