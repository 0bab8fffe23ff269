//! How far each voxel is from the labels of a class, along the surfaces and not across their edges.

use ndarray::aview2;

use super::grid::Grid;
use super::segments::{Traits, contrast};
use crate::algorithms::geometry::distance;
use crate::algorithms::graph::{Graph, Partition};

/// The side of a patch, in voxels. Ways between patches are as good as ways between voxels, and far fewer.
const PATCH_SIDE: f32 = 6.0;
/// The length in voxels that a contrast of 1 adds to a way.
const EDGE_LENGTH: f32 = 50.0;
/// Ways count as this much longer, so that a label does not overrule the forest around itself.
const NEAR: f32 = 10.0;
/// Longer ways say no more than one of this length.
const FAR: f32 = 500.0;
const POWER: f32 = 0.25;

/// Small parts of segments, and the lengths of the ways between those that touch.
pub(super) struct Patches {
    pub partition: Partition,
    ways: Graph,
}

impl Patches {
    pub fn new(grid: &Grid, graph: &Graph, segments: &Partition, traits: &[Traits]) -> Self {
        let key = |(centre, &segment): (&[f32; 3], &u32)| {
            (
                centre.map(|x| (x / (PATCH_SIDE * grid.side)).floor()),
                segment,
            )
        };
        let keys: Vec<_> = grid
            .centres
            .iter()
            .zip(segments.segment_of())
            .map(key)
            .collect();
        let partition = Partition::components(graph, |a, b| keys[a] == keys[b]);
        let (centres, traits) = (means(&partition, &grid.centres), means(&partition, traits));
        let ways = partition.segment_graph(graph).reweighted(|a, b| {
            distance(centres[a], centres[b]) / grid.side
                + EDGE_LENGTH * contrast(&traits[a], &traits[b])
        });
        Self { partition, ways }
    }

    /// A factor for each patch, which falls slowly with the way to the nearest of the `labelled` voxels.
    pub fn nearness(&self, labelled: &[usize]) -> Vec<f32> {
        let starts = labelled
            .iter()
            .map(|&voxel| self.partition.segment_of()[voxel] as usize);
        let ways = self.ways.distances(starts, FAR);
        ways.into_iter()
            .map(|way| (way + NEAR).powf(-POWER))
            .collect()
    }
}

fn means<const N: usize>(partition: &Partition, values: &[[f32; N]]) -> Vec<[f32; N]> {
    let means = partition.means(aview2(values));
    let rows = means.rows().into_iter();
    rows.map(|row| std::array::from_fn(|column| row[column] as f32))
        .collect()
}
