//! Lays the storeys of a building side by side, so that each looks like the one floor that a model's features assume.

use std::borrow::Cow;

use super::attributes::Attributes;
use super::pyramid::Base;
use crate::algorithms::geometry::GeometryError;
use crate::cloud::Point;
use crate::methods::multiscale::storeys::into_storeys;
use crate::support::collections::trimmed_range;

/// In metres: the finest voxels on which floors are looked for, and the gap between storeys.
const MIN_SIDE: f32 = 0.0315;
const GAP: f32 = 20.0;

/// Moves each upper storey of the `points` aside and down. A scan of one storey stays as it is.
///
/// It looks for floors on a [`Base`], which it returns if that is still the one of these points and this `side`.
pub fn unstack(
    points: &mut Cow<[Point]>,
    attributes: &[Attributes],
    side: f32,
) -> Result<Option<Base>, GeometryError> {
    let base = Base::new(points, attributes, side.max(MIN_SIDE))?;
    let (level, from_lowest) = (&base.level, &base.heights);
    let normal_z = |voxel: usize| level.neighbourhoods[voxel].fit.normal[2].abs();
    let (heights, storeys) = into_storeys(&level.centres, level.side, from_lowest, normal_z)?;
    let Some(top @ 1..) = storeys.iter().copied().max() else {
        return Ok((level.side == side).then_some(base));
    };
    let mut floors = vec![0.0; top as usize + 1];
    for (voxel, &storey) in storeys.iter().enumerate() {
        floors[storey as usize] =
            (from_lowest[voxel] - heights[voxel]).max(floors[storey as usize]);
    }
    // The width leaves out stray points, which may be kilometres away.
    let mut along = Vec::from_iter(level.centres.iter().map(|centre| centre[0]));
    let [low, high] = trimmed_range(&mut along, level.len() / 1000);
    let pitch = high - low + GAP;
    let moved = |(&[x, y, z], &voxel): (&Point, &u32)| {
        let storey = storeys[voxel as usize];
        [x + storey as f32 * pitch, y, z - floors[storey as usize]]
    };
    *points = points
        .iter()
        .zip(&level.voxel_of_child)
        .map(moved)
        .collect();
    Ok(None)
}
