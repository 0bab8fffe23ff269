//! Decision trees, and their vote.
//!
//! Rows go down a tree together, as the bits of a mask. A split then costs one vector comparison for all of them,
//! where a walk by each row would cost a mispredicted branch apiece.

use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use crate::cloud::Class;
use crate::support::simd::{LANES, at_most};

/// A bit for each row of a block. Finding the next node takes longer than comparing one group of lanes, so a block has
/// several.
type Mask = u128;
const ROWS: usize = Mask::BITS as usize;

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

/// The working space of a vote on [`ROWS`] rows at a time.
pub(super) struct Ballot {
    columns: Vec<[f32; ROWS]>,
    /// The rows to which the present tree gives each class.
    verdicts: Vec<Mask>,
    /// Nodes still to visit, with the rows that reach them. Each has a row of its own, so there is always room.
    waiting: [(u32, Mask); ROWS + 1],
}

impl Ballot {
    pub(super) fn new(features: usize, classes: usize) -> Self {
        Self {
            columns: vec![[0.0; ROWS]; features],
            verdicts: vec![0; classes],
            waiting: [(0, 0); ROWS + 1],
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
        // Each class counts its votes in binary, with a mask for each digit.
        let digits = trees.len().ilog2() as usize + 1;
        let mut counts: Vec<Mask> = vec![0; digits * self.verdicts.len()];
        let blocks = rows.axis_chunks_iter(Axis(0), ROWS);
        for (rows, mut shares) in blocks.zip(shares.axis_chunks_iter_mut(Axis(0), ROWS)) {
            for (lanes, column) in self.columns.iter_mut().zip(rows.columns()) {
                (0..column.len()).for_each(|lane| lanes[lane] = column[lane]);
            }
            counts.fill(0);
            for tree in trees {
                // In a short last block, the spare lanes hold stale values, and their votes are not read.
                self.vote(tree);
                for (count, verdict) in counts.chunks_exact_mut(digits).zip(&mut self.verdicts) {
                    let mut carry = std::mem::take(verdict);
                    for digit in count {
                        (*digit, carry) = (*digit ^ carry, *digit & carry);
                    }
                }
            }
            for (count, mut column) in counts.chunks_exact(digits).zip(shares.columns_mut()) {
                for (share, votes) in column.iter_mut().zip(numbers(count)) {
                    *share = votes as f32 / trees.len() as f32;
                }
            }
        }
    }

    #[inline(always)]
    fn vote(&mut self, tree: &[Node]) {
        self.waiting[0] = (0, Mask::MAX);
        let mut count = 1;
        while count > 0 {
            count -= 1;
            let (node, rows) = self.waiting[count];
            match tree[node as usize] {
                Node::Leaf(class) => self.verdicts[usize::from(class)] |= rows,
                Node::Split {
                    feature,
                    threshold,
                    low,
                } => {
                    let groups = self.columns[feature as usize].as_chunks().0;
                    let mut is_low = 0;
                    for (group, values) in groups.iter().enumerate() {
                        is_low |= Mask::from(at_most(values, threshold)) << (group * LANES);
                    }
                    for child in [(low + 1, rows & !is_low), (low, rows & is_low)] {
                        self.waiting[count] = child;
                        count += usize::from(child.1 != 0);
                    }
                }
            }
        }
    }
}

/// The number of each row, from its binary `digits`, the lowest first.
#[inline(always)]
fn numbers(digits: &[Mask]) -> [u32; ROWS] {
    let mut numbers = [0; ROWS];
    for (group, numbers) in numbers.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        for digit in digits.iter().rev() {
            let bits = (digit >> (group * LANES)) as u32;
            for (lane, number) in numbers.iter_mut().enumerate() {
                *number = *number << 1 | bits >> lane & 1;
            }
        }
    }
    numbers
}
