//! An undirected, weighted graph in compressed rows.

use std::ops::Range;

use rayon::prelude::*;

use super::GraphError;

/// Arcs are numbered in a `u32`, whose highest values the max-flow solver keeps as marks.
pub(super) const MAX_ARCS: usize = u32::MAX as usize - 2;

/// Consecutive nodes that are worth a thread's while.
pub(super) const RUN: usize = if cfg!(test) { 16 } else { 8192 };

/// An undirected graph with weighted edges. Each edge is stored as two opposite arcs.
#[derive(Debug, Clone, PartialEq)]
pub struct Graph {
    /// The first arc of each node, and the number of arcs at the end.
    pub(super) starts: Vec<u32>,
    /// Where each arc leads, rising within a node.
    pub(super) heads: Vec<u32>,
    pub(super) weights: Vec<f32>,
    pub(super) opposites: Vec<u32>,
}

impl Graph {
    /// A graph from edges given as two nodes and a weight. The weights of repeated edges add up.
    pub fn from_edges(nodes: usize, edges: &[(u32, u32, f32)]) -> Result<Self, GraphError> {
        if 2 * nodes.max(edges.len()) > MAX_ARCS {
            return Err(GraphError::TooLarge);
        }
        let is_valid = |&(a, b, weight): &(u32, u32, f32)| {
            a != b && (a.max(b) as usize) < nodes && (0.0..=f32::MAX).contains(&weight)
        };
        match edges.iter().find(|edge| !is_valid(edge)) {
            Some(&(a, b, _)) => Err(GraphError::Edge(a, b)),
            None => Ok(Self::from_valid_edges(nodes, edges.to_vec())),
        }
    }

    pub(super) fn from_valid_edges(nodes: usize, mut edges: Vec<(u32, u32, f32)>) -> Self {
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
            opposites: Vec::new(),
        };
        let mut opposites = vec![0; graph.heads.len()];
        by_runs(&graph.starts, &mut opposites)
            .for_each(|(nodes, opposites)| graph.find_opposites(nodes, opposites));
        graph.opposites = opposites;
        graph
    }

    fn find_opposites(&self, nodes: Range<usize>, opposites: &mut [u32]) {
        let first_arc = |from: usize, to: usize| {
            let before = self.heads[self.arcs(from)].partition_point(|&head| (head as usize) < to);
            self.starts[from] + before as u32
        };
        // Within the run, the arcs into a node come up in the same order as the arcs out of it are stored.
        let mut next = Vec::from_iter(nodes.clone().map(|node| first_arc(node, nodes.start)));
        let offset = self.starts[nodes.start] as usize;
        for node in nodes.clone() {
            for arc in self.arcs(node) {
                let head = self.heads[arc] as usize;
                opposites[arc - offset] = match next.get_mut(head.wrapping_sub(nodes.start)) {
                    Some(next) => std::mem::replace(next, *next + 1),
                    None => first_arc(head, node),
                };
            }
        }
    }

    /// The graph on these rising `nodes`. `place` tells where a node stands among them, if it does.
    pub(super) fn subgraph(
        &self,
        nodes: &[u32],
        place: impl Fn(usize) -> Option<u32> + Sync,
    ) -> Self {
        let row = |node: u32| {
            let arcs = self.neighbours(node as usize);
            arcs.filter_map(|(other, weight)| Some((place(other)?, weight)))
        };
        let mut starts = Vec::with_capacity(nodes.len() + 1);
        starts.push(0);
        starts.par_extend(
            nodes
                .par_iter()
                .with_min_len(RUN)
                .map(|&node| row(node).count() as u32),
        );
        accumulate(&mut starts);
        let arcs = starts[nodes.len()] as usize;
        let (mut heads, mut weights) = (vec![0; arcs], vec![0.0; arcs]);
        let runs = by_runs(&starts, &mut heads).zip(by_runs(&starts, &mut weights));
        runs.for_each(|((run, heads), (_, weights))| {
            let arcs = nodes[run].iter().flat_map(|&node| row(node));
            arcs.enumerate()
                .for_each(|(arc, found)| (heads[arc], weights[arc]) = found);
        });
        Self::from_rows(starts, heads, weights)
    }

    /// The same edges, each with the `weight` of its two nodes, which must be symmetric, finite and from 0 up.
    pub(crate) fn reweighted(mut self, weight: impl Fn(usize, usize) -> f32 + Sync) -> Self {
        let weight_of = |(&head, &opposite): (&u32, &u32)| {
            weight(self.heads[opposite as usize] as usize, head as usize)
        };
        (self.heads.par_iter().zip(&self.opposites))
            .map(weight_of)
            .collect_into_vec(&mut self.weights);
        self
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of edges, each counted once.
    pub fn edge_count(&self) -> usize {
        self.heads.len() / 2
    }

    /// The nodes joined to `node`, in rising order, with the weights of the edges.
    #[inline]
    pub fn neighbours(&self, node: usize) -> impl Iterator<Item = (usize, f32)> {
        let heads = self.heads[self.arcs(node)].iter();
        heads
            .zip(&self.weights[self.arcs(node)])
            .map(|(&head, &weight)| (head as usize, weight))
    }

    /// Every edge once, as its lower node, its higher node and its weight, in rising order.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize, f32)> {
        (0..self.node_count()).flat_map(|node| {
            let higher = self
                .neighbours(node)
                .filter(move |&(other, _)| other > node);
            higher.map(move |(other, weight)| (node, other, weight))
        })
    }

    /// The total weight of the edges whose ends have different `labels`.
    pub fn cut_weight<Label: PartialEq + Sync>(&self, labels: &[Label]) -> f64 {
        let of_node = |node: usize| {
            let cut = self
                .neighbours(node)
                .filter(|&(other, _)| (other > node) & (labels[other] != labels[node]));
            cut.map(|(_, weight)| f64::from(weight)).sum::<f64>()
        };
        // Runs are fixed, so that the sum does not depend on the number of threads.
        let sums: Vec<f64> = runs(self.node_count())
            .into_par_iter()
            .map(|run| run.map(of_node).sum())
            .collect();
        sums.iter().sum()
    }

    pub(super) fn heaviest_weight(&self) -> f64 {
        // The bits of floats from 0 up are in the same order as the floats, and integers compare faster.
        let heaviest = |weights: &[f32]| weights.iter().map(|weight| weight.abs().to_bits()).max();
        let bits = self.weights.par_chunks(16 * RUN).filter_map(heaviest).max();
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
    accumulate(&mut starts);
    starts
}

fn accumulate(counts: &mut [u32]) {
    for index in 1..counts.len() {
        counts[index] += counts[index - 1];
    }
}

fn runs(nodes: usize) -> Vec<Range<usize>> {
    let run = |first| first..nodes.min(first + RUN);
    (0..nodes).step_by(RUN).map(run).collect()
}

/// Runs of nodes, each with its own part of a value for every arc.
fn by_runs<'a, T: Send>(
    starts: &[u32],
    mut by_arc: &'a mut [T],
) -> rayon::vec::IntoIter<(Range<usize>, &'a mut [T])> {
    let with_part = |run: Range<usize>| {
        let arcs = (starts[run.end] - starts[run.start]) as usize;
        (run, by_arc.split_off_mut(..arcs).unwrap_or_default())
    };
    Vec::from_iter(runs(starts.len() - 1).into_iter().map(with_part)).into_par_iter()
}
