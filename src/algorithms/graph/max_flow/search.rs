//! The search trees of Boykov and Kolmogorov: grow, augment, adopt.
//!
//! The two trees are mirror images, so a tree is a sign and both run through the same code.

use std::collections::VecDeque;
use std::hint::select_unpredictable;
use std::ops::Range;

use super::region::{FREE, Node, ORPHAN, Region, SOURCE};
use crate::support::simd::{LANES, lanes_of};

/// How many steps along paths are allowed per arc before a bulk push, which costs a few steps per arc.
const MAX_STEPS_PER_ARC: usize = 2;
/// What it costs to look at an orphan's neighbours.
const STEPS_PER_ORPHAN: usize = 4;

impl Region<'_> {
    /// Augments until no path is left, growing first from the nodes that `is_open` names. Returns the new time.
    pub(super) fn search(self, time: u32, is_open: impl Fn(usize) -> bool) -> u32 {
        let mut search = Search {
            region: self,
            time,
            steps: 0,
            active: VecDeque::new(),
            orphans: VecDeque::new(),
        };
        search.open(is_open);
        while let Some(node) = search.active.pop_front() {
            search.exhaust(node as usize);
            if search.is_slow() {
                search.region.bulk_push();
                search.steps = 0;
                search.active.clear();
                search.open(|_| true);
            }
        }
        search.time
    }
}

struct Search<'a> {
    region: Region<'a>,
    /// Counts augmentations.
    time: u32,
    /// The work on paths and orphans since the trees were started.
    steps: usize,
    active: VecDeque<u32>,
    orphans: VecDeque<u32>,
}

impl Search<'_> {
    /// Every path starts in the source's tree, so the sink's need not go looking for one.
    fn open(&mut self, is_open: impl Fn(usize) -> bool) {
        for node in 0..self.region.nodes.len() {
            if self.region.nodes[node].tree == SOURCE && is_open(node) {
                self.activate(node);
            }
        }
    }

    fn is_slow(&self) -> bool {
        self.steps > MAX_STEPS_PER_ARC * self.region.flows.len()
    }

    /// Saturates every path through an arc of `node`, unless the search turns slow first.
    #[inline(always)]
    fn exhaust(&mut self, node: usize) {
        while !self.is_slow()
            && let Some((other, arc)) = self.grow(node)
        {
            self.time += 1;
            self.augment(node, other, arc);
            while let Some(orphan) = self.orphans.pop_front() {
                self.steps += STEPS_PER_ORPHAN;
                self.adopt(orphan as usize);
            }
        }
        self.region.nodes[node].is_active = false;
    }

    #[inline(always)]
    fn activate(&mut self, node: usize) {
        if !std::mem::replace(&mut self.region.nodes[node].is_active, true) {
            self.active.push_back(node as u32);
        }
    }

    #[inline(always)]
    fn orphan(&mut self, node: usize) {
        self.region.nodes[node].parent = ORPHAN;
        self.orphans.push_back(node as u32);
    }

    /// Claims the free neighbours of `node`, until it meets a node of the other tree. Returns that and the arc to it.
    #[inline(always)]
    fn grow(&mut self, node: usize) -> Option<(usize, usize)> {
        let Node {
            tree, stamp, depth, ..
        } = self.region.nodes[node];
        if tree == FREE {
            return None;
        }
        let is_open = |found: &Node, residual: i32| {
            let is_shortcut = (found.stamp <= stamp) & (found.depth > depth + 1);
            ((found.tree != tree) | is_shortcut) & (residual > 0)
        };
        for arcs in groups(self.region.arcs(node)) {
            for arc in lanes_of(self.region.marked(arcs.clone(), tree, is_open))
                .map(|lane| arcs.start + lane)
            {
                let other = self.region.inner_head(arc);
                match self.region.nodes[other].tree {
                    FREE => self.activate(other),
                    found if found != tree => return Some((other, arc)),
                    _ => (),
                }
                self.region.attach(other, node, self.region.reverse(arc));
            }
        }
        None
    }

    /// Saturates the path that runs from one terminal down to `node`, over `bridge` to `other`, and up to the other one.
    #[inline(always)]
    fn augment(&mut self, node: usize, other: usize, bridge: usize) {
        let tree = self.region.nodes[node].tree;
        let ends = [(node, tree), (other, -tree)];
        let mut amount = self.region.residual(bridge, tree);
        for (mut node, tree) in ends {
            while let Some((parent, arc)) = self.region.parent(node) {
                amount = amount.min(self.region.residual(arc, -tree));
                node = parent;
            }
            amount = self.region.nodes[node].excess.abs().min(amount.into()) as i32;
        }
        self.region.push(bridge, i32::from(tree) * amount);
        for (mut node, tree) in ends {
            let downwards = i32::from(tree) * amount;
            while let Some((parent, arc)) = self.region.parent(node) {
                self.steps += 1;
                self.region.push(arc, -downwards);
                if self.region.residual(arc, -tree) == 0 {
                    self.orphan(node);
                }
                node = parent;
            }
            self.region.nodes[node].excess -= i64::from(downwards);
            if self.region.nodes[node].excess == 0 {
                self.orphan(node);
            }
        }
    }

    /// Attaches `orphan` to the neighbour that is nearest to the terminal, or frees it if none leads there.
    #[inline(always)]
    fn adopt(&mut self, orphan: usize) {
        let tree = self.region.nodes[orphan].tree;
        let (mut min_depth, mut best) = (u32::MAX, 0);
        let can_feed = |found: &Node, residual: i32| (found.tree == tree) & (residual > 0);
        let may_adopt =
            |found: &Node, residual: i32| can_feed(found, residual) & (found.parent != ORPHAN);
        for arcs in groups(self.region.arcs(orphan)) {
            for arc in lanes_of(self.region.marked(arcs.clone(), -tree, may_adopt))
                .map(|lane| arcs.start + lane)
            {
                let other = self.region.inner_head(arc);
                let depth = self.depth(other).unwrap_or(u32::MAX);
                (min_depth, best) =
                    select_unpredictable(depth < min_depth, (depth, arc), (min_depth, best));
            }
        }
        if min_depth < u32::MAX {
            return self
                .region
                .attach(orphan, self.region.inner_head(best), best);
        }
        let own = (self.region.first_node + orphan) as u32;
        for arcs in groups(self.region.arcs(orphan)) {
            let feeders = self.region.marked(arcs.clone(), -tree, |found, residual| {
                can_feed(found, residual) & !found.is_active
            });
            for lane in lanes_of(feeders) {
                self.activate(self.region.inner_head(arcs.start + lane));
            }
            let children = self.region.marked(arcs.clone(), 0, |found, _| {
                (found.tree == tree) & (found.parent == own)
            });
            for lane in lanes_of(children) {
                self.orphan(self.region.inner_head(arcs.start + lane));
            }
        }
        self.region.nodes[orphan].tree = FREE;
    }

    /// The present distance from `start` to its terminal, if it still leads there. The nodes on the path cache theirs.
    #[inline(always)]
    fn depth(&mut self, start: usize) -> Option<u32> {
        let (mut top, mut steps) = (start, 0);
        while self.region.nodes[top].stamp != self.time {
            match self.region.parent(top) {
                Some((parent, _)) => (top, steps) = (parent, steps + 1),
                None if self.region.nodes[top].parent == ORPHAN => return None,
                None => self.region.nodes[top].stamp = self.time,
            }
        }
        self.steps += steps as usize;
        let depth = self.region.nodes[top].depth + steps;
        let mut node = start;
        for step in 0..steps {
            let on_path = &mut self.region.nodes[node];
            (on_path.stamp, on_path.depth) = (self.time, depth - step);
            node = on_path.parent as usize - self.region.first_node;
        }
        Some(depth)
    }
}

/// As many `arcs` at a time as a mask has bits.
#[inline(always)]
fn groups(arcs: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    arcs.clone()
        .step_by(LANES)
        .map(move |start| start..arcs.end.min(start + LANES))
}
