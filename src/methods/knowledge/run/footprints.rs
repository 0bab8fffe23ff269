//! Selects the voxels that lie under or over the members of a class, as the walls and chimneys of a roof do.

use rayon::prelude::*;

use crate::algorithms::geometry::{Cells, Surface, distance};

/// Those `voxels` that are within `margin` of one of the `cover` when seen from above, and at most `max_rise` higher.
pub fn within_footprint(
    surface: &Surface,
    voxels: &[u32],
    cover: &[u32],
    margin: f32,
    max_rise: f32,
) -> Vec<u32> {
    let all = [voxels, cover].concat();
    let from_above = |&voxel: &u32| {
        let [x, y, _] = surface.position(voxel);
        [x, y, 0.0]
    };
    let plan: Vec<_> = all.par_iter().map(from_above).collect();
    let cells = Cells::new(&plan, margin);
    let z = |index: u32| surface.position(all[index as usize])[2];
    // The members of a cell are in ascending order, so the cover comes last.
    let split = |cell| {
        let members = cells.members(cell);
        members.split_at(members.partition_point(|&index| (index as usize) < voxels.len()))
    };
    let covered_in = |cell| {
        let (own, _) = split(cell);
        let around = (!own.is_empty()).then(|| cells.around(cell));
        let near = Vec::from_iter(around.into_iter().flatten().map(|other| split(other).1));
        let (plan, all, z) = (&plan, &all, &z);
        let is_covered = move |&&index: &&u32| {
            near.iter().copied().flatten().any(|&other| {
                z(index) <= z(other) + max_rise
                    && distance(plan[index as usize], plan[other as usize]) <= margin
            })
        };
        own.iter()
            .filter(is_covered)
            .map(move |&index| all[index as usize])
    };
    let mut covered: Vec<_> = (0..cells.count())
        .into_par_iter()
        .flat_map_iter(covered_in)
        .collect();
    covered.par_sort_unstable();
    covered
}
