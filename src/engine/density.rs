//! How densely a scan covers its surfaces.

use std::f32::consts::PI;

use glam::Vec3;
use rayon::prelude::*;

use crate::cloud::Point;
use crate::support::random::mix;
use crate::support::simd::{LANES, at_most, vectorised};

/// A smaller cloud says too little.
const MIN_POINTS: usize = 1000;
/// About how many points have their surroundings measured.
const PROBES: usize = 128;
/// Enough to reach from one scan line to the next.
const NEIGHBOURS: usize = 32;

/// The median number of points per square metre of surface around a point, whatever the order of the `points`.
pub fn density(points: &[Point]) -> Option<f32> {
    if points.len() < MIN_POINTS {
        return None;
    }
    let stride = (points.len() / PROBES) as u64;
    let hash = |point: &Point| {
        point
            .iter()
            .fold(0, |hash, value| mix(hash ^ u64::from(value.to_bits())))
    };
    let mut probes: Vec<_> = points
        .par_iter()
        .filter(|point| hash(point) % stride == 0)
        .collect();
    probes.sort_unstable_by_key(|point| hash(point));
    probes.dedup();
    let mut squared_radii: Vec<_> = (probes.into_par_iter())
        .map(|&probe| {
            vectorised(
                #[inline(always)]
                || squared_radius(points, probe),
            )
        })
        .filter(|radius| radius.is_finite())
        .collect();
    squared_radii.sort_unstable_by(f32::total_cmp);
    let median = squared_radii.get(squared_radii.len() / 2)?;
    Some(NEIGHBOURS as f32 / (PI * median)).filter(|density| density.is_normal())
}

/// For so few probes, a pass over all points is quicker than building a tree. Copies of the probe do not count.
#[inline(always)]
fn squared_radius(points: &[Point], probe: Point) -> f32 {
    let mut nearest = [f32::INFINITY; NEIGHBOURS];
    for chunk in points.chunks(LANES) {
        let mut distances = [0.0; LANES];
        for (distance, &point) in distances.iter_mut().zip(chunk) {
            *distance = Vec3::from(point).distance_squared(probe.into());
        }
        if at_most(&distances, nearest[NEIGHBOURS - 1]) == 0 {
            continue;
        }
        for distance in distances.into_iter().filter(|&distance| distance > 0.0) {
            let rank = nearest.partition_point(|&other| other <= distance);
            if rank < NEIGHBOURS {
                nearest[rank..].rotate_right(1);
                nearest[rank] = distance;
            }
        }
    }
    nearest[NEIGHBOURS - 1]
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::support::random::generator;

    #[test]
    fn a_wall_has_its_points_per_square_metre_in_any_order() {
        let mut random = generator(0, "density test", 0);
        let mut point = |_| {
            [
                random.random_range(0.0..20.0),
                0.0,
                random.random_range(0.0..10.0),
            ]
        };
        let mut wall = Vec::from_iter((0..10_000).map(&mut point));
        let found = density(&wall).unwrap();
        assert!((45.0..55.0).contains(&found), "{found}");
        wall.reverse();
        assert_eq!(density(&wall), Some(found));
        assert_eq!(
            [density(&wall[..10]), density(&[[1.0; 3]; 2000])],
            [None; 2]
        );
    }
}
