//! The segmentation algorithms, on shapes whose answer is known.

use std::f32::consts::TAU;

use rand::Rng;
use rand::seq::SliceRandom;

use super::*;
use crate::cloud::Point;
use crate::support::random::generator;

/// `columns` × `rows` points, placed by their coordinates on a grid of 10 cm.
fn sheet(columns: u16, rows: u16, place: impl Fn(f32, f32) -> Point) -> Vec<Point> {
    let cells = (0..columns).flat_map(|u| (0..rows).map(move |v| (u, v)));
    cells
        .map(|(u, v)| place(0.1 * f32::from(u), 0.1 * f32::from(v)))
        .collect()
}

/// A floor of 900 points, then a wall of 600 along its edge.
fn corner() -> (Surface, Vec<u32>) {
    let points = [
        sheet(30, 30, |u, v| [u, v, 0.0]),
        sheet(30, 20, |u, v| [u, -0.1, v + 0.1]),
    ];
    (
        Surface::new(points.concat(), 9).unwrap(),
        (0..1500).collect(),
    )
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

    let mut random = generator(0, "voxel test", 0);
    let mut points: Vec<Point> = (0..5000)
        .map(|_| [(); 3].map(|()| random.random_range(-2.0..2.0)))
        .collect();
    let before = Voxels::new(&points, 0.7).centres;
    points.shuffle(&mut random);
    assert_eq!(Voxels::new(&points, 0.7).centres, before);
}

#[test]
fn a_slope_has_its_normal_and_spacing_and_no_roughness() {
    let (sin, cos) = 30_f32.to_radians().sin_cos();
    let surface = Surface::new(sheet(21, 21, |u, v| [u * cos, v, u * sin]), 21).unwrap();
    let middle = surface.patch(220);
    assert!((tilt(middle.normal) - 30.0).abs() < 0.01);
    assert!((middle.spacing - 0.1).abs() < 0.015);
    assert!(middle.roughness < 1e-4 && middle.noise < 1e-4 && middle.linearity < 0.01);
}

#[test]
fn two_sides_of_a_turned_box_give_its_footprint() {
    let sides = [
        sheet(41, 1, |u, _| [u, 0.0, 0.0]),
        sheet(1, 19, |_, v| [0.0, v, 0.0]),
    ]
    .concat();
    for turn in [0.0_f32, 0.4, 1.3, 2.9] {
        let (sin, cos) = turn.sin_cos();
        let [length, width] = footprint(
            sides
                .iter()
                .map(|&[x, y, z]| [cos * x - sin * y, sin * x + cos * y, z]),
        );
        assert!(
            (length - 4.0).abs() < 0.15 && (width - 1.8).abs() < 0.15,
            "{length} × {width}"
        );
    }
}

#[test]
fn the_ground_follows_a_hill_under_a_roof_and_past_a_stray_return() {
    let hill = |x: f32| 0.15 * x;
    let mut points = sheet(200, 100, |x, y| [x, y, hill(x)]);
    let is_under_roof = |[x, y, _]: Point| (8.0..12.0).contains(&x) && (4.0..6.0).contains(&y);
    points
        .iter_mut()
        .filter(|point| is_under_roof(**point))
        .for_each(|point| point[2] += 1.5);
    points.push([3.05, 3.05, -5.0]);
    let terrain = Terrain {
        side: 0.5,
        slope: 0.2,
        step: 0.1,
    };
    let heights = heights_above_ground(&points, |_| true, terrain).unwrap();
    for (&point, height) in points.iter().zip(heights) {
        let tolerance = if is_under_roof(point) { 0.3 } else { 0.2 };
        assert!(
            (height - (point[2] - hill(point[0]))).abs() < tolerance,
            "{point:?}: {height}"
        );
    }
}

#[test]
fn planes_and_smooth_regions_part_a_wall_from_the_floor() {
    let (surface, all) = corner();
    let planes = surface.planes(&all, 0.3, 20.0, 0.03, 50);
    assert_eq!(planes.len(), 2);
    for mut groups in [planes, surface.smooth_regions(&all, 0.3, 5.0)] {
        groups.retain(|group| group.len() > 500);
        assert_eq!(groups.len(), 2);
        assert!(
            groups
                .iter()
                .all(|group| group.iter().all(|&point| (point < 900) == (group[0] < 900)))
        );
    }
    assert_eq!(sizes(&surface.smooth_regions(&all, 0.3, 90.0)), [1500]);
}

#[test]
fn colour_parts_a_plane_and_supervoxels_tile_it() {
    let (surface, all) = corner();
    let colours: Vec<_> = (0..1500)
        .map(|point| [if point < 300 { 200.0 } else { 50.0 }; 3])
        .collect();
    assert_eq!(
        sizes(&surface.colour_regions(&all[..900], 0.3, &colours, 10.0)),
        [600, 300]
    );
    assert_eq!(
        sizes(&surface.supervoxels(&all[..900], 0.3, 90.0, 0.99)),
        [100; 9]
    );
}

#[test]
fn lines_do_not_jump_to_a_parallel_one() {
    let surface = Surface::new(sheet(50, 2, |u, v| [u, 3.5 * v, 0.0]), 4).unwrap();
    let all: Vec<_> = (0..100).collect();
    assert_eq!(sizes(&surface.lines(&all, 0.5, 20.0)), [50, 50]);
    assert_eq!(sizes(&surface.lines(&all, 0.5, 90.0)), [100]);
}

#[test]
fn clusters_join_within_the_gap_even_beside_a_dense_spot() {
    let mut points = sheet(20, 1, |u, _| [3.0 * u, 0.0, 0.0]);
    points.extend(vec![[0.0; 3]; 50_000]);
    points.extend(sheet(5, 5, |u, v| [u, v, 2.0]));
    assert_eq!(
        sizes(&euclidean_clusters(&points, 0.5).unwrap()),
        [50_020, 25]
    );
    assert!(euclidean_clusters(&[], 0.5).unwrap().is_empty());
}

#[test]
fn a_cylinder_is_found_under_its_canopy_and_a_wall_is_not() {
    let post = sheet(10, 30, |u, z| {
        [0.1 * (TAU * u).cos(), 0.1 * (TAU * u).sin(), z + 0.01]
    });
    let canopy = sheet(30, 30, |x, y| [x - 1.5, y - 1.5, 3.1]);
    let wall = sheet(30, 30, |x, z| [x, 4.0, z]);
    let found = upright_cylinders(&[post, canopy, wall].concat(), 0.3, 0.5, 0.3).unwrap();
    assert_eq!(sizes(&found), [300]);
    assert!(found[0].iter().all(|&point| point < 300));
}
