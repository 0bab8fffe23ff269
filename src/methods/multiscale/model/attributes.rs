//! A point's intensity, colour and returns, as numbers of about one unit.

use rayon::prelude::*;

use crate::cloud::{Channel, Cloud};
use crate::methods::multiscale::grid::opponent_colours;

/// The channel that each attribute comes from.
pub const CHANNELS: [Channel; ATTRIBUTES] = [
    Channel::Intensity,
    Channel::Colour,
    Channel::Colour,
    Channel::Colour,
    Channel::Returns,
    Channel::Returns,
];
pub const ATTRIBUTES: usize = 6;
/// How many quantiles of the training intensities a model keeps.
const QUANTILES: usize = 17;

/// The rank of the intensity; brightness, red against green and yellow against blue; whether the pulse had several
/// returns, and whether more followed.
pub type Attributes = [f32; ATTRIBUTES];

/// Quantiles of the training clouds' intensities, or none.
pub struct IntensityScale(pub Vec<f32>);

impl IntensityScale {
    pub fn of(mut sample: Vec<f32>) -> Self {
        sample.sort_unstable_by(f32::total_cmp);
        let quantile = |at: usize| {
            let share = 0.005 + 0.99 * at as f32 / (QUANTILES - 1) as f32;
            sample.get((share * sample.len() as f32) as usize).copied()
        };
        Self((0..QUANTILES).filter_map(quantile).collect())
    }

    /// Whether a shuffled cloud's `intensities` are in the same units: their median is within the training range.
    pub fn fits(&self, intensities: &[f32]) -> bool {
        let own = Self::of(intensities[..intensities.len().min(4096)].to_vec());
        match (&self.0[..], own.0.get(QUANTILES / 2)) {
            ([low, .., high], Some(median)) => (low..=high).contains(&median),
            _ => false,
        }
    }

    fn rank(&self, intensity: f32) -> f32 {
        let above = self.0.partition_point(|&quantile| quantile <= intensity);
        let Some(&[low, high]) = self.0.get(above.wrapping_sub(1)..=above) else {
            return f32::from(above > 0);
        };
        ((above - 1) as f32 + (intensity - low) / (high - low)) / (QUANTILES - 1) as f32
    }
}

/// The attributes of each point. Those of a missing channel are 0.
pub fn attributes(cloud: &Cloud, scale: &IntensityScale) -> Vec<Attributes> {
    let of_point = |point: usize| {
        let intensity = cloud
            .intensities
            .as_ref()
            .map_or(0.0, |values| scale.rank(values[point]));
        let colour = cloud
            .colours
            .as_ref()
            .map_or([0; 3], |values| values[point])
            .map(f32::from);
        let [number, count] = cloud
            .returns
            .as_ref()
            .map_or([0; 2], |values| values[point]);
        let [brightness, red, yellow] = opponent_colours(colour);
        [
            intensity,
            brightness,
            red,
            yellow,
            f32::from(count > 1),
            f32::from(number < count),
        ]
    };
    (0..cloud.points.len())
        .into_par_iter()
        .map(of_point)
        .collect()
}
