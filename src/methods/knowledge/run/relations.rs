//! Which segments touch, lie near, or stand at what distance from each other.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::scan::Scan;
use super::settings::{LENGTH, of_scene};
use crate::algorithms::geometry::{Cells, GeometryError, KdTree, distance, in_input_order};
use crate::cloud::Point;
use crate::methods::knowledge::ontology::{Expression, Rule};
use crate::methods::knowledge::terms::kb;
use crate::methods::knowledge::{Graph, KnowledgeError};

/// A new segment gets at most this many relations of one kind, so that none is quadratic.
const MAX_RELATED: usize = 64;

/// Finds the segments around a segment.
pub struct Surroundings<'a> {
    scan: &'a Scan,
    touching_gap: f32,
    /// Left out if no class asks what is near.
    near_cells: Option<Cells>,
}

impl<'a> Surroundings<'a> {
    pub fn new(graph: &Graph, scan: &'a Scan, rules: &[Rule]) -> Result<Self, KnowledgeError> {
        let asks_near = |part: &Expression| part.property() == Some(&kb("isNear"));
        let side = of_scene(graph, "nearDistance", LENGTH, 1.0)? as f32;
        Ok(Self {
            scan,
            touching_gap: of_scene(graph, "touchingGap", LENGTH, 0.5)? as f32,
            near_cells: rules
                .iter()
                .any(|rule| rule.definition.contains(&asks_near))
                .then(|| Cells::new(scan.surface.points(), side)),
        })
    }

    /// The owners of the neighbours of `voxels`, the one with the most contacts first.
    pub fn touching(&self, voxels: &[u32], other_owner: impl Fn(u32) -> Option<u32>) -> Vec<u32> {
        let (surface, mut owners) = (&self.scan.surface, Vec::new());
        for &voxel in voxels {
            for &other in surface.neighbours(voxel) {
                owners.extend(
                    other_owner(other)
                        .filter(|_| surface.is_within(voxel, other, self.touching_gap)),
                );
            }
        }
        commonest_first(owners)
    }

    /// The owners of the voxels in the cubes around `voxels`.
    pub fn near(&self, voxels: &[u32], other_owner: impl Fn(u32) -> Option<u32>) -> Vec<u32> {
        let Some(cells) = &self.near_cells else {
            return Vec::new();
        };
        let own = distinct(voxels.iter().map(|&voxel| cells.cell_of(voxel as usize)));
        let around = distinct(own.into_iter().flat_map(|cell| cells.around(cell)));
        let members = around.into_iter().flat_map(|cell| cells.members(cell));
        commonest_first(members.filter_map(|&voxel| other_owner(voxel)).collect())
    }
}

/// For each of `centroids`, the others within `range` as seen from above, with their distances.
pub fn distances(centroids: &[Point], range: f32) -> Result<Vec<Vec<(u32, f32)>>, GeometryError> {
    let places: Vec<_> = centroids.iter().map(|&[x, y, _]| [x, y, 0.0]).collect();
    let tree = KdTree::new(&places)?;
    let mut by_rank = vec![Vec::new(); places.len()];
    tree.for_each_neighbourhood(
        MAX_RELATED + 1,
        by_rank.par_iter_mut(),
        || (),
        |(), neighbours, found| {
            let [own, others @ ..] = neighbours else {
                return;
            };
            let apart =
                |rank: u32| distance(tree.point(own.rank as usize), tree.point(rank as usize));
            let others = others
                .iter()
                .map(|other| (tree.order()[other.rank as usize], apart(other.rank)));
            found.extend(others.filter(|&(_, apart)| apart <= range));
        },
    );
    let ranks = in_input_order(tree.order(), &Vec::from_iter(0..places.len()));
    Ok(ranks
        .into_iter()
        .map(|rank| std::mem::take(&mut by_rank[rank]))
        .collect())
}

pub fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items
}

fn commonest_first(mut owners: Vec<u32>) -> Vec<u32> {
    owners.sort_unstable();
    let mut runs: Vec<_> = owners.chunk_by(u32::eq).collect();
    runs.sort_by_key(|run| Reverse(run.len()));
    runs.iter().take(MAX_RELATED).map(|run| run[0]).collect()
}
