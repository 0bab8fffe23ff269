//! The range of each attribute over a whole file, and the scaling of colour and intensity that follows from it.

use serde::{Deserialize, Serialize};

use super::block::Block;
use super::reader::is_valid;
use crate::support::simd::vectorised;

/// The most returns of one pulse that LAS can hold.
pub(super) const MAX_RETURNS: u8 = 15;

/// What a writer must know of all the points before it writes the first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Ranges {
    /// The minimum and maximum coordinates of the valid points, in the file's own units and axes.
    pub bounds: [[f64; 3]; 2],
    /// From the file's colours to 16 bits. None if no point has a colour.
    pub(super) colour_factor: Option<f32>,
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
    /// The `block` must be [masked](Block::mask).
    pub fn add(&mut self, block: &Block) {
        vectorised(
            #[inline(always)]
            || {
                self.bounds = widened(self.bounds, &block.positions);
                let colours = count_colours(block.colours.as_flattened());
                self.colours = std::array::from_fn(|index| self.colours[index] + colours[index]);
                let [low, high] = extremes::<_, 16>(&block.intensities, f32::INFINITY);
                let [lowest, highest] = self
                    .intensities
                    .unwrap_or([f32::INFINITY, f32::NEG_INFINITY]);
                let [low, high] = [
                    low.into_iter().fold(lowest, f32::min),
                    high.into_iter().fold(highest, f32::max),
                ];
                self.intensities = (low <= high).then_some([low, high]);
            },
        );
        for &[number, _] in block.returns.iter().filter(|[number, _]| *number > 1) {
            self.later_returns[usize::from(number.min(MAX_RETURNS)) - 2] += 1;
        }
    }

    /// The factor that the colours so far suggest. None while all are black or missing, for which any will do.
    pub fn colour_factor(&self) -> Option<f32> {
        colour_factor(self.colours).filter(|_| self.colours[1] > 0)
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

    /// Whether some pulse has several returns.
    pub(super) fn has_later_returns(&self) -> bool {
        self.later_returns.iter().any(|&count| count > 0)
    }

    pub(super) fn colour_u16(&self, colour: [f32; 3]) -> [u16; 3] {
        colour.map(|channel| channel_u16(channel, self.colour_factor))
    }

    pub(super) fn colour_u8(&self, colour: [f32; 3]) -> [u8; 3] {
        colour.map(|channel| channel_u8(channel, self.colour_factor))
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

/// A value beyond the range is clamped, and a missing one is 0.
#[inline(always)]
fn channel_u16(channel: f32, factor: Option<f32>) -> u16 {
    /// Adding it rounds to a whole number and leaves that in the lowest bits. Unlike a cast, this is vectorised.
    const ROUNDER: f32 = (1 << 23) as f32;
    let scaled = channel * factor.unwrap_or(0.0);
    let clamped = if scaled > 0.0 {
        scaled.min(u16::MAX.into())
    } else {
        0.0
    };
    (clamped + ROUNDER).to_bits() as u16
}

#[inline(always)]
fn channel_u8(channel: f32, factor: Option<f32>) -> u8 {
    (channel_u16(channel, factor) >> 8) as u8
}

/// Appends `colours` in 8 bits, by the `factor` of their file.
pub(super) fn extend_colours(bytes: &mut Vec<[u8; 3]>, colours: &[[f32; 3]], factor: Option<f32>) {
    let start = bytes.len();
    bytes.resize(start + colours.len(), [0; 3]);
    let pairs = bytes[start..]
        .as_flattened_mut()
        .iter_mut()
        .zip(colours.as_flattened());
    vectorised(
        #[inline(always)]
        move || {
            for (byte, &channel) in pairs {
                *byte = channel_u8(channel, factor);
            }
        },
    );
}

/// The `bounds` so far, around the valid `positions` too.
#[inline(always)]
fn widened(bounds: Option<[[f64; 3]; 2]>, positions: &[[f64; 3]]) -> Option<[[f64; 3]; 2]> {
    let is_all_valid = positions
        .as_flattened()
        .iter()
        .fold(true, |all, value| all & value.is_finite());
    let valid = (!is_all_valid).then(|| Vec::from_iter(positions.iter().copied().filter(is_valid)));
    let [lows, highs] = extremes::<_, 24>(
        valid.as_deref().unwrap_or(positions).as_flattened(),
        f64::INFINITY,
    );
    let [mut low, mut high] = bounds.unwrap_or([[f64::INFINITY; 3], [f64::NEG_INFINITY; 3]]);
    for (lane, axis) in (0..lows.len()).zip((0..3).cycle()) {
        (low[axis], high[axis]) = (low[axis].min(lows[lane]), high[axis].max(highs[lane]));
    }
    (low[0] <= high[0]).then_some([low, high])
}

/// The minimum and the maximum of every `LANES`-th value that is not NaN.
#[inline(always)]
fn extremes<T, const LANES: usize>(values: &[T], infinity: T) -> [[T; LANES]; 2]
where
    T: Copy + PartialOrd + std::ops::Neg<Output = T>,
{
    let (mut lows, mut highs) = ([infinity; LANES], [-infinity; LANES]);
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut widen = |group: &[T]| {
        for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(group) {
            *low = if value < *low { value } else { *low };
            *high = if value > *high { value } else { *high };
        }
    };
    for group in groups {
        widen(group);
    }
    widen(rest);
    [lows, highs]
}

/// How many `values` there are, and how many of them are above 0, 2 and 510.
#[inline(always)]
fn count_colours(values: &[f32]) -> [u64; 4] {
    const THRESHOLDS: [f32; 4] = [f32::NEG_INFINITY, 0.0, 2.0, 510.0];
    let mut counts = [0_u32; 4];
    for &value in values {
        for (count, limit) in counts.iter_mut().zip(THRESHOLDS) {
            *count += u32::from(value > limit);
        }
    }
    counts.map(u64::from)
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
