//! Grows a tree with `linfa-trees`, and copies it into our layout.

use linfa::Dataset;
use linfa::traits::Fit;
use linfa_trees::DecisionTree;
use ndarray::{Array1, ArrayView2, Axis};

use super::tree::{Decision, Tree, build};
use crate::cloud::Class;

/// A tree for the rows in `sample`, which may repeat.
pub(super) fn grow(
    examples: ArrayView2<f32>,
    labels: &[Class],
    sample: Vec<usize>,
) -> Result<Tree, linfa::Error> {
    let targets: Array1<usize> = sample.iter().map(|&row| labels[row].into()).collect();
    let grown =
        DecisionTree::params().fit(&Dataset::new(examples.select(Axis(0), &sample), targets))?;
    Ok(build(grown.root_node(), |node| match node.children()[..] {
        [Some(low), Some(high)] => {
            let (feature, threshold, _) = node.split();
            Decision::Split(feature, threshold, [low.as_ref(), high.as_ref()])
        }
        _ => Decision::Leaf(node.prediction().unwrap_or_default() as Class),
    }))
}
