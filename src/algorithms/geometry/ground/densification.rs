//! The ground of an aerial survey, by progressive densification, with local planes for triangles.
//!
//! It grows from seeds, in ever smaller blocks. No point that is a storey above it is ever taken, so a roof may have any size.

use rayon::prelude::*;

use super::columns::{Columns, Terrain, flat, lowest_in_columns};
use super::interpolation::Interpolation;
use super::seeds::Seeds;
use crate::algorithms::geometry::{Fit, GeometryError, distance};
use crate::cloud::Point;
use crate::support::collections::group_by;
use crate::support::union_find::UnionFind;

/// The side of the blocks of each level in columns, and its maximum number of passes.
const COARSE_LEVELS: [(f32, usize); 3] = [(16.0, 12), (8.0, 12), (4.0, 12)];
const FINE_LEVELS: [(f32, usize); 2] = [(2.0, 4), (1.0, 3)];
/// A new point is at most this many blocks from the known ground, and this many metres above it.
const REACH: f32 = 2.5;
const MAX_RISE: f32 = 1.4;
/// A smooth surface of this many columns is all ground once this share of it is.
const MIN_SURFACE: usize = 100;
const MIN_GROUND_SHARE: f32 = 0.3;

/// A lower step in the ground is smoothed over.
const MIN_TERRACE: f32 = 0.6;

/// The height of each point of an aerial survey above its ground, on hills too.
pub fn densify_ground(points: &[Point], terrain: Terrain) -> Result<Vec<f32>, GeometryError> {
    let columns = Columns::new(points, terrain.side)?;
    let seeds = Seeds::new(points, &columns, terrain)?;
    let mut ground = Ground {
        is_ground: vec![false; columns.count()],
        is_sunken: seeds.is_sunken,
        columns: &columns,
        terrain,
    };
    for column in seeds.ground {
        ground.is_ground[column] = true;
    }
    for (block, passes) in COARSE_LEVELS {
        ground.densify(block * terrain.side, passes)?;
    }
    ground.complete_smooth_surfaces()?;
    for (block, passes) in FINE_LEVELS {
        ground.densify(block * terrain.side, passes)?;
    }
    let surface = ground.surface()?;
    let minima = columns.minima.par_iter();
    let tangents: Vec<_> = minima.map(|&at| surface.under(at, f32::INFINITY)).collect();
    let height = |(index, &point): (usize, &Point)| {
        let over = |column: usize| {
            let tangent = tangents[column].as_ref();
            tangent.map_or(0.0, |(tangent, _)| tangent.distance(point))
        };
        let column = columns.cells.cell_of(index);
        let own = over(column);
        if own <= MIN_TERRACE {
            return own;
        }
        // A column may hold the edge of the terrace above it.
        let beside = columns.links[column].iter().filter(|&&(other, _)| {
            let run = distance(flat(point), flat(columns.minima[other]));
            ground.is_ground[other] && run <= 1.5 * terrain.side
        });
        let mut heights = beside.map(|&(other, _)| over(other));
        let on_terrace =
            heights.find(|height| height.abs() <= terrain.step && own - height > MIN_TERRACE);
        on_terrace.unwrap_or(own)
    };
    Ok(points.par_iter().enumerate().map(height).collect())
}

/// The columns whose lowest point is known to be ground.
struct Ground<'a> {
    columns: &'a Columns,
    terrain: Terrain,
    is_ground: Vec<bool>,
    is_sunken: Vec<bool>,
}

impl Ground<'_> {
    fn surface(&self) -> Result<Interpolation, GeometryError> {
        let minima = self.columns.minima.iter().zip(&self.is_ground);
        let known = minima.filter_map(|(&point, &is_ground)| is_ground.then_some(point));
        Interpolation::new(known.collect(), self.terrain.side / 2.0)
    }

    /// Adds the lowest point of each block of this `side` if it continues the ground.
    fn densify(&mut self, side: f32, passes: usize) -> Result<(), GeometryError> {
        let (minima, terrain) = (&self.columns.minima, self.terrain);
        // Noise would hide the ground of its block. A narrow courtyard looks like it, and is tried with the single columns.
        let mut kept = Vec::from_iter(0..minima.len());
        kept.retain(|&column| !self.is_sunken[column] || side <= terrain.side);
        let lowest = lowest_in_columns(&Vec::from_iter(kept.iter().map(|&c| minima[c])), side).1;
        let mut candidates = Vec::from_iter(lowest.iter().map(|&index| kept[index as usize]));
        for _ in 0..passes {
            candidates.retain(|&column| !self.is_ground[column]);
            let surface = self.surface()?;
            let continues = |&column: &usize| {
                let (point, is_sunken) = (minima[column], self.is_sunken[column]);
                let under = surface.under(point, REACH * side);
                under.is_some_and(|(tangent, run)| {
                    let tolerance = (terrain.step + terrain.slope * run).min(MAX_RISE);
                    let rise = tangent.distance(point);
                    rise <= tolerance && (rise >= -tolerance || !is_sunken)
                })
            };
            let added: Vec<_> = candidates.par_iter().copied().filter(continues).collect();
            if added.is_empty() {
                break;
            }
            added
                .into_iter()
                .for_each(|column| self.is_ground[column] = true);
        }
        Ok(())
    }

    /// Adds the rest of each smooth surface that is partly ground: the crests and banks that bend too fast for the blocks.
    fn complete_smooth_surfaces(&mut self) -> Result<(), GeometryError> {
        let Columns { minima, links, .. } = self.columns;
        let is_smooth = |column: usize| {
            let around = links[column].iter().map(|&(other, _)| minima[other]);
            Fit::of(around.chain([minima[column]])).spread[2] <= self.terrain.step
        };
        let is_smooth: Vec<_> = (0..minima.len()).into_par_iter().map(is_smooth).collect();
        let surfaces = UnionFind::new(minima.len());
        let smooth = (0..minima.len()).into_par_iter();
        smooth
            .filter(|&column| is_smooth[column])
            .for_each(|column| {
                let joined = links[column].iter().filter(|&&(other, run)| {
                    is_smooth[other]
                        && (minima[other][2] - minima[column][2]).abs() <= run.min(MAX_RISE)
                });
                surfaces.union(column as u32, joined.map(|&(other, _)| other as u32));
            });
        let (surface_of, count) = surfaces.into_labels();
        let groups = group_by(0..minima.len() as u32, &surface_of, count);
        let known = self.surface()?;
        for members in groups.iter().filter(|group| group.len() >= MIN_SURFACE) {
            let is_on_ground = |&&column: &&u32| {
                let point = minima[column as usize];
                let under = known.under(point, COARSE_LEVELS[2].0 * self.terrain.side);
                under.is_some_and(|(tangent, _)| tangent.distance(point) <= 2.0 * self.terrain.step)
            };
            let on_ground = members.par_iter().filter(is_on_ground).count();
            if on_ground as f32 >= MIN_GROUND_SHARE * members.len() as f32 {
                members
                    .iter()
                    .for_each(|&column| self.is_ground[column as usize] = true);
            }
        }
        Ok(())
    }
}
