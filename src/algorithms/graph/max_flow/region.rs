//! The flow and the search trees within a range of nodes.

use std::ops::Range;

use crate::algorithms::graph::Graph;

pub(super) const SOURCE: i8 = 1;
pub(super) const FREE: i8 = 0;

/// In place of a parent: the node is attached to its terminal.
const ROOT: u32 = u32::MAX;
/// In place of a parent: the node has lost its path to the terminal.
pub(super) const ORPHAN: u32 = u32::MAX - 1;

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    /// What it can still take from the source if positive, or give to the sink if negative.
    pub(super) excess: i64,
    /// Its parent and the arc that leads there, both numbered over the whole graph.
    pub(super) parent: u32,
    parent_arc: u32,
    /// Its distance from the terminal, as of the time `stamp`.
    pub(super) depth: u32,
    pub(super) stamp: u32,
    pub(super) tree: i8,
    pub(super) is_active: bool,
}

impl Node {
    /// A root of the tree that its sign names, or a free node if it is in balance.
    #[inline(always)]
    pub(super) fn with_excess(excess: i64) -> Self {
        Self {
            excess,
            parent: ROOT,
            depth: 1,
            tree: excess.signum() as i8,
            ..Self::default()
        }
    }
}

/// A range of nodes with their arcs. Arcs that leave the range are ignored.
pub(super) struct Region<'a> {
    pub(super) graph: &'a Graph,
    pub(super) reverse_arcs: &'a [u32],
    pub(super) first_node: usize,
    pub(super) first_arc: usize,
    pub(super) nodes: &'a mut [Node],
    pub(super) capacities: &'a mut [i32],
    pub(super) flows: &'a mut [i32],
}

impl Region<'_> {
    pub(super) fn split(&mut self, count: usize) -> (Region<'_>, Region<'_>) {
        let (graph, arcs) = (self.graph, self.arcs(count).start);
        let nodes = self.nodes.split_at_mut(count);
        let capacities = self.capacities.split_at_mut(arcs);
        let flows = self.flows.split_at_mut(arcs);
        let region = |first_node, first_arc, nodes, capacities, flows| Region {
            graph,
            reverse_arcs: self.reverse_arcs,
            first_node,
            first_arc,
            nodes,
            capacities,
            flows,
        };
        let (node, arc) = (self.first_node, self.first_arc);
        let low = region(node, arc, nodes.0, capacities.0, flows.0);
        let high = region(node + count, arc + arcs, nodes.1, capacities.1, flows.1);
        (low, high)
    }

    /// Reads the problem, and keeps as much of the old flow as fits.
    pub(super) fn initialise(&mut self, describe: impl Fn(usize, &mut [i32]) -> i64) {
        for node in 0..self.nodes.len() {
            let arcs = self.arcs(node);
            let capacities = &mut self.capacities[arcs.clone()];
            let mut excess = describe(self.first_node + node, capacities);
            for (flow, &capacity) in self.flows[arcs].iter_mut().zip(&*capacities) {
                *flow = (*flow).min(capacity).max(-capacity);
                excess -= i64::from(*flow);
            }
            self.nodes[node] = Node::with_excess(excess);
        }
    }

    /// Saturates the paths of one arc before any tree exists that would need repair.
    pub(super) fn push_directly(&mut self) {
        for node in 0..self.nodes.len() {
            for arc in self.arcs(node) {
                if self.nodes[node].excess <= 0 {
                    break;
                }
                let Some(other) = self.head(arc) else {
                    continue;
                };
                let wanted = self.nodes[node].excess.min(-self.nodes[other].excess);
                let amount = wanted.min(self.residual(arc, SOURCE).into());
                if amount > 0 {
                    self.push(arc, amount as i32);
                    self.nodes[node] = Node::with_excess(self.nodes[node].excess - amount);
                    self.nodes[other] = Node::with_excess(self.nodes[other].excess + amount);
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn arcs(&self, node: usize) -> Range<usize> {
        let arcs = self.graph.arcs(self.first_node + node);
        arcs.start - self.first_arc..arcs.end - self.first_arc
    }

    #[inline(always)]
    pub(super) fn head(&self, arc: usize) -> Option<usize> {
        let head = (self.graph.heads[self.first_arc + arc] as usize).wrapping_sub(self.first_node);
        (head < self.nodes.len()).then_some(head)
    }

    #[inline(always)]
    pub(super) fn reverse(&self, arc: usize) -> usize {
        self.reverse_arcs[self.first_arc + arc] as usize - self.first_arc
    }

    /// A bit for each of up to 32 `arcs` whose head is in the range and passes `test`, with the arc's residual
    /// for this `sign`. One loop over such bits mispredicts less than a branch for each arc.
    #[inline(always)]
    pub(super) fn marked(
        &self,
        arcs: Range<usize>,
        sign: i8,
        test: impl Fn(&Node, i32) -> bool,
    ) -> u32 {
        let heads = &self.graph.heads[self.first_arc..][arcs.clone()];
        let arcs = heads
            .iter()
            .zip(&self.capacities[arcs.clone()])
            .zip(&self.flows[arcs]);
        arcs.rfold(0, |mask, ((&head, capacity), flow)| {
            let node = self
                .nodes
                .get((head as usize).wrapping_sub(self.first_node));
            mask << 1
                | u32::from(node.is_some_and(|node| test(node, capacity - i32::from(sign) * flow)))
        })
    }

    /// The head of an arc that stays in the range.
    #[inline(always)]
    pub(super) fn inner_head(&self, arc: usize) -> usize {
        self.graph.heads[self.first_arc + arc] as usize - self.first_node
    }

    /// How much more can flow along `arc` if `sign` is 1, or against it if `sign` is -1.
    #[inline(always)]
    pub(super) fn residual(&self, arc: usize, sign: i8) -> i32 {
        self.capacities[arc] - i32::from(sign) * self.flows[arc]
    }

    #[inline(always)]
    pub(super) fn push(&mut self, arc: usize, amount: i32) {
        self.flows[arc] += amount;
        self.flows[self.reverse(arc)] -= amount;
    }

    /// The parent of `node` and the arc to it, unless it is a root or an orphan.
    #[inline(always)]
    pub(super) fn parent(&self, node: usize) -> Option<(usize, usize)> {
        let (parent, arc) = (self.nodes[node].parent, self.nodes[node].parent_arc);
        (parent < ORPHAN).then(|| {
            (
                parent as usize - self.first_node,
                arc as usize - self.first_arc,
            )
        })
    }

    #[inline(always)]
    pub(super) fn attach(&mut self, node: usize, parent: usize, arc: usize) {
        let above = self.nodes[parent];
        let child = &mut self.nodes[node];
        child.parent = (self.first_node + parent) as u32;
        child.parent_arc = (self.first_arc + arc) as u32;
        (child.tree, child.stamp, child.depth) = (above.tree, above.stamp, above.depth + 1);
    }
}
