//! Minimum cuts, by the max-flow algorithm of Boykov and Kolmogorov (2004).
//!
//! Small ranges of nodes are solved apart and then joined in pairs, keeping their flow and their search trees (Liu
//! and Sun, 2010), so most of the work is parallel and stays in the cache. Capacities are integers, which makes
//! the answer exact: it depends neither on the schedule nor on the flow that the search starts from.

mod bulk_push;
mod region;
mod search;
#[cfg(test)]
mod tests;

use super::Graph;
use region::{Node, Region, SOURCE};

/// Ranges up to this size are not divided. It is a power of two, like the cells of the k-d tree.
const MIN_RANGE: usize = if cfg!(test) { 8 } else { 4096 };
/// A residual capacity can be twice a capacity, and must fit an `i32`.
const MAX_CAPACITY: f64 = (1 << 28) as f64;
/// Leaves room in an `i64` for the flow through all of a node's arcs.
const MAX_SUPPLY: f64 = (1_u64 << 48) as f64;

/// The factor that turns real costs into integer capacities, as finely as their range allows.
pub(super) fn resolution(max_edge: f64, max_supply: f64) -> f64 {
    (MAX_CAPACITY / max_edge)
        .min(MAX_SUPPLY / max_supply)
        .min(f32::MAX.into())
}

/// The flow along each arc. A cut starts from the flow of an earlier one, and is quick if little has changed since.
#[derive(Clone)]
pub(super) struct Flow(Vec<i32>);

impl Flow {
    pub(super) fn zero(graph: &Graph) -> Self {
        Self(vec![0; graph.heads.len()])
    }
}

/// The working space for cuts of one graph.
pub(super) struct MinCut<'a> {
    graph: &'a Graph,
    reverse_arcs: Vec<u32>,
    nodes: Vec<Node>,
    capacities: Vec<i32>,
}

impl<'a> MinCut<'a> {
    pub(super) fn new(graph: &'a Graph) -> Self {
        Self {
            graph,
            reverse_arcs: graph.reverse_arcs(),
            nodes: vec![Node::default(); graph.node_count()],
            capacities: vec![0; graph.heads.len()],
        }
    }

    /// Whether each node is on the source's side of the minimum cut that puts the fewest nodes there.
    ///
    /// `describe` writes the capacities of a node's arcs, which must be the same in both directions. It returns the
    /// node's supply: its capacity from the source less its capacity to the sink.
    pub(super) fn solve(
        &mut self,
        flow: &mut Flow,
        describe: impl Fn(usize, &mut [i32]) -> i64 + Sync,
    ) -> impl Iterator<Item = bool> {
        let whole = Region {
            graph: self.graph,
            reverse_arcs: &self.reverse_arcs,
            first_node: 0,
            first_arc: 0,
            nodes: &mut self.nodes,
            capacities: &mut self.capacities,
            flows: &mut flow.0,
        };
        maximise(whole, &describe);
        self.nodes.iter().map(|node| node.tree == SOURCE)
    }
}

/// Maximises the flow within `region`, and returns the last time stamp in its trees.
fn maximise(mut region: Region, describe: &(impl Fn(usize, &mut [i32]) -> i64 + Sync)) -> u32 {
    let (graph, first, count) = (region.graph, region.first_node, region.nodes.len());
    if count <= MIN_RANGE {
        region.initialise(describe);
        region.push_directly();
        return region.search(0, |_| true);
    }
    let half = count.next_power_of_two() / 2;
    let (low, high) = region.split(half);
    let (low_time, high_time) =
        rayon::join(|| maximise(low, describe), || maximise(high, describe));
    let middle = (first + half) as u32;
    let may_cross = |node: usize| {
        let heads = &graph.heads[graph.arcs(first + node)];
        match node < half {
            true => heads.last().is_some_and(|&head| head >= middle),
            false => heads.first().is_some_and(|&head| head < middle),
        }
    };
    region.search(low_time.max(high_time), may_cross)
}
