//! Features of what is above, below and beside a voxel, within its storey.

use glam::Vec3;
use rayon::prelude::*;

use super::features::{Features, mean};
use super::grid::Grid;
use super::patches::Patches;
use super::scales::Scale;
use crate::algorithms::geometry::{Cells, Fit, GeometryError, KdTree, Voxels, distance};
use crate::cloud::Point;

/// The width of the narrowest columns and the height of their layers, in voxels.
const WIDTH: f32 = 3.0;
/// The bins of a vertical profile. They get taller with height.
const BINS: usize = 8;
/// The weight of the distances in plan among the features.
const PLAN_WEIGHT: f32 = 2.0;

/// The voxels seen from above.
pub(super) struct Plan<'a> {
    grid: &'a Grid,
    heights: &'a [f32],
    positions: Vec<Point>,
}

impl<'a> Plan<'a> {
    pub fn new(grid: &'a Grid, heights: &'a [f32], storeys: &[u32]) -> Self {
        // The storeys are laid far apart, so that each has its own columns.
        let positions = grid.map(|voxel| {
            let [x, y, _] = grid.centres[voxel];
            [x, y, storeys[voxel] as f32 * 1000.0 * grid.side]
        });
        Self {
            grid,
            heights,
            positions,
        }
    }

    pub fn describe(
        &self,
        patches: &Patches,
        finest: &Scale,
        features: &mut Features,
    ) -> Result<(), GeometryError> {
        let side = self.grid.side;
        let columns = Voxels::new(&self.positions, WIDTH * side);
        let cells = &columns.cells;
        let mut add = |by_column: Vec<f32>| {
            let means = patches.means(|voxel| [by_column[cells.cell_of(voxel)]]);
            features.add(PLAN_WEIGHT, &means);
        };
        let heights = |column: usize| {
            let voxels = cells.members(column).iter();
            voxels.map(|&voxel| self.heights[voxel as usize] / side)
        };
        // The ground is seen under a tree or a table, and not under a roof or a cupboard.
        add(self.distances(&columns, |column| {
            heights(column).any(|height| height < 1.5)
        })?);
        for min_layers in [3, 8, 16] {
            let bit = |height: f32| 1_u64 << (height / WIDTH).clamp(0.0, 63.0) as u32;
            let layers = |column| heights(column).fold(0, |bits, height| bits | bit(height));
            add(self.distances(&columns, |column| layers(column).count_ones() >= min_layers)?);
        }
        for width in [4.0, 12.0] {
            add(off_centre(&columns.centres, width * side)?);
        }
        let places = self.grid.map(|voxel| {
            let height = self.heights[voxel].max(0.0) / side;
            let position = (3.3 * (height / 12.0).ln_1p()).min(BINS as f32 - 1.01);
            (position, finest.around(voxel).fit.normal[2].powi(2))
        });
        for cells in [cells, &Cells::new(&self.positions, 8.0 * side)] {
            let profiles = Self::profiles(cells, &places);
            features.add(1.0, &patches.means(|voxel| profiles[cells.cell_of(voxel)]));
        }
        Ok(())
    }

    /// From each column to the nearest one that `is_target`.
    fn distances(
        &self,
        columns: &Voxels,
        is_target: impl Fn(usize) -> bool + Sync,
    ) -> Result<Vec<f32>, GeometryError> {
        let all = (0..columns.centres.len()).into_par_iter();
        let is_target: Vec<_> = all.map(&is_target).collect();
        let centres = columns.centres.par_iter().zip(&is_target);
        let targets = centres.clone().filter(|&(_, &is_target)| is_target);
        let targets: Vec<_> = targets.map(|(&centre, _)| centre).collect();
        if targets.is_empty() {
            return Ok(vec![0.0; columns.centres.len()]);
        }
        let tree = KdTree::new(&targets)?;
        let to_nearest = |(&centre, &is_target): (&Point, &bool)| {
            let nearest = (!is_target)
                .then(|| tree.closest(centre, f32::MAX))
                .flatten();
            (self.grid).log_length(nearest.map_or(0.0, |found| found.squared_distance.sqrt()))
        };
        Ok(centres.map(to_nearest).collect())
    }

    /// The roots of the shares of level and of upright surface at each height, in a column and the eight around it.
    ///
    /// `places` has each voxel's position among the bins, and its share of level surface.
    fn profiles(columns: &Cells, places: &[(f32, f32)]) -> Vec<[f32; 2 * BINS]> {
        let count = |column| {
            let mut counts = [0.0; 2 * BINS];
            for &voxel in columns.members(column) {
                let (position, level) = places[voxel as usize];
                let bin = position as usize;
                let upper = position - bin as f32;
                for (first, share) in [(bin, level), (BINS + bin, 1.0 - level)] {
                    counts[first] += share * (1.0 - upper);
                    counts[first + 1] += share * upper;
                }
            }
            counts
        };
        let all = || (0..columns.count()).into_par_iter();
        let counts: Vec<_> = all().map(count).collect();
        let profile = |column| {
            let block = mean(
                columns
                    .around(column)
                    .chain([column])
                    .map(|other| counts[other]),
            );
            let total: f32 = block.iter().sum();
            block.map(|count| (count / total).max(0.0).sqrt())
        };
        all().map(profile).collect()
    }

    /// The height above a plane through the lowest voxels of columns of this `width`, on a scale that shows a kerb.
    pub fn fine_heights(&self, width: f32) -> Result<Vec<f32>, GeometryError> {
        let Self {
            grid,
            heights,
            positions,
        } = self;
        let scaled = |height: f32| (10.0 * height / grid.side).clamp(-3.0, 50.0).asinh();
        let columns = Cells::new(positions, width * grid.side);
        let lowest = |column| {
            let voxels = columns.members(column).iter().map(|&voxel| voxel as usize);
            let lowest = voxels.min_by(|&a, &b| heights[a].total_cmp(&heights[b]));
            lowest.filter(|&voxel| heights[voxel] < 2.0 * grid.side)
        };
        let all = || (0..columns.count()).into_par_iter();
        let ground: Vec<_> = all().filter_map(lowest).collect();
        if ground.is_empty() {
            return Ok(grid.map(|voxel| scaled(heights[voxel])));
        }
        let tree = KdTree::new(&Vec::from_iter(
            ground.iter().map(|&voxel| positions[voxel]),
        ))?;
        let nearest = tree.nearest::<12>();
        let centres: Vec<_> = tree
            .order()
            .par_iter()
            .map(|&at| grid.centres[ground[at as usize]])
            .collect();
        let points = |rank: usize| {
            nearest[rank]
                .iter()
                .take(centres.len())
                .map(|&near| centres[near as usize])
        };
        let firsts = Fit::of_each(centres.len(), points, |_, fit| fit);
        // The second fit leaves out the tufts and stones above the first.
        let low_points = |rank: usize| {
            let first = &firsts[rank];
            let limit = 0.7 * first.spread[2] + 0.001 * grid.side;
            points(rank).filter(move |&point| above(first, point) <= limit)
        };
        let planes = Fit::of_each(centres.len(), low_points, |_, fit| fit);
        let plane = |column| {
            let position = positions[columns.members(column)[0] as usize];
            let nearest = tree.closest(position, f32::MAX);
            nearest
                .map(|found| &planes[found.rank as usize])
                .filter(|plane| plane.normal[2].abs() > 0.8)
        };
        let planes: Vec<_> = all().map(plane).collect();
        Ok(grid.map(|voxel| match planes[columns.cell_of(voxel)] {
            Some(plane) if heights[voxel] < 5.0 * grid.side => {
                scaled(above(plane, grid.centres[voxel]))
            }
            _ => scaled(heights[voxel]),
        }))
    }
}

fn above(plane: &Fit, point: Point) -> f32 {
    let offset = Vec3::from(point) - Vec3::from(plane.centroid);
    offset.dot(plane.normal.into()) * plane.normal[2].signum()
}

/// How far each position is from the middle of the occupied squares around it. That is large at an outer wall.
fn off_centre(positions: &[Point], side: f32) -> Result<Vec<f32>, GeometryError> {
    let squares = Voxels::new(positions, side);
    let tree = KdTree::new(&squares.centres)?;
    let mut discs = vec![([0.0; 3], 0.0); squares.centres.len()];
    tree.for_each_neighbourhood(
        40,
        discs.par_iter_mut(),
        || (),
        |(), neighbours, disc| {
            let centre = mean(neighbours.iter().map(|near| tree.point(near.rank as usize)));
            *disc = (
                centre,
                neighbours[neighbours.len() - 1].squared_distance.sqrt(),
            );
        },
    );
    let ranks = tree.ranks();
    let offset = |(index, &position): (usize, &Point)| {
        let (centre, radius) = discs[ranks[squares.cells.cell_of(index)] as usize];
        distance(centre, position) / radius.max(side)
    };
    Ok(positions.par_iter().enumerate().map(offset).collect())
}
