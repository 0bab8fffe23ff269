//! The ground under a scene, on slopes too: a slope filter on the lowest point of each column.

use rayon::prelude::*;

use super::surface::Links;
use super::{Cells, GeometryError, distance};
use crate::algorithms::dijkstra::dijkstra;
use crate::cloud::Point;

/// Columns are also linked in blocks this many sides wide, which bridges the shadows of a scan.
const BLOCKS: [f32; 3] = [1.0, 4.0, 16.0];
const LINKS: usize = 12;

/// The limits of the slope filter.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Terrain {
    /// The side of a column, in metres.
    pub side: f32,
    /// The steepest slope, as rise over run.
    pub slope: f32,
    /// The highest sudden step, such as a kerb.
    pub step: f32,
}

/// The height of each point above the ground. Only points that `may_be_ground` can carry it.
pub fn heights_above_ground(
    points: &[Point],
    may_be_ground: impl Fn(u32) -> bool,
    terrain: Terrain,
) -> Result<Vec<f32>, GeometryError> {
    let (columns, lowest) = lowest_in_columns(points, terrain.side);
    let minima: Vec<_> = lowest.iter().map(|&point| points[point as usize]).collect();
    let all: Vec<_> = (0..minima.len()).collect();
    let mut links = vec![Vec::new(); minima.len()];
    link_blocks(&minima, &all, terrain.side, &mut links)?;

    // A stray return from below would drag down all the ground around it.
    let is_pit = |column: usize| {
        let is_level = |&&(other, run): &&(usize, f32)| {
            minima[other][2] - minima[column][2] <= terrain.step + terrain.slope * run
        };
        links[column].len() >= LINKS && links[column].iter().filter(is_level).count() < LINKS / 3
    };
    let inliers: Vec<_> = all.into_iter().filter(|&column| !is_pit(column)).collect();
    for block in &BLOCKS[1..] {
        link_blocks(&minima, &inliers, block * terrain.side, &mut links)?;
    }

    let sources = inliers.iter().map(|&column| (column, minima[column][2]));
    let (envelope, _) = propagate(&links, sources, terrain.slope);
    let mut is_ground = vec![false; minima.len()];
    for column in inliers {
        is_ground[column] =
            minima[column][2] <= envelope[column] + terrain.step && may_be_ground(lowest[column]);
    }

    // The median ignores the sill of a car or the rim of a bush that passed for ground.
    let level = |column: usize| {
        let around = links[column]
            .iter()
            .filter(|&&(other, run)| is_ground[other] && run <= 3.0 * terrain.side);
        let mut heights: Vec<_> = around.map(|&(other, _)| minima[other][2]).collect();
        heights.push(minima[column][2]);
        heights.sort_by(f32::total_cmp);
        heights[(heights.len() - 1) / 2]
    };
    let ground = (0..minima.len()).filter(|&column| is_ground[column]);
    let (_, nearest) = propagate(&links, ground.map(|column| (column, 0.0)), 1.0);
    let levels: Vec<_> = nearest.par_iter().map(|&source| level(source)).collect();
    let height = |(index, point): (usize, &Point)| point[2] - levels[columns.cell_of(index)];
    Ok(points.par_iter().enumerate().map(height).collect())
}

fn flat([x, y, _]: Point) -> Point {
    [x, y, 0.0]
}

fn lowest_in_columns(points: &[Point], side: f32) -> (Cells, Vec<u32>) {
    let columns = Cells::new(&Vec::from_iter(points.iter().copied().map(flat)), side);
    let lowest = |column| {
        let members = columns.members(column).iter().copied();
        members.min_by(|&a, &b| points[a as usize][2].total_cmp(&points[b as usize][2]))
    };
    let lowest = (0..columns.count()).filter_map(lowest).collect();
    (columns, lowest)
}

/// Links the lowest of the `chosen` minima in each block to those of the nearest blocks, both ways, with the horizontal distance.
fn link_blocks(
    minima: &[Point],
    chosen: &[usize],
    side: f32,
    links: &mut [Vec<(usize, f32)>],
) -> Result<(), GeometryError> {
    let positions: Vec<_> = chosen.iter().map(|&column| minima[column]).collect();
    let lowest = lowest_in_columns(&positions, side).1.into_iter();
    let nodes: Vec<_> = lowest.map(|index| chosen[index as usize]).collect();
    let plan: Vec<_> = nodes.iter().map(|&node| flat(minima[node])).collect();
    let nearest = Links::<LINKS>::new(&plan)?;
    for from in 0..nodes.len() {
        for &to in nearest.of(from as u32) {
            let run = distance(plan[from], plan[to as usize]);
            let other = nodes[to as usize];
            links[nodes[from]].push((other, run));
            if !nearest.of(to).contains(&(from as u32)) {
                links[other].push((nodes[from], run));
            }
        }
    }
    Ok(())
}

/// For each node, the minimum over the `sources` of a source's value plus `rate` times the length of the shortest
/// path from it, and that source.
fn propagate(
    links: &[Vec<(usize, f32)>],
    sources: impl Iterator<Item = (usize, f32)>,
    rate: f32,
) -> (Vec<f32>, Vec<usize>) {
    let mut values = vec![f32::INFINITY; links.len()];
    let mut source_of = Vec::from_iter(0..links.len());
    let arcs = |node: usize| links[node].iter().map(|&(other, run)| (other, rate * run));
    dijkstra(&mut values, sources, arcs, |node, predecessor| {
        source_of[node] = source_of[predecessor]
    });
    (values, source_of)
}
