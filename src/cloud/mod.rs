//! Point clouds, and the classes of their points.

mod camera;
mod image;
mod pose;

pub use camera::{Camera, Photo, PhotoSource, Viewpoint};
pub use image::{Image, LabelledImage, Pixel, class_colour, pixels_of};
pub use pose::Pose;
use rayon::prelude::*;

/// A position in metres from the origin of its cloud, with z up.
pub type Point = [f32; 3];

/// An index into the class names of a scene.
pub type Class = u8;

/// The store keeps a label in a byte, and needs one value for a point without a class.
pub const MAX_CLASSES: usize = Class::MAX as usize;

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
    /// The photographs of the scene, if any.
    pub cameras: Vec<Camera>,
}

impl Cloud {
    /// A cloud of positions alone, whose origin is near the middle of `coordinates`, so that `f32` keeps their detail.
    pub fn from_coordinates(coordinates: &[[f64; 3]]) -> Self {
        Self::around(
            middles(coordinates).map(f64::round),
            coordinates,
            |offset| offset,
        )
    }

    /// The same with an origin that is not rounded, so that a copy that was moved by any amount has the same points.
    pub fn centred(coordinates: &[[f64; 3]]) -> Self {
        // Whole micrometres drop the rounding errors of map coordinates.
        Self::around(middles(coordinates), coordinates, |offset| {
            (offset * 1e6).round() / 1e6 + 0.0
        })
    }

    fn around(
        origin: [f64; 3],
        coordinates: &[[f64; 3]],
        tidy: impl Fn(f64) -> f64 + Sync,
    ) -> Self {
        let local =
            |point: &[f64; 3]| std::array::from_fn(|axis| tidy(point[axis] - origin[axis]) as f32);
        Self {
            origin,
            points: coordinates.par_iter().map(local).collect(),
            ..Self::default()
        }
    }
}

fn middles(coordinates: &[[f64; 3]]) -> [f64; 3] {
    std::array::from_fn(|axis| {
        middle(coordinates.par_iter().map(|point| point[axis]).collect()).unwrap_or(0.0)
    })
}

/// Halfway between the extremes, but near the median: a stray `0 0 0` among map coordinates would move it far away.
fn middle(mut values: Vec<f64>) -> Option<f64> {
    const MAX_FROM_MEDIAN: f64 = 500.0;
    let (low, high) = (
        values.iter().copied().reduce(f64::min)?,
        values.iter().copied().reduce(f64::max)?,
    );
    let half = values.len() / 2;
    let median = *values.select_nth_unstable_by(half, f64::total_cmp).1;
    Some(
        low.midpoint(high)
            .max(median - MAX_FROM_MEDIAN)
            .min(median + MAX_FROM_MEDIAN),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_point_does_not_coarsen_the_others() {
        let cloud = Cloud::from_coordinates(&[
            [0.0; 3],
            [0.0, 4_476_000.01, 0.0],
            [0.0, 4_476_000.02, 0.0],
        ]);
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
