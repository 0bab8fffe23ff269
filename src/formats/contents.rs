//! All the points of a file, in memory.

use indexmap::IndexSet;

use super::block::Block;
use super::error::{Result, invalid};
use super::ranges::{Tally, extend_colours};
use super::reader::{Metadata, checked_count};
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
        Self::try_read(file, None).map_err(|cause| cause.in_file(file.path()))
    }

    /// Unless the `known` factor of the colours is given, it is taken from the first of them, which saves holding all as
    /// floats. If the whole file proves that wrong, it is read again.
    fn try_read(file: &PointFile, known: Option<f32>) -> Result<Self> {
        let (mut codes, mut tally, mut factor) =
            (Codes::new(&file.metadata), Tally::default(), known);
        let mut all = Self::with_capacity(&file.metadata, file.capacity);
        file.for_each_block(&mut |mut block| {
            block.mask();
            tally.add(&block);
            factor = factor.or(tally.colour_factor());
            all.append(block, factor, &mut codes)
        })?;
        if known.is_none() && factor != tally.colour_factor() {
            drop(all);
            return Self::try_read(file, tally.colour_factor());
        }
        let ranges = checked_ranges(&tally, all.hidden.len())?;
        let (labels, merged) = codes.merge(&file.metadata);
        Ok(Self {
            labels,
            ..all.finish(ranges, &merged)
        })
    }

    pub(super) fn with_capacity(metadata: &Metadata, points: usize) -> Self {
        Self {
            positions: Vec::with_capacity(points),
            colours: metadata.has_colour.then(|| Vec::with_capacity(points)),
            intensities: metadata.has_intensity.then(|| Vec::with_capacity(points)),
            returns: metadata.has_returns.then(|| Vec::with_capacity(points)),
            ..Self::default()
        }
    }

    /// The `block` must be [masked](Block::mask). Its labels are indices into the `codes` until [`Contents::finish`].
    pub(super) fn append(
        &mut self,
        block: Block,
        colour_factor: Option<f32>,
        codes: &mut Codes,
    ) -> Result<()> {
        let first = self.positions.len();
        checked_count((first + block.len()) as u64, u64::MAX)?;
        self.positions.extend(block.positions);
        if let Some(colours) = &mut self.colours {
            extend_colours(colours, &block.colours, colour_factor);
        }
        if let Some(intensities) = &mut self.intensities {
            let or_zero = |&value: &f32| if value.is_nan() { 0.0 } else { value };
            intensities.extend(block.intensities.iter().map(or_zero));
        }
        if let Some(returns) = &mut self.returns {
            returns.extend(block.returns);
        }
        self.hidden.extend(
            block
                .hidden
                .iter()
                .map(|&(index, _)| (first + index) as u32),
        );
        for (index, code) in block.labels.into_iter().enumerate() {
            if let Some(label) = codes.index(code)? {
                self.set_label(first + index, label, block.lines.get(index));
            }
        }
        Ok(())
    }

    /// `merged` is from [`Codes::merge`].
    pub(super) fn finish(mut self, ranges: Ranges, merged: &[usize]) -> Self {
        for label in &mut self.label_of {
            *label = label.and_then(|code| Some(*merged.get(usize::from(code))? as u16));
        }
        Self {
            colours: self.colours.filter(|_| ranges.has_colour()),
            intensities: self.intensities.filter(|_| ranges.has_intensity()),
            ranges,
            ..self
        }
    }

    /// The index into [`Contents::labels`] of the label of each point, up to the last that has one.
    pub(crate) fn take_label_indices(&mut self) -> Vec<Option<u16>> {
        std::mem::take(&mut self.label_of)
    }

    /// Points must come in ascending order.
    fn set_label(&mut self, point: usize, label: u16, line: Option<&u32>) {
        self.label_of.resize(point, None);
        self.label_of.push(Some(label));
        if let Some(&line) = line {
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
            returns: self.returns.as_ref().map(|values| values[point]),
        }
    }
}

/// The distinct labels of a file, in the order in which they first appear.
pub(super) struct Codes {
    set: IndexSet<Code>,
    /// Neighbours in a file mostly have one label, and comparing is cheaper than hashing.
    last: usize,
    are_optional: bool,
}

impl Codes {
    pub fn new(metadata: &Metadata) -> Self {
        Self {
            set: IndexSet::new(),
            last: 0,
            are_optional: metadata.has_optional_labels,
        }
    }

    #[inline]
    pub fn index(&mut self, code: Option<Code>) -> Result<Option<u16>> {
        let Some(code) = code else {
            return Ok(None);
        };
        if self.set.get_index(self.last) != Some(&code) {
            self.last = match self.set.get_index_of(&code) {
                Some(index) => index,
                None if self.set.len() < usize::from(u16::MAX) => self.set.insert_full(code).0,
                // The column holds the names of points, or the numbers of objects.
                None if self.are_optional => return Ok(None),
                None => return Err(invalid("it has more than 65535 different labels")),
            };
        }
        Ok(Some(self.last as u16))
    }

    /// The sorted labels, and the index among them of each code.
    pub fn merge(self, metadata: &Metadata) -> (Vec<Label>, Vec<usize>) {
        let labels = self.set.into_iter().map(|code| metadata.legend.label(code));
        asprs::merge(&Vec::from_iter(labels))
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
