//! Checks that a cloud is in metres and has z up, where its file does not say. They refuse only plain cases.

use std::collections::HashMap;

use rayon::prelude::*;

use super::error::MethodError;
use crate::algorithms::geometry::{Surface, distance};
use crate::cloud::{Cloud, Point};
use crate::support::collections::trimmed_range;

/// The points that the checks look at. A smaller cloud says too little to be refused.
const SAMPLE: usize = 4096;
const MIN_POINTS: usize = 1000;
/// Few scanned walls are this many metres high, and few sparse scans are this small.
const LARGE: f32 = 200.0;
/// The points whose spacing is measured.
const PROBES: usize = 32;
const NORMAL_NEIGHBOURS: usize = 10;
/// A normal points along an axis if it is within about 25° of it.
const MIN_ALIGNMENT: f32 = 0.9;
/// The heights of ordinary rooms, in metres.
const ROOM_HEIGHTS: std::ops::Range<f32> = 2.0..4.5;

/// Refuses a cloud whose lengths make no sense for a method that works at the scale of `radius` metres.
pub fn check_units(cloud: &Cloud, radius: f32) -> Result<(), MethodError> {
    if cloud.frame.has_known_units || cloud.points.len() < MIN_POINTS {
        return Ok(());
    }
    let sample = evenly(&cloud.points, SAMPLE);
    let [x, y, z] = [0, 1, 2].map(|axis| extent(&sample, axis).1);
    let (size, large) = (x.max(y).max(z), LARGE * radius.max(1.0));
    let evidence = if size > 0.0 && size < radius / 2.0 {
        format!("it is only {size:.3} across")
    } else if size > large && is_mostly_isolated(&cloud.points, 2.0 * radius) {
        format!(
            "it is {size:.0} across, and most points have no other within {}",
            2.0 * radius
        )
    } else if z > large && share_in_walls(&sample, size / 64.0, large) > 0.2 {
        format!("its walls are over {large} high")
    } else {
        return Ok(());
    };
    Err(MethodError::Unsuitable(format!(
        "the cloud does not seem to be in metres: {evidence}. Give its units with --units mm, cm, ft, us-ft or m, or with `units` in its catalogue entry"
    )))
}

/// Refuses a cloud whose ground or floor is at right angles to y.
pub fn check_vertical(cloud: &Cloud) -> Result<(), MethodError> {
    // Map coordinates always have z up.
    let is_georeferenced = cloud.origin[..2].iter().all(|value| value.abs() > 1e5);
    if cloud.frame.has_known_up || is_georeferenced || cloud.points.len() < MIN_POINTS {
        return Ok(());
    }
    let sample = evenly(&cloud.points, SAMPLE);
    let [(_, along_x), (low, along_y), (_, along_z)] = [0, 1, 2].map(|axis| extent(&sample, axis));
    if along_y >= along_x.min(along_z) {
        return Ok(());
    }
    let surface = Surface::new(sample.clone(), NORMAL_NEIGHBOURS)?;
    let facing = |axis: usize| {
        let faces =
            |&(_, index): &(&Point, u32)| surface.patch(index).normal[axis].abs() > MIN_ALIGNMENT;
        Vec::from_iter(
            sample
                .iter()
                .zip(0..)
                .filter(faces)
                .map(|(point, _)| point[1]),
        )
    };
    let (facing_y, facing_z) = (facing(1), facing(2).len() as f32);
    let low_count = facing_y
        .iter()
        .filter(|&&y| y < low + along_y / 2.0)
        .count() as f32;
    let count = facing_y.len() as f32;
    // Open ground lies at one end of the vertical, with some roofs above it.
    // A corridor or a street with z up has walls at both ends of y.
    let is_ground = low_count > 0.85 * count && count > 1.5 * facing_z
        || !(0.15..0.6).contains(&(low_count / count)) && count > 4.0 * facing_z;
    let is_room =
        ROOM_HEIGHTS.contains(&along_y) && along_z > ROOM_HEIGHTS.end && count > 1.2 * facing_z;
    if count > 0.3 * sample.len() as f32 && (is_ground || is_room) {
        return Err(MethodError::Unsuitable(
            "the cloud does not seem to have z up: its largest flat surfaces face along y. Say which is up with --up y or --up z, or with `up` in its catalogue entry".to_owned(),
        ));
    }
    Ok(())
}

fn evenly(points: &[Point], count: usize) -> Vec<Point> {
    points
        .iter()
        .step_by(points.len().div_ceil(count))
        .copied()
        .collect()
}

/// The start and the length of the `points` along `axis`, without the outermost 1% at each end.
fn extent(points: &[Point], axis: usize) -> (f32, f32) {
    let mut values = Vec::from_iter(points.iter().map(|point| point[axis]));
    let [low, high] = trimmed_range(&mut values, points.len() / 100);
    (low, high - low)
}

/// Whether most points have no other within `reach`.
fn is_mostly_isolated(points: &[Point], reach: f32) -> bool {
    // A file tends to store neighbours together, so each search starts at its own point.
    let has_neighbour = |&index: &usize| {
        let mut others = points[index..].iter().chain(&points[..index]);
        others.any(|&other| other != points[index] && distance(other, points[index]) < reach)
    };
    let probes = (0..PROBES)
        .into_par_iter()
        .map(|probe| probe * points.len() / PROBES);
    probes.filter(has_neighbour).count() < PROBES / 2
}

/// The share of `points` in columns of this `side` that are higher than `height`, and much higher than wide.
fn share_in_walls(points: &[Point], side: f32, height: f32) -> f32 {
    let mut columns = HashMap::new();
    for &[x, y, z] in points {
        let (low, high, count) = columns
            .entry([x, y].map(|at| (at / side).floor() as i64))
            .or_insert((z, z, 0));
        (*low, *high, *count) = (z.min(*low), z.max(*high), *count + 1);
    }
    let walls = columns
        .values()
        .filter(|(low, high, _)| high - low > height.max(4.0 * side));
    walls.map(|&(.., count)| count).sum::<usize>() as f32 / points.len() as f32
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::support::random::generator;

    /// Rectangles, each as a corner, a size, and a number of points.
    type Faces = &'static [([f64; 3], [f64; 3], usize)];
    const YARD: Faces = &[
        ([0., 0., 0.], [20., 20., 0.], 6400),
        ([0., 20., 0.], [20., 0., 6.], 3200),
    ];
    const ROOM: Faces = &[
        ([0., 0., 0.], [6., 5., 0.], 3000),
        ([0., 0., 3.], [6., 5., 0.], 3000),
        ([0., 0., 0.], [6., 0., 3.], 1800),
        ([0., 5., 0.], [6., 0., 3.], 1800),
        ([0., 0., 0.], [0., 5., 3.], 1500),
    ];
    const CORRIDOR: Faces = &[
        ([0., 0., 0.], [30., 2., 0.], 2000),
        ([0., 0., 0.], [30., 0., 3.], 3000),
        ([0., 2., 0.], [30., 0., 3.], 3000),
    ];
    const CANYON: Faces = &[
        ([0., 0., 0.], [90., 12., 0.], 2000),
        ([0., 0., 0.], [90., 0., 40.], 4000),
        ([0., 12., 0.], [90., 0., 40.], 3000),
    ];
    const AERIAL: Faces = &[
        ([0., 0., 0.], [300., 200., 0.], 35_000),
        ([0., 200., 20.], [300., 100., 0.], 15_000),
    ];

    fn cloud(faces: Faces, place: impl Fn([f64; 3]) -> [f64; 3]) -> Cloud {
        let mut random = generator(0, "plausibility test", 0);
        let mut points = Vec::new();
        for &(corner, size, count) in faces {
            let mut point =
                |_| place([0, 1, 2].map(|axis| corner[axis] + size[axis] * random.random::<f64>()));
            points.extend((0..count).map(&mut point));
        }
        Cloud::from_coordinates(&points)
    }

    #[test]
    fn scans_in_metres_with_z_up_pass() {
        for faces in [YARD, ROOM, CORRIDOR, CANYON, AERIAL] {
            let cloud = cloud(faces, |point| point);
            check_units(&cloud, 1.0).unwrap();
            check_vertical(&cloud).unwrap();
        }
    }

    #[test]
    fn other_units_are_refused_unless_they_are_known_or_the_radius_suits_them() {
        for (faces, scale) in [
            (YARD, 1000.0),
            (YARD, 100.0),
            (ROOM, 100.0),
            (AERIAL, 0.001),
        ] {
            let mut cloud = cloud(faces, |point| point.map(|at| at * scale));
            assert!(
                check_units(&cloud, 1.0)
                    .unwrap_err()
                    .to_string()
                    .contains("--units")
            );
            check_units(&cloud, scale as f32).unwrap();
            cloud.frame.has_known_units = true;
            check_units(&cloud, 1.0).unwrap();
        }
    }

    #[test]
    fn y_up_is_refused_unless_the_vertical_is_known() {
        for faces in [YARD, ROOM, AERIAL] {
            let mut cloud = cloud(faces, |[x, y, z]| [x, z, -y]);
            assert!(
                check_vertical(&cloud)
                    .unwrap_err()
                    .to_string()
                    .contains("--up")
            );
            cloud.frame.has_known_up = true;
            check_vertical(&cloud).unwrap();
        }
    }
}
