//! The point of a [`KdTree`] that is closest to any position.

use std::hint::select_unpredictable;

use super::Neighbour;
use super::kd_tree::{KdTree, squared_distances};
use crate::cloud::Point;
use crate::support::simd::{LANES, at_most, first_lanes, lanes_of, vectorised};

impl KdTree {
    /// The index, among the points that the tree was built from, of the one nearest to `point`, if it is no further
    /// than `max_distance`. That may be infinite.
    pub fn nearest_within(&self, point: Point, max_distance: f32) -> Option<usize> {
        let limit = (max_distance * max_distance).next_up();
        let nearest = self.closest(point, limit).filter(|_| max_distance >= 0.0)?;
        Some(self.order()[nearest.rank as usize] as usize)
    }

    /// The point closest to `query`, if its squared distance is under `limit`.
    pub fn closest(&self, query: Point, limit: f32) -> Option<Neighbour> {
        let mut best = Neighbour {
            rank: 0,
            squared_distance: limit,
        };
        self.improve(self.levels.len() - 1, 0, query, &mut best);
        (best.squared_distance < limit).then_some(best)
    }

    /// Replaces `best` if a point of the cell is closer.
    fn improve(&self, level: usize, cell: usize, query: Point, best: &mut Neighbour) {
        let distance = |level: usize, cell: usize| {
            let bounds = self.levels[level].get(cell);
            bounds.map_or(f32::INFINITY, |bounds| bounds.squared_distance(query))
        };
        let Some(below) = level.checked_sub(1) else {
            return vectorised(
                #[inline(always)]
                || self.improve_in_leaf(cell, query, best),
            );
        };
        let distances = [0, 1].map(|half| distance(below, 2 * cell + half));
        let nearer = usize::from(distances[1] < distances[0]);
        for half in [nearer, 1 - nearer] {
            if distances[half] < best.squared_distance {
                self.improve(below, 2 * cell + half, query, best);
            }
        }
    }

    #[inline(always)]
    fn improve_in_leaf(&self, leaf: usize, query: Point, best: &mut Neighbour) {
        let Some(points) = self.leaves.get(leaf) else {
            return;
        };
        let distances = squared_distances(points.each_ref(), query);
        let occupied = first_lanes(self.order().len() - leaf * LANES);
        for lane in lanes_of(at_most(&distances, best.squared_distance) & occupied) {
            let found = Neighbour {
                rank: (leaf * LANES + lane) as u32,
                squared_distance: distances[lane],
            };
            *best =
                select_unpredictable(found.squared_distance < best.squared_distance, found, *best);
        }
    }
}
