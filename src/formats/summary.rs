//! A file of any size: one reading sums it up, and later ones yield its points a block at a time.

use serde::{Deserialize, Serialize};

use super::contents::{Codes, checked_ranges};
use super::error::{Result, ensure, invalid};
use super::point_file::CHANGED;
use super::ranges::Tally;
use super::reader::checked_count;
use super::{Contents, FormatError, Label, PointFile, Ranges, is_valid};
use crate::support::files::FileError;

/// Enough for a sink to share among all cores.
const MIN_BLOCK_POINTS: usize = 1 << 17;

/// What [`Contents`] has besides its points.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The number of points.
    pub count: usize,
    /// How many of them are valid and not hidden.
    pub valid: usize,
    /// How many are withheld or noise.
    pub hidden: usize,
    /// As [`Contents::ranges`].
    pub ranges: Ranges,
    /// As [`Contents::labels`].
    pub labels: Vec<Label>,
    /// How many valid points have each label.
    pub label_sizes: Vec<usize>,
    /// Of the colour, the intensity and the returns of the valid points.
    pub channels: [Variation; 3],
    merged: Vec<usize>,
}

/// The values that a channel has in a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Variation {
    /// None.
    Absent,
    /// One.
    Constant,
    /// Several.
    Varying,
}

/// Finds the [`Variation`] of one channel.
#[derive(Default)]
struct Values<T> {
    first: Option<T>,
    varies: bool,
}

impl<T: PartialEq> Values<T> {
    fn add(&mut self, values: impl Iterator<Item = T>, positions: &[[f64; 3]]) {
        let valid = values.zip(positions).filter(|(_, at)| is_valid(at));
        let mut values = valid.map(|(value, _)| value);
        if self.first.is_none() {
            self.first = values.next();
        }
        self.varies = self.varies || values.any(|value| Some(value) != self.first);
    }

    fn variation(&self, is_present: bool) -> Variation {
        match (is_present, self.varies) {
            (false, _) => Variation::Absent,
            (true, false) => Variation::Constant,
            (true, true) => Variation::Varying,
        }
    }
}

impl Summary {
    /// Reads `file`, which must have a valid point, and shows `visit` the positions of each block.
    pub fn read(
        file: &PointFile,
        visit: &mut dyn FnMut(&mut [[f64; 3]]),
    ) -> Result<Self, FormatError> {
        Self::try_read(file, visit).map_err(|cause| cause.in_file(file.path()))
    }

    fn try_read(file: &PointFile, visit: &mut dyn FnMut(&mut [[f64; 3]])) -> Result<Self> {
        let (mut codes, mut tally, mut sizes) =
            (Codes::new(&file.metadata), Tally::default(), Vec::new());
        let (mut colours, mut intensities, mut returns) =
            (Values::default(), Values::default(), Values::default());
        let (mut count, mut valid, mut hidden) = (0, 0, 0);
        file.for_each_block(&mut |mut block| {
            count = checked_count((count + block.len()) as u64, u64::MAX)?;
            block.mask();
            tally.add(&block);
            let positions = &block.positions;
            let bits = |value: f32| if value.is_nan() { 0 } else { value.to_bits() };
            colours.add(
                block.colours.iter().map(|colour| colour.map(bits)),
                positions,
            );
            intensities.add(block.intensities.iter().copied().map(bits), positions);
            returns.add(block.returns.iter().copied(), positions);
            valid += positions.iter().filter(|at| is_valid(at)).count();
            hidden += block.hidden.len();
            for (code, position) in block.labels.into_iter().zip(positions) {
                if let Some(code) = codes.index(code)?.map(usize::from)
                    && is_valid(position)
                {
                    sizes.resize(sizes.len().max(code + 1), 0);
                    sizes[code] += 1;
                }
            }
            visit(&mut block.positions);
            Ok(())
        })?;
        let ranges = checked_ranges(&tally, hidden)?;
        let (labels, merged) = codes.merge(&file.metadata);
        let mut label_sizes = vec![0; labels.len()];
        for (&label, size) in merged.iter().zip(sizes) {
            label_sizes[label] += size;
        }
        let channels = [
            colours.variation(ranges.has_colour()),
            intensities.variation(ranges.has_intensity()),
            returns.variation(file.metadata.has_returns),
        ];
        Ok(Self {
            count,
            valid,
            hidden,
            ranges,
            labels,
            label_sizes,
            channels,
            merged,
        })
    }

    /// Reads its `file` again, and passes each block to `sink` with the index of its first point.
    pub fn for_each_block(
        &self,
        file: &PointFile,
        sink: &mut dyn FnMut(usize, Contents) -> Result<(), FileError>,
    ) -> Result<(), FormatError> {
        let (mut codes, mut first, mut failure) = (Codes::new(&file.metadata), 0, None);
        let empty =
            || Contents::with_capacity(&file.metadata, self.count.min(2 * MIN_BLOCK_POINTS));
        let mut points = empty();
        let reading = file.for_each_block(&mut |mut block| {
            block.mask();
            points.append(block, self.ranges.colour_factor, &mut codes)?;
            let count = points.positions.len();
            if count >= MIN_BLOCK_POINTS || (count > 0 && first + count >= self.count) {
                let full = std::mem::replace(&mut points, empty());
                sink(first, full.finish(self.ranges, &self.merged))
                    .map_err(|error| invalid(failure.insert(error)))?;
                first += count;
            }
            Ok(())
        });
        if let Some(failure) = failure {
            return Err(failure.into());
        }
        (reading.and_then(|()| ensure(first == self.count, CHANGED)))
            .and_then(|()| file.check_unchanged())
            .map_err(|cause| cause.in_file(file.path()))
    }
}
