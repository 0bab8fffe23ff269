//! The fallback for a search that moves many small supplies down the same long paths.
//!
//! Augmenting them one by one is quadratic in a long, thin graph, such as a wire or a heap of repeated points. Any
//! flow within the capacities leaves the minimum cut as it is, so they can be moved in bulk instead.

use super::region::{Node, Region, SOURCE};

impl Region<'_> {
    /// Moves supplies and demands towards each other, and restarts the search trees.
    pub(super) fn bulk_push(&mut self) {
        self.sweep(SOURCE);
        self.sweep(-SOURCE);
        for node in self.nodes.iter_mut() {
            *node = Node::with_excess(node.excess);
        }
    }

    /// Passes every excess of this `sign` towards the nearest excess of the other, the farthest first.
    fn sweep(&mut self, sign: i8) {
        const UNREACHED: usize = usize::MAX;
        let surplus = |node: &Node| i64::from(sign) * node.excess;
        let mut order: Vec<usize> = (0..self.nodes.len())
            .filter(|&node| surplus(&self.nodes[node]) < 0)
            .collect();
        let mut distances = vec![UNREACHED; self.nodes.len()];
        order.iter().for_each(|&node| distances[node] = 0);
        let mut visited = 0;
        while let Some(&node) = order.get(visited) {
            visited += 1;
            for arc in self.arcs(node) {
                if let Some(other) = self.head(arc)
                    && distances[other] == UNREACHED
                    && self.residual(arc, -sign) > 0
                {
                    distances[other] = distances[node] + 1;
                    order.push(other);
                }
            }
        }
        for &node in order.iter().rev() {
            for arc in self.arcs(node) {
                if let Some(other) = self.head(arc)
                    && distances[other] < distances[node]
                {
                    let amount = i64::from(sign)
                        * surplus(&self.nodes[node]).min(self.residual(arc, sign).into());
                    self.push(arc, amount as i32);
                    self.nodes[node].excess -= amount;
                    self.nodes[other].excess += amount;
                }
            }
        }
    }
}
