//! The point of a [`KdTree`] that is closest to a position anywhere.

use super::Neighbour;
use super::kd_tree::{KdTree, squared_length};
use crate::cloud::Point;
use crate::support::simd::LANES;

impl KdTree {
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
            self.levels[level]
                .get(cell)
                .map_or(f32::INFINITY, |bounds| bounds.squared_distance(query))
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
        let ([xs, ys, zs], [x, y, z]) = (&self.leaves[cell], query);
        for lane in 0..LANES.min(self.order().len() - cell * LANES) {
            let squared_distance = squared_length(xs[lane] - x, ys[lane] - y, zs[lane] - z);
            if squared_distance < best.squared_distance {
                *best = Neighbour {
                    rank: (cell * LANES + lane) as u32,
                    squared_distance,
                };
            }
        }
    }
}
