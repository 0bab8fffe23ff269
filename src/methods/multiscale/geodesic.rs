//! Geodesic distances from the labels of a class: along surfaces, with a penalty for crossing edges.

use ndarray::aview2;

use super::grid::Grid;
use super::segments::{Descriptor, contrast};
use crate::algorithms::geometry::distance;
use crate::algorithms::graph::{Graph, Partition};

/// The side of a patch, in voxels. Paths between patches are as good as paths between voxels, and far cheaper.
const PATCH_SIDE: f32 = 6.0;
/// The length in voxels that a contrast of 1 adds to a path.
const EDGE_LENGTH: f32 = 50.0;
/// Added to every length, so that a label does not overrule the forest around itself.
const OFFSET: f32 = 10.0;
/// Longer paths count as this long.
const MAX_LENGTH: f32 = 500.0;
const POWER: f32 = 0.25;

/// Small parts of segments, and the distances between those that touch.
pub(super) struct Patches {
    pub partition: Partition,
    paths: Graph,
}

impl Patches {
    pub fn new(
        grid: &Grid,
        graph: &Graph,
        segments: &Partition,
        descriptors: &[Descriptor],
    ) -> Self {
        let cube = |centre: &[f32; 3]| centre.map(|x| (x / (PATCH_SIDE * grid.side)).floor());
        let cubes = grid.centres.iter().map(cube);
        let keys: Vec<_> = cubes.zip(segments.segment_of()).collect();
        let partition = Partition::components(graph, |a, b| keys[a] == keys[b]);
        let (centres, descriptors) = (
            means(&partition, &grid.centres),
            means(&partition, descriptors),
        );
        let paths = partition.segment_graph(graph).reweighted(|a, b| {
            distance(centres[a], centres[b]) / grid.side
                + EDGE_LENGTH * contrast(&descriptors[a], &descriptors[b])
        });
        Self { partition, paths }
    }

    /// A factor for each patch, which falls slowly with the distance to the nearest of the `labelled` voxels.
    pub fn nearness(&self, labelled: &[usize]) -> Vec<f32> {
        let patch_of = |&voxel: &usize| self.partition.segment_of()[voxel] as usize;
        let lengths = self
            .paths
            .distances(labelled.iter().map(patch_of), MAX_LENGTH);
        let factor = |length: f32| (length + OFFSET).powf(-POWER);
        lengths.into_iter().map(factor).collect()
    }
}

fn means<const N: usize>(partition: &Partition, values: &[[f32; N]]) -> Vec<[f32; N]> {
    let means = partition.means(aview2(values));
    let rows = means.rows().into_iter();
    rows.map(|row| std::array::from_fn(|column| row[column] as f32))
        .collect()
}
