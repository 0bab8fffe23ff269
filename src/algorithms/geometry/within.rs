//! The points of a [`KdTree`] inside a ball.

use super::kd_tree::{KdTree, squared_distances};
use crate::cloud::Point;
use crate::support::simd::{LANES, at_most, first_lanes, lanes_of};

impl KdTree {
    /// Whether several points are closest to `query`. Which of them a search finds depends on the shape of the tree.
    pub(crate) fn is_tied(&self, query: Point) -> bool {
        let mut count = 0;
        if let Some(found) = self.closest(query, f32::INFINITY) {
            self.for_each_within(query, found.squared_distance, |_, _, _| count += 1);
        }
        count > 1
    }

    /// Calls `visit` with the index and the squared distance of each point whose squared distance from `centre` is at
    /// most `limit`, roughly the nearest first. `visit` may lower the limit.
    pub(crate) fn for_each_within(
        &self,
        centre: Point,
        mut limit: f32,
        mut visit: impl FnMut(usize, f32, &mut f32),
    ) {
        let distance = |level: usize, cell: usize| {
            let bounds = self.levels[level].get(cell);
            bounds.map(|bounds| (level, cell, bounds.squared_distance(centre)))
        };
        let mut cells = Vec::from_iter(distance(self.levels.len() - 1, 0));
        while let Some((level, cell, nearest)) = cells.pop() {
            if nearest > limit {
                continue;
            }
            if let Some(below) = level.checked_sub(1) {
                let first = cells.len();
                cells.extend(
                    [0, 1]
                        .iter()
                        .filter_map(|half| distance(below, 2 * cell + half)),
                );
                cells[first..].sort_by(|a, b| b.2.total_cmp(&a.2));
                continue;
            }
            let distances = squared_distances(self.leaves[cell].each_ref(), centre);
            let points = &self.order()[cell * LANES..];
            for lane in lanes_of(at_most(&distances, limit) & first_lanes(points.len())) {
                if distances[lane] <= limit {
                    visit(points[lane] as usize, distances[lane], &mut limit);
                }
            }
        }
    }
}
