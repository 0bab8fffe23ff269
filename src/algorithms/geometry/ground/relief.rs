//! The large-scale shape of the ground: its slopes and hills, without its kerbs and banks.

use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::columns::{Columns, LINKS, Terrain};
use super::spline::Spline;
use crate::algorithms::geometry::{Cells, Fit, GeometryError};
use crate::cloud::Point;

/// The side of a column and the coarsest spacing of the spline's control points, in sides of the slope filter's columns.
const COLUMN: f32 = 2.0;
const SPACING: f32 = 128.0;
/// The standard deviation of smooth ground from its plane, in steps.
const MAX_ROUGHNESS: f32 = 0.7;
/// The steepest hillside, as rise over run.
const MAX_SLOPE: f32 = 1.2;
/// The number of levels of each fit. The first are too stiff to follow a roof.
const LEVELS: [i32; 4] = [2, 3, 3, 4];
/// The steepest slope of the ground relative to a fit.
const RESIDUAL_SLOPE: f32 = 0.2;
/// A scene is level unless this share of its ground is too steep for the slope filter alone.
const MIN_STEEP_SHARE: f32 = 0.1;
/// The z of the flattened ground, in columns. At 0 it would lie on a boundary of every voxel grid, and be split.
const DATUM: f32 = 0.55;

/// The columns whose lowest point lies on one plane with those of their neighbours, at any slope that a hill can
/// have. Most of them are ground, and the rest roofs.
pub struct SmoothColumns {
    columns: Columns,
    /// The upward normal of that plane, for the columns that have one.
    normals: Vec<Option<Vec3>>,
    terrain: Terrain,
}

impl SmoothColumns {
    /// Finds them under `points`.
    pub fn new(points: &[Point], terrain: Terrain) -> Result<Self, GeometryError> {
        let columns = Columns::new(points, COLUMN * terrain.side)?;
        let is_pit = columns.small_pits(points, terrain);
        let normal = |column: usize| {
            let neighbours = columns.links[column].iter().map(|&(other, _)| other);
            let around = neighbours.chain([column]).filter(|&other| !is_pit[other]);
            let plane = Fit::of(around.clone().map(|other| columns.minima[other]));
            let normal = Vec3::from(plane.normal) * plane.normal[2].signum();
            let is_smooth = !is_pit[column]
                && around.count() > LINKS / 2
                && plane.spread[2] <= MAX_ROUGHNESS * terrain.step
                && plane.spread[1] >= terrain.side
                && slope(normal) <= MAX_SLOPE;
            is_smooth.then_some(normal)
        };
        let normals = (0..columns.count()).into_par_iter().map(normal).collect();
        Ok(Self {
            columns,
            normals,
            terrain,
        })
    }

    /// The mean normal of the ground, or the vertical if none is seen.
    pub fn mean_normal(&self) -> Vec3 {
        self.normals
            .iter()
            .flatten()
            .sum::<Vec3>()
            .normalize_or(Vec3::Z)
    }

    /// The relief that they follow, or `None` if the scene is level or shows too little ground.
    pub fn relief(self) -> Result<Option<Relief>, GeometryError> {
        let Self {
            mut columns,
            normals,
            terrain,
        } = self;
        // The filter needs a margin for kerbs and camber, and objects are distorted beyond 20% whatever it allows.
        let level_slope = (0.6 * terrain.slope).clamp(0.12, 0.2);
        let smooth =
            Vec::from_iter((0..columns.count()).filter(|&column| normals[column].is_some()));
        let mut steep = smooth.clone();
        steep.retain(|&column| normals[column].is_some_and(|normal| slope(normal) > level_slope));
        let min_steep = LINKS.max((MIN_STEEP_SHARE * smooth.len() as f32) as usize);
        if steep.len() < min_steep {
            return Ok(None);
        }
        columns.link_blocks(&smooth)?;

        // The first fit leaves out the edges of roofs, and each later one works inwards.
        let z: Vec<_> = columns.minima.iter().map(|point| point[2]).collect();
        let fit = |heights: &[f32], max_slope, levels| {
            let ground = columns.lower_envelope(&smooth, heights, max_slope, terrain.step);
            let points: Vec<_> = ground
                .iter()
                .map(|&column| columns.minima[column])
                .collect();
            Spline::fit(&points, SPACING * terrain.side, levels)
        };
        let mut spline = fit(&z, MAX_SLOPE, LEVELS[0]);
        for &levels in &LEVELS[1..] {
            let residuals = columns
                .minima
                .par_iter()
                .map(|&point| spline.residual(point));
            spline = fit(&residuals.collect::<Vec<_>>(), RESIDUAL_SLOPE, levels);
        }

        // Banks and roofs are steep only locally, and level terraces only in the spline.
        let side = COLUMN * terrain.side;
        let gradient =
            |column: usize| spline.gradient(Vec2::from_slice(&columns.minima[column]), side);
        steep.retain(|&column| gradient(column).length() > level_slope);
        Ok((steep.len() >= min_steep).then_some(Relief { spline, side }))
    }
}

/// A smooth surface that follows the ground of a scene that is not level.
pub struct Relief {
    spline: Spline,
    side: f32,
}

impl Relief {
    /// Moves each of `points` vertically, so that the relief becomes a level plane. Walls stay vertical.
    pub fn flatten(&self, points: &[Point]) -> Vec<Point> {
        // One tangent plane per column is far cheaper than the spline at every point.
        let centre = |&[x, y, _]: &Point| ((Vec2::new(x, y) / self.side).floor() + 0.5) * self.side;
        let centres: Vec<Point> = points
            .par_iter()
            .map(|point| centre(point).extend(0.0).into())
            .collect();
        let cells = Cells::new(&centres, self.side);
        let tangent = |cell| {
            let at = centre(&points[cells.members(cell)[0] as usize]);
            (
                at,
                self.spline.height(at),
                self.spline.gradient(at, self.side),
            )
        };
        let tangents: Vec<_> = (0..cells.count()).into_par_iter().map(tangent).collect();
        let lower = |(index, &[x, y, z]): (usize, &Point)| {
            let (at, height, gradient) = tangents[cells.cell_of(index)];
            [
                x,
                y,
                z - height - gradient.dot(Vec2::new(x, y) - at) + DATUM * self.side,
            ]
        };
        points.par_iter().enumerate().map(lower).collect()
    }
}

fn slope(upward_normal: Vec3) -> f32 {
    upward_normal.xy().length() / upward_normal.z
}
