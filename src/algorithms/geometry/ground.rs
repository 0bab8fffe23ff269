//! The ground under a scene, on slopes too: a slope filter on the lowest point of each column.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::surface::Links;
use super::{Cells, GeometryError, distance};
use crate::cloud::Point;

/// Columns are also linked in blocks this many sides wide, which bridges the shadows of a scan.
const BLOCKS: [f32; 3] = [1.0, 4.0, 16.0];
const LINKS: usize = 12;

/// What the ground may be like.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Terrain {
    /// The side of a column, in metres.
    pub side: f32,
    /// The steepest rise, in metres for each metre.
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
    let feet: Vec<_> = lowest.iter().map(|&point| points[point as usize]).collect();
    let all: Vec<_> = (0..feet.len()).collect();
    let mut links = vec![Vec::new(); feet.len()];
    link_blocks(&feet, &all, terrain.side, &mut links)?;

    // A stray return from below would drag down all the ground around it.
    let is_pit = |column: usize| {
        let is_level = |&&(other, run): &&(usize, f32)| {
            feet[other][2] - feet[column][2] <= terrain.step + terrain.slope * run
        };
        links[column].len() >= LINKS && links[column].iter().filter(is_level).count() < LINKS / 3
    };
    let sound: Vec<_> = all.into_iter().filter(|&column| !is_pit(column)).collect();
    for block in &BLOCKS[1..] {
        link_blocks(&feet, &sound, block * terrain.side, &mut links)?;
    }

    let starts = sound.iter().map(|&column| (column, feet[column][2]));
    let envelope = spread(&links, starts, terrain.slope);
    let mut is_ground = vec![false; feet.len()];
    for column in sound {
        is_ground[column] =
            feet[column][2] <= envelope[column].0 + terrain.step && may_be_ground(lowest[column]);
    }

    // The median ignores the sill of a car or the rim of a bush that passed for ground.
    let level = |column: usize| {
        let around = links[column]
            .iter()
            .filter(|&&(other, run)| is_ground[other] && run <= 3.0 * terrain.side);
        let mut heights: Vec<_> = around.map(|&(other, _)| feet[other][2]).collect();
        heights.push(feet[column][2]);
        heights.sort_by(f32::total_cmp);
        heights[(heights.len() - 1) / 2]
    };
    let ground = (0..feet.len()).filter(|&column| is_ground[column]);
    let nearest = spread(&links, ground.map(|column| (column, 0.0)), 1.0);
    let levels: Vec<_> = nearest.par_iter().map(|&(_, from)| level(from)).collect();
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

/// Links the lowest of the `chosen` feet in each block to its nearest likes, both ways, with the level distance.
fn link_blocks(
    feet: &[Point],
    chosen: &[usize],
    side: f32,
    links: &mut [Vec<(usize, f32)>],
) -> Result<(), GeometryError> {
    let positions: Vec<_> = chosen.iter().map(|&column| feet[column]).collect();
    let lowest = lowest_in_columns(&positions, side).1.into_iter();
    let nodes: Vec<_> = lowest.map(|place| chosen[place as usize]).collect();
    let places: Vec<_> = nodes.iter().map(|&node| flat(feet[node])).collect();
    let nearest = Links::<LINKS>::new(&places)?;
    for from in 0..nodes.len() {
        for &to in nearest.of(from as u32) {
            let (run, other) = (
                distance(places[from], places[to as usize]),
                nodes[to as usize],
            );
            links[nodes[from]].push((other, run));
            if !nearest.of(to).contains(&(from as u32)) {
                links[other].push((nodes[from], run));
            }
        }
    }
    Ok(())
}

/// For each node, the least of a start's value plus `rate` times the way from it, and that start (Dijkstra).
fn spread(
    links: &[Vec<(usize, f32)>],
    starts: impl Iterator<Item = (usize, f32)>,
    rate: f32,
) -> Vec<(f32, usize)> {
    // Integers that sort as the numbers do, negative ones included.
    let key = |value: f32| {
        let bits = value.to_bits() as i32;
        bits ^ ((bits >> 31) & i32::MAX)
    };
    let mut best: Vec<_> = (0..links.len()).map(|node| (f32::INFINITY, node)).collect();
    let mut waiting = BinaryHeap::new();
    for (node, value) in starts {
        best[node].0 = value;
        waiting.push(Reverse((key(value), node)));
    }
    while let Some(Reverse((queued, node))) = waiting.pop() {
        let (value, start) = best[node];
        for &(other, run) in links[node].iter().filter(|_| queued == key(value)) {
            if value + rate * run < best[other].0 {
                best[other] = (value + rate * run, start);
                waiting.push(Reverse((key(best[other].0), other)));
            }
        }
    }
    best
}
