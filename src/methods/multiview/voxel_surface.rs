//! The cloud as voxels with neighbours, which virtual views draw and on which votes are smoothed.

use std::sync::Arc;

use crate::algorithms::geometry::{Surface, Voxels};
use crate::cloud::Cloud;
use crate::engine::{Context, MethodError, Radius};

const VOXELS_PER_RADIUS: f32 = 6.0;
const NORMAL_NEIGHBOURS: usize = 12;
/// A larger scene gets larger voxels, which bounds the number of its virtual views.
const MAX_VOXELS: usize = 600_000;

pub struct VoxelSurface {
    /// Of a voxel, in metres.
    pub side: f32,
    pub grid: Voxels,
    /// On the voxels' centres.
    pub surface: Surface,
}

impl VoxelSurface {
    /// That of a scene whose scale is `radius`.
    pub fn cached(
        cloud: &Cloud,
        radius: Radius,
        context: &Context,
    ) -> Result<Arc<Self>, MethodError> {
        context.cached(cloud, radius, |radius, cloud, _| {
            let mut side = radius.metres as f32 / VOXELS_PER_RADIUS;
            let mut voxels = Voxels::new(&cloud.points, side);
            while voxels.centres.len() > MAX_VOXELS {
                side *= 1.25;
                voxels = Voxels::new(&cloud.points, side);
            }
            let surface = Surface::new(voxels.centres.clone(), NORMAL_NEIGHBOURS)?;
            Ok(Self {
                side,
                grid: voxels,
                surface,
            })
        })
    }
}
