//! Heights above the ground or, indoors, above the floor of each voxel's own storey. Saved models depend on them.

use super::grid::Grid;
use super::scales::Scale;
use crate::algorithms::geometry::{
    GeometryError, Terrain, heights_above_ground, measure_from_own_storey,
};
use crate::cloud::Point;
use crate::support::collections::sorted_unique;

/// The minimum clear height of a storey, in metres.
const HEADROOM: f32 = 2.0;
/// The normals of floors and ceilings are within 30° of the vertical.
const MIN_NORMAL_Z: f32 = 0.87;

/// From the heights [`above_ground`] to the height of each voxel, and the number of its storey, which is 0 outdoors.
pub(super) fn heights_and_storeys(
    grid: &Grid,
    finest: &Scale,
    above_ground: Vec<f32>,
) -> Result<(Vec<f32>, Vec<u32>), GeometryError> {
    if !grid.is_indoors {
        return Ok((above_ground, vec![0; grid.centres.len()]));
    }
    let normal_z = |voxel: usize| finest.around(voxel).eigenfeatures.normal_z;
    into_storeys(&grid.centres, grid.side, &above_ground, normal_z)
}

fn terrain(side: f32) -> Terrain {
    Terrain {
        side: 5.0 * side,
        slope: 0.3,
        step: 1.5 * side,
    }
}

/// The height above the lowest ground of each of the `centres` of voxels of this `side`.
pub(super) fn above_ground(centres: &[Point], side: f32) -> Result<Vec<f32>, GeometryError> {
    heights_above_ground(centres, |_| true, terrain(side))
}

/// From those heights to each voxel's height within its storey, and the number of that storey.
pub(super) fn into_storeys(
    centres: &[Point],
    side: f32,
    above_ground: &[f32],
    normal_z: impl Fn(usize) -> f32,
) -> Result<(Vec<f32>, Vec<u32>), GeometryError> {
    let mut heights = above_ground.to_vec();
    let is_level = |voxel: u32| normal_z(voxel as usize) >= MIN_NORMAL_Z;
    measure_from_own_storey(&mut heights, centres, is_level, terrain(side), HEADROOM)?;

    // The floor under each voxel, in steps of a quarter of the headroom. Adjacent steps are one storey.
    let floor_of =
        |voxel: usize| (4.0 * (above_ground[voxel] - heights[voxel]) / HEADROOM).round() as i32;
    let floors = sorted_unique((0..heights.len()).map(floor_of));
    let tops = Vec::from_iter(
        floors
            .chunk_by(|a, b| a + 1 == *b)
            .map(|storey| storey[storey.len() - 1]),
    );
    let storey_of = |voxel| tops.partition_point(|&top| top < floor_of(voxel)) as u32;
    let storeys = (0..heights.len()).map(storey_of).collect();
    Ok((heights, storeys))
}
