//! A division of a graph's nodes into segments, and the graphs within and between them.

use ndarray::{Array2, ArrayView2};
use petgraph::unionfind::UnionFind;
use rayon::prelude::*;

use super::Graph;
use super::adjacency::{places, row_starts};

/// A segment for each node. No segment is empty.
///
/// Its methods take the graph that it divides, or a row for each node of that graph.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Partition {
    pub(super) segment_of: Vec<u32>,
    pub(super) count: usize,
}

impl Partition {
    /// The connected components of `graph`, using only the edges whose ends are `together`.
    pub fn components(graph: &Graph, together: impl Fn(usize, usize) -> bool) -> Self {
        const UNSEEN: u32 = u32::MAX;
        let mut segment_of = vec![UNSEEN; graph.node_count()];
        let (mut count, mut waiting) = (0, Vec::new());
        for first in 0..segment_of.len() {
            if segment_of[first] != UNSEEN {
                continue;
            }
            segment_of[first] = count as u32;
            waiting.push(first);
            while let Some(node) = waiting.pop() {
                for (other, _) in graph.neighbours(node) {
                    if segment_of[other] == UNSEEN && together(node, other) {
                        segment_of[other] = count as u32;
                        waiting.push(other);
                    }
                }
            }
            count += 1;
        }
        Self { segment_of, count }
    }

    pub(super) fn of_sets(sets: UnionFind<u32>) -> Self {
        let roots = sets.into_labeling();
        let (mut numbers, mut count) = (vec![None; roots.len()], 0);
        let number = |&root: &u32| {
            *numbers[root as usize].get_or_insert_with(|| {
                count += 1;
                count as u32 - 1
            })
        };
        Self {
            segment_of: roots.iter().map(number).collect(),
            count,
        }
    }

    /// The number of segments.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The segment of each node.
    pub fn segment_of(&self) -> &[u32] {
        &self.segment_of
    }

    /// The number of nodes in each segment.
    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.count];
        self.segment_of
            .iter()
            .for_each(|&segment| sizes[segment as usize] += 1);
        sizes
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
        self.segment_of
            .iter()
            .map(|&segment| by_segment[segment as usize])
            .collect()
    }

    /// The graph of the segments. An edge weighs as much as all the edges that cross between its two segments.
    pub fn segment_graph(&self, graph: &Graph) -> Graph {
        let add_crossings = |mut crossing: Vec<_>, (node, &segment): (usize, &u32)| {
            for (other, weight) in graph.neighbours(node) {
                if self.segment_of[other] > segment {
                    crossing.push((segment, self.segment_of[other], weight));
                }
            }
            crossing
        };
        let crossing: Vec<_> = self
            .segment_of
            .par_iter()
            .enumerate()
            .fold(Vec::new, add_crossings)
            .collect();
        Graph::from_valid_edges(self.count, crossing.concat())
    }

    pub(crate) fn members(&self) -> Members {
        let starts = row_starts(self.count, self.segment_of.iter().copied());
        let places = places(&starts, &self.segment_of);
        let mut nodes = vec![0; places.len()];
        (0..)
            .zip(&places)
            .for_each(|(node, &place)| nodes[place as usize] = node);
        Members {
            starts,
            places,
            nodes,
        }
    }
}

/// The nodes of a [`Partition`], grouped by segment.
pub(crate) struct Members {
    starts: Vec<u32>,
    /// Where each node stands in `nodes`.
    places: Vec<u32>,
    nodes: Vec<u32>,
}

impl Members {
    /// The nodes of `segment`, in rising order.
    pub(crate) fn of(&self, segment: usize) -> &[u32] {
        &self.nodes[self.starts[segment] as usize..self.starts[segment + 1] as usize]
    }

    /// The part of `graph` inside `segment`, with its nodes numbered as [`Members::of`] lists them.
    pub(super) fn subgraph(&self, graph: &Graph, segment: usize) -> Graph {
        let nodes = self.of(segment);
        let room = nodes
            .iter()
            .map(|&node| graph.arcs(node as usize).len())
            .sum();
        let (mut heads, mut weights) = (vec![0; room], vec![0.0; room]);
        let (mut starts, mut count) = (Vec::with_capacity(nodes.len() + 1), 0);
        starts.push(0);
        for &node in nodes {
            for (other, weight) in graph.neighbours(node as usize) {
                let head = self.places[other].wrapping_sub(self.starts[segment]);
                (heads[count], weights[count]) = (head, weight);
                count += usize::from((head as usize) < nodes.len());
            }
            starts.push(count as u32);
        }
        heads.truncate(count);
        weights.truncate(count);
        Graph::from_rows(starts, heads, weights)
    }
}
