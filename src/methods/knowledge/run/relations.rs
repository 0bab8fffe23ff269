//! Spatial relations between segments: contact, nearness and distance.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::algorithms::geometry::{Cells, GeometryError, KdTree, Surface, distance};
use crate::cloud::Point;
use crate::support::collections::sorted_unique;

/// A new segment gets at most this many relations of one kind, so that their number is never quadratic.
const MAX_RELATED: usize = 64;

/// The segments that have a neighbour within `gap` of `voxels`, the one with the most contacts first.
pub fn touching(
    surface: &Surface,
    gap: f32,
    voxels: &[u32],
    segment_of: impl Fn(u32) -> Option<u32>,
) -> Vec<u32> {
    let mut segments = Vec::new();
    for &voxel in voxels {
        for &other in surface.neighbours(voxel) {
            segments.extend(segment_of(other).filter(|_| surface.is_within(voxel, other, gap)));
        }
    }
    most_frequent(segments)
}

/// The share of `voxels` that have a neighbour within `gap` that `is_other`.
pub fn contact(surface: &Surface, gap: f32, voxels: &[u32], is_other: impl Fn(u32) -> bool) -> f64 {
    let touches = |&&voxel: &&u32| {
        let mut neighbours = surface.neighbours(voxel).iter();
        neighbours.any(|&other| is_other(other) && surface.is_within(voxel, other, gap))
    };
    voxels.iter().filter(touches).count() as f64 / voxels.len() as f64
}

/// The segments that have a voxel in the `cells` around `voxels`.
pub fn near(cells: &Cells, voxels: &[u32], segment_of: impl Fn(u32) -> Option<u32>) -> Vec<u32> {
    let own = sorted_unique(voxels.iter().map(|&voxel| cells.cell_of(voxel as usize)));
    let around = sorted_unique(own.into_iter().flat_map(|cell| cells.around(cell)));
    let members = around.into_iter().flat_map(|cell| cells.members(cell));
    most_frequent(members.filter_map(|&voxel| segment_of(voxel)).collect())
}

/// The ordered pairs of `centroids` that are within `range` horizontally, with their distances.
pub fn distances(centroids: &[Point], range: f32) -> Result<Vec<([u32; 2], f32)>, GeometryError> {
    let projected: Vec<_> = centroids.iter().map(|&[x, y, _]| [x, y, 0.0]).collect();
    let tree = KdTree::new(&projected)?;
    let mut pairs = vec![Vec::new(); projected.len()];
    tree.for_each_neighbourhood(
        MAX_RELATED + 1,
        pairs.par_iter_mut(),
        || (),
        |(), neighbours, pairs| {
            for other in neighbours.iter().skip(1) {
                let pair = [&neighbours[0], other].map(|end| tree.order()[end.rank as usize]);
                let length = distance(projected[pair[0] as usize], projected[pair[1] as usize]);
                pairs.extend((length <= range).then_some((pair, length)));
            }
        },
    );
    Ok(pairs.concat())
}

fn most_frequent(mut segments: Vec<u32>) -> Vec<u32> {
    segments.sort_unstable();
    let mut runs: Vec<_> = segments.chunk_by(u32::eq).collect();
    runs.sort_by_key(|run| Reverse(run.len()));
    runs.iter().take(MAX_RELATED).map(|run| run[0]).collect()
}
