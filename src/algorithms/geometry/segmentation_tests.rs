//! The segmentation algorithms, on shapes whose answer is known.

use std::f32::consts::TAU;

use rand::seq::SliceRandom;

use super::tests::uniform_points;
use super::*;
use crate::cloud::Point;
use crate::support::random::generator;

/// `columns` × `rows` points, placed by their coordinates on a grid of 10 cm.
fn grid(columns: u16, rows: u16, place: impl Fn(f32, f32) -> Point) -> Vec<Point> {
    let cells = (0..columns).flat_map(|u| (0..rows).map(move |v| (u, v)));
    let points = cells.map(|(u, v)| place(0.1 * f32::from(u), 0.1 * f32::from(v)));
    points.collect()
}

/// A floor of 900 points, then a wall of 600 along its edge.
fn corner() -> (Surface, Vec<u32>) {
    let mut points = grid(30, 30, |u, v| [u, v, 0.0]);
    points.extend(grid(30, 20, |u, v| [u, -0.1, v + 0.1]));
    (Surface::new(points, 9).unwrap(), (0..1500).collect())
}

fn sizes(groups: &Groups) -> Vec<usize> {
    let mut sizes: Vec<_> = groups.iter().map(Vec::len).collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    sizes
}

#[test]
fn voxels_hold_means_and_ignore_the_order_of_the_points() {
    let voxels = Voxels::new(&[[0.25, 0.25, 0.0], [5.5, 0.0, 0.0], [0.75, 0.5, 0.0]], 1.0);
    assert_eq!(voxels.centres, [[0.5, 0.375, 0.0], [5.5, 0.0, 0.0]]);
    assert_eq!(voxels.means(|point| [point as f32]), [[1.0], [1.0]]);

    let mut points = uniform_points(0, 5000, 2.0);
    let before = Voxels::new(&points, 0.7).centres;
    points.shuffle(&mut generator(0, "voxel test", 0));
    assert_eq!(Voxels::new(&points, 0.7).centres, before);
}

#[test]
fn a_slope_has_its_normal_and_spacing_and_no_roughness() {
    let (sin, cos) = 30_f32.to_radians().sin_cos();
    let surface = Surface::new(grid(21, 21, |u, v| [u * cos, v, u * sin]), 21).unwrap();
    let middle = surface.patch(220);
    assert!((tilt(middle.normal) - 30.0).abs() < 0.01);
    assert!((middle.spacing - 0.1).abs() < 0.015);
    assert!(middle.roughness < 1e-4 && middle.noise < 1e-4 && middle.linearity < 0.01);
}

#[test]
fn two_sides_of_a_rotated_box_give_its_footprint() {
    let mut sides = grid(41, 1, |u, _| [u, 0.0, 0.0]);
    sides.extend(grid(1, 19, |_, v| [0.0, v, 0.0]));
    for angle in [0.0, 0.4, 1.3, 2.9] {
        let rotate = |&point: &Point| glam::Vec3::from(point).rotate_z(angle).into();
        let [length, width] = footprint(sides.iter().map(rotate));
        assert!((length - 4.0).abs() < 0.15, "{length}");
        assert!((width - 1.8).abs() < 0.15, "{width}");
    }
}

#[test]
fn the_ground_follows_a_hill_under_a_roof_and_past_a_stray_return() {
    let hill = |x: f32| 0.15 * x;
    let mut points = grid(200, 100, |x, y| [x, y, hill(x)]);
    let is_under_roof = |[x, y, _]: Point| (8.0..12.0).contains(&x) && (4.0..6.0).contains(&y);
    for point in points.iter_mut().filter(|point| is_under_roof(**point)) {
        point[2] += 1.5;
    }
    points.push([3.05, 3.05, -5.0]);
    let terrain = Terrain {
        side: 0.5,
        slope: 0.2,
        step: 0.1,
    };
    let heights = heights_above_ground(&points, |_| true, terrain).unwrap();
    for (&point, height) in points.iter().zip(heights) {
        let tolerance = if is_under_roof(point) { 0.3 } else { 0.2 };
        let error = height - (point[2] - hill(point[0]));
        assert!(error.abs() < tolerance, "{point:?}: {height}");
    }
}

#[test]
fn planes_and_smooth_regions_separate_a_wall_from_the_floor() {
    let (surface, all) = corner();
    let planes = surface.planes(&all, 0.3, 20.0, 0.03, 50);
    assert_eq!(planes.len(), 2);
    for mut groups in [planes, surface.smooth_regions(&all, 0.3, 5.0)] {
        groups.retain(|group| group.len() > 500);
        assert_eq!(groups.len(), 2);
        let is_pure = |group: &Vec<u32>| group.iter().all(|&p| (p < 900) == (group[0] < 900));
        assert!(groups.iter().all(is_pure));
    }
    assert_eq!(sizes(&surface.smooth_regions(&all, 0.3, 90.0)), [1500]);
}

#[test]
fn colour_splits_a_plane_and_supervoxels_tile_it() {
    let (surface, all) = corner();
    let colours = [vec![[200.0; 3]; 300], vec![[50.0; 3]; 1200]].concat();
    let by_colour = surface.colour_regions(&all[..900], 0.3, &colours, 10.0);
    assert_eq!(sizes(&by_colour), [600, 300]);
    let supervoxels = surface.supervoxels(&all[..900], 0.3, 90.0, 0.99);
    assert_eq!(sizes(&supervoxels), [100; 9]);
}

#[test]
fn lines_do_not_jump_to_a_parallel_one() {
    let surface = Surface::new(grid(50, 2, |u, v| [u, 3.5 * v, 0.0]), 4).unwrap();
    let all: Vec<_> = (0..100).collect();
    assert_eq!(sizes(&surface.lines(&all, 0.5, 20.0)), [50, 50]);
    assert_eq!(sizes(&surface.lines(&all, 0.5, 90.0)), [100]);
}

#[test]
fn clusters_join_within_the_gap_even_beside_a_dense_spot() {
    let mut points = grid(20, 1, |u, _| [3.0 * u, 0.0, 0.0]);
    points.extend(vec![[0.0; 3]; 50_000]);
    points.extend(grid(5, 5, |u, v| [u, v, 2.0]));
    let clusters = euclidean_clusters(&points, 0.5).unwrap();
    assert_eq!(sizes(&clusters), [50_020, 25]);
    assert!(euclidean_clusters(&[], 0.5).unwrap().is_empty());
}

#[test]
fn a_cylinder_is_found_under_its_canopy_and_a_wall_is_not() {
    let post = grid(10, 30, |u, z| {
        [0.1 * (TAU * u).cos(), 0.1 * (TAU * u).sin(), z + 0.01]
    });
    let canopy = grid(30, 30, |x, y| [x - 1.5, y - 1.5, 3.1]);
    let wall = grid(30, 30, |x, z| [x, 4.0, z]);
    let found = upright_cylinders(&[post, canopy, wall].concat(), 0.3, 0.5, 0.3).unwrap();
    assert_eq!(sizes(&found), [300]);
    assert!(found[0].iter().all(|&point| point < 300));
}
