//! The lowest point of each column of a grid, linked to its neighbours.

use rayon::prelude::*;

use crate::algorithms::dijkstra::dijkstra;
use crate::algorithms::geometry::surface::Links;
use crate::algorithms::geometry::{Cells, GeometryError, distance};
use crate::cloud::Point;
use crate::support::collections::{gather, par_sort};

/// Columns are also linked in blocks this many sides wide, which bridges the shadows of a scan.
const BLOCKS: [f32; 2] = [4.0, 16.0];
pub const LINKS: usize = 12;
/// The sides of a pit are at least this many steps high.
const MIN_PIT_DEPTH: f32 = 6.0;
/// The bottom of a small pit has fewer points than this, and than this share of all points.
const MAX_PIT_POINTS: usize = 400;
const MAX_PIT_SHARE: f32 = 0.05;

/// The limits of the slope filter.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Terrain {
    /// The side of a column, in metres.
    pub side: f32,
    /// The steepest slope relative to the relief, as rise over run.
    pub slope: f32,
    /// The highest sudden step, such as a kerb.
    pub step: f32,
}

impl Terrain {
    pub(super) fn pit_depth(self) -> f32 {
        MIN_PIT_DEPTH * self.step
    }
}

pub struct Columns {
    pub cells: Cells,
    /// The index and the position of each column's lowest point.
    pub lowest: Vec<u32>,
    pub minima: Vec<Point>,
    /// Each column's neighbours, with their horizontal distances. Links go both ways.
    pub links: Vec<Vec<(usize, f32)>>,
    side: f32,
}

impl Columns {
    pub fn new(points: &[Point], side: f32) -> Result<Self, GeometryError> {
        let (cells, lowest) = lowest_in_columns(points, side);
        let mut columns = Self {
            minima: gather(points, &lowest),
            links: vec![Vec::new(); lowest.len()],
            cells,
            lowest,
            side,
        };
        columns.link(&Vec::from_iter(0..columns.count()))?;
        Ok(columns)
    }

    pub fn count(&self) -> usize {
        self.minima.len()
    }

    /// Adds long links between the lowest of the `chosen` columns in each block.
    pub fn link_blocks(&mut self, chosen: &[usize]) -> Result<(), GeometryError> {
        let minima: Vec<_> = chosen.iter().map(|&column| self.minima[column]).collect();
        for block in BLOCKS {
            let lowest = lowest_in_columns(&minima, block * self.side).1;
            self.link(&Vec::from_iter(lowest.iter().map(|&i| chosen[i as usize])))?;
        }
        Ok(())
    }

    fn link(&mut self, nodes: &[usize]) -> Result<(), GeometryError> {
        let plan: Vec<_> = nodes.iter().map(|&node| flat(self.minima[node])).collect();
        let nearest = Links::<LINKS>::new(&plan)?;
        let one_way_from = |from: u32| {
            let nearest = &nearest;
            let one_way = nearest
                .of(from)
                .iter()
                .filter(move |&&to| !nearest.of(to).contains(&from));
            one_way.map(move |&to| (to, from))
        };
        let all = (0..nodes.len() as u32).into_par_iter();
        let mut one_way: Vec<_> = all.clone().flat_map_iter(one_way_from).collect();
        par_sort(&mut one_way);
        // The order of a column's links decides ties, on which saved models depend.
        let links_of = |own: u32| {
            let into = &one_way[one_way.partition_point(|link| link.0 < own)..];
            let into = &into[..into.iter().take_while(|link| link.0 == own).count()];
            let (lower, higher) = into.split_at(into.partition_point(|link| link.1 < own));
            let [lower, higher] = [lower, higher].map(|links| links.iter().map(|link| &link.1));
            let link = |&other: &u32| {
                (
                    nodes[other as usize],
                    distance(plan[own as usize], plan[other as usize]),
                )
            };
            Vec::from_iter(lower.chain(nearest.of(own)).chain(higher).map(link))
        };
        for (&node, new) in nodes.iter().zip(all.map(links_of).collect::<Vec<_>>()) {
            match &mut self.links[node] {
                links if links.is_empty() => *links = new,
                links => links.extend(new),
            }
        }
        Ok(())
    }

    /// Whether each column's lowest point is in a small pit, as low noise from multipath returns is.
    ///
    /// This is a morphological area closing: from such a pit, only a few points can be reached without a steep climb.
    pub fn small_pits(&self, points: &[Point], terrain: Terrain) -> Vec<bool> {
        let depth = terrain.pit_depth();
        let enough = MAX_PIT_POINTS.min((MAX_PIT_SHARE * points.len() as f32) as usize);
        let z = |column: usize| self.minima[column][2];
        let bottom_points = |column: usize| {
            let members = self.cells.members(column).iter();
            members
                .filter(|&&point| points[point as usize][2] <= z(column) + depth)
                .count()
        };
        let bottom_points: Vec<_> = (0..self.count())
            .into_par_iter()
            .map(bottom_points)
            .collect();
        let mut is_pit = vec![None; self.count()];
        let mut visitor = vec![usize::MAX; self.count()];
        let mut reached = Vec::new();
        for start in 0..self.count() {
            let (mut next, mut support) = (0, 0);
            reached.clear();
            reached.push(start);
            visitor[start] = start;
            while is_pit[start].is_none() {
                let Some(&column) = reached.get(next) else {
                    // Nothing more can be reached from any of them.
                    reached.iter().for_each(|&pit| is_pit[pit] = Some(true));
                    break;
                };
                next += 1;
                support += bottom_points[column];
                let mut escapes = support >= enough;
                for &(other, run) in &self.links[column] {
                    let is_passable = z(other) - z(column) <= depth + terrain.slope * run;
                    if is_passable && visitor[other] != start {
                        visitor[other] = start;
                        reached.push(other);
                        escapes |= is_pit[other] == Some(false);
                    }
                }
                if escapes {
                    is_pit[start] = Some(false);
                }
            }
        }
        is_pit.into_iter().flatten().collect()
    }

    /// Those `candidates` whose `heights` are at most `step` above a cone of this `slope` from each of the others.
    pub fn lower_envelope(
        &self,
        candidates: &[usize],
        heights: &[f32],
        slope: f32,
        step: f32,
    ) -> Vec<usize> {
        let sources = candidates.iter().map(|&column| (column, heights[column]));
        let (envelope, _) = self.propagate(sources, slope);
        let is_low = |&column: &usize| heights[column] <= envelope[column] + step;
        candidates.iter().copied().filter(is_low).collect()
    }

    /// For each column, the minimum over the `sources` of a source's value plus `rate` times the length of the
    /// shortest path from it, and that source.
    pub fn propagate(
        &self,
        sources: impl Iterator<Item = (usize, f32)>,
        rate: f32,
    ) -> (Vec<f32>, Vec<usize>) {
        let mut values = vec![f32::INFINITY; self.count()];
        let mut source_of = Vec::from_iter(0..self.count());
        let arcs = |node: usize| self.links[node].iter().map(|&(to, run)| (to, rate * run));
        dijkstra(&mut values, sources, arcs, |node, predecessor| {
            source_of[node] = source_of[predecessor]
        });
        (values, source_of)
    }
}

pub fn flat([x, y, _]: Point) -> Point {
    [x, y, 0.0]
}

pub fn lowest_in_columns(points: &[Point], side: f32) -> (Cells, Vec<u32>) {
    let columns = Cells::new(
        &points.par_iter().copied().map(flat).collect::<Vec<_>>(),
        side,
    );
    let lowest = |column| {
        let members = columns.members(column).iter().copied();
        members.min_by(|&a, &b| points[a as usize][2].total_cmp(&points[b as usize][2]))
    };
    let lowest = (0..columns.count())
        .into_par_iter()
        .filter_map(lowest)
        .collect();
    (columns, lowest)
}
