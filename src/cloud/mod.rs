//! Point clouds, and the classes of their points.

mod camera;
mod channel;
mod class;
mod image;
mod pose;

pub use camera::{Camera, Photo, PhotoSource, Viewpoint};
pub use channel::Channel;
pub use class::{Class, MAX_CLASSES};
use glam::DVec3;
pub use image::{Image, LabelledImage, Pixel, pixels_of};
pub use pose::Pose;
use rayon::prelude::*;

use crate::support::collections::gather;

/// A position in metres from the origin of its cloud, with z up.
pub type Point = [f32; 3];

/// Points with their optional attributes. It holds no labels, so a method cannot read the truth from it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cloud {
    /// What to add to a point to get the coordinates that its file had.
    pub origin: [f64; 3],
    /// Finite positions, in the order of the input.
    pub points: Vec<Point>,
    /// Red, green and blue for each point, where the scan has colour.
    pub colours: Option<Vec<[u8; 3]>>,
    /// The strength of each point's return, in the scanner's own units, where the scan has it.
    pub intensities: Option<Vec<f32>>,
    /// The return number and the number of returns of each point's pulse, where the scan has them.
    pub returns: Option<Vec<[u8; 2]>>,
    /// The photographs of the scene, if any.
    pub cameras: Vec<Camera>,
    /// What is certain about its coordinates.
    pub frame: Frame,
}

/// What a cloud's file or its user has stated. A method that relies on anything else checks that it is plausible.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Frame {
    /// Whether the points are certainly in metres.
    pub has_known_units: bool,
    /// Whether z is certainly up.
    pub has_known_up: bool,
}

impl Cloud {
    /// A cloud of positions alone, whose origin is near the middle of `coordinates`, so that `f32` keeps their detail.
    pub fn from_coordinates(coordinates: &[[f64; 3]]) -> Self {
        Self::relative_to(middles(coordinates).round(), coordinates, |offset| offset)
    }

    /// The same with an origin that is not rounded, so that a copy that was moved by any amount has the same points.
    pub fn centred(coordinates: &[[f64; 3]]) -> Self {
        // Whole micrometres drop the rounding errors of map coordinates.
        let to_micrometres = |offset: DVec3| (offset * 1e6).round() / 1e6 + 0.0;
        Self::relative_to(middles(coordinates), coordinates, to_micrometres)
    }

    /// Whether its points have `channel`.
    pub fn has(&self, channel: Channel) -> bool {
        match channel {
            Channel::Colour => self.colours.is_some(),
            Channel::Intensity => self.intensities.is_some(),
            Channel::Returns => self.returns.is_some(),
        }
    }

    /// The points with these `indices`, in that order, with their attributes.
    #[must_use]
    pub fn select(&self, indices: &[u32]) -> Self {
        Self {
            points: gather(&self.points, indices),
            colours: self.colours.as_ref().map(|values| gather(values, indices)),
            intensities: self
                .intensities
                .as_ref()
                .map(|values| gather(values, indices)),
            returns: self.returns.as_ref().map(|values| gather(values, indices)),
            cameras: self.cameras.clone(),
            ..*self
        }
    }

    fn relative_to(
        origin: DVec3,
        points: &[[f64; 3]],
        round: impl Fn(DVec3) -> DVec3 + Sync,
    ) -> Self {
        let local = |&point| round(DVec3::from(point) - origin).as_vec3().to_array();
        Self {
            origin: origin.into(),
            points: points.par_iter().map(local).collect(),
            ..Self::default()
        }
    }
}

fn middles(coordinates: &[[f64; 3]]) -> DVec3 {
    let along = |axis: usize| middle(coordinates.par_iter().map(|point| point[axis]).collect());
    [0, 1, 2].map(|axis| along(axis).unwrap_or(0.0)).into()
}

/// Halfway between the extremes, but near the median: a stray `0 0 0` among map coordinates would move it far away.
fn middle(mut values: Vec<f64>) -> Option<f64> {
    const MAX_FROM_MEDIAN: f64 = 500.0;
    let low = values.iter().copied().reduce(f64::min)?;
    let high = values.iter().copied().reduce(f64::max)?;
    let half = values.len() / 2;
    let median = *values.select_nth_unstable_by(half, f64::total_cmp).1;
    let (min, max) = (median - MAX_FROM_MEDIAN, median + MAX_FROM_MEDIAN);
    Some(low.midpoint(high).max(min).min(max))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_point_does_not_coarsen_the_others() {
        let cloud =
            Cloud::from_coordinates(&[0.0, 4_476_000.01, 4_476_000.02].map(|y| [0.0, y, 0.0]));
        assert!((cloud.points[2][1] - cloud.points[1][1] - 0.01).abs() < 1e-4);
    }

    #[test]
    fn a_moved_cloud_has_the_same_centred_points() {
        let here = [[0.0, 0.013, 1.0], [25.005, 3.0, 2.5], [50.01, 7.77, 0.0]];
        let there = here.map(|[x, y, z]| [x + 870_200.37, y + 6_617_083.28, z + 179.13]);
        assert_eq!(Cloud::centred(&here).points, Cloud::centred(&there).points);
    }

    #[test]
    fn map_coordinates_keep_their_millimetres() {
        let cloud = Cloud::from_coordinates(&[
            [870_000.001, 6_618_000.002, 5.0],
            [870_100.0, 6_618_050.0, 9.0],
        ]);
        assert!((cloud.origin[0] + f64::from(cloud.points[0][0]) - 870_000.001).abs() < 1e-5);
        assert!((cloud.origin[1] + f64::from(cloud.points[0][1]) - 6_618_000.002).abs() < 1e-5);
    }
}
