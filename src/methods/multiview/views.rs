//! A scene's views, photographed or virtual, behind one interface.

use std::borrow::Cow;
use std::f64::consts::TAU;
use std::sync::Arc;

use rand::Rng;

use super::config::{ProjectionConfig, ViewConfig, ViewKind};
use super::render::Rendering;
use super::voxel_surface::VoxelSurface;
use crate::algorithms::projection::{Blocks, Lens, ProjectedPoint, drop_hidden};
use crate::cloud::{Cloud, Image, Point, Pose, Viewpoint};
use crate::engine::{Context, MethodError};
use crate::formats::image::decode;
use crate::support::random::generator;

/// A larger image is shrunk, because a map of the encoder takes 256 bytes a pixel.
const MAX_PIXELS: usize = 1_500_000;
/// A photograph gives no vote to a point further than this, in metres.
const REACH: f64 = 100.0;

pub struct Views<'a> {
    cloud: &'a Cloud,
    pub voxels: Arc<VoxelSurface>,
    source: Source,
    projection: ProjectionConfig,
    seed: u64,
}

enum Source {
    Photographs(Arc<Blocks>),
    Virtual(Arc<Rendering>),
}

/// The factor by which an image of this size is downscaled before the network sees it.
pub fn downscale_factor([width, height]: [usize; 2]) -> usize {
    ((width * height) as f64 / MAX_PIXELS as f64).sqrt().ceil() as usize
}

impl<'a> Views<'a> {
    pub fn new(
        cloud: &'a Cloud,
        config: ViewConfig,
        projection: ProjectionConfig,
        context: &Context,
    ) -> Result<Self, MethodError> {
        context.progress().start("views", 1);
        let voxels = VoxelSurface::cached(cloud, config.radius, context)?;
        let source = if config.kind == Some(ViewKind::Photographs) {
            Source::Photographs(context.cached(cloud, (), |(), cloud, _| {
                Ok(Blocks::new(&cloud.points, Blocks::STREET_SIDE))
            })?)
        } else {
            Source::Virtual(context.cached(cloud, config, |config, cloud, context| {
                let voxels = VoxelSurface::cached(cloud, config.radius, context)?;
                Rendering::new(cloud, &voxels, config.sightings)
            })?)
        };
        Ok(Self {
            cloud,
            voxels,
            source,
            projection,
            seed: context.seed(),
        })
    }

    pub fn count(&self) -> usize {
        match &self.source {
            Source::Photographs(_) => self.cloud.cameras.len(),
            Source::Virtual(rendering) => rendering.views.len(),
        }
    }

    /// The middle photograph, or the first virtual view, which is among the fullest.
    pub fn typical(&self) -> usize {
        match &self.source {
            Source::Photographs(_) => self.count() / 2,
            Source::Virtual(_) => 0,
        }
    }

    /// What the views give votes to: the points of the cloud, or the voxels that virtual views draw.
    pub fn targets(&self) -> &[Point] {
        match &self.source {
            Source::Photographs(_) => &self.cloud.points,
            Source::Virtual(_) => self.voxels.surface.points(),
        }
    }

    /// The target that stands for a point of the cloud.
    pub fn target_of(&self, point: usize) -> usize {
        match &self.source {
            Source::Photographs(_) => point,
            Source::Virtual(_) => self.voxels.grid.cells.cell_of(point),
        }
    }

    /// The voxel that holds a target.
    pub fn voxel_of(&self, target: usize) -> usize {
        match &self.source {
            Source::Photographs(_) => self.voxels.grid.cells.cell_of(target),
            Source::Virtual(_) => target,
        }
    }

    /// Whether the last image of each view shows colours.
    pub fn has_colour(&self) -> bool {
        match &self.source {
            Source::Photographs(_) => true,
            Source::Virtual(rendering) => rendering.has_colour(),
        }
    }

    pub fn images(&self, view: usize) -> Result<Vec<Image>, MethodError> {
        match &self.source {
            Source::Photographs(_) => {
                let image = decode(&self.cloud.cameras[view].photo)?;
                let factor = downscale_factor(image.size);
                Ok(vec![image.shrunk(factor)])
            }
            Source::Virtual(rendering) => Ok(rendering.images(view)),
        }
    }

    /// The camera of `view`, as the method believes it to be.
    pub fn viewpoint(&self, view: usize) -> Viewpoint {
        if let Source::Virtual(rendering) = &self.source {
            return rendering.views[view].viewpoint;
        }
        let mut viewpoint = self.cloud.cameras[view].viewpoint;
        if !self.projection.distortion {
            viewpoint.distortion = [0.0; 5];
        }
        // A calibration is made once, so all photographs err in the same direction.
        let direction = generator(self.seed, "calibration error", 0).random_range(0.0..TAU);
        let error = Pose::rotation(
            [direction.cos(), direction.sin(), 0.0],
            self.projection.calibration_error.to_radians(),
        );
        viewpoint.cloud_to_camera = viewpoint.cloud_to_camera.then(&error);
        viewpoint.shrunk(downscale_factor(viewpoint.size))
    }

    /// The targets that `view` shows.
    pub fn project(&self, view: usize) -> Cow<'_, [ProjectedPoint]> {
        let blocks = match &self.source {
            Source::Photographs(blocks) => blocks,
            Source::Virtual(rendering) => return Cow::Borrowed(&rendering.views[view].visible),
        };
        let viewpoint = self.viewpoint(view);
        let mut projected = blocks.project(&self.cloud.points, &Lens::new(viewpoint), 0.0..REACH);
        if self.projection.occlusion {
            drop_hidden(&viewpoint, &mut projected);
        }
        Cow::Owned(projected)
    }

    /// Whether each target lies within some view, hidden or not.
    pub fn covered(&self) -> Vec<bool> {
        match &self.source {
            Source::Photographs(blocks) => blocks.in_view(
                &self.cloud.points,
                (0..self.count()).map(|view| self.viewpoint(view)),
            ),
            Source::Virtual(_) => vec![true; self.targets().len()],
        }
    }
}
