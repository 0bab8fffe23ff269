//! Point clouds, and the classes of their points.

mod camera;
mod image;
mod pose;

pub use camera::{Camera, Photo, PhotoSource, Viewpoint};
pub use image::{Image, Pixel, class_colour, pixels_of};
pub use pose::Pose;

/// A position in metres from the origin of its cloud, with z up.
pub type Point = [f32; 3];

/// An index into the class names of a scene.
pub type Class = u8;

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
        let origin = std::array::from_fn(|axis| {
            middle(coordinates.iter().map(|point| point[axis]).collect()).unwrap_or(0.0)
        });
        let local =
            |point: &[f64; 3]| std::array::from_fn(|axis| (point[axis] - origin[axis]) as f32);
        Self {
            origin,
            points: coordinates.iter().map(local).collect(),
            ..Self::default()
        }
    }
}

/// Halfway between the extremes, but near the median: a stray `0 0 0` among map coordinates would move it far away.
fn middle(mut values: Vec<f64>) -> Option<f64> {
    const MOST_FROM_MEDIAN: f64 = 500.0;
    let (low, high) = (
        values.iter().copied().reduce(f64::min)?,
        values.iter().copied().reduce(f64::max)?,
    );
    let half = values.len() / 2;
    let median = *values.select_nth_unstable_by(half, f64::total_cmp).1;
    Some(
        low.midpoint(high)
            .max(median - MOST_FROM_MEDIAN)
            .min(median + MOST_FROM_MEDIAN)
            .round(),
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
    fn map_coordinates_keep_their_millimetres() {
        let cloud = Cloud::from_coordinates(&[
            [870_000.001, 6_618_000.002, 5.0],
            [870_100.0, 6_618_050.0, 9.0],
        ]);
        assert!((cloud.origin[0] + f64::from(cloud.points[0][0]) - 870_000.001).abs() < 1e-5);
        assert!((cloud.origin[1] + f64::from(cloud.points[0][1]) - 6_618_000.002).abs() < 1e-5);
    }
}
