//! Decision trees, and their vote.
//!
//! Rows go down a tree together, as the bits of a mask. A split then costs one vector comparison for all of them,
//! where a walk by each row would cost a mispredicted branch apiece.

use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use crate::cloud::Class;
use crate::lanes::{LANES, at_most, first_lanes};

/// Nodes, with the root first.
pub(super) type Tree = Vec<Node>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Node {
    Leaf(Class),
    /// A row whose feature is at most the threshold goes to the node `low`, and any other to the node after that.
    Split {
        feature: u32,
        threshold: f32,
        low: u32,
    },
}

/// What a learner makes of the examples that reach a node.
pub(super) enum Growth<Part> {
    Leaf(Class),
    Split {
        feature: usize,
        threshold: f32,
        parts: [Part; 2],
    },
}

/// Lays out the tree that `grow` describes, without recursion, since a tree can be as deep as its sample is large.
pub(super) fn build<Part>(root: Part, mut grow: impl FnMut(Part) -> Growth<Part>) -> Tree {
    let mut tree = Tree::new();
    let mut waiting = std::collections::VecDeque::from([root]);
    while let Some(part) = waiting.pop_front() {
        tree.push(match grow(part) {
            Growth::Leaf(class) => Node::Leaf(class),
            Growth::Split {
                feature,
                threshold,
                parts,
            } => {
                let low = (tree.len() + 1 + waiting.len()) as u32;
                waiting.extend(parts);
                Node::Split {
                    feature: feature as u32,
                    threshold,
                    low,
                }
            }
        });
    }
    tree
}

/// The working space of a vote on [`LANES`] rows at a time.
pub(super) struct Ballot {
    columns: Vec<[f32; LANES]>,
    votes: Vec<[u32; LANES]>,
    /// Nodes still to visit, with the rows that reach them. Each has a row of its own, so there is always room.
    waiting: [(u32, u32); LANES + 1],
}

impl Ballot {
    pub(super) fn new(features: usize, classes: usize) -> Self {
        Self {
            columns: vec![[0.0; LANES]; features],
            votes: vec![[0; LANES]; classes],
            waiting: [(0, 0); LANES + 1],
        }
    }

    /// Writes each class's share of the votes on `rows` to `shares`.
    #[inline(always)]
    pub(super) fn hold(
        &mut self,
        trees: &[Tree],
        rows: ArrayView2<f32>,
        mut shares: ArrayViewMut2<f32>,
    ) {
        let blocks = rows.axis_chunks_iter(Axis(0), LANES);
        for (rows, mut shares) in blocks.zip(shares.axis_chunks_iter_mut(Axis(0), LANES)) {
            for (lanes, column) in self.columns.iter_mut().zip(rows.columns()) {
                (0..column.len()).for_each(|lane| lanes[lane] = column[lane]);
            }
            self.votes.fill([0; LANES]);
            for tree in trees {
                self.vote(tree, first_lanes(rows.nrows()));
            }
            for (votes, mut column) in self.votes.iter().zip(shares.columns_mut()) {
                (0..column.len())
                    .for_each(|lane| column[lane] = votes[lane] as f32 / trees.len() as f32);
            }
        }
    }

    #[inline(always)]
    fn vote(&mut self, tree: &[Node], rows: u32) {
        self.waiting[0] = (0, rows);
        let mut count = 1;
        while count > 0 {
            count -= 1;
            let (node, rows) = self.waiting[count];
            match tree[node as usize] {
                Node::Leaf(class) => {
                    for (lane, votes) in self.votes[usize::from(class)].iter_mut().enumerate() {
                        *votes += rows >> lane & 1;
                    }
                }
                Node::Split {
                    feature,
                    threshold,
                    low,
                } => {
                    let is_low = at_most(&self.columns[feature as usize], threshold);
                    for child in [(low + 1, rows & !is_low), (low, rows & is_low)] {
                        self.waiting[count] = child;
                        count += usize::from(child.1 != 0);
                    }
                }
            }
        }
    }
}
