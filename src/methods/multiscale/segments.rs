//! Segments of similar voxels, objects that stand on the ground, and the features of both.

use rayon::prelude::*;

use super::features::{Eigenfeatures, Features, min_max};
use super::grid::{Appearance, Grid};
use super::scales::Scale;
use crate::algorithms::geometry::{Fit, distance};
use crate::algorithms::graph::{Graph, GraphError, Partition, cut_pursuit};

/// The cost of a cut edge. It is low, because a segment should seldom span two classes.
const CUT_STRENGTH: f64 = 0.02;
/// In voxels: how far above the ground an object begins, and the widest gap within it.
const OBJECT_GAP: f32 = 2.5;

/// What changes at the edge of a surface: linearity, scattering, the normal's z, height, colour and intensity.
pub(super) type Descriptor = [f32; 8];

/// The squared difference of two voxels' descriptors.
pub(super) fn contrast(one: &Descriptor, other: &Descriptor) -> f32 {
    one.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum()
}

/// The normal comes from the finest scale, to keep edges sharp, and the shape from the next, where it is steadier.
pub(super) fn descriptors(
    grid: &Grid,
    [finest, next]: [&Scale; 2],
    heights: &[f32],
    appearance: &Appearance,
) -> Vec<Descriptor> {
    let of_voxel = |voxel: usize| {
        let (coarse, fine) = (next.eigenfeatures(voxel), finest.eigenfeatures(voxel));
        let channel = |values: Option<&Vec<f32>>| values.map_or(0.0, |values| values[voxel]);
        let colour = |index: usize| 2.0 * channel(appearance.colour.get(index));
        [
            coarse.linearity,
            coarse.scattering,
            fine.normal_z * (1.0 - coarse.linearity),
            (heights[voxel] / (3.0 * grid.side)).clamp(0.0, 1.0),
            colour(0),
            colour(1),
            colour(2),
            0.5 * channel(appearance.intensity.as_ref()),
        ]
    };
    (0..heights.len()).into_par_iter().map(of_voxel).collect()
}

pub(super) fn segments(graph: &Graph, descriptors: &[Descriptor]) -> Result<Partition, GraphError> {
    cut_pursuit(graph, descriptors, CUT_STRENGTH)
}

/// The ground, and each connected thing above it.
pub(super) fn objects(grid: &Grid, graph: &Graph, heights: &[f32]) -> Partition {
    let gap = OBJECT_GAP * grid.side;
    Partition::components(graph, |a, b| {
        (heights[a] > gap) == (heights[b] > gap) && distance(grid.centres[a], grid.centres[b]) < gap
    })
}

/// Gives each voxel the shape, size, height and mean descriptor of its part of `partition`.
pub(super) fn describe(
    grid: &Grid,
    partition: &Partition,
    heights: &[f32],
    descriptors: &[Descriptor],
    features: &mut Features,
) {
    let members = partition.groups(0..);
    let measure = |members: &Vec<u32>| {
        let voxels = members.iter().map(|&voxel| voxel as usize);
        let fit = Fit::of(voxels.clone().map(|voxel| grid.centres[voxel]));
        let [length, width, _] =
            Fit::of(voxels.clone().map(|voxel| grid.plan_position(voxel))).spread;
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
        (Eigenfeatures::of(&fit).values(), sizes)
    };
    let (eigenfeatures, sizes): (Vec<_>, Vec<_>) = members.par_iter().map(measure).unzip();
    let part_of = |voxel: usize| partition.segment_of()[voxel] as usize;
    features.add_by_group(&eigenfeatures, part_of);
    features.add_by_group(&sizes, part_of);
    for means in partition.means(ndarray::aview2(descriptors)).columns() {
        if means.iter().any(|&mean| mean != 0.0) {
            features.add(|voxel| means[part_of(voxel)] as f32);
        }
    }
}
