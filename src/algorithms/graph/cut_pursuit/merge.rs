//! The merge step: join adjacent segments for as long as that lowers the energy.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::segments::{Segments, totals};

/// Merges, starting from the new `pieces`: no two other segments gained from it before. Returns the segments that now
/// differ from what they were before the split.
pub(super) fn merge<const D: usize>(
    segments: &mut Segments<D>,
    pieces: Vec<u32>,
    strength: f64,
) -> Vec<u32> {
    let alone = |segment| Member {
        leader: segment,
        followers: Vec::new(),
        boundary: OnceLock::new(),
    };
    let mut groups = Groups {
        members: (0..segments.count()).into_par_iter().map(alone).collect(),
        segments,
        strength,
    };
    let (mut changed, mut latest) = (Vec::new(), pieces);
    while !latest.is_empty() {
        changed.extend(&latest);
        latest = groups.sweep(&latest);
    }
    let changed = groups.leaders(changed);
    groups.unite(&changed);
    changed
}

/// Segments that are to become one. The moments of a group are kept as its leader's.
struct Groups<'s, 'a, const D: usize> {
    segments: &'s mut Segments<'a, D>,
    members: Vec<Member>,
    strength: f64,
}

struct Member {
    leader: u32,
    followers: Vec<u32>,
    /// Of the segment itself, once it is needed.
    boundary: OnceLock<Vec<(u32, f64)>>,
}

impl<const D: usize> Groups<'_, '_, D> {
    /// Tries each promising edge of the `changed` groups once, the greatest gain first, and returns those that grew.
    ///
    /// A merge leaves the edges as they were, so a group with many neighbours costs no more than any other. A boundary
    /// can thus be longer than the one edge says, which only understates the gain, and the next sweep sees all of it.
    fn sweep(&mut self, changed: &[u32]) -> Vec<u32> {
        let this = &*self;
        let edges_of = |&a: &u32| {
            let edge = move |(b, weight)| (this.gain(a, b, weight), a.min(b), a.max(b), weight);
            this.boundary(a)
                .into_iter()
                .map(edge)
                .filter(|edge| edge.0 > 0.0)
        };
        let mut promising: Vec<_> = changed.par_iter().flat_map_iter(edges_of).collect();
        promising
            .par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        promising.dedup_by_key(|edge| (edge.1, edge.2));

        let mut grown = Vec::new();
        for (_, a, b, weight) in promising {
            let (a, b) = (self.leader(a), self.leader(b));
            if a != b && self.gain(a, b, weight) > 0.0 {
                self.join(a, b);
                grown.push(a);
            }
        }
        self.leaders(grown)
    }

    fn gain(&self, a: u32, b: u32, weight: f64) -> f64 {
        let moments = &self.segments.moments;
        self.strength * weight - moments[a as usize].cost_of_joining(&moments[b as usize])
    }

    /// The other groups that this one touches, with the weights of the edges.
    fn boundary(&self, leader: u32) -> Vec<(u32, f64)> {
        let of_member = |segment: u32| {
            let known = &self.members[segment as usize].boundary;
            known.get_or_init(|| self.segments.boundary(segment))
        };
        let arcs = self.group(leader).flat_map(of_member);
        let to_groups = arcs.map(|&(other, weight)| (self.leader(other), weight));
        totals(to_groups.filter(|&(other, _)| other != leader).collect())
    }

    /// The smaller group follows, so that no segment changes its leader often.
    fn join(&mut self, a: u32, b: u32) {
        let size = |leader: u32| self.members[leader as usize].followers.len();
        let (leader, other) = if size(a) < size(b) { (b, a) } else { (a, b) };
        let moments = self.segments.moments[other as usize];
        self.segments.moments[leader as usize].absorb(&moments);
        let followers = std::mem::take(&mut self.members[other as usize].followers);
        for segment in followers.into_iter().chain([other]) {
            self.members[segment as usize].leader = leader;
            self.members[leader as usize].followers.push(segment);
        }
    }

    /// Hands the nodes of each group to its leader.
    fn unite(&mut self, leaders: &[u32]) {
        let changes_of = |&leader: &u32| {
            let followers = &self.members[leader as usize].followers;
            let united = (!followers.is_empty()).then(|| {
                let parts = self
                    .group(leader)
                    .map(|segment| self.segments.nodes(segment));
                let mut nodes = Vec::from_iter(parts).concat();
                // This sort is quick on runs that are in order already.
                nodes.par_sort();
                (leader, nodes)
            });
            followers
                .iter()
                .map(|&follower| (follower, Vec::new()))
                .chain(united)
        };
        let changes = leaders.par_iter().flat_map_iter(changes_of).collect();
        self.segments.set(changes);
    }

    fn leader(&self, segment: u32) -> u32 {
        self.members[segment as usize].leader
    }

    fn leaders(&self, mut segments: Vec<u32>) -> Vec<u32> {
        segments
            .iter_mut()
            .for_each(|segment| *segment = self.leader(*segment));
        segments.par_sort_unstable();
        segments.dedup();
        segments
    }

    fn group(&self, leader: u32) -> impl Iterator<Item = u32> {
        let followers = &self.members[leader as usize].followers;
        followers.iter().copied().chain([leader])
    }
}
