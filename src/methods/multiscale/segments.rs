//! Nested segments of similar voxels, objects that stand on the ground, and the features of both.

use rayon::prelude::*;

use super::features::{Eigenfeatures, Features, mean, min_max};
use super::grid::{Appearance, Grid};
use super::scales::Scale;
use crate::algorithms::geometry::{Fit, distance};
use crate::algorithms::graph::{Graph, Partition, merge_regions};
use crate::support::collections::gather;

/// The cost of a cut edge for the finest segments. It is low, because they should seldom span two classes.
const CUT_STRENGTH: f32 = 0.02;
/// In voxels: how far above the ground an object begins, and the widest gap within it.
const OBJECT_GAP: f32 = 2.5;

/// What changes at the edge of a surface: its shape, normal, height and appearance.
pub(super) type Descriptor = [f32; 11];

/// The squared difference of two voxels' descriptors.
pub(super) fn contrast(one: &Descriptor, other: &Descriptor) -> f32 {
    one.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum()
}

/// The normal comes from the finest scale, to keep edges sharp, and the shape from the next, where it is steadier.
pub(super) fn descriptors(
    grid: &Grid,
    [finest, next]: [&Scale; 2],
    heights: &[f32],
    appearance: &[Appearance],
) -> Vec<Descriptor> {
    grid.map(|voxel| {
        let shape = next.around(voxel).eigenfeatures;
        let [x, y, z] = finest.around(voxel).fit.normal;
        let flatness = 0.5 * (1.0 - shape.linearity) * (1.0 - shape.scattering);
        let [brightness, red, yellow, intensity, passed, _] = appearance[voxel];
        [
            shape.linearity,
            shape.scattering,
            z.abs() * (1.0 - shape.linearity),
            // Twice the normal's heading, which is the same for either sign.
            flatness * (x * x - y * y),
            flatness * 2.0 * x * y,
            grid.clearance(heights[voxel]),
            2.0 * brightness,
            2.0 * red,
            2.0 * yellow,
            0.5 * intensity,
            0.5 * passed,
        ]
    })
}

/// Fine, middle and coarse segments.
pub(super) fn segments(graph: &Graph, descriptors: &[Descriptor]) -> [Partition; 3] {
    merge_regions(
        graph,
        descriptors,
        [1.0, 4.0, 16.0].map(|x| x * CUT_STRENGTH),
    )
}

/// The ground, and each connected thing above it.
pub(super) fn objects(grid: &Grid, graph: &Graph, heights: &[f32]) -> Partition {
    let gap = OBJECT_GAP * grid.side;
    Partition::components(graph, |a, b| {
        (heights[a] > gap) == (heights[b] > gap) && distance(grid.centres[a], grid.centres[b]) < gap
    })
}

/// Gives each row the shape, size, height and mean descriptor of its part of `partition`.
pub(super) fn describe(
    grid: &Grid,
    (partition, part_of_row): (&Partition, &[u32]),
    heights: &[f32],
    descriptors: &[Descriptor],
    features: &mut Features,
) {
    let measure = |members: &Vec<u32>| {
        let voxels = members.iter().map(|&voxel| voxel as usize);
        let fit = Fit::of(voxels.clone().map(|voxel| grid.centres[voxel]));
        let flat = voxels.clone().map(|voxel| grid.centres[voxel]);
        let [length, width, _] = Fit::of(flat.map(|[x, y, _]| [x, y, 0.0])).spread;
        let [low, high] = min_max(voxels.clone().map(|voxel| heights[voxel]));
        let lengths = [
            4.0 * length,
            4.0 * width,
            8.0 * fit.spread[2],
            low.max(0.0),
            high.max(0.0),
            high - low,
        ];
        let [a, b, c, d, e, f] = lengths.map(|length| grid.log_length(length));
        let sizes = [a, b, c, d, e, f, (voxels.len() as f32).ln()];
        let descriptor = mean(voxels.map(|voxel| descriptors[voxel]));
        ((Eigenfeatures::of(&fit).values(), sizes), descriptor)
    };
    let ((shapes, sizes), descriptors): ((Vec<_>, Vec<_>), Vec<_>) =
        partition.groups(0..).par_iter().map(measure).unzip();
    features.add(1.0, &gather(&shapes, part_of_row));
    features.add(1.0, &gather(&sizes, part_of_row));
    features.add(1.0, &gather(&descriptors, part_of_row));
}
