//! Patches: the small parts of segments that are classified. There are about a tenth as many as voxels.

use rayon::prelude::*;

use super::features::mean;
use super::grid::Grid;
use crate::algorithms::geometry::floor;
use crate::algorithms::graph::{Graph, Partition};
use crate::cloud::Point;
use crate::support::collections::scatter;

/// The side of a patch, in voxels.
const PATCH_SIDE: f32 = 5.0;
/// A piece with fewer voxels joins a neighbour in its segment.
const MIN_VOXELS: usize = 6;

pub(super) struct Patches {
    /// Of the voxels.
    pub partition: Partition,
    pub voxels: Vec<Vec<u32>>,
    pub centres: Vec<Point>,
    /// How many points each has.
    pub sizes: Vec<f32>,
}

impl Patches {
    /// Also gives the graph that joins the patches that touch.
    pub fn new(grid: &Grid, graph: &Graph, segments: &Partition) -> (Self, Graph) {
        let segment_of = segments.segment_of();
        let cube = |voxel: usize| {
            grid.centres[voxel].map(|x| floor((x / (PATCH_SIDE * grid.side)).into()) as f32)
        };
        let keys = grid.map(|voxel| (cube(voxel), segment_of[voxel]));
        let pieces = Partition::components(graph, |a, b| keys[a] == keys[b]);

        let (sizes, contacts) = (pieces.sizes(), pieces.segment_graph(graph));
        let pairs = pieces.segment_of().par_iter().zip(segment_of);
        let segment_of = scatter(
            sizes.len(),
            pairs.map(|(&piece, &segment)| (piece, segment)),
        );
        let size = |piece: usize| (sizes[piece], piece);
        let host = |piece: usize| {
            let hosts = contacts.neighbours(piece).filter(|&(other, _)| {
                size(piece).0 < MIN_VOXELS
                    && size(other) > size(piece)
                    && segment_of[other] == segment_of[piece]
            });
            hosts.max_by(|a, b| a.1.total_cmp(&b.1)).map(|host| host.0)
        };
        let joined = Partition::linked(sizes.len(), host);
        let partition = pieces.coarsened(&joined);

        let voxels = partition.groups(0..);
        let points = |voxels: &Vec<u32>| {
            let sizes = voxels.iter().map(|&voxel| grid.sizes[voxel as usize]);
            sizes.sum::<u32>() as f32
        };
        let mut patches = Self {
            partition,
            sizes: voxels.par_iter().map(points).collect(),
            voxels,
            centres: Vec::new(),
        };
        patches.centres = patches.means(|voxel| grid.centres[voxel]);
        (patches, joined.segment_graph(&contacts))
    }

    pub fn count(&self) -> usize {
        self.voxels.len()
    }

    pub fn of_voxel(&self, voxel: usize) -> usize {
        self.partition.segment_of()[voxel] as usize
    }

    /// How many voxels a patch has.
    pub fn area(&self, patch: usize) -> f32 {
        self.voxels[patch].len() as f32
    }

    /// A value for each patch.
    pub fn map<T: Send>(&self, of_patch: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
        (0..self.count()).into_par_iter().map(of_patch).collect()
    }

    /// The mean in each patch of some values of its voxels.
    pub fn means<const N: usize>(
        &self,
        of_voxel: impl Fn(usize) -> [f32; N] + Sync,
    ) -> Vec<[f32; N]> {
        self.map(|patch| {
            mean(
                self.voxels[patch]
                    .iter()
                    .map(|&voxel| of_voxel(voxel as usize)),
            )
        })
    }

    /// The part of each patch in another `partition` of the voxels.
    pub fn parts(&self, partition: &Partition) -> Vec<u32> {
        self.map(|patch| partition.segment_of()[self.voxels[patch][0] as usize])
    }
}
