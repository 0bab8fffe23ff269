//! The ground under a scene. Hills are subtracted first, and a slope filter finds the ground in what is left.
//! An aerial survey has a filter of its own.

mod columns;
mod densification;
mod filter;
mod interpolation;
mod relief;
mod seeds;
mod spline;
mod storeys;
#[cfg(test)]
mod tests;
mod vertical;

use glam::Vec3;
use rayon::prelude::*;

pub use columns::Terrain;
pub use densification::densify_ground;
pub use filter::slope_filter;
use relief::SmoothColumns;
pub use storeys::measure_from_own_storey;
use vertical::upright_rotation;

use super::{GeometryError, Surface};
use crate::cloud::Point;

/// The height of each point above the ground, on hills too. Only points that `may_be_ground` can carry it.
pub fn heights_above_ground(
    points: &[Point],
    may_be_ground: impl Fn(u32) -> bool,
    terrain: Terrain,
) -> Result<Vec<f32>, GeometryError> {
    match SmoothColumns::new(points, terrain)?.relief()? {
        Some(relief) => slope_filter(&relief.flatten(points), may_be_ground, terrain),
        None => slope_filter(points, may_be_ground, terrain),
    }
}

/// Moves `points` so that their walls are vertical and their ground is level, or returns `None` if they already are.
///
/// `surface` has a subsample of them, such as their voxels.
pub fn level_scene(
    points: &[Point],
    surface: &Surface,
    terrain: Terrain,
) -> Result<Option<Vec<Point>>, GeometryError> {
    let ground = SmoothColumns::new(surface.points(), terrain)?;
    let Some(rotation) = upright_rotation(surface, ground.mean_normal()) else {
        return Ok(ground.relief()?.map(|relief| relief.flatten(points)));
    };
    let rotate = |points: &[Point]| -> Vec<Point> {
        let rotated = points.par_iter().map(|&point| rotation * Vec3::from(point));
        rotated.map(Point::from).collect()
    };
    let relief = SmoothColumns::new(&rotate(surface.points()), terrain)?.relief()?;
    let upright = rotate(points);
    Ok(relief
        .map(|relief| relief.flatten(&upright))
        .or(Some(upright)))
}
