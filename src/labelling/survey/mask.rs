//! The surroundings of the clicks on a scan that is too large for one piece.
//!
//! A method learns best, and soonest, from all clicks in one cloud. So the points far from any click are left out.

use std::collections::HashSet;

use itertools::iproduct;

use super::footprint::{Plan, Rectangle, micrometres};

/// In metres, from the most that helps to the least that shows a roof with the ground beside it.
const RADII: [f64; 5] = [80.0, 56.0, 40.0, 28.0, 20.0];
const CELLS_PER_RADIUS: i64 = 4;

pub(super) struct Mask {
    /// Of a cell, in micrometres.
    pub side: i64,
    cells: HashSet<Plan>,
}

impl Mask {
    /// The widest around the `clicks` that holds at most `room` points of `sample`, or else the narrowest.
    pub fn new(clicks: &[Plan], sample: &[Plan], room: usize) -> Self {
        let [wider @ .., narrowest] = RADII;
        let fits = |mask: &Self| sample.iter().filter(|&&plan| mask.has(plan)).count() <= room;
        let mut masks = wider.into_iter().map(|radius| Self::within(clicks, radius));
        (masks.find(fits)).unwrap_or_else(|| Self::within(clicks, narrowest))
    }

    fn within(clicks: &[Plan], radius: f64) -> Self {
        let side = micrometres(radius) / CELLS_PER_RADIUS;
        let clicked = clicks.iter().map(|plan| plan.map(|at| at.div_euclid(side)));
        let steps = -CELLS_PER_RADIUS..=CELLS_PER_RADIUS;
        let cells = iproduct!(HashSet::<Plan>::from_iter(clicked), steps.clone(), steps);
        Self {
            side,
            cells: cells
                .map(|([x, y], across, along)| [x + across, y + along])
                .collect(),
        }
    }

    #[inline]
    pub fn has(&self, plan: Plan) -> bool {
        self.cells
            .contains(&plan.map(|at| at.div_euclid(self.side)))
    }

    pub fn meets(&self, rectangle: &Rectangle) -> bool {
        let [low, high] =
            [rectangle.low, rectangle.high].map(|plan| plan.map(|at| at.div_euclid(self.side)));
        (self.cells.iter()).any(|&cell| Rectangle { low, high }.distance(cell) == 0)
    }
}
