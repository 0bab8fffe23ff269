//! The leaves of a [`KdTree`] around one leaf, laid out so that a point's distances to all of them are found at once.

use super::kd_tree::{KdTree, Leaf, squared_distances_to_boxes};
use crate::cloud::Point;
use crate::support::simd::{LANES, at_most, first_lanes};

/// With more groups of [`LANES`] leaves than this, walking the tree is quicker.
const MAX_GROUPS: usize = 4;
/// The squared radius that is covered, over the one that was asked for, so that it serves the next points too.
const RESERVE: f32 = 2.0;

#[derive(Default)]
pub(super) struct Vicinity {
    /// The leaf and the squared radius around it.
    covered: Option<(usize, f32)>,
    /// None if there are too many.
    pub leaves: Vec<usize>,
    /// Their lowest and highest corners.
    boxes: [[Leaf; 2]; MAX_GROUPS],
    /// Cells still to visit, as level and index.
    cells: Vec<(usize, usize)>,
}

impl Vicinity {
    /// Lists the leaves within a radius of `leaf`, unless it has them, and counts their groups. Too many count as none.
    #[inline(always)]
    pub fn cover(&mut self, tree: &KdTree, leaf: usize, squared_radius: f32) -> usize {
        if !self
            .covered
            .is_some_and(|covered| covered.0 == leaf && squared_radius <= covered.1)
        {
            self.list(tree, leaf, RESERVE * squared_radius);
        }
        self.leaves.len().div_ceil(LANES)
    }

    /// A bit for each leaf of `group` that is within a radius of `query`.
    #[inline(always)]
    pub fn within(&self, group: usize, query: Point, squared_radius: f32) -> u32 {
        let distances = squared_distances_to_boxes(&self.boxes[group], query);
        at_most(&distances, squared_radius) & first_lanes(self.leaves.len() - group * LANES)
    }

    fn list(&mut self, tree: &KdTree, leaf: usize, squared_radius: f32) {
        self.covered = Some((leaf, squared_radius));
        self.leaves.clear();
        self.cells.clear();
        self.cells.push((tree.levels.len() - 1, 0));
        let own = &tree.levels[0][leaf];
        while let Some((level, cell)) = self.cells.pop() {
            let (group, lane) = (self.leaves.len() / LANES, self.leaves.len() % LANES);
            if let Some(below) = level.checked_sub(1) {
                for half in [2 * cell + 1, 2 * cell] {
                    let bounds = tree.levels[below].get(half);
                    if bounds.is_some_and(|bounds| bounds.squared_gap(own) <= squared_radius) {
                        self.cells.push((below, half));
                    }
                }
            } else if let Some(boxes) = self.boxes.get_mut(group) {
                for (lanes, corner) in boxes.iter_mut().zip(tree.levels[0][cell].corners()) {
                    (0..3).for_each(|axis| lanes[axis][lane] = corner[axis]);
                }
                self.leaves.push(cell);
            } else {
                return self.leaves.clear();
            }
        }
    }
}
