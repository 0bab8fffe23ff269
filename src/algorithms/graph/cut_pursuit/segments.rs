//! The segments as they change, kept so that a round costs no more than the segments that it touches.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::moments::Moments;
use crate::algorithms::graph::adjacency::CHUNK;
use crate::algorithms::graph::{Graph, Partition};

pub(super) struct Segments<'a, const D: usize> {
    graph: &'a Graph,
    values: &'a [[f32; D]],
    /// The nodes of each segment, in ascending order. One that has joined another has none.
    nodes: Vec<Vec<u32>>,
    pub moments: Vec<Moments<D>>,
    locations: Vec<Location>,
}

/// A node's segment, and its index there. They are atomic only so that threads can write to different nodes.
#[derive(Default)]
struct Location {
    segment: AtomicU32,
    index: AtomicU32,
}

impl<'a, const D: usize> Segments<'a, D> {
    /// The connected components of `graph`.
    pub fn new(graph: &'a Graph, values: &'a [[f32; D]]) -> Self {
        let mut segments = Self {
            graph,
            values,
            nodes: Vec::new(),
            moments: Vec::new(),
            locations: values.par_iter().map(|_| Location::default()).collect(),
        };
        let components = Partition::components(graph, |_, _| true);
        segments.set((0..).zip(components.groups(0..)).collect());
        segments
    }

    /// One more than the highest number of a segment.
    pub fn count(&self) -> u32 {
        self.nodes.len() as u32
    }

    pub fn nodes(&self, segment: u32) -> &[u32] {
        &self.nodes[segment as usize]
    }

    pub fn values(&self, segment: u32) -> Vec<[f32; D]> {
        let nodes = self.nodes(segment).par_iter().with_min_len(CHUNK);
        nodes.map(|&node| self.values[node as usize]).collect()
    }

    /// The part of the graph inside `segment`, with its nodes numbered as [`Segments::nodes`] lists them.
    pub fn subgraph(&self, segment: u32) -> Graph {
        self.graph.subgraph(self.nodes(segment), |node| {
            let location = &self.locations[node];
            (location.segment.load(Relaxed) == segment).then_some(location.index.load(Relaxed))
        })
    }

    /// The other segments that `segment` touches, each with the weight of all the edges that lead there.
    pub fn boundary(&self, segment: u32) -> Vec<(u32, f64)> {
        let leaving = |&node: &u32| {
            let arcs = self.graph.neighbours(node as usize);
            arcs.map(|(other, weight)| (self.locations[other].segment.load(Relaxed), weight.into()))
                .filter(|&(other, _)| other != segment)
        };
        let nodes = self.nodes(segment).par_iter().with_min_len(CHUNK);
        totals(nodes.flat_map_iter(leaving).collect())
    }

    /// Gives these segments, of which new ones follow on from [`Segments::count`], these nodes.
    pub fn set(&mut self, changes: Vec<(u32, Vec<u32>)>) {
        let relocate = |(segment, nodes): &(u32, Vec<u32>)| {
            let indices = nodes.par_iter().enumerate().with_min_len(CHUNK);
            indices.for_each(|(index, &node)| {
                let location = &self.locations[node as usize];
                location.segment.store(*segment, Relaxed);
                location.index.store(index as u32, Relaxed);
            });
            Moments::of(nodes.iter().map(|&node| &self.values[node as usize]))
        };
        let moments: Vec<_> = changes.par_iter().map(relocate).collect();
        for ((segment, nodes), moments) in changes.into_iter().zip(moments) {
            if segment == self.count() {
                self.nodes.push(nodes);
                self.moments.push(moments);
            } else {
                self.nodes[segment as usize] = nodes;
                self.moments[segment as usize] = moments;
            }
        }
    }

    pub fn partition(&self) -> Partition {
        let segments = self.locations.iter().map(|at| at.segment.load(Relaxed));
        Partition::renumbered(segments, self.nodes.len())
    }
}

/// Adds up the weights that lead to each segment.
pub(super) fn totals(mut arcs: Vec<(u32, f64)>) -> Vec<(u32, f64)> {
    arcs.par_sort_unstable_by_key(|arc| arc.0);
    let total = |run: &[(u32, f64)]| (run[0].0, run.iter().map(|arc| arc.1).sum());
    arcs.chunk_by(|a, b| a.0 == b.0).map(total).collect()
}
