//! An undirected, weighted graph in compressed sparse row (CSR) form.

use std::ops::Range;

use rayon::prelude::*;

use super::GraphError;
use crate::algorithms::dijkstra::dijkstra;

/// Arcs are numbered in a `u32`, whose highest values the max-flow solver uses as sentinels.
pub(super) const MAX_ARCS: usize = u32::MAX as usize - 2;

/// The number of consecutive nodes in one parallel task.
pub(super) const CHUNK: usize = if cfg!(test) { 16 } else { 8192 };

/// An undirected graph with weighted edges. Each edge is stored as two opposite arcs.
#[derive(Debug, Clone, PartialEq)]
pub struct Graph {
    /// The first arc of each node, and the number of arcs at the end.
    pub(super) starts: Vec<u32>,
    /// The node that each arc leads to, ascending within a node.
    pub(super) heads: Vec<u32>,
    pub(super) weights: Vec<f32>,
    pub(super) reverse_arcs: Vec<u32>,
}

impl Graph {
    /// A graph from edges given as two different nodes and a weight. The weights of repeated edges add up.
    pub(crate) fn from_edges(nodes: usize, mut edges: Vec<(u32, u32, f32)>) -> Self {
        for edge in &mut edges {
            *edge = (edge.0.min(edge.1), edge.0.max(edge.1), edge.2);
        }
        // The weight is part of the key so that sums do not depend on the order of the edges.
        edges.par_sort_unstable_by_key(|&(a, b, weight)| {
            (u64::from(a) << 32 | u64::from(b), weight.to_bits())
        });
        let mut arcs = Vec::new();
        for repeats in edges.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let weight = repeats.iter().map(|edge| f64::from(edge.2)).sum::<f64>() as f32;
            let (a, b, _) = repeats[0];
            arcs.extend([(a, b, weight), (b, a, weight)]);
        }
        arcs.par_sort_unstable_by_key(|arc| (arc.0, arc.1));
        let starts = row_starts(nodes, arcs.iter().map(|arc| arc.0));
        let (heads, weights) = arcs.iter().map(|arc| (arc.1, arc.2)).unzip();
        Self::from_rows(starts, heads, weights)
    }

    /// The rows must be sorted and symmetric.
    pub(super) fn from_rows(starts: Vec<u32>, heads: Vec<u32>, weights: Vec<f32>) -> Self {
        let mut graph = Self {
            starts,
            heads,
            weights,
            reverse_arcs: Vec::new(),
        };
        let mut reverse_arcs = vec![0; graph.heads.len()];
        par_chunks(&graph.starts, &mut reverse_arcs)
            .for_each(|(nodes, reverse_arcs)| graph.find_reverse_arcs(nodes, reverse_arcs));
        graph.reverse_arcs = reverse_arcs;
        graph
    }

    fn find_reverse_arcs(&self, nodes: Range<usize>, reverse_arcs: &mut [u32]) {
        let first_arc = |from: usize, to: usize| {
            let before = self.heads[self.arcs(from)].partition_point(|&head| (head as usize) < to);
            self.starts[from] + before as u32
        };
        // Within the chunk, the arcs into a node come up in the same order as the arcs out of it are stored.
        let mut next = Vec::from_iter(nodes.clone().map(|node| first_arc(node, nodes.start)));
        let offset = self.starts[nodes.start] as usize;
        for node in nodes.clone() {
            for arc in self.arcs(node) {
                let head = self.heads[arc] as usize;
                reverse_arcs[arc - offset] = match next.get_mut(head.wrapping_sub(nodes.start)) {
                    Some(next) => std::mem::replace(next, *next + 1),
                    None => first_arc(head, node),
                };
            }
        }
    }

    /// The graph on these ascending `nodes`. `index_of` gives a node's index among them, if it is one.
    pub(super) fn subgraph(
        &self,
        nodes: &[u32],
        index_of: impl Fn(usize) -> Option<u32> + Sync,
    ) -> Self {
        let row = |node: u32| {
            let arcs = self.neighbours(node as usize);
            arcs.filter_map(|(other, weight)| Some((index_of(other)?, weight)))
        };
        let degree = |&node: &u32| row(node).count() as u32;
        let mut starts = vec![0];
        starts.par_extend(nodes.par_iter().with_min_len(CHUNK).map(degree));
        prefix_sum(&mut starts);
        let arcs = starts[nodes.len()] as usize;
        let (mut heads, mut weights) = (vec![0; arcs], vec![0.0; arcs]);
        let chunks = par_chunks(&starts, &mut heads).zip(par_chunks(&starts, &mut weights));
        chunks.for_each(|((chunk, heads), (_, weights))| {
            let arcs = nodes[chunk].iter().flat_map(|&node| row(node));
            arcs.enumerate()
                .for_each(|(arc, found)| (heads[arc], weights[arc]) = found);
        });
        Self::from_rows(starts, heads, weights)
    }

    /// The same edges, each with the `weight` of its two nodes, which must be symmetric, finite and non-negative.
    pub(crate) fn reweighted(mut self, weight: impl Fn(usize, usize) -> f32 + Sync) -> Self {
        let weight_of = |(&head, &reverse): (&u32, &u32)| {
            weight(self.heads[reverse as usize] as usize, head as usize)
        };
        (self.heads.par_iter().zip(&self.reverse_arcs))
            .map(weight_of)
            .collect_into_vec(&mut self.weights);
        self
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The length of the shortest path from any of the `sources` to each node, or `limit` if that is less.
    pub fn distances(&self, sources: impl IntoIterator<Item = usize>, limit: f32) -> Vec<f32> {
        let mut distances = vec![limit; self.node_count()];
        let sources = sources.into_iter().map(|source| (source, 0.0));
        dijkstra(
            &mut distances,
            sources,
            |node| self.neighbours(node),
            |_, _| (),
        );
        distances
    }

    /// Checks the input of a solver: `rows` rows of `numbers`, and the `strength` of the penalty on edges.
    pub(super) fn check_problem<'a>(
        &self,
        rows: usize,
        mut numbers: impl Iterator<Item = &'a f32>,
        strength: f64,
    ) -> Result<(), GraphError> {
        if rows != self.node_count() || !numbers.all(|number| number.is_finite()) {
            Err(GraphError::Rows(self.node_count()))
        } else if !(0.0..=f64::from(f32::MAX)).contains(&strength) {
            Err(GraphError::Strength)
        } else {
            Ok(())
        }
    }

    /// The nodes joined to `node`, in ascending order, with the weights of the edges.
    #[inline]
    pub fn neighbours(&self, node: usize) -> impl Iterator<Item = (usize, f32)> {
        let heads = self.heads[self.arcs(node)].iter();
        heads
            .zip(&self.weights[self.arcs(node)])
            .map(|(&head, &weight)| (head as usize, weight))
    }

    /// Every edge once, as its lower node, its higher node and its weight, in ascending order.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize, f32)> {
        let arcs = |a| self.neighbours(a).map(move |(b, weight)| (a, b, weight));
        (0..self.node_count())
            .flat_map(arcs)
            .filter(|(a, b, _)| a < b)
    }

    /// The total weight of the edges whose ends have different `labels`.
    pub fn cut_weight<Label: PartialEq + Sync>(&self, labels: &[Label]) -> f64 {
        let of_node = |node: usize| {
            let is_cut = |other: usize| (other > node) & (labels[other] != labels[node]);
            let cut = self.neighbours(node).filter(|&(other, _)| is_cut(other));
            cut.map(|(_, weight)| f64::from(weight)).sum::<f64>()
        };
        // Chunks are fixed, so that the sum does not depend on the number of threads.
        let chunks = chunks(self.node_count()).into_par_iter();
        let sums: Vec<f64> = chunks.map(|chunk| chunk.map(of_node).sum()).collect();
        sums.iter().sum()
    }

    pub(super) fn max_weight(&self) -> f64 {
        // The bits of non-negative floats are in the same order as the floats, and integers compare faster.
        let max_bits = |weights: &[f32]| weights.iter().map(|weight| weight.abs().to_bits()).max();
        let bits = self
            .weights
            .par_chunks(16 * CHUNK)
            .filter_map(max_bits)
            .max();
        f32::from_bits(bits.unwrap_or(0)).into()
    }

    #[inline(always)]
    pub(super) fn arcs(&self, node: usize) -> Range<usize> {
        self.starts[node] as usize..self.starts[node + 1] as usize
    }
}

/// Where each of `rows` starts once items are grouped by row, given the row of each item, and the total at the end.
pub(super) fn row_starts(rows: usize, row_of: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut starts = vec![0; rows + 1];
    row_of.for_each(|row| starts[row as usize + 1] += 1);
    prefix_sum(&mut starts);
    starts
}

fn prefix_sum(counts: &mut [u32]) {
    for index in 1..counts.len() {
        counts[index] += counts[index - 1];
    }
}

fn chunks(nodes: usize) -> Vec<Range<usize>> {
    let chunk = |first| first..nodes.min(first + CHUNK);
    (0..nodes).step_by(CHUNK).map(chunk).collect()
}

/// Chunks of nodes, each with its own part of a value for every arc.
fn par_chunks<'a, T: Send>(
    starts: &[u32],
    mut by_arc: &'a mut [T],
) -> rayon::vec::IntoIter<(Range<usize>, &'a mut [T])> {
    let with_part = |chunk: Range<usize>| {
        let arcs = (starts[chunk.end] - starts[chunk.start]) as usize;
        (chunk, by_arc.split_off_mut(..arcs).unwrap_or_default())
    };
    Vec::from_iter(chunks(starts.len() - 1).into_iter().map(with_part)).into_par_iter()
}
