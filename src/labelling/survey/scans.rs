//! Which files are tiles of one scan, and which are scans of their own.

use std::collections::HashSet;

use rayon::prelude::*;

use super::footprint::{Footprint, Plan, Rectangle, micrometres};
use super::tile::Tile;
use crate::formats::Variation;
use crate::support::union_find::UnionFind;

/// A file is a scan of its own if this share of it lies over another. Sweeps and rooms, each in its own frame, do.
const MAX_OVERLAP: f64 = 0.25;
/// The same in map coordinates, where files share a frame, and flight strips overlap by up to a half.
const MAX_OVERLAP_ON_A_MAP: f64 = 0.6;
/// In metres. Only map coordinates are this far from the origin.
const MIN_MAP_COORDINATE: f64 = 10_000.0;
/// Tiles that were cut with a buffer have at least this share of the points in their overlap in common.
const MIN_SHARED: f64 = 0.95;
/// A file with this many times fewer points than another, such as a list of clicks, says nothing about it.
const NEGLIGIBLE: usize = 20;
/// In metres. Files that are farther apart are not of one scan.
const MAX_GAP: f64 = 1000.0;
/// A smaller file may have one colour or intensity by chance.
const MIN_POINTS_TO_VARY: usize = 1000;
const CELLS: i64 = 16;

/// Files whose points are each other's surroundings.
pub(super) struct Group {
    pub tiles: Vec<usize>,
    /// Whether they have colour, intensity and returns.
    pub channels: [bool; 3],
}

/// Tiles are of one scan if they adjoin and have the same channels.
pub(super) fn group(tiles: &[Tile], note: &dyn Fn(&str)) -> Vec<Group> {
    let covers = Vec::from_iter(tiles.iter().map(Cover::new));
    let overlaps = |tile: usize| {
        let own = &covers[tile];
        (0..tiles.len()).find(|&other| {
            let cover = &covers[other];
            other != tile
                && cover.points * NEGLIGIBLE >= own.points
                && own.bounds.gap(&cover.bounds) == 0
                && (own.lies_over(cover) || cover.lies_over(own))
        })
    };
    let overlaps: Vec<_> = (0..tiles.len()).into_par_iter().map(overlaps).collect();
    if let Some(pair) = (0..tiles.len()).find_map(|tile| Some([tile, overlaps[tile]?])) {
        let [one, other] = pair.map(|tile| tiles[tile].file.path().display());
        let count = overlaps.iter().flatten().count();
        note(&format!(
            "{one} overlaps {other}; each file that overlaps another ({count} in all) is taken as a scan of its own"
        ));
    }

    let (channels, sets) = (channels(tiles), UnionFind::new(tiles.len()));
    let max_gap = micrometres(MAX_GAP);
    let adjoining = (0..tiles.len())
        .into_par_iter()
        .filter(|&tile| overlaps[tile].is_none());
    adjoining.for_each(|tile| {
        let is_near = |around| tiles[tile].footprint.gap(around) <= max_gap;
        let neighbours = (0..tile).filter(|&other| {
            overlaps[other].is_none()
                && channels[other] == channels[tile]
                && tiles[other].footprint.boxes.iter().any(is_near)
        });
        sets.union(tile as u32, neighbours.map(|other| other as u32));
    });
    let mut groups = Vec::new();
    for (tile, group) in sets.into_labels().0.into_iter().enumerate() {
        if group as usize == groups.len() {
            groups.push(Group {
                tiles: Vec::new(),
                channels: channels[tile],
            });
        }
        groups[group as usize].tiles.push(tile);
    }
    groups
}

/// A channel with one value was never filled, unless other tiles show that it can be chance.
fn channels(tiles: &[Tile]) -> Vec<[bool; 3]> {
    const RETURNS: usize = 2;
    let varies = |channel: usize| {
        (tiles.iter()).any(|tile| tile.summary.channels[channel] == Variation::Varying)
    };
    let varies = [0, 1, 2].map(varies);
    let of_tile = |Tile { summary, .. }: &Tile| {
        [0, 1, 2].map(|channel| match summary.channels[channel] {
            Variation::Absent => false,
            // Open ground has only single returns.
            Variation::Constant => {
                varies[channel] && (channel == RETURNS || summary.valid < MIN_POINTS_TO_VARY)
            }
            Variation::Varying => true,
        })
    };
    tiles.iter().map(of_tile).collect()
}

/// The ground that a file covers, on a coarse grid.
struct Cover<'a> {
    footprint: &'a Footprint,
    points: usize,
    /// Without the outermost 1% on each side.
    bounds: Rectangle,
    cells: HashSet<Plan>,
}

impl<'a> Cover<'a> {
    fn new(tile: &'a Tile) -> Self {
        let probes = &tile.footprint.probes;
        let [[left, right], [front, back]] = [0, 1].map(|axis| {
            let mut values = Vec::from_iter(probes.iter().map(|probe| probe.plan[axis]));
            values.sort_unstable();
            let outliers = values.len() / 100;
            [values[outliers], values[values.len() - 1 - outliers]]
        });
        let bounds = Rectangle {
            low: [left, front],
            high: [right, back],
        };
        let cells = probes.iter().filter_map(|probe| cell(&bounds, probe.plan));
        Self {
            footprint: &tile.footprint,
            points: tile.summary.valid,
            cells: cells.collect(),
            bounds,
        }
    }

    /// Whether much of it lies over `other`, with points of its own.
    fn lies_over(&self, other: &Self) -> bool {
        let is_over = |plan| cell(&other.bounds, plan).is_some_and(|at| other.cells.contains(&at));
        let probes = &self.footprint.probes;
        let over = Vec::from_iter(probes.iter().filter(|probe| is_over(probe.plan)));
        let is_on_a_map = self.bounds.distance([0, 0]) > micrometres(MIN_MAP_COORDINATE);
        let max_overlap = if is_on_a_map {
            MAX_OVERLAP_ON_A_MAP
        } else {
            MAX_OVERLAP
        };
        let limit = other.footprint.probe_limit();
        let comparable = over.iter().filter(|probe| probe.hash <= limit);
        let shared = (comparable.clone())
            .filter(|probe| other.footprint.probes.binary_search(probe).is_ok());
        over.len() as f64 > max_overlap * probes.len() as f64
            && (shared.count() as f64) < MIN_SHARED * comparable.count().max(1) as f64
    }
}

fn cell(bounds: &Rectangle, plan: Plan) -> Option<Plan> {
    let along = |axis: usize| (plan[axis] - bounds.low[axis]) / (bounds.side(axis) / CELLS + 1);
    (bounds.distance(plan) == 0).then(|| [0, 1].map(along))
}
