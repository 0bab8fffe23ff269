//! An even sample of a scan that is too large to label after each click.

use crate::algorithms::geometry::{KdTree, in_input_order};
use crate::cloud::Cloud;
use crate::labelling::snap::Snapped;

/// So many are labelled again in under a second.
const MAX_POINTS: usize = 1 << 20;

pub(super) struct Sample {
    /// One point of each small cell of the scan's k-d tree.
    pub cloud: Cloud,
    /// The index in the scan of each of them.
    pub points: Vec<u32>,
    /// For each point of the scan, the one that stands for it.
    pub cell_of: Vec<u32>,
}

impl Sample {
    pub fn new(cloud: &Cloud, tree: &KdTree, max_points: usize) -> Self {
        let order = tree.order();
        let stride = order
            .len()
            .div_ceil(max_points.min(MAX_POINTS))
            .next_power_of_two();
        let points = Vec::from_iter(order.chunks(stride).map(|cell| cell[cell.len() / 2]));
        let by_rank = Vec::from_iter((0..order.len()).map(|rank| (rank / stride) as u32));
        Self {
            cloud: cloud.select(&points),
            points,
            cell_of: in_input_order(order, &by_rank),
        }
    }

    /// Moves clicks on the scan to the sample. Of several in one cell, the first counts.
    pub fn moved(&self, mut clicks: Vec<Snapped>) -> Vec<Snapped> {
        for click in &mut clicks {
            click.point.index = self.cell_of[click.point.index] as usize;
        }
        clicks.sort_by_key(|click| click.point.index);
        clicks.dedup_by_key(|click| click.point.index);
        clicks
    }
}
