//! A division of a graph's nodes into segments, and the graphs within and between them.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::Graph;
use super::adjacency::{CHUNK, Members};
use crate::support::collections::{gather, group_by, group_sizes};
use crate::support::union_find::UnionFind;

/// A segment for each node. No segment is empty.
///
/// Its methods take the graph that it divides, or a row for each node of that graph.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Partition {
    pub(super) segment_of: Vec<u32>,
    pub(super) count: usize,
}

impl Partition {
    /// The connected components of `graph`, using only the edges for which the symmetric `connects` holds.
    pub fn components(graph: &Graph, connects: impl Fn(usize, usize) -> bool + Sync) -> Self {
        let union_find = UnionFind::new(graph.node_count());
        let nodes = (0..graph.node_count()).into_par_iter().with_min_len(CHUNK);
        nodes.for_each(|node| {
            let others = graph.neighbours(node).map(|(other, _)| other);
            let lower = others.take_while(|&other| other < node);
            let joined = lower.filter(|&other| connects(node, other));
            union_find.union(node as u32, joined.map(|other| other as u32));
        });
        let (segment_of, count) = union_find.into_labels();
        Self { segment_of, count }
    }

    /// The connected components of `count` nodes, of which each may have a `link` to one other.
    pub fn linked(count: usize, link: impl Fn(usize) -> Option<usize> + Sync) -> Self {
        let union_find = UnionFind::new(count);
        (0..count)
            .into_par_iter()
            .with_min_len(CHUNK)
            .for_each(|node| {
                union_find.union(
                    node as u32,
                    link(node).into_iter().map(|other| other as u32),
                );
            });
        let (segment_of, count) = union_find.into_labels();
        Self { segment_of, count }
    }

    /// From an id below `bound` for the segment of each node. Segments are numbered as they first appear.
    pub(super) fn renumbered(ids: impl Iterator<Item = u32>, bound: usize) -> Self {
        let (mut numbers, mut count) = (vec![None; bound], 0);
        let number = |id: u32| {
            *numbers[id as usize].get_or_insert_with(|| {
                count += 1;
                count as u32 - 1
            })
        };
        Self {
            segment_of: ids.map(number).collect(),
            count,
        }
    }

    /// The partition of the same nodes after its segments are joined as in `merged`, which is a partition of them.
    #[must_use]
    pub fn coarsened(&self, merged: &Self) -> Self {
        Self {
            segment_of: gather(&merged.segment_of, &self.segment_of),
            count: merged.count,
        }
    }

    /// The number of segments.
    #[cfg(test)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The segment of each node.
    pub fn segment_of(&self) -> &[u32] {
        &self.segment_of
    }

    /// The number of nodes in each segment.
    pub fn sizes(&self) -> Vec<usize> {
        group_sizes(&self.segment_of, self.count)
    }

    /// The mean of the `rows` in each segment.
    pub fn means(&self, rows: ArrayView2<f32>) -> Array2<f64> {
        let mut sums = Array2::zeros((self.count, rows.ncols()));
        for (node, &segment) in self.segment_of.iter().enumerate() {
            for column in 0..rows.ncols() {
                sums[[segment as usize, column]] += f64::from(rows[[node, column]]);
            }
        }
        for (mut sum, size) in sums.rows_mut().into_iter().zip(self.sizes()) {
            sum /= size as f64;
        }
        sums
    }

    /// Gives each node the value of its segment.
    pub fn spread<T: Copy>(&self, by_segment: &[T]) -> Vec<T> {
        let value = |&segment: &u32| by_segment[segment as usize];
        self.segment_of.iter().map(value).collect()
    }

    /// The graph of the segments. An edge weighs as much as all the edges that cross between its two segments.
    pub fn segment_graph(&self, graph: &Graph) -> Graph {
        self.contracted(graph, &self.members())
    }

    /// The same, given its [`Partition::members`].
    pub(super) fn contracted(&self, graph: &Graph, members: &Members) -> Graph {
        Graph::from_arcs(self.count, |segment, arcs| {
            for node in members.of(segment) {
                for (other, weight) in graph.neighbours(node) {
                    let head = self.segment_of[other];
                    arcs.add_if(head as usize != segment, head, weight);
                }
            }
        })
    }

    pub(super) fn members(&self) -> Members {
        Members::new(&self.segment_of, self.count)
    }

    /// Groups the `items`, one per node, by segment, keeping their order.
    pub(crate) fn groups(&self, items: impl Iterator<Item = u32>) -> Vec<Vec<u32>> {
        group_by(items, &self.segment_of, self.count)
    }
}
