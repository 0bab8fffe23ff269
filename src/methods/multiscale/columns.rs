//! Features of what is above and below a voxel, within its storey.

use rayon::prelude::*;

use super::features::{Features, min_max};
use super::grid::Grid;
use crate::algorithms::geometry::Cells;

/// The widths of the columns in voxels, and whether their stacks are measured.
const WIDTHS: [(f32, bool); 4] = [(1.0, false), (3.0, true), (9.0, true), (27.0, false)];
/// A vertical gap of this many voxels ends a stack.
const GAP: f32 = 5.0;

pub(super) fn describe(grid: &Grid, storeys: &[u32], features: &mut Features) {
    // The storeys are laid far apart, so that each has its own columns.
    let spacing = 3.0 * WIDTHS[WIDTHS.len() - 1].0 * grid.side;
    let in_plan = |(&[x, y, _], &storey): (&[f32; 3], &u32)| [x, y, storey as f32 * spacing];
    let plan = Vec::from_iter(grid.centres.iter().zip(storeys).map(in_plan));
    for (width, has_stacks) in WIDTHS {
        let columns = Cells::new(&plan, width * grid.side);
        describe_extent(grid, &columns, features);
        if has_stacks {
            describe_stacks(grid, &columns, features);
        }
    }
}

/// The lowest and highest voxels, and how many there are, in a column and the eight around it.
fn describe_extent(grid: &Grid, columns: &Cells, features: &mut Features) {
    let z = |voxel: usize| grid.centres[voxel][2];
    let all = || (0..columns.count()).into_par_iter();
    let heights = |column| {
        columns
            .members(column)
            .iter()
            .map(|&voxel| z(voxel as usize))
    };
    let own: Vec<_> = all().map(|column| min_max(heights(column))).collect();
    let block = |column| {
        let add = |([low, high], size): ([f32; 2], usize), other: usize| {
            (
                [low.min(own[other][0]), high.max(own[other][1])],
                size + columns.members(other).len(),
            )
        };
        let ([low, high], size) = columns.around(column).fold((own[column], 0), add);
        (
            [low, high],
            [grid.log_length(high - low), (size as f32).ln()],
        )
    };
    let (extents, sizes): (Vec<_>, Vec<_>) = all().map(block).unzip();
    features.add(|voxel| grid.log_length(z(voxel) - extents[columns.cell_of(voxel)][0]));
    features.add(|voxel| grid.log_length(extents[columns.cell_of(voxel)][1] - z(voxel)));
    features.add_by_group(&sizes, |voxel| columns.cell_of(voxel));
}

/// The height of the contiguous vertical stack that a voxel is in, and the gap under it: a pole has the one, a wire the other.
fn describe_stacks(grid: &Grid, columns: &Cells, features: &mut Features) {
    let stacks = |column| {
        let members = columns.members(column).iter();
        let mut heights = Vec::from_iter(members.map(|&voxel| grid.centres[voxel as usize][2]));
        heights.sort_unstable_by(f32::total_cmp);
        let mut below = heights[0];
        let measure = |stack: &[f32]| {
            let (bottom, top) = (stack[0], stack[stack.len() - 1]);
            let gap = bottom - std::mem::replace(&mut below, top);
            (
                top,
                [top - bottom, gap].map(|length| grid.log_length(length)),
            )
        };
        let stacks = heights.chunk_by(|low, high| high - low < GAP * grid.side);
        stacks.map(measure).collect()
    };
    let stacks: Vec<Vec<_>> = (0..columns.count()).into_par_iter().map(stacks).collect();
    for measure in 0..2 {
        features.add(|voxel| {
            let stacks = &stacks[columns.cell_of(voxel)];
            stacks[stacks.partition_point(|&(top, _)| top < grid.centres[voxel][2])].1[measure]
        });
    }
}
