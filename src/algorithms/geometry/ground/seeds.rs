//! Points of an aerial survey that are certainly ground: the lowest of wide areas, unless they are noise or on a roof.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::columns::{Columns, LINKS, Terrain, flat};
use super::interpolation::plane_at;
use crate::algorithms::geometry::GeometryError;
use crate::algorithms::geometry::surface::Links;
use crate::cloud::Point;
use crate::support::collections::group_by;
use crate::support::union_find::UnionFind;

/// The sides of a block, and of the area that gives one seed, in columns.
const BLOCK: f32 = 4.0;
const AREA: f32 = 28.0;
/// A drop of this many metres between neighbouring blocks may be a wall.
const WALL: f32 = 2.0;
/// Blocks that differ by at most this many metres are parts of one surface.
const JOIN: f32 = 1.2;
/// Low noise lies this many metres under all but a few of the blocks around it.
const NOISE_DEPTH: f32 = 1.0;
/// Trees and walls stand on more than this share of the ground, and on less of a roof.
const MAX_COVERED_SHARE: f32 = 0.2;
/// At a wall, at most this share of the columns are half way down.
const MAX_SLOPE_SHARE: f32 = 0.2;
/// A seed rises from the plane of the seeds around it by at most this share of its distance from them.
const MAX_SEED_RISE: f32 = 0.1;

/// The lowest points of columns, split by what the blocks around them say.
pub struct Seeds {
    /// The columns that are ground.
    pub ground: Vec<usize>,
    /// Whether each column is low noise, or the bottom of a shaft.
    pub is_sunken: Vec<bool>,
}

impl Seeds {
    /// Finds them among the `columns` of `points`.
    pub fn new(
        points: &[Point],
        columns: &Columns,
        terrain: Terrain,
    ) -> Result<Self, GeometryError> {
        let side = BLOCK * terrain.side;
        let is_sunken = sunken(&columns.minima, side)?;
        let kept = Vec::from_iter((0..columns.count()).filter(|&column| !is_sunken[column]));
        let minima = Vec::from_iter(kept.iter().map(|&column| columns.minima[column]));
        let blocks = Columns::new(&minima, side)?;
        let covered_share = |block: usize| {
            let members = blocks.cells.members(block);
            let is_covered = |&&member: &&u32| {
                let mut above = columns.cells.members(kept[member as usize]).iter();
                above.any(|&point| points[point as usize][2] > blocks.minima[block][2] + 2.0 * WALL)
            };
            members.iter().filter(is_covered).count() as f32 / members.len() as f32
        };
        let is_raised = raised(&blocks, &minima, side, covered_share);
        let mut seeds = lowest_of_areas(&blocks.minima, AREA * terrain.side);
        let z = Vec::from_iter(blocks.minima.iter().map(|point| point[2]));
        // What rises from its surroundings at over 45° is the rim of a roof or a crown.
        let gentle = blocks.lower_envelope(&Vec::from_iter(0..blocks.count()), &z, 1.0, JOIN);
        seeds.retain(|block| !is_raised[*block] && gentle.binary_search(block).is_ok());
        if seeds.is_empty() {
            seeds.extend((0..blocks.count()).min_by(|&a, &b| z[a].total_cmp(&z[b])));
        }
        let seeds = without_peaks(seeds, &blocks.minima)?.into_iter();
        Ok(Self {
            ground: seeds
                .map(|block| kept[blocks.lowest[block] as usize])
                .collect(),
            is_sunken,
        })
    }
}

/// Whether each of `minima` is far under nearly all the blocks around it. Noise can hide noise, so it takes two passes.
fn sunken(minima: &[Point], side: f32) -> Result<Vec<bool>, GeometryError> {
    let mut is_sunken = vec![false; minima.len()];
    for _ in 0..2 {
        let kept = Vec::from_iter((0..minima.len()).filter(|&index| !is_sunken[index]));
        let blocks = Columns::new(&Vec::from_iter(kept.iter().map(|&i| minima[i])), side)?;
        for block in (0..blocks.count()).filter(|&block| blocks.links[block].len() >= LINKS) {
            let around = blocks.links[block].iter();
            let mut heights = Vec::from_iter(around.map(|&(other, _)| blocks.minima[other][2]));
            let level = *heights.select_nth_unstable_by(LINKS / 4, f32::total_cmp).1;
            for &member in blocks.cells.members(block) {
                let index = kept[member as usize];
                is_sunken[index] = minima[index][2] < level - NOISE_DEPTH;
            }
        }
    }
    Ok(is_sunken)
}

/// Whether the `blocks` beside `block` are a storey lower, with few of their `minima` in between. A steep slope has many.
fn has_sheer_drop(blocks: &Columns, minima: &[Point], block: usize) -> bool {
    let z = |block: usize| blocks.minima[block][2];
    let around = blocks.links[block].iter().map(|&(other, _)| other);
    let lower = around.filter(|&other| z(other) < z(block) - JOIN);
    let drop = lower
        .clone()
        .map(|other| z(block) - z(other))
        .fold(0.0, f32::max);
    let members = lower.flat_map(|other| blocks.cells.members(other));
    let depths = members.map(|&member| (z(block) - minima[member as usize][2]) / drop);
    let between = depths.clone().filter(|depth| (0.2..0.7).contains(depth));
    drop > WALL && between.count() as f32 <= MAX_SLOPE_SHARE * depths.count() as f32
}

/// Whether each block is part of a surface that ends in walls and has little standing on it, as a roof of any size does.
fn raised(
    blocks: &Columns,
    minima: &[Point],
    side: f32,
    covered_share: impl Fn(usize) -> f32,
) -> Vec<bool> {
    let rises = |block: usize, reach: f32| {
        let links = blocks.links[block].iter();
        let near = links.filter(move |&&(_, run)| run <= reach * side);
        near.map(move |&(other, _)| (other, blocks.minima[other][2] - blocks.minima[block][2]))
    };
    let surfaces = UnionFind::new(blocks.count());
    for block in 0..blocks.count() {
        let level = rises(block, 1.6).filter(|(_, rise)| rise.abs() <= JOIN);
        surfaces.union(block as u32, level.map(|(other, _)| other as u32));
    }
    let (surface_of, count) = surfaces.into_labels();
    let is_raised = |members: Vec<u32>| {
        let members = members.iter().map(|&block| block as usize);
        let edge = |sign: f32| {
            let (rises, surface_of) = (&rises, &surface_of);
            members.clone().filter(move |&block| {
                rises(block, f32::INFINITY).any(|(other, rise)| {
                    sign * rise > WALL && surface_of[other] != surface_of[block]
                })
            })
        };
        let walls = edge(-1.0).filter(|&block| has_sheer_drop(blocks, minima, block));
        let (area, walls) = (members.len() as f32, walls.count());
        walls > edge(1.0).count().max(edge(-1.0).count() / 3)
            && walls as f32 > area.sqrt() / 2.0
            && members.clone().map(&covered_share).sum::<f32>() < MAX_COVERED_SHARE * area
    };
    let groups = group_by(0..blocks.count() as u32, &surface_of, count);
    let verdicts = Vec::from_iter(groups.into_iter().map(is_raised));
    surface_of
        .iter()
        .map(|&surface| verdicts[surface as usize])
        .collect()
}

/// The lowest of `minima` in each area of about this `side`. A sliver at the edge of a survey may hold no ground, and has none.
fn lowest_of_areas(minima: &[Point], side: f32) -> Vec<usize> {
    let plan = minima.iter().map(|&point| Vec3::from(point).xy());
    let low = plan.clone().reduce(Vec2::min).unwrap_or_default();
    let extent = plan.clone().reduce(Vec2::max).unwrap_or_default() - low + 0.01;
    let per_metre = (extent / side).round().max(Vec2::ONE) / extent;
    let area_of = |at: Vec2| ((at - low) * per_metre).to_array().map(|x| x as u64);
    let mut keyed = Vec::from_iter(plan.map(area_of).zip(0..minima.len()));
    keyed.sort_unstable();
    let areas = keyed.chunk_by(|a, b| a.0 == b.0);
    let fullest = areas.clone().map(<[_]>::len).max().unwrap_or_default();
    let lowest = |area: &[(_, usize)]| {
        let members = area.iter().map(|&(_, index)| index);
        members.min_by(|&a, &b| minima[a][2].total_cmp(&minima[b][2]))
    };
    areas
        .filter(|area| 2 * area.len() >= fullest)
        .filter_map(lowest)
        .collect()
}

/// Drops the `seeds` that stand out above the others. A hilltop among them is found again from its slopes.
fn without_peaks(mut seeds: Vec<usize>, minima: &[Point]) -> Result<Vec<usize>, GeometryError> {
    const AROUND: usize = 8;
    for _ in 0..2 {
        if seeds.len() <= AROUND / 2 {
            break;
        }
        let plan = Vec::from_iter(seeds.iter().map(|&seed| flat(minima[seed])));
        let links = Links::<AROUND>::new(&plan)?;
        let is_low = |&index: &usize| {
            let others = links.of(index as u32).iter().map(|&other| other as usize);
            let others = others.filter(|&other| other != index);
            let at = Vec3::from(minima[seeds[index]]);
            let around = others.map(|other| minima[seeds[other]]);
            let runs = around
                .clone()
                .map(|other| at.xy().distance(Vec3::from(other).xy()));
            let run = runs.clone().sum::<f32>() / runs.count() as f32;
            plane_at(at.xy(), around, run).rise(at.into()) <= MAX_SEED_RISE * run
        };
        seeds = (0..seeds.len())
            .filter(is_low)
            .map(|index| seeds[index])
            .collect();
    }
    Ok(seeds)
}
