//! Tells an indoor scan from an outdoor one by casting rays, whatever the number and the arrangement of its rooms.

use std::f32::consts::TAU;

use glam::Vec3;
use rayon::prelude::*;

use crate::algorithms::geometry::floor;
use crate::cloud::Point;
use crate::support::collections::sorted_unique;
use crate::support::random::mix;

/// About how many points cast rays.
const PROBES: usize = 512;
/// The side of the cells of the occupancy grid, in metres. It closes the gaps between the points of a wall.
const CELL: f32 = 0.25;
/// Rise over run. Rays clear most slopes, and still meet the walls of a room that has no ceiling.
const RAY_SLOPE: f32 = 0.5;
/// Horizontal distances in metres. A ray starts clear of its own surface, and reaches across a room but not a street.
const START: f32 = 0.75;
const REACH: f32 = 7.0;
/// On the tuning scenes the share is 80% to 90% indoors, and at most 40% outdoors.
const MIN_ENCLOSED_SHARE: f32 = 0.55;

/// Whether most of the `points` are enclosed: they face another surface a few metres away.
pub(super) fn is_indoors(points: &[Point]) -> bool {
    let cells: Vec<_> = points.par_iter().map(|&p| cell_hash(p, CELL)).collect();
    let cells = sorted_unique(cells);
    let is_occupied = |at: Vec3| cells.binary_search(&cell_hash(at.into(), CELL)).is_ok();

    // Probes and their headings follow from positions, so the order of the points has no effect.
    let stride = points.len().div_ceil(PROBES) as u64;
    let keyed = points.par_iter().map(|point| point.map(f32::to_bits));
    let keyed = keyed.map(|bits| (hash(bits.map(u64::from)), bits));
    let probes: Vec<_> = keyed.filter(|(key, _)| key % stride == 0).collect();
    let cast = |(key, bits): (u64, [u32; 3])| {
        let (sin, cos) = (TAU * key as f32 / u64::MAX as f32).sin_cos();
        let origin = Vec3::from(bits.map(f32::from_bits));
        let direction = Vec3::new(cos, sin, RAY_SLOPE);
        // The sign of the surface's normal is unknown, so the ray goes both ways.
        let hits = |run: f32| {
            [run, -run]
                .iter()
                .any(|&run| is_occupied(origin + run * direction))
        };
        let runs = (1..).map(|step| START + step as f32 * CELL / 2.0);
        // A ray that starts in foliage or along its own surface says nothing.
        (!hits(START)).then(|| runs.take_while(|&run| run < REACH).any(hits))
    };
    let probes = sorted_unique(probes).into_par_iter();
    let is_enclosed: Vec<_> = probes.filter_map(cast).collect();
    let enclosed = is_enclosed.iter().filter(|&&is| is).count();
    enclosed as f32 > MIN_ENCLOSED_SHARE * is_enclosed.len() as f32
}

/// A hash of the cube of this `side` that holds `point`.
pub(super) fn cell_hash(point: Point, side: f32) -> u64 {
    hash(point.map(|x| floor((x / side).into()) as u64))
}

fn hash(values: [u64; 3]) -> u64 {
    values.iter().fold(0, |hash, value| mix(hash ^ value))
}
