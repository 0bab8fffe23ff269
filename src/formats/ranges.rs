//! The range of each attribute over a whole file, and the scaling of colour and intensity that follows from it.

use rayon::prelude::*;

use serde::{Deserialize, Serialize};

use super::reader::is_valid;

const CHUNK_POINTS: usize = 1 << 11;
/// The most returns of one pulse that LAS can hold.
pub(super) const MAX_RETURNS: u8 = 15;

/// What a writer must know of all the points before it writes the first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Ranges {
    /// The minimum and maximum coordinates of the valid points, in the file's own units and axes.
    pub bounds: [[f64; 3]; 2],
    /// From the file's colours to 16 bits. None if no point has a colour.
    colour_factor: Option<f32>,
    /// None if no point has an intensity.
    intensities: Option<[f32; 2]>,
    /// How many points are second returns, third ones and so on.
    pub(super) later_returns: [u64; MAX_RETURNS as usize - 1],
}

/// Finds the [`Ranges`] a block at a time.
#[derive(Default)]
pub(super) struct Tally {
    bounds: Option<[[f64; 3]; 2]>,
    /// See [`count_colours`].
    colours: [u64; 4],
    intensities: Option<[f32; 2]>,
    later_returns: [u64; MAX_RETURNS as usize - 1],
}

impl Tally {
    /// NaN is a missing value.
    pub fn add(
        &mut self,
        positions: &[[f64; 3]],
        colours: &[[f32; 3]],
        intensities: &[f32],
        returns: &[[u8; 2]],
    ) {
        let widen = |[low, high]: [[f64; 3]; 2], [other_low, other_high]: [[f64; 3]; 2]| {
            [
                std::array::from_fn(|axis| low[axis].min(other_low[axis])),
                std::array::from_fn(|axis| high[axis].max(other_high[axis])),
            ]
        };
        let of_chunk = |chunk: &[[f64; 3]]| {
            let valid = chunk.iter().copied().filter(is_valid);
            valid.map(|position| [position; 2]).reduce(widen)
        };
        let bounds = positions.par_chunks(CHUNK_POINTS).filter_map(of_chunk);
        self.bounds = bounds.chain(self.bounds).reduce_with(widen);
        self.colours = sum(self.colours, count_colours(colours));
        if let Some((low, high)) =
            extreme(intensities, f32::min).zip(extreme(intensities, f32::max))
        {
            let [lowest, highest] = self.intensities.unwrap_or([low, high]);
            self.intensities = Some([lowest.min(low), highest.max(high)]);
        }
        for &[number, _] in returns.iter().filter(|[number, _]| *number > 1) {
            self.later_returns[usize::from(number.min(MAX_RETURNS)) - 2] += 1;
        }
    }

    /// None if no position is valid.
    pub fn ranges(&self) -> Option<Ranges> {
        Some(Ranges {
            bounds: self.bounds?,
            colour_factor: colour_factor(self.colours),
            intensities: self.intensities,
            later_returns: self.later_returns,
        })
    }
}

impl Ranges {
    pub(super) fn has_colour(&self) -> bool {
        self.colour_factor.is_some()
    }

    pub(super) fn has_intensity(&self) -> bool {
        self.intensities.is_some()
    }

    /// A value beyond the range is clamped, and a missing one is 0.
    pub(super) fn colour_u16(&self, colour: [f32; 3]) -> [u16; 3] {
        let factor = self.colour_factor.unwrap_or(0.0);
        // The cast rounds down, and is far cheaper than a call of `round`.
        colour.map(|channel| (channel * factor + 0.5) as u16)
    }

    pub(super) fn colour_u8(&self, colour: [f32; 3]) -> [u8; 3] {
        self.colour_u16(colour).map(|channel| (channel >> 8) as u8)
    }

    /// Intensities that 16 bits would clip or flatten are stretched over them.
    pub(super) fn intensity_u16(&self, intensity: f32) -> u16 {
        let ([low, high], full) = (self.intensities.unwrap_or_default(), f32::from(u16::MAX));
        if low >= 0.0 && high > 1.0 && high <= full {
            intensity.round() as u16
        } else {
            ((intensity - low) / (high - low) * full).round() as u16
        }
    }
}

/// How many values there are, and how many of them are above 0, 2 and 510.
fn count_colours(colours: &[[f32; 3]]) -> [u64; 4] {
    const THRESHOLDS: [f32; 4] = [f32::NEG_INFINITY, 0.0, 2.0, 510.0];
    let count = |chunk: &[[f32; 3]]| {
        let values = chunk.as_flattened();
        let above = |limit: f32| values.iter().map(move |&value| u32::from(value > limit));
        THRESHOLDS.map(|limit| u64::from(above(limit).sum::<u32>()))
    };
    colours
        .par_chunks(CHUNK_POINTS)
        .map(count)
        .reduce(|| [0; 4], sum)
}

fn sum(one: [u64; 4], other: [u64; 4]) -> [u64; 4] {
    std::array::from_fn(|index| one[index] + other[index])
}

/// The range is inferred from the values, as many files hold 8 bits in a 16-bit field. It is the smallest of 1, 255
/// and 65,535 whose double holds nine tenths of the values above 0, so stray bright values do not matter.
fn colour_factor([present, positive, above_float, above_byte]: [u64; 4]) -> Option<f32> {
    (present > 0).then_some(if above_float <= positive / 10 {
        65535.0
    } else if above_byte <= positive / 10 {
        257.0
    } else {
        1.0
    })
}

/// The minimum or maximum, as `pick` chooses, of the `values` that are not NaN.
fn extreme(values: &[f32], pick: impl Fn(f32, f32) -> f32 + Copy + Send + Sync) -> Option<f32> {
    let of_chunk = |chunk: &[f32]| chunk.iter().copied().reduce(pick);
    let extremes = values.par_chunks(CHUNK_POINTS).filter_map(of_chunk);
    extremes.reduce_with(pick).filter(|value| !value.is_nan())
}
