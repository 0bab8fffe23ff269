//! Features of a voxel's neighbourhood, on grids whose side doubles.

use super::features::{Eigenfeatures, mean, min_max};
use super::grid::{Appearance, CHANNELS, Grid};
use crate::algorithms::geometry::{Fit, GeometryError, KdTree, Voxels, distance};
use crate::support::collections::gather;

pub(super) const NEIGHBOURS: usize = 16;

pub(super) struct Neighbourhood {
    pub fit: Fit,
    pub eigenfeatures: Eigenfeatures,
    radius: f32,
    height: f32,
    /// The mean of each channel.
    pub appearance: Appearance,
    /// The root of each channel's standard deviation.
    pub texture: Appearance,
}

/// The neighbourhoods on one grid.
pub(super) struct Scale {
    side: f32,
    /// By rank in that grid's tree.
    neighbourhoods: Vec<Neighbourhood>,
    rank_of_voxel: Vec<u32>,
}

impl Scale {
    /// The scale of the voxels themselves.
    pub fn finest(
        grid: &Grid,
        tree: &KdTree,
        nearest: &[[u32; NEIGHBOURS]],
        appearance: &[Appearance],
    ) -> Self {
        Self {
            side: grid.side,
            neighbourhoods: neighbourhoods(tree, nearest, appearance),
            rank_of_voxel: (0..grid.centres.len() as u32).collect(),
        }
    }

    /// The scale whose side is that of the voxels, doubled so many times.
    pub fn coarser(
        grid: &Grid,
        appearance: &[Appearance],
        doublings: usize,
    ) -> Result<Self, GeometryError> {
        let side = grid.side * (doublings as f32).exp2();
        let cubes = Voxels::new(&grid.centres, side);
        let tree = KdTree::new(&cubes.centres)?;
        let appearance = gather(&cubes.means(|voxel| appearance[voxel]), tree.order());
        let ranks = tree.ranks();
        Ok(Self {
            side,
            neighbourhoods: neighbourhoods(&tree, &tree.nearest(), &appearance),
            rank_of_voxel: grid.map(|voxel| ranks[cubes.cells.cell_of(voxel)]),
        })
    }

    pub fn around(&self, voxel: usize) -> &Neighbourhood {
        &self.neighbourhoods[self.rank_of_voxel[voxel] as usize]
    }

    /// The shape of the voxel's neighbourhood, and its offset in that: from the plane, vertically, and in all.
    ///
    /// Density is left out, because it tells more of the distance to the scanner than of the object.
    pub fn shape(&self, grid: &Grid, voxel: usize) -> [f32; 9] {
        let (around, centre) = (self.around(voxel), grid.centres[voxel]);
        let [a, b, c, d, e] = around.eigenfeatures.values();
        let off_plane = (around.fit.distance_to_plane(centre) / self.side + 0.02).ln();
        let lengths = [
            around.height,
            centre[2] - around.fit.centroid[2],
            distance(centre, around.fit.centroid),
        ];
        let [f, g, h] = lengths.map(|length| length / around.radius);
        [a, b, c, d, e, off_plane, f, g, h]
    }
}

/// `appearance` and the result are by rank.
fn neighbourhoods(
    tree: &KdTree,
    nearest: &[[u32; NEIGHBOURS]],
    appearance: &[Appearance],
) -> Vec<Neighbourhood> {
    tree.fit_each(nearest, |ranks, fit, radius| {
        let ranks = ranks.iter().map(|&rank| rank as usize);
        let [low, high] = min_max(ranks.clone().map(|rank| tree.point(rank)[2]));
        let values = ranks.map(|rank| appearance[rank]);
        let means = mean(values.clone());
        let squares = values.map(|x| std::array::from_fn(|i| (x[i] - means[i]).powi(2)));
        Neighbourhood {
            eigenfeatures: Eigenfeatures::of(&fit),
            fit,
            radius,
            height: high - low,
            appearance: means,
            texture: mean::<CHANNELS>(squares).map(|variance| variance.sqrt().sqrt()),
        }
    })
}
