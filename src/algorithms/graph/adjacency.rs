//! An undirected, weighted graph in compressed sparse row (CSR) form.

use std::hint::select_unpredictable;
use std::ops::Range;

use rayon::prelude::*;

use super::GraphError;
use crate::algorithms::dijkstra::dijkstra;
use crate::support::simd::{sort_few, vectorised};

/// Arcs are numbered in a `u32`, whose highest values the max-flow solver uses as sentinels.
pub(super) const MAX_ARCS: usize = u32::MAX as usize - 2;

/// The number of consecutive nodes in one parallel task.
pub(super) const CHUNK: usize = if cfg!(test) { 16 } else { 2048 };

/// An undirected graph with weighted edges. Each edge is stored as two opposite arcs.
#[derive(Debug, Clone, PartialEq)]
pub struct Graph {
    /// The first arc of each node, and the number of arcs at the end.
    pub(super) starts: Vec<u32>,
    /// The node that each arc leads to, ascending within a node.
    pub(super) heads: Vec<u32>,
    pub(super) weights: Vec<f32>,
}

impl Graph {
    /// A graph from edges given as two different nodes and a weight. The weights of repeated edges add up.
    pub(crate) fn from_edges(nodes: usize, edges: Vec<(u32, u32, f32)>) -> Self {
        let ends = Vec::from_iter(edges.iter().flat_map(|&(a, b, _)| [a, b]));
        let ends_at = Members::new(&ends, nodes);
        Self::from_arcs(nodes, |node, arcs| {
            for end in ends_at.of(node) {
                arcs.add(ends[end ^ 1], edges[end / 2].2);
            }
        })
    }

    /// A graph from the arcs that `list` adds for each node, which must be symmetric. The weights of repeated arcs add up.
    pub(crate) fn from_arcs(nodes: usize, list: impl Fn(usize, &mut Arcs) + Sync) -> Self {
        let part = |chunk: Range<usize>| {
            let (mut degrees, mut heads, mut weights) = (Vec::new(), Vec::new(), Vec::new());
            let mut arcs = Arcs::default();
            for node in chunk {
                arcs.count = 0;
                list(node, &mut arcs);
                let (keys, before) = (&mut arcs.keys[..arcs.count], heads.len());
                if !keys.is_sorted_by(|a, b| a >> 32 < b >> 32) {
                    vectorised(
                        #[inline(always)]
                        || sort_few(keys),
                    );
                }
                // Each arc overwrites the sum so far of the one before, or follows it, with no branch on which.
                let (mut end, mut previous, mut sum) = (before, u64::MAX, 0.0);
                heads.resize(before + keys.len(), 0);
                weights.resize(before + keys.len(), 0.0);
                for &key in &*keys {
                    let is_new = std::mem::replace(&mut previous, key >> 32) != key >> 32;
                    sum = select_unpredictable(is_new, 0.0, sum)
                        + f64::from(f32::from_bits(key as u32));
                    end += usize::from(is_new);
                    (heads[end - 1], weights[end - 1]) = (previous as u32, sum as f32);
                }
                heads.truncate(end);
                weights.truncate(end);
                degrees.push((heads.len() - before) as u32);
            }
            (degrees, heads, weights)
        };
        let parts: Vec<_> = chunks(nodes).into_par_iter().map(part).collect();
        let mut starts = vec![0];
        parts.iter().for_each(|part| starts.extend(&part.0));
        prefix_sum(&mut starts);
        let arcs = starts[nodes] as usize;
        let mut graph = Self {
            starts,
            heads: vec![0; arcs],
            weights: vec![0.0; arcs],
        };
        graph
            .par_chunks_mut()
            .zip(parts)
            .for_each(|((_, heads, weights), part)| {
                heads.copy_from_slice(&part.1);
                weights.copy_from_slice(&part.2);
            });
        graph
    }

    /// Chunks of nodes, each with the heads and the weights of its arcs.
    fn par_chunks_mut(
        &mut self,
    ) -> impl IndexedParallelIterator<Item = (Range<usize>, &mut [u32], &mut [f32])> {
        let chunks = par_chunks(&self.starts, &mut self.heads)
            .zip(par_chunks(&self.starts, &mut self.weights));
        chunks.map(|((nodes, heads), (_, weights))| (nodes, heads, weights))
    }

    /// The arc that runs against each.
    pub(super) fn reverse_arcs(&self) -> Vec<u32> {
        let mut reverse_arcs = vec![0; self.heads.len()];
        par_chunks(&self.starts, &mut reverse_arcs)
            .for_each(|(nodes, reverse_arcs)| self.find_reverse_arcs(nodes, reverse_arcs));
        reverse_arcs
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
        Self::from_arcs(nodes.len(), |index, arcs| {
            for (other, weight) in self.neighbours(nodes[index] as usize) {
                let head = index_of(other);
                arcs.add_if(head.is_some(), head.unwrap_or(0), weight);
            }
        })
    }

    /// The same edges, each with the `weight` of its two nodes and its old weight. That must be symmetric, finite and non-negative.
    pub(crate) fn reweighted(&self, weight: impl Fn(usize, usize, f32) -> f32 + Sync) -> Self {
        let mut graph = self.clone();
        graph.par_chunks_mut().for_each(|(nodes, _, weights)| {
            let arcs = nodes.flat_map(|a| self.neighbours(a).map(move |(b, old)| (a, b, old)));
            arcs.enumerate()
                .for_each(|(arc, (a, b, old))| weights[arc] = weight(a, b, old));
        });
        graph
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

/// The arcs of one node, as [`Graph::from_arcs`] collects them.
#[derive(Default)]
pub(crate) struct Arcs {
    /// The head and the weight of each. The weight is part of the key so that sums do not depend on the order of the arcs.
    keys: Vec<u64>,
    count: usize,
}

impl Arcs {
    #[inline]
    pub fn add(&mut self, head: u32, weight: f32) {
        self.add_if(true, head, weight);
    }

    /// It has no branch on `is_wanted`.
    #[inline]
    pub fn add_if(&mut self, is_wanted: bool, head: u32, weight: f32) {
        if self.count == self.keys.len() {
            self.keys.push(0);
        }
        self.keys[self.count] = u64::from(head) << 32 | u64::from(weight.to_bits());
        self.count += usize::from(is_wanted);
    }
}

/// The items of each group, in ascending order.
pub(super) struct Members {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Members {
    /// From the group of each item, by a counting sort.
    pub fn new(group_of: &[u32], groups: usize) -> Self {
        let (mut starts, mut items) = (vec![0; groups + 2], vec![0; group_of.len()]);
        group_of
            .iter()
            .for_each(|&group| starts[group as usize + 2] += 1);
        prefix_sum(&mut starts);
        for (item, &group) in (0..).zip(group_of) {
            let next = &mut starts[group as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        Self { starts, items }
    }

    #[inline]
    pub fn of(&self, group: usize) -> impl Iterator<Item = usize> {
        let items = &self.items[self.starts[group] as usize..self.starts[group + 1] as usize];
        items.iter().map(|&item| item as usize)
    }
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
