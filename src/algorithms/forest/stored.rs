//! A forest as whole numbers, for a model file.

use super::tree::{Node, Tree};
use crate::cloud::Class;

/// Stands in place of a feature.
const LEAF: u32 = u32::MAX;

/// Three numbers per node, tree after tree: a feature, the bits of its threshold and the first child, or else [`LEAF`],
/// 0 and the class.
pub(super) fn encode(trees: &[Tree]) -> Vec<u32> {
    let numbers = |node: &Node| match *node {
        Node::Leaf(class) => [LEAF, 0, class.into()],
        Node::Split {
            feature,
            threshold,
            low,
        } => [feature, threshold.to_bits(), low],
    };
    trees.iter().flatten().flat_map(numbers).collect()
}

/// The trees, unless `numbers` are not whole trees in breadth-first order on these features and classes.
pub(super) fn decode(numbers: &[u32], features: usize, classes: usize) -> Option<Vec<Tree>> {
    let (nodes, []) = numbers.as_chunks() else {
        return None;
    };
    let (mut trees, mut tree, mut size) = (Vec::new(), Tree::new(), 1);
    for &[feature, threshold, last] in nodes {
        if feature == LEAF && (last as usize) < classes {
            tree.push(Node::Leaf(Class::try_from(last).ok()?));
        } else if (feature as usize) < features && last == size {
            tree.push(Node::Split {
                feature,
                threshold: f32::from_bits(threshold),
                low: last,
            });
            size += 2;
        } else {
            return None;
        }
        if tree.len() == size as usize {
            trees.push(std::mem::take(&mut tree));
            size = 1;
        }
    }
    (tree.is_empty() && !trees.is_empty()).then_some(trees)
}
