//! The symmetrised graph of nearest neighbours.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::adjacency::{MAX_ARCS, row_starts};
use super::{Graph, GraphError};
use crate::algorithms::geometry::{KdTree, in_input_order};

/// Joins two points, with weight 1, if either is among the other's k nearest.
///
/// A node is a rank in the [`KdTree`], not an index into the cloud. That keeps neighbours close in memory, lets the
/// solvers divide the graph by ranges of nodes, and hides the order of the input from them.
#[derive(Debug, Clone, PartialEq)]
pub struct NeighbourGraph {
    graph: Graph,
    order: Vec<u32>,
}

impl NeighbourGraph {
    /// The graph of each point's `k` nearest other points.
    pub fn new(tree: &KdTree, k: usize) -> Result<Self, GraphError> {
        let count = tree.order().len();
        let k = k.min(count.saturating_sub(1));
        if count.saturating_mul(2 * k) > MAX_ARCS {
            return Err(GraphError::TooLarge);
        }
        let graph = match k {
            0 => Graph::from_edges(count, Vec::new()),
            _ => symmetrise(&nearest_others(tree, k), k),
        };
        Ok(Self {
            graph,
            order: tree.order().to_vec(),
        })
    }

    /// The nodes and edges.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The nodes and edges, without the mapping to the points.
    pub fn into_graph(self) -> Graph {
        self.graph
    }

    /// Reorders a value for each point into a value for each node.
    pub fn by_node<T: Copy>(&self, by_point: &[T]) -> Vec<T> {
        let points = self.order.iter();
        points.map(|&point| by_point[point as usize]).collect()
    }

    /// Reorders a row for each point into a row for each node.
    pub fn rows_by_node(&self, by_point: ArrayView2<f32>) -> Array2<f32> {
        let value = |(node, column): (usize, usize)| by_point[[self.order[node] as usize, column]];
        Array2::from_shape_fn(by_point.dim(), value)
    }

    /// Reorders a value for each node into a value for each point.
    pub fn by_point<T: Copy>(&self, by_node: &[T]) -> Vec<T> {
        in_input_order(&self.order, by_node)
    }
}

/// Any graph, with a node for each point in the order of the points.
impl From<Graph> for NeighbourGraph {
    fn from(graph: Graph) -> Self {
        let order = (0..graph.node_count() as u32).collect();
        Self { graph, order }
    }
}

/// `k` ranks for each rank.
fn nearest_others(tree: &KdTree, k: usize) -> Vec<u32> {
    let mut nearest = vec![0; tree.order().len() * k];
    tree.for_each_neighbourhood(
        k + 1,
        nearest.par_chunks_mut(k),
        || (),
        |(), neighbours, row| {
            for (head, neighbour) in row.iter_mut().zip(&neighbours[1..]) {
                *head = neighbour.rank;
            }
        },
    );
    nearest
}

fn symmetrise(nearest: &[u32], k: usize) -> Graph {
    let row = |node: u32| &nearest[node as usize * k..][..k];
    let count = nearest.len() / k;
    let missing_at = |node: u32| {
        let is_one_way = move |&&other: &&u32| !row(other).contains(&node);
        let one_way = row(node).iter().filter(is_one_way);
        one_way.map(move |&other| (other, node))
    };
    let nodes = (0..count as u32).into_par_iter();
    let mut missing: Vec<_> = nodes.flat_map_iter(missing_at).collect();
    missing.par_sort_unstable();

    let missing_starts = row_starts(count, missing.iter().map(|arc| arc.0));
    let starts: Vec<u32> = (0..)
        .zip(&missing_starts)
        .map(|(node, before)| node * k as u32 + before)
        .collect();
    let heads: Vec<u32> = (0..count)
        .into_par_iter()
        .fold(Vec::new, |mut heads, node| {
            let start = heads.len();
            let added = &missing[missing_starts[node] as usize..missing_starts[node + 1] as usize];
            heads.extend(row(node as u32));
            heads.extend(added.iter().map(|arc| arc.1));
            heads[start..].sort_unstable();
            heads
        })
        .collect::<Vec<_>>()
        .concat();
    let weights = vec![1.0; heads.len()];
    Graph::from_rows(starts, heads, weights)
}
