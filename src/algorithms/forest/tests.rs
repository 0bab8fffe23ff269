use ndarray::{Array2, array};

use super::ForestError::{Empty, FeatureCount, Labels, NotFinite};
use super::tree::Node;
use super::*;
use crate::algorithms::geometry::tests::with_threads;

const LEARNERS: [Learner; 3] = [Learner::Own, Learner::Linfa, Learner::Extra];

fn settings(learner: Learner, seed: u64) -> Settings {
    Settings {
        trees: 30,
        learner,
        seed,
    }
}

fn fit(examples: &Array2<f32>, labels: &[Class], classes: usize, learner: Learner) -> Forest {
    Forest::fit(examples.view(), labels, classes, settings(learner, 7)).unwrap()
}

/// One tree on all the examples, with the best split at each node.
fn grow_tree(examples: &Array2<f32>, labels: &[Class], seed: u64) -> Tree {
    let (sample, random) = ((0..labels.len()).collect(), generator(seed, "test", 0));
    grow::grow(examples.view(), labels, 4, sample, grow::best_split, random)
}

/// Uniform rows, whose class is the quadrant of their first and last features.
fn quadrants(seed: u64, rows: usize, features: usize) -> (Array2<f32>, Vec<Class>) {
    let mut random = generator(seed, "forest test", 0);
    let examples =
        Array2::from_shape_simple_fn((rows, features), || random.random_range(-1.0..1.0));
    let class = |row: usize| {
        2 * Class::from(examples[[row, 0]] > 0.0) + Class::from(examples[[row, features - 1]] > 0.0)
    };
    let labels = (0..rows).map(class).collect();
    (examples, labels)
}

#[test]
fn all_learners_find_the_features_that_matter() {
    for features in [1, 4, 11] {
        let (examples, labels) = quadrants(0, 200, features);
        let (rows, truth) = quadrants(1, 500, features);
        for learner in LEARNERS {
            let forest = fit(&examples, &labels, 4, learner);
            let shares = forest.probabilities(rows.view()).unwrap();
            let is_right = |&row: &usize| {
                let own = shares[[row, truth[row].into()]];
                shares.row(row).iter().filter(|&&s| s >= own).count() == 1
            };
            let right = (0..500).filter(is_right).count();
            assert!(right > 400, "{learner:?} on {features} features: {right}");
        }
    }
}

#[test]
fn voting_by_masks_matches_walking_each_row() {
    // Labels that have nothing to do with the examples give deep trees.
    let (examples, labels) = (quadrants(0, 300, 5).0, quadrants(1, 300, 5).1);
    let forest = fit(&examples, &labels, 4, Learner::Own);
    let rows = quadrants(2, ROWS_PER_TASK + 45, 5).0;
    let mut votes = Array2::<f32>::zeros((rows.nrows(), 4));
    for (row, tree) in
        (0..rows.nrows()).flat_map(|row| forest.trees.iter().map(move |tree| (row, tree)))
    {
        let mut node = 0;
        let class = loop {
            match tree[node] {
                Node::Leaf(class) => break class,
                Node::Split {
                    feature,
                    threshold,
                    low,
                } => node = low as usize + usize::from(rows[[row, feature as usize]] > threshold),
            }
        };
        votes[[row, class.into()]] += 1.0;
    }
    assert_eq!(forest.probabilities(rows.view()).unwrap(), votes / 30.0);
}

#[test]
fn the_root_takes_the_split_of_minimum_gini_impurity() {
    for seed in 0..50 {
        let (examples, labels) = (quadrants(seed, 20, 1).0, quadrants(seed + 50, 20, 2).1);
        let impurity = |threshold: f32| {
            let side = |is_low: bool| {
                let is_on_side = |&row: &usize| (examples[[row, 0]] <= threshold) == is_low;
                let rows: Vec<_> = (0..20).filter(is_on_side).collect();
                let count = |class| rows.iter().filter(|&&row| labels[row] == class).count() as f64;
                (0..4)
                    .map(|class| count(class) * (1.0 - count(class) / rows.len().max(1) as f64))
                    .sum::<f64>()
            };
            side(true) + side(false)
        };
        let tree = grow_tree(&examples, &labels, seed);
        let Node::Split { threshold, .. } = tree[0] else {
            panic!("the root is a leaf")
        };
        let is_no_better = |&other: &f32| impurity(threshold) <= impurity(other) + 1e-9;
        assert!(examples.iter().all(is_no_better));
    }
}

#[test]
fn the_seed_fixes_the_forest_with_any_number_of_threads() {
    let (examples, labels) = quadrants(0, 75, 4);
    let fit =
        |seed| Forest::fit(examples.view(), &labels, 4, settings(Learner::Own, seed)).unwrap();
    assert_eq!(with_threads(1, || fit(0)), with_threads(3, || fit(0)));
    assert_ne!(fit(0), fit(1));
}

#[test]
fn one_example_and_identical_examples_still_vote() {
    for learner in LEARNERS {
        let forest = fit(&array![[1.0]], &[0], 1, learner);
        let predict = |rows: Array2<f32>| forest.probabilities(rows.view()).unwrap();
        assert_eq!(predict(array![[5.0]]), array![[1.0]]);
        assert!(predict(Array2::zeros((0, 1))).is_empty());

        let same = Array2::zeros((4, 2));
        let forest = fit(&same, &[0, 0, 1, 1], 2, learner);
        let shares = forest.probabilities(same.view()).unwrap();
        assert!(shares.iter().all(|s| (0.1..0.9).contains(s)), "{shares}");
    }
}

#[test]
fn adjacent_floats_are_told_apart() {
    let low = 1.0_f32.next_up();
    let tree = grow_tree(&array![[low], [low.next_up()]], &[0, 1], 0);
    assert_eq!(tree[1..], [Node::Leaf(0), Node::Leaf(1)]);
}

#[test]
fn bad_input_is_refused() {
    let error = |examples: Array2<f32>, labels| {
        Forest::fit(examples.view(), labels, 2, settings(Learner::Own, 7)).unwrap_err()
    };
    assert!(matches!(error(Array2::zeros((0, 4)), &[]), Empty));
    assert!(matches!(error(array![[0.0]], &[2]), Labels { .. }));
    assert!(matches!(error(array![[0.0]], &[0, 1]), Labels { .. }));
    assert!(matches!(error(array![[f32::NAN]], &[0]), NotFinite));
    let forest = fit(&array![[0.0]], &[0], 2, Learner::Own);
    let result = forest.probabilities(array![[0.0, 1.0]].view());
    assert!(matches!(result, Err(FeatureCount(1))));
}
