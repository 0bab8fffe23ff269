//! Projection on shapes whose answer is known.

use super::*;
use crate::algorithms::geometry::tests::uniform_points;
use crate::cloud::{Point, Viewpoint, pixels_of};
use crate::support::collections::sorted_unique;

/// At the origin, looking along x.
fn ahead() -> Viewpoint {
    Viewpoint::level([201, 101], 100.0, [0.0; 3], 0.0, 0.0)
}

fn project(points: &[Point]) -> Vec<ProjectedPoint> {
    Blocks::new(points, 4.0).project(points, &Lens::new(ahead()), 0.0..100.0)
}

/// A square of 41 × 41 points, with the `position` of two coordinates from -1 to 1.
fn grid(position: impl Fn(f32, f32) -> Point) -> Vec<Point> {
    let at = |step: usize| step as f32 / 20.0 - 1.0;
    let points = pixels_of([41; 2]).map(|[a, b]| position(at(a), at(b)));
    points.collect()
}

#[test]
fn a_level_camera_has_left_on_the_left_and_up_at_the_top() {
    let (eye, north) = ([1.0, 2.0, 3.0], 90_f64.to_radians());
    let lens = Lens::new(Viewpoint::level([201, 101], 100.0, eye, north, 0.0));
    let pixel = |point| lens.pixel(lens.camera_coordinates(point));
    assert_eq!(pixel([1.0, 12.0, 3.0]), Some([100, 50]));
    assert_eq!(pixel([-1.0, 12.0, 4.0]), Some([80, 40]));
    assert_eq!(pixel([1.0, -8.0, 3.0]), None);
}

#[test]
fn distortion_follows_browns_model_and_does_not_fold_back() {
    let lens = |distortion| {
        Lens::new(Viewpoint {
            size: [2001; 2],
            focal: [1000.0; 2],
            centre: [1000.0; 2],
            distortion,
            ..ahead()
        })
    };
    // r² = 0.25, so the radial factor is 0.9578125. The tangential terms are (0.011, 0.0105).
    let distorted = lens([-0.2, 0.1, 0.01, 0.02, 0.1]);
    assert_eq!(distorted.pixel([0.3, 0.4, 1.0]), Some([1298, 1394]));
    // The polynomial takes a tangent of 2 to 0.4, which would be inside the image.
    let folding = lens([-0.2, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(folding.pixel([2.0, 0.0, 1.0]), None);
}

#[test]
fn blocks_lose_no_point_that_falls_into_an_image() {
    let points = uniform_points(0, 20_000, 20.0);
    let is_inside = |&[x, y, z]: &Point| x > 0.0 && (y / x).abs() < 1.005 && (z / x).abs() < 0.505;
    let expected: Vec<_> = points.iter().map(is_inside).collect();
    let in_view = Blocks::new(&points, 4.0).in_view(&points, [ahead()].into_iter());
    assert_eq!(in_view, expected);
    let count = expected.iter().filter(|&&is| is).count();
    assert_eq!(project(&points).len(), count);
}

#[test]
fn a_wall_hides_what_is_behind_it_but_not_what_is_beside_it() {
    let mut points = vec![[20.0, 0.3, 0.3], [20.0, 15.0, 0.0]];
    points.extend(grid(|a, b| [3.0, 0.5 * a, 0.5 * b]));
    let mut projected = project(&points);
    drop_hidden(&ahead(), &mut projected);
    assert_eq!(projected.len(), points.len() - 1);
    assert!(projected.iter().all(|seen| seen.point != 0));
}

#[test]
fn the_depth_filter_keeps_a_slanted_wall_and_refuses_what_is_off_it() {
    let mut points = vec![[7.0, 0.0, 0.0], [4.0, 0.1, 0.1], [4.0, -0.1, 0.1]];
    points.extend(grid(|a, b| [5.0 + a, a, b]));
    let projected = project(&points);
    let asked: Vec<_> = projected.iter().map(|seen| seen.point != 2).collect();
    let passes = in_majority_depth(&ahead(), &projected, &asked);
    let refused = projected.iter().zip(passes).filter(|(_, passes)| !passes);
    assert_eq!(sorted_unique(refused.map(|(seen, _)| seen.point)), [0, 1]);
}

#[test]
fn the_street_filter_takes_half_a_metre_above_a_sloping_street() {
    let street = |x: f32, y: f32, height: f32| [x, y, 0.1 * x + height];
    let mut points = Vec::from([0.45, 0.55, -0.5, 3.0].map(|height| street(12.0, 12.0, height)));
    points.extend(grid(|a, b| street(10.0 + 8.0 * a, 10.0 + 8.0 * b, 0.0)));
    // The point 3 m up is wrongly taken for ground.
    let mut low = on_street_plane(&points, |point| point >= 3);
    low.sort_unstable();
    let expected = [0].into_iter().chain(4..points.len() as u32);
    assert_eq!(low, Vec::from_iter(expected));
}

#[test]
fn virtual_cameras_see_into_a_closed_room() {
    let faces = |half: f32| {
        let face = move |(axis, side): (usize, f32)| {
            grid(move |a, b| {
                let mut point = [side * half, a * half, b * half];
                point.rotate_right(axis);
                point
            })
        };
        let sides = (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]);
        sides.flat_map(face)
    };
    // A box within a box.
    let points: Vec<_> = faces(2.0).chain(faces(0.7)).collect();
    let splats = Splats {
        points: &points,
        radii: &vec![0.06; points.len()],
        pixel: 0.025,
    };
    let mut is_seen = vec![false; points.len()];
    for seen in splats.cover(2).iter().flat_map(|view| &view.visible) {
        is_seen[seen.point as usize] = true;
    }
    for part in is_seen.chunks(points.len() / 2) {
        let share = part.iter().filter(|&&is| is).count() as f32 / part.len() as f32;
        assert!(share > 0.9, "{share}");
    }
}
