//! The symmetrised graph of nearest neighbours.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::adjacency::{MAX_ARCS, Members};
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
        check_size(count, k)?;
        let nearest = nearest_others(tree, k);
        let graph = symmetrise(count, |node| &nearest[node * k..][..k]);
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

impl Graph {
    /// The graph of a [`NeighbourGraph`] with this `k`, from longer lists of [`KdTree::nearest`].
    pub fn of_nearest<const K: usize>(nearest: &[[u32; K]], k: usize) -> Result<Self, GraphError> {
        let (count, size) = (nearest.len(), nearest.len().min(k + 1));
        check_size(count, k)?;
        Ok(symmetrise(count, |node| &nearest[node][1..size]))
    }
}

fn check_size(nodes: usize, k: usize) -> Result<(), GraphError> {
    let fits = nodes.saturating_mul(2 * k) <= MAX_ARCS;
    fits.then_some(()).ok_or(GraphError::TooLarge)
}

/// `k` ranks for each rank.
fn nearest_others(tree: &KdTree, k: usize) -> Vec<u32> {
    let mut nearest = vec![0; tree.order().len() * k];
    tree.for_each_neighbourhood(
        k + 1,
        nearest.par_chunks_mut(k.max(1)),
        || (),
        |(), neighbours, row| {
            for (head, neighbour) in row.iter_mut().zip(&neighbours[1..]) {
                *head = neighbour.rank;
            }
        },
    );
    nearest
}

fn symmetrise<'a>(count: usize, row: impl Fn(usize) -> &'a [u32] + Sync) -> Graph {
    let add_one_way = |mut arcs: Vec<(u32, u32)>, node: u32| {
        for &other in row(node as usize) {
            let back = row(other as usize).iter();
            if !back.fold(false, |is_found, &head| is_found | (head == node)) {
                arcs.push((node, other));
            }
        }
        arcs
    };
    let one_way: Vec<_> = (0..count as u32)
        .into_par_iter()
        .fold(Vec::new, add_one_way)
        .collect();
    let (tails, heads): (Vec<_>, Vec<_>) = one_way.into_iter().flatten().unzip();
    let into = Members::new(&heads, count);
    Graph::from_arcs(count, |node, arcs| {
        row(node).iter().for_each(|&other| arcs.add(other, 1.0));
        into.of(node).for_each(|arc| arcs.add(tails[arc], 1.0));
    })
}
