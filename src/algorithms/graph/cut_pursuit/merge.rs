//! The merge step: join adjacent segments for as long as that lowers the energy.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::segments::{Segments, totals};
use crate::support::collections::sorted_unique;

/// Merges, starting from the new `pieces`: no two other segments gained from it before. Returns the segments that now
/// differ from what they were before the split.
pub(super) fn merge<const D: usize>(
    segments: &mut Segments<D>,
    pieces: Vec<u32>,
    strength: f64,
) -> Vec<u32> {
    let singleton = |segment| Member {
        root: segment,
        children: Vec::new(),
        boundary: OnceLock::new(),
    };
    let mut groups = Merger {
        members: (0..segments.count())
            .into_par_iter()
            .map(singleton)
            .collect(),
        segments,
        strength,
    };
    let (mut changed, mut latest) = (Vec::new(), pieces);
    while !latest.is_empty() {
        changed.extend(&latest);
        latest = groups.sweep(&latest);
    }
    let changed = groups.roots(changed);
    groups.unite(&changed);
    changed
}

/// Segments that are to become one. The moments of a group are kept as its root's.
struct Merger<'s, 'a, const D: usize> {
    segments: &'s mut Segments<'a, D>,
    members: Vec<Member>,
    strength: f64,
}

struct Member {
    root: u32,
    children: Vec<u32>,
    /// Of the segment itself, once it is needed.
    boundary: OnceLock<Vec<(u32, f64)>>,
}

impl<const D: usize> Merger<'_, '_, D> {
    /// Tries each promising edge of the `changed` groups once, the greatest gain first, and returns those that grew.
    ///
    /// A merge leaves the edges as they were, so a group with many neighbours costs no more than any other. A boundary
    /// can thus be longer than the one edge says, which only understates the gain, and the next sweep sees all of it.
    fn sweep(&mut self, changed: &[u32]) -> Vec<u32> {
        let this = &*self;
        let edges_of = |&a: &u32| {
            let edge = move |(b, weight)| (this.gain(a, b, weight), a.min(b), a.max(b), weight);
            let edges = this.boundary(a).into_iter().map(edge);
            edges.filter(|edge| edge.0 > 0.0)
        };
        let mut promising: Vec<_> = changed.par_iter().flat_map_iter(edges_of).collect();
        promising
            .par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        promising.dedup_by_key(|edge| (edge.1, edge.2));

        let mut grown = Vec::new();
        for (_, a, b, weight) in promising {
            let (a, b) = (self.root(a), self.root(b));
            if a != b && self.gain(a, b, weight) > 0.0 {
                self.union(a, b);
                grown.push(a);
            }
        }
        self.roots(grown)
    }

    fn gain(&self, a: u32, b: u32, weight: f64) -> f64 {
        let moments = &self.segments.moments;
        self.strength * weight - moments[a as usize].merge_cost(&moments[b as usize])
    }

    /// The other groups that this one touches, with the weights of the edges.
    fn boundary(&self, root: u32) -> Vec<(u32, f64)> {
        let of_member = |segment: u32| {
            let known = &self.members[segment as usize].boundary;
            known.get_or_init(|| self.segments.boundary(segment))
        };
        let arcs = self.group(root).flat_map(of_member);
        let to_groups = arcs.map(|&(other, weight)| (self.root(other), weight));
        totals(to_groups.filter(|&(other, _)| other != root).collect())
    }

    /// Union by size, so that no segment changes its root often.
    fn union(&mut self, a: u32, b: u32) {
        let size = |root: u32| self.members[root as usize].children.len();
        let (root, other) = if size(a) < size(b) { (b, a) } else { (a, b) };
        let moments = self.segments.moments[other as usize];
        self.segments.moments[root as usize].merge(&moments);
        let children = std::mem::take(&mut self.members[other as usize].children);
        for segment in children.into_iter().chain([other]) {
            self.members[segment as usize].root = root;
            self.members[root as usize].children.push(segment);
        }
    }

    /// Hands the nodes of each group to its root.
    fn unite(&mut self, roots: &[u32]) {
        let changes_of = |&root: &u32| {
            let children = &self.members[root as usize].children;
            let united = (!children.is_empty()).then(|| {
                let parts = self.group(root).map(|part| self.segments.nodes(part));
                let mut nodes = Vec::from_iter(parts).concat();
                // This sort is quick on runs that are in order already.
                nodes.par_sort();
                (root, nodes)
            });
            let emptied = children.iter().map(|&child| (child, Vec::new()));
            emptied.chain(united)
        };
        let changes = roots.par_iter().flat_map_iter(changes_of).collect();
        self.segments.set(changes);
    }

    fn root(&self, segment: u32) -> u32 {
        self.members[segment as usize].root
    }

    fn roots(&self, segments: Vec<u32>) -> Vec<u32> {
        sorted_unique(segments.into_iter().map(|segment| self.root(segment)))
    }

    fn group(&self, root: u32) -> impl Iterator<Item = u32> {
        let children = &self.members[root as usize].children;
        children.iter().copied().chain([root])
    }
}
