//! The point of a [`KdTree`] that is closest to a position anywhere.

use super::kd_tree::{KdTree, squared_length};
use crate::cloud::Point;
use crate::lanes::LANES;

impl KdTree {
    /// The squared distance from `query` to the closest point, or `limit` if that is smaller.
    pub fn least_squared_distance(&self, query: Point, limit: f32) -> f32 {
        self.search_cell(self.levels.len() - 1, 0, query, limit)
    }

    fn search_cell(&self, level: usize, cell: usize, query: Point, limit: f32) -> f32 {
        let distance = |level: usize, cell: usize| {
            self.levels[level]
                .get(cell)
                .map_or(f32::INFINITY, |bounds| bounds.squared_distance(query))
        };
        if distance(level, cell) >= limit {
            return limit;
        }
        let Some(below) = level.checked_sub(1) else {
            let ([xs, ys, zs], [x, y, z]) = (&self.leaves[cell], query);
            let occupied = LANES.min(self.order().len() - cell * LANES);
            return (0..occupied)
                .map(|lane| squared_length(xs[lane] - x, ys[lane] - y, zs[lane] - z))
                .fold(limit, f32::min);
        };
        let nearer =
            2 * cell + usize::from(distance(below, 2 * cell + 1) < distance(below, 2 * cell));
        self.search_cell(
            below,
            nearer ^ 1,
            query,
            self.search_cell(below, nearer, query, limit),
        )
    }
}
