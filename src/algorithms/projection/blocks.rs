//! The points that fall into an image.

use std::ops::Range;

use glam::DVec3;
use rayon::prelude::*;

use super::Lens;
use crate::algorithms::geometry::Cells;
use crate::cloud::{Pixel, Point, Viewpoint};

/// A point in an image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ProjectedPoint {
    /// Its index.
    pub point: u32,
    /// Its pixel.
    pub pixel: Pixel,
    /// Its position in the camera's frame. Its z is the depth.
    pub in_camera: Point,
}

/// Points grouped in cubes, for frustum culling.
#[derive(Debug)]
pub struct Blocks {
    cells: Cells,
    /// The centre of each cube.
    centres: Vec<Point>,
    radius: f64,
}

impl Blocks {
    /// A side that suits the photographs of a street, in metres.
    pub const STREET_SIDE: f32 = 4.0;

    /// Groups `points` in cubes of this side.
    pub fn new(points: &[Point], side: f32) -> Self {
        let cells = Cells::new(points, side);
        let centre = |cell| {
            let member = points[cells.members(cell)[0] as usize];
            member.map(|at| ((f64::from(at) / f64::from(side)).floor() as f32 + 0.5) * side)
        };
        Self {
            centres: (0..cells.count()).map(centre).collect(),
            radius: 0.9 * f64::from(side),
            cells,
        }
    }

    /// Those of the same `points` that fall into the image of `lens` within these `depths`, hidden or not.
    pub fn project(
        &self,
        points: &[Point],
        lens: &Lens,
        depths: Range<f64>,
    ) -> Vec<ProjectedPoint> {
        let is_near = |&block: &usize| {
            let in_camera = lens.camera_coordinates(self.centres[block]);
            let range = depths.start - self.radius..depths.end + self.radius;
            range.contains(&in_camera[2]) && lens.may_see(in_camera, self.radius)
        };
        let project = |&point: &u32| {
            let in_camera = lens.camera_coordinates(points[point as usize]);
            depths.contains(&in_camera[2]).then_some(())?;
            Some(ProjectedPoint {
                point,
                pixel: lens.pixel(in_camera)?,
                in_camera: DVec3::from(in_camera).as_vec3().into(),
            })
        };
        let near = (0..self.centres.len()).filter(is_near);
        let candidates = near.flat_map(|block| self.cells.members(block));
        candidates.filter_map(project).collect()
    }

    /// Whether each of the same `points` falls inside the image of one of the `viewpoints`, hidden or not.
    pub fn in_view(
        &self,
        points: &[Point],
        viewpoints: impl Iterator<Item = Viewpoint>,
    ) -> Vec<bool> {
        let lenses: Vec<_> = viewpoints.map(Lens::new).collect();
        let unseen_in = |block: usize| {
            let may_see = |lens: &&Lens| {
                lens.may_see(lens.camera_coordinates(self.centres[block]), self.radius)
            };
            let mut candidates = lenses.iter().filter(may_see);
            let mut unseen = self.cells.members(block).to_vec();
            while let Some(lens) = candidates.next().filter(|_| !unseen.is_empty()) {
                unseen.retain(|&point| {
                    lens.pixel(lens.camera_coordinates(points[point as usize]))
                        .is_none()
                });
            }
            unseen
        };
        let blocks = (0..self.centres.len()).into_par_iter();
        let mut is_in_view = vec![true; points.len()];
        for point in blocks.flat_map_iter(unseen_in).collect::<Vec<_>>() {
            is_in_view[point as usize] = false;
        }
        is_in_view
    }
}
