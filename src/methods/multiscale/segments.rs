//! Segments of like voxels, objects that stand on the ground, and the features of both.

use rayon::prelude::*;

use super::features::{Features, Shape, ends};
use super::grid::{Appearance, Grid};
use super::scales::Scale;
use crate::algorithms::geometry::{Fit, GeometryError, Terrain, distance, heights_above_ground};
use crate::algorithms::graph::{Graph, GraphError, Partition, cut_pursuit};

/// The cost of a cut edge. It is low, because a segment should seldom span two classes.
const CUT_STRENGTH: f64 = 0.02;
/// In voxels: how far above the ground an object begins, and the widest gap within it.
const OBJECT_GAP: f32 = 2.5;

/// What changes at the edge of a surface: linearity, scattering, levelness, clearance, colour and intensity.
pub(super) type Traits = [f32; 8];

/// The squared difference of two voxels' traits.
pub(super) fn contrast(one: &Traits, other: &Traits) -> f32 {
    one.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum()
}

/// The height of each voxel above the ground or the floor.
pub(super) fn heights(grid: &Grid) -> Result<Vec<f32>, GeometryError> {
    let terrain = Terrain {
        side: 5.0 * grid.side,
        slope: 0.3,
        step: 1.5 * grid.side,
    };
    heights_above_ground(&grid.centres, |_| true, terrain)
}

/// The normal comes from the finest scale, to keep edges sharp, and the shape from the next, where it is steadier.
pub(super) fn traits(
    grid: &Grid,
    [finest, next]: [&Scale; 2],
    heights: &[f32],
    appearance: &Appearance,
) -> Vec<Traits> {
    let of_voxel = |voxel: usize| {
        let Shape {
            linearity,
            scattering,
            ..
        } = next.shape(voxel);
        let colour = |channel: usize| {
            appearance
                .colour
                .get(channel)
                .map_or(0.0, |values| 2.0 * values[voxel])
        };
        [
            linearity,
            scattering,
            finest.shape(voxel).levelness * (1.0 - linearity),
            (heights[voxel] / (3.0 * grid.side)).clamp(0.0, 1.0),
            colour(0),
            colour(1),
            colour(2),
            appearance
                .intensity
                .as_ref()
                .map_or(0.0, |values| 0.5 * values[voxel]),
        ]
    };
    (0..heights.len()).into_par_iter().map(of_voxel).collect()
}

pub(super) fn segments(graph: &Graph, traits: &[Traits]) -> Result<Partition, GraphError> {
    cut_pursuit(graph, traits, CUT_STRENGTH)
}

/// The ground, and each connected thing above it.
pub(super) fn objects(grid: &Grid, graph: &Graph, heights: &[f32]) -> Partition {
    let gap = OBJECT_GAP * grid.side;
    Partition::components(graph, |a, b| {
        (heights[a] > gap) == (heights[b] > gap) && distance(grid.centres[a], grid.centres[b]) < gap
    })
}

/// Gives each voxel the shape, size, height and mean traits of its part of `partition`.
pub(super) fn describe(
    grid: &Grid,
    partition: &Partition,
    heights: &[f32],
    traits: &[Traits],
    features: &mut Features,
) {
    let members = partition.groups(0..);
    let measure = |members: &Vec<u32>| {
        let voxels = members.iter().map(|&voxel| voxel as usize);
        let fit = Fit::of(voxels.clone().map(|voxel| grid.centres[voxel]));
        let [length, width, _] = Fit::of(voxels.clone().map(|voxel| grid.flat(voxel))).spread;
        let [low, high] = ends(voxels.clone().map(|voxel| heights[voxel]));
        let lengths = [
            4.0 * length,
            4.0 * width,
            8.0 * fit.spread[2],
            low.max(0.0),
            high.max(0.0),
            high - low,
        ];
        let [a, b, c, d, e, f] = lengths.map(|length| grid.soften(length));
        (
            Shape::of(&fit).values(),
            [a, b, c, d, e, f, (voxels.len() as f32).ln()],
        )
    };
    let (shapes, sizes): (Vec<_>, Vec<_>) = members.par_iter().map(measure).unzip();
    let part_of = |voxel: usize| partition.segment_of()[voxel] as usize;
    features.add_by_group(&shapes, part_of);
    features.add_by_group(&sizes, part_of);
    for means in partition.means(ndarray::aview2(traits)).columns() {
        if means.iter().any(|&mean| mean != 0.0) {
            features.add(|voxel| means[part_of(voxel)] as f32);
        }
    }
}
