//! Features of a voxel's neighbourhood, on grids whose side doubles.

use rayon::prelude::*;

use super::features::{Eigenfeatures, Features, min_max};
use super::grid::{Appearance, Grid};
use crate::algorithms::geometry::{Fit, GeometryError, KdTree, Voxels, distance};

const NEIGHBOURS: usize = 16;
/// On coarser scales than these, colour and intensity are those of other objects.
const SCALES_WITH_APPEARANCE: usize = 4;
const MAX_CHANNELS: usize = 4;

#[derive(Clone, Copy, Default)]
struct Neighbourhood {
    fit: Fit,
    radius: f32,
    height: f32,
    /// The mean of each channel, and the root of its standard deviation.
    channels: [[f32; 2]; MAX_CHANNELS],
}

/// The neighbourhoods on one grid.
pub(super) struct Scale {
    side: f32,
    /// By rank in that grid's tree.
    neighbourhoods: Vec<Neighbourhood>,
    /// The size of each one's own cube: in points on the finest grid, and in voxels on the others.
    sizes: Vec<u32>,
    rank_of_voxel: Vec<u32>,
    channels: usize,
}

impl Scale {
    /// The scale of the voxels themselves.
    pub fn finest(grid: &Grid, tree: &KdTree, appearance: &Appearance) -> Self {
        let channels: Vec<_> = appearance.channels().cloned().collect();
        Self {
            side: grid.side,
            neighbourhoods: neighbourhoods(tree, &channels),
            sizes: grid.sizes.clone(),
            rank_of_voxel: (0..grid.centres.len() as u32).collect(),
            channels: channels.len(),
        }
    }

    /// The scale whose side is that of the voxels, doubled so many times.
    pub fn coarser(
        grid: &Grid,
        appearance: &Appearance,
        doublings: usize,
    ) -> Result<Self, GeometryError> {
        let side = grid.side * (doublings as f32).exp2();
        let cubes = Voxels::new(&grid.centres, side);
        let tree = KdTree::new(&cubes.centres)?;
        let order = || tree.order().iter().map(|&cube| cube as usize);
        let by_rank = |channel: &Vec<f32>| {
            let means = cubes.means(|voxel| [channel[voxel]]);
            order().map(|cube| means[cube][0]).collect()
        };
        let channels = appearance
            .channels()
            .filter(|_| doublings < SCALES_WITH_APPEARANCE);
        let channels: Vec<_> = channels.map(by_rank).collect();
        let ranks = tree.ranks();
        Ok(Self {
            side,
            neighbourhoods: neighbourhoods(&tree, &channels),
            sizes: order()
                .map(|cube| cubes.cells.members(cube).len() as u32)
                .collect(),
            rank_of_voxel: (0..grid.centres.len())
                .map(|voxel| ranks[cubes.cells.cell_of(voxel)])
                .collect(),
            channels: channels.len(),
        })
    }

    pub fn eigenfeatures(&self, voxel: usize) -> Eigenfeatures {
        Eigenfeatures::of(&self.around(voxel).fit)
    }

    pub fn describe(&self, grid: &Grid, features: &mut Features) {
        let rank = |voxel: usize| self.rank_of_voxel[voxel] as usize;
        let common = |(around, &size): (&Neighbourhood, &u32)| {
            let [a, b, c, d, e] = Eigenfeatures::of(&around.fit).values();
            let log_radius = (around.radius / self.side).ln();
            let (height, log_size) = (around.height / around.radius, (size as f32).ln());
            [a, b, c, d, e, log_radius, height, log_size]
        };
        let groups = self.neighbourhoods.par_iter().zip(&self.sizes);
        let groups: Vec<_> = groups.map(common).collect();
        features.add_by_group(&groups, rank);
        for channel in 0..self.channels {
            let moments = self.neighbourhoods.iter().map(|n| n.channels[channel]);
            features.add_by_group(&Vec::from_iter(moments), rank);
        }

        // The voxel's offset in its neighbourhood: from the plane, vertically from the centroid, and in all.
        let locate = |voxel| (self.around(voxel), grid.centres[voxel]);
        features.add(|voxel| {
            let (around, centre) = locate(voxel);
            (around.fit.distance_to_plane(centre) / self.side + 0.02).ln()
        });
        features.add(|voxel| {
            let (around, centre) = locate(voxel);
            (centre[2] - around.fit.centroid[2]) / around.radius
        });
        features.add(|voxel| {
            let (around, centre) = locate(voxel);
            distance(centre, around.fit.centroid) / around.radius
        });
    }

    fn around(&self, voxel: usize) -> &Neighbourhood {
        &self.neighbourhoods[self.rank_of_voxel[voxel] as usize]
    }
}

/// `channels` and the result are by rank.
fn neighbourhoods(tree: &KdTree, channels: &[Vec<f32>]) -> Vec<Neighbourhood> {
    let mut all = vec![Neighbourhood::default(); tree.order().len()];
    tree.for_each_neighbourhood(
        NEIGHBOURS,
        all.par_iter_mut(),
        || (),
        |(), neighbours, around| {
            let ranks = neighbours.iter().map(|neighbour| neighbour.rank as usize);
            let points = ranks.clone().map(|rank| tree.point(rank));
            let [low, high] = min_max(points.clone().map(|point| point[2]));
            around.fit = Fit::of(points);
            around.radius = neighbours[neighbours.len() - 1].squared_distance.sqrt();
            around.height = high - low;
            for (moments, channel) in around.channels.iter_mut().zip(channels) {
                let values = ranks.clone().map(|rank| channel[rank]);
                let mean = values.clone().sum::<f32>() / neighbours.len() as f32;
                let variance = values.map(|value| (value - mean).powi(2)).sum::<f32>()
                    / neighbours.len() as f32;
                *moments = [mean, variance.sqrt().sqrt()];
            }
        },
    );
    all
}
