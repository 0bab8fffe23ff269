//! A slope filter on the lowest point of each column.

use rayon::prelude::*;

use super::columns::{Columns, LINKS, Terrain};
use crate::algorithms::geometry::GeometryError;
use crate::cloud::Point;

/// The height of each point above a ground that is roughly level. Only points that `may_be_ground` can carry it.
pub fn slope_filter(
    points: &[Point],
    may_be_ground: impl Fn(u32) -> bool,
    terrain: Terrain,
) -> Result<Vec<f32>, GeometryError> {
    let Terrain { side, slope, step } = terrain;
    let mut columns = Columns::new(points, side)?;
    let z: Vec<_> = columns.minima.iter().map(|point| point[2]).collect();

    // A stray return from below would drag down all the ground around it.
    let is_pit = columns.small_pits(points, terrain);
    let is_spike = |column: usize| {
        let links = &columns.links[column];
        let is_level = |&&(other, run): &&(usize, f32)| z[other] - z[column] <= step + slope * run;
        links.len() >= LINKS && links.iter().filter(is_level).count() < LINKS / 3
    };
    let all = (0..columns.count()).into_par_iter();
    let mut inliers: Vec<_> = all.filter(|&column| !is_spike(column)).collect();
    columns.link_blocks(&inliers)?;
    // So would a cluster of them. Real ground behind a hedge is a small pit too, but is level with the ground nearby.
    if inliers.iter().any(|&column| is_pit[column]) {
        let others = inliers.iter().filter(|&&column| !is_pit[column]);
        let (envelope, source_of) =
            columns.propagate(others.map(|&column| (column, z[column])), slope);
        inliers.retain(|&column| {
            let ground = z[source_of[column]];
            let max_descent = envelope[column] - ground + terrain.pit_depth();
            !is_pit[column] || z[column] >= ground - max_descent
        });
    }

    let mut is_ground = vec![false; columns.count()];
    for column in columns.lower_envelope(&inliers, &z, slope, step) {
        is_ground[column] = may_be_ground(columns.lowest[column]);
    }

    // The median ignores the sill of a car or the rim of a bush that passed for ground.
    let level = |&column: &usize| {
        let links = columns.links[column].iter();
        let around = links.filter(|&&(other, run)| is_ground[other] && run <= 3.0 * side);
        let mut heights: Vec<_> = around.map(|&(other, _)| z[other]).collect();
        heights.push(z[column]);
        heights.sort_by(f32::total_cmp);
        heights[(heights.len() - 1) / 2]
    };
    let ground = (0..columns.count()).filter(|&column| is_ground[column]);
    let (_, nearest) = columns.propagate(ground.map(|column| (column, 0.0)), 1.0);
    let levels: Vec<_> = nearest.par_iter().map(level).collect();
    let height = |(index, point): (usize, &Point)| point[2] - levels[columns.cells.cell_of(index)];
    Ok(points.par_iter().enumerate().map(height).collect())
}
