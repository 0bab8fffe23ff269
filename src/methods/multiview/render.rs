//! Virtual views of a cloud: an image of its geometry, and one of its colour if it has any.

use crate::algorithms::geometry::{Terrain, distance, heights_above_ground};
use crate::algorithms::projection::{Splats, VirtualView};
use crate::cloud::{Cloud, Image};
use crate::engine::MethodError;

use super::voxel_surface::VoxelSurface;

/// The ground's columns, its slope and its steps. Lengths are in voxels.
const GROUND: Terrain = Terrain {
    side: 4.0,
    slope: 0.2,
    step: 1.0,
};
/// The height at which its channel is full, in voxels.
const MAX_HEIGHT: f32 = 80.0;
/// A splat reaches this share of the way to the neighbour of this rank, but no more than this many voxels.
const SPLAT_SHARE: f32 = 0.8;
const SPLAT_NEIGHBOUR: usize = 3;
const MAX_SPLAT: f32 = 2.5;
const BACKGROUND: [u8; 3] = [0; 3];

pub struct Rendering {
    pub views: Vec<VirtualView>,
    /// For each voxel, the upward part of its normal and its height above the ground.
    geometry: Vec<[u8; 2]>,
    colours: Option<Vec<[u8; 3]>>,
}

impl Rendering {
    pub fn new(
        cloud: &Cloud,
        voxelised: &VoxelSurface,
        sightings: usize,
    ) -> Result<Self, MethodError> {
        let VoxelSurface { side, surface, .. } = voxelised;
        let (points, voxels) = (surface.points(), 0..surface.points().len() as u32);
        // A splat reaches its neighbours, so that a sparse surface is closed and hides what is behind it.
        let radius = |voxel| {
            let gap = distance(
                surface.position(voxel),
                surface.position(surface.neighbours(voxel)[SPLAT_NEIGHBOUR]),
            );
            (SPLAT_SHARE * gap).min(MAX_SPLAT * side)
        };
        let radii: Vec<_> = voxels.clone().map(radius).collect();
        let terrain = Terrain {
            side: GROUND.side * side,
            step: GROUND.step * side,
            ..GROUND
        };
        let heights = heights_above_ground(points, |_| true, terrain)?;
        // The square root gives finer levels near the ground, where classes change fastest.
        let geometry = |(voxel, height): (u32, f32)| {
            [
                surface.patch(voxel).normal[2].abs(),
                (height.max(0.0) / (MAX_HEIGHT * side)).sqrt(),
            ]
            .map(level)
        };
        let colours = cloud.colours.as_ref().map(|colours| {
            let means = voxelised.grid.means(|point| colours[point].map(f32::from));
            means
                .into_iter()
                .map(|mean| mean.map(|part| part as u8))
                .collect()
        });
        Ok(Self {
            views: Splats {
                points,
                radii: &radii,
                pixel: *side,
            }
            .cover(sightings),
            geometry: voxels.zip(heights).map(geometry).collect(),
            colours,
        })
    }

    /// The images of one view. That of colour is last.
    pub fn images(&self, view: usize) -> Vec<Image> {
        let paint = |colour: &dyn Fn(usize, f32) -> [u8; 3]| {
            let shown = &self.views[view].shown;
            shown.map(|shown| {
                shown.map_or(BACKGROUND, |(voxel, depth)| colour(voxel as usize, depth))
            })
        };
        let mut images = vec![paint(&|voxel, depth| {
            let [upward, height] = self.geometry[voxel];
            [upward, height, level(1.0 - 0.7 * depth)]
        })];
        images.extend(
            self.colours
                .iter()
                .map(|colours| paint(&|voxel, _| colours[voxel])),
        );
        images
    }

    pub fn has_colour(&self) -> bool {
        self.colours.is_some()
    }
}

fn level(share: f32) -> u8 {
    (255.0 * share) as u8
}
