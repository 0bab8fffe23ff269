//! Patches: the small parts of segments that are classified. There are about a tenth as many as voxels.

use rayon::prelude::*;

use super::features::mean;
use super::grid::Grid;
use crate::algorithms::graph::{Graph, Partition};
use crate::cloud::Point;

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
    pub fn new(grid: &Grid, graph: &Graph, segments: &Partition) -> Self {
        let segment_of = segments.segment_of();
        let cube =
            |voxel: usize| grid.centres[voxel].map(|x| (x / (PATCH_SIDE * grid.side)).floor());
        let keys = grid.map(|voxel| (cube(voxel), segment_of[voxel]));
        let pieces = Partition::components(graph, |a, b| keys[a] == keys[b]);

        let (members, contacts) = (pieces.groups(0..), pieces.segment_graph(graph));
        let segment = |piece: usize| segment_of[members[piece][0] as usize];
        let size = |piece: usize| (members[piece].len(), piece);
        let host = |piece: usize| {
            let hosts = contacts.neighbours(piece).filter(|&(other, _)| {
                size(piece).0 < MIN_VOXELS
                    && size(other) > size(piece)
                    && segment(other) == segment(piece)
            });
            hosts.max_by(|a, b| a.1.total_cmp(&b.1)).map(|host| host.0)
        };
        let hosts: Vec<_> = (0..members.len()).into_par_iter().map(host).collect();
        let joined = |a: usize, b: usize| hosts[a] == Some(b) || hosts[b] == Some(a);
        let partition = pieces.coarsened(&Partition::components(&contacts, joined));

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
        patches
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
