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

/// What a learner decides for the examples that reach a node.
pub(super) enum Decision<Part> {
    Leaf(Class),
    /// A feature, its threshold, and the parts at most and above that.
    Split(usize, f32, [Part; 2]),
}

/// Lays out the tree that `grow` describes, without recursion, since a tree can be as deep as its sample is large.
pub(super) fn build<Part>(root: Part, mut grow: impl FnMut(Part) -> Decision<Part>) -> Tree {
    let mut tree = Tree::new();
    let mut pending = std::collections::VecDeque::from([root]);
    while let Some(part) = pending.pop_front() {
        tree.push(match grow(part) {
            Decision::Leaf(class) => Node::Leaf(class),
            Decision::Split(feature, threshold, parts) => {
                let low = (tree.len() + 1 + pending.len()) as u32;
                pending.extend(parts);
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
pub(super) struct Voter {
    columns: Vec<[f32; ROWS]>,
    /// The rows to which the current tree gives each class.
    predictions: Vec<Mask>,
    /// Nodes still to visit, with the rows that reach them. Each has a row of its own, so there is always room.
    pending: [(u32, Mask); ROWS + 1],
}

impl Voter {
    pub(super) fn new(features: usize, classes: usize) -> Self {
        Self {
            columns: vec![[0.0; ROWS]; features],
            predictions: vec![0; classes],
            pending: [(0, 0); ROWS + 1],
        }
    }

    /// Writes each class's share of the votes on `rows` to `shares`.
    #[inline(always)]
    pub(super) fn vote(
        &mut self,
        trees: &[Tree],
        rows: ArrayView2<f32>,
        mut shares: ArrayViewMut2<f32>,
    ) {
        // Bit-sliced counters: the votes per class are counted in binary, with one mask per digit.
        let digits = trees.len().ilog2() as usize + 1;
        let mut counts: Vec<Mask> = vec![0; digits * self.predictions.len()];
        let blocks = rows.axis_chunks_iter(Axis(0), ROWS);
        for (rows, mut shares) in blocks.zip(shares.axis_chunks_iter_mut(Axis(0), ROWS)) {
            for (lanes, column) in self.columns.iter_mut().zip(rows.columns()) {
                (0..column.len()).for_each(|lane| lanes[lane] = column[lane]);
            }
            counts.fill(0);
            for tree in trees {
                // In a short last block, the spare lanes hold stale values, and their votes are not read.
                self.predict(tree);
                for (count, prediction) in
                    counts.chunks_exact_mut(digits).zip(&mut self.predictions)
                {
                    let mut carry = std::mem::take(prediction);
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
    fn predict(&mut self, tree: &[Node]) {
        self.pending[0] = (0, Mask::MAX);
        let mut count = 1;
        while count > 0 {
            count -= 1;
            let (node, rows) = self.pending[count];
            match tree[node as usize] {
                Node::Leaf(class) => self.predictions[usize::from(class)] |= rows,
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
                        self.pending[count] = child;
                        count += usize::from(child.1 != 0);
                    }
                }
            }
        }
    }
}

/// The count of each row, from its binary `digits`, the lowest first.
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
