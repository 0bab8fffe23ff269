//! The depth filter and the street plane filter of the paper.

use rayon::prelude::*;

use super::plane::Plane;
use super::{DepthBuffer, ProjectedPoint};
use crate::algorithms::geometry::Cells;
use crate::cloud::{Image, Point, Viewpoint, pixels_of};
use crate::support::random::generator;

/// The paper's window in pixels, and its margin in metres.
const WINDOW: usize = 20;
const MARGIN: f32 = 0.1;
/// The pixels of a square of this side share one window.
const WINDOW_STEP: usize = 4;
const WINDOW_TRIALS: usize = 12;

/// The paper's height above the street, in metres.
const CLEARANCE: f32 = 0.5;
/// A long street is no plane, so each square of this side has its own.
const STREET_TILE: f32 = 20.0;
const STREET_TRIALS: usize = 100;
/// The limits on the sample of ground points to which a plane is fitted.
const MIN_SAMPLE: usize = 50;
const MAX_SAMPLE: usize = 2000;
/// The cosine of the steepest street, 20°.
const MIN_NORMAL_Z: f32 = 0.94;

/// For each of the `points`, whether it lies in the dominant plane of the visible points in the window around
/// it. One that is not `asked` about passes, and so does one whose window has no plane.
pub fn in_majority_depth(
    viewpoint: &Viewpoint,
    points: &[ProjectedPoint],
    asked: &[bool],
) -> Vec<bool> {
    let buffer = DepthBuffer::new(viewpoint, points, |_| 0.0);
    let square_of = |point: &ProjectedPoint| point.pixel.map(|at| at / WINDOW_STEP);
    let squares = viewpoint.size.map(|side| side.div_ceil(WINDOW_STEP));
    let mut is_needed = Image::filled(squares, false);
    for (point, &is_asked) in points.iter().zip(asked) {
        is_needed[square_of(point)] |= is_asked;
    }
    let fit = |(index, &is_needed): (usize, &bool)| {
        is_needed.then_some(())?;
        let square = [index % squares[0], index / squares[0]];
        let middle = square.map(|at| at * WINDOW_STEP + WINDOW_STEP / 2);
        let first = middle.map(|at| at.saturating_sub(WINDOW / 2));
        let sides =
            [0, 1].map(|axis| (middle[axis] + WINDOW / 2).min(viewpoint.size[axis]) - first[axis]);
        let shown =
            pixels_of(sides).filter_map(|[x, y]| buffer.shown([first[0] + x, first[1] + y]));
        let window: Vec<_> = shown.map(|index| points[index].in_camera).collect();
        let mut random = generator(0, "depth filter", index as u64);
        Plane::ransac(&window, MARGIN, WINDOW_TRIALS, &mut random)
    };
    let planes = Image {
        size: squares,
        pixels: is_needed.pixels.par_iter().enumerate().map(fit).collect(),
    };
    let passes = |(point, &is_asked): (&ProjectedPoint, &bool)| {
        let holds = |plane: Plane| plane.height_of(point.in_camera).abs() <= MARGIN;
        !is_asked || planes[square_of(point)].is_none_or(holds)
    };
    points.iter().zip(asked).map(passes).collect()
}

/// The `points` on, or up to half a metre above, the plane of those that are taken for ground.
pub fn on_street_plane(points: &[Point], is_ground: impl Fn(usize) -> bool + Sync) -> Vec<u32> {
    let from_above: Vec<_> = points.iter().map(|&[x, y, _]| [x, y, 0.0]).collect();
    let tiles = Cells::new(&from_above, STREET_TILE);
    let low_in = |tile: usize| {
        let members = tiles.members(tile).iter().copied();
        let ground = members.clone().filter(|&point| is_ground(point as usize));
        let mut ground: Vec<_> = ground.map(|point| points[point as usize]).collect();
        // The order of the input must not matter.
        ground.sort_unstable_by_key(|point| point.map(f32::to_bits));

        let step = ground.len().div_ceil(MAX_SAMPLE).max(1);
        let sample: Vec<_> = ground.into_iter().step_by(step).collect();
        let mut random = generator(0, "street plane", tile as u64);
        let plane = Plane::ransac(&sample, MARGIN, STREET_TRIALS, &mut random)
            .filter(|plane| sample.len() >= MIN_SAMPLE && plane.normal[2] >= MIN_NORMAL_Z);
        members.filter(move |&point| {
            let height = plane.map(|plane| plane.height_of(points[point as usize]));
            height.is_some_and(|height| (-MARGIN..=CLEARANCE).contains(&height))
        })
    };
    let low = (0..tiles.count()).into_par_iter().flat_map_iter(low_in);
    low.collect()
}
