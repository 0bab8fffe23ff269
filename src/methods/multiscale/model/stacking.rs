//! Lays the storeys of a building side by side, so that each looks like the one floor that a model's features assume.

use std::borrow::Cow;

use super::attributes::Attributes;
use super::pyramid::Level;
use crate::algorithms::geometry::GeometryError;
use crate::cloud::Point;
use crate::methods::multiscale::storeys::{above_ground, into_storeys};

/// In metres: the finest voxels on which floors are looked for, and the gap between storeys.
const MIN_SIDE: f32 = 0.0315;
const GAP: f32 = 20.0;

/// The `points`, with each upper storey moved aside and down. A scan of one storey stays as it is.
pub fn unstacked<'a>(
    points: &'a [Point],
    attributes: &[Attributes],
    side: f32,
) -> Result<Cow<'a, [Point]>, GeometryError> {
    let level = Level::new(points, attributes, side.max(MIN_SIDE))?;
    let from_lowest = above_ground(&level.centres, level.side)?;
    let normal_z = |voxel: usize| level.neighbourhoods[voxel].fit.normal[2].abs();
    let (heights, storeys) = into_storeys(&level.centres, level.side, &from_lowest, normal_z)?;
    let Some(top @ 1..) = storeys.iter().copied().max() else {
        return Ok(points.into());
    };
    let mut floors = vec![0.0; top as usize + 1];
    for (voxel, &storey) in storeys.iter().enumerate() {
        floors[storey as usize] =
            (from_lowest[voxel] - heights[voxel]).max(floors[storey as usize]);
    }
    // The width leaves out stray points, which may be kilometres away.
    let mut along = Vec::from_iter(level.centres.iter().map(|centre| centre[0]));
    along.sort_unstable_by(f32::total_cmp);
    let strays = along.len() / 1000;
    let pitch = along[along.len() - 1 - strays] - along[strays] + GAP;
    let moved = |(&[x, y, z], &voxel): (&Point, &u32)| {
        let storey = storeys[voxel as usize];
        [x + storey as f32 * pitch, y, z - floors[storey as usize]]
    };
    Ok(points
        .iter()
        .zip(&level.voxel_of_child)
        .map(moved)
        .collect())
}
