//! The point of a [`KdTree`] that is closest to any position.

use super::Neighbour;
use super::kd_tree::{KdTree, squared_distances};
use crate::cloud::Point;
use crate::support::simd::LANES;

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
        if distance(level, cell) >= best.squared_distance {
            return;
        }
        if let Some(below) = level.checked_sub(1) {
            let nearer =
                2 * cell + usize::from(distance(below, 2 * cell + 1) < distance(below, 2 * cell));
            self.improve(below, nearer, query, best);
            return self.improve(below, nearer ^ 1, query, best);
        }
        let distances = squared_distances(self.leaves[cell].each_ref(), query);
        let ranks = (cell * LANES) as u32..self.order().len() as u32;
        for (rank, &squared_distance) in ranks.zip(&distances) {
            if squared_distance < best.squared_distance {
                *best = Neighbour {
                    rank,
                    squared_distance,
                };
            }
        }
    }
}
