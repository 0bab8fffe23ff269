//! The ground under scenes whose heights are known.

use glam::Quat;
use rand::Rng;

use super::*;
use crate::support::random::generator;

const STREET: Terrain = Terrain {
    side: 0.5,
    slope: 0.2,
    step: 0.1,
};
const INDOOR: Terrain = Terrain {
    side: 0.25,
    slope: 0.03,
    step: 0.04,
};

/// Points `spacing` apart on a rectangle of this `size`, placed by `place`.
fn grid(size: [f32; 2], spacing: f32, place: impl Fn(f32, f32) -> Point) -> Vec<Point> {
    let [columns, rows] = size.map(|length| (length / spacing) as usize);
    let coordinate = |index: usize| (index as f32 + 0.5) * spacing;
    let at = |index| place(coordinate(index / rows), coordinate(index % rows));
    (0..columns * rows).map(at).collect()
}

/// 100 × 50 m of level ground, with a car, and a hall whose flat roof is 6 m high and hides the ground.
fn town() -> Vec<Point> {
    let height = |x: f32, y: f32| match (x, y) {
        (40.0..70.0, 20.0..45.0) => 6.0,
        (20.0..24.0, 10.0..12.0) => 1.5,
        _ => 0.0,
    };
    let mut points = grid([100.0, 50.0], 0.4, |x, y| [x, y, height(x, y)]);
    points.extend(grid([30.0, 6.0], 0.2, |x, z| [40.0 + x, 20.0, z]));
    points.extend(grid([25.0, 6.0], 0.2, |y, z| [40.0, 20.0 + y, z]));
    points
}

fn raised(points: &[Point], by: impl Fn(f32, f32) -> f32) -> Vec<Point> {
    points
        .iter()
        .map(|&[x, y, z]| [x, y, z + by(x, y)])
        .collect()
}

/// Asserts that `heights` are those of the `level` points: closely on the ground, and roughly where it is hidden.
fn assert_heights(level: &[Point], heights: &[f32]) {
    for (point, height) in level.iter().zip(heights) {
        let tolerance = if point[2] > 2.0 { 1.5 } else { 0.15 };
        assert!((height - point[2]).abs() < tolerance, "{point:?}: {height}");
    }
}

#[test]
fn heights_are_the_same_on_slopes_and_hills() {
    let reliefs: [fn(f32, f32) -> f32; 5] = [
        |_, _| 0.0,
        |x, _| 0.4 * x,
        |x, y| -0.5 * x + 0.6 * y,
        |x, _| 4.0 * (x / 12.7).sin(),
        |x, y| 4.0 * (x / 12.7).cos() * (y / 12.7).sin(),
    ];
    let town = town();
    for relief in reliefs {
        assert_heights(
            &town,
            &heights_above_ground(&raised(&town, relief), |_| true, STREET).unwrap(),
        );
    }
}

#[test]
fn low_noise_does_not_pull_the_ground_down() {
    let (plain, mut random) = (
        grid([12.0, 12.0], 0.1, |x, y| [x, y, 0.0]),
        generator(0, "ground test", 0),
    );
    for (count, depth, width) in [
        (15, 30.0, 2.0),
        (20, 5.0, 0.3),
        (20, 5.0, 12.0),
        (200, 2.0, 4.0),
    ] {
        let mut points = plain.clone();
        let mut spread = |range: f32| range * random.random_range(-0.5..0.5);
        points.extend((0..count).map(|_| {
            [
                6.0 + spread(width),
                6.0 + spread(width),
                spread(1.0) - depth,
            ]
        }));
        for (slope, terrain) in [(0.0, STREET), (0.4, STREET), (0.0, INDOOR)] {
            let points = raised(&points, |x, _| slope * x);
            assert_heights(
                &plain,
                &heights_above_ground(&points, |_| true, terrain).unwrap(),
            );
        }
    }
}

#[test]
fn ground_inside_a_hedge_is_not_taken_for_noise() {
    let is_hedge = |x: f32, y: f32| (1.0..3.0).contains(&(x - 8.0).abs().max((y - 8.0).abs()));
    // The garden is a little lower than the street, so its level can only come from its own points.
    let ground = |x: f32, y: f32| {
        if (x - 8.0).abs().max((y - 8.0).abs()) < 1.0 {
            -0.3
        } else {
            0.0
        }
    };
    let mut points = grid([16.0, 16.0], 0.25, |x, y| [x, y, ground(x, y)]);
    points
        .iter_mut()
        .filter(|p| is_hedge(p[0], p[1]))
        .for_each(|p| p[2] = 1.5);
    let heights = heights_above_ground(&points, |_| true, STREET).unwrap();
    for (point, height) in points.iter().zip(heights) {
        assert!(point[2] > 0.0 || height.abs() < 0.01, "{point:?}: {height}");
    }
}

#[test]
fn a_point_far_away_costs_nothing() {
    let town = town();
    let mut points = raised(&town, |x, _| 0.4 * x);
    points.push([-6e6, -8e5, -300.0]);
    assert_heights(
        &town,
        &heights_above_ground(&points, |_| true, STREET).unwrap(),
    );
}

fn levelled(points: &[Point]) -> Option<Vec<Point>> {
    level_scene(points, &Surface::new(points.to_vec(), 16).unwrap(), STREET).unwrap()
}

#[test]
fn level_ground_and_level_terraces_are_left_alone() {
    assert_eq!(levelled(&town()), None);
    assert_eq!(
        levelled(&raised(&town(), |x, _| 4.0 * (x / 20.0).floor())),
        None
    );
}

#[test]
fn walls_are_vertical_after_levelling_a_hillside_or_a_tilted_scan() {
    let town = town();
    let rotation = Quat::from_axis_angle(Vec3::new(0.6, 0.8, 0.0), 0.38);
    let tilted = town
        .iter()
        .map(|&point| (rotation * Vec3::from(point)).into());
    for points in [raised(&town, |x, y| 0.3 * (x - y)), tilted.collect()] {
        let moved = levelled(&points).unwrap();
        // From the foot to the top of the last wall, and across the ground.
        for (from, to) in [(town.len() - 20, town.len() - 1), (0, 20_000)] {
            let span = |points: &[Point]| Vec3::from(points[to]) - Vec3::from(points[from]);
            let error = span(&moved).distance(span(&town)) / span(&town).length();
            assert!(error < 0.01, "{} is not {}", span(&moved), span(&town));
        }
    }
}

#[test]
fn each_storey_is_measured_from_its_own_floor() {
    // A large table hides the floor under it.
    let table = |x: f32, y: f32| if x < 3.0 && y < 2.0 { 0.75 } else { 0.0 };
    let room = |ceiling: f32| {
        let mut points = grid([6.0, 5.0], 0.1, |x, y| [x, y, table(x, y)]);
        points.extend(grid([6.0, 5.0], 0.1, |x, y| [x, y, ceiling]));
        points
    };
    // Three storeys, and beside them a hall as high as two.
    let rooms = [
        (0.0, 0.0, 2.8),
        (0.0, 3.0, 2.6),
        (1.0, 6.1, 2.8),
        (9.0, 0.0, 5.6),
    ];
    let (mut level, mut points) = (Vec::new(), Vec::new());
    for (shift, floor, ceiling) in rooms {
        level.extend(room(ceiling));
        points.extend(
            room(ceiling)
                .iter()
                .map(|&[x, y, z]| [x + shift, y, z + floor]),
        );
    }
    let mut heights = slope_filter(&points, |_| true, INDOOR).unwrap();
    measure_from_own_storey(&mut heights, &points, |_| true, INDOOR, 2.0).unwrap();
    for (point, height) in level.iter().zip(heights) {
        assert!((height - point[2]).abs() < 0.01, "{point:?}: {height}");
    }
}
