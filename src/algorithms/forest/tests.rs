use ndarray::{Array2, array};

use super::tree::Node;
use super::*;
use crate::algorithms::geometry::tests::with_threads;

const LEARNERS: [Learner; 3] = [Learner::Own, Learner::Linfa, Learner::Extra];

fn settings(learner: Learner) -> Settings {
    Settings {
        trees: 30,
        learner,
        seed: 7,
    }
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
    for (learner, features) in LEARNERS
        .into_iter()
        .flat_map(|learner| [1, 4, 11].map(|count| (learner, count)))
    {
        let ((examples, labels), (rows, truth)) =
            (quadrants(0, 200, features), quadrants(1, 500, features));
        let forest = Forest::fit(examples.view(), &labels, 4, settings(learner)).unwrap();
        let shares = forest.probabilities(rows.view()).unwrap();
        let right = (0..500)
            .filter(|&row| {
                (0..4).all(|class| {
                    class == truth[row]
                        || shares[[row, class.into()]] < shares[[row, truth[row].into()]]
                })
            })
            .count();
        assert!(right > 400, "{learner:?} on {features} features: {right}");
    }
}

#[test]
fn voting_by_masks_matches_walking_each_row() {
    // Labels that have nothing to do with the examples give deep trees.
    let (examples, labels) = (quadrants(0, 300, 5).0, quadrants(1, 300, 5).1);
    let forest = Forest::fit(examples.view(), &labels, 4, settings(Learner::Own)).unwrap();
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
fn the_root_takes_the_split_of_least_gini_impurity() {
    for seed in 0..50 {
        let (examples, labels) = (quadrants(seed, 20, 1).0, quadrants(seed + 50, 20, 2).1);
        let impurity = |threshold: f32| {
            let side = |is_low: bool| {
                let rows: Vec<_> = (0..20)
                    .filter(|&row| (examples[[row, 0]] <= threshold) == is_low)
                    .collect();
                let count = |class| rows.iter().filter(|&&row| labels[row] == class).count() as f64;
                (0..4)
                    .map(|class| count(class) * (1.0 - count(class) / rows.len().max(1) as f64))
                    .sum::<f64>()
            };
            side(true) + side(false)
        };
        let tree = grow::grow(
            examples.view(),
            &labels,
            4,
            (0..20).collect(),
            grow::best_split,
            generator(seed, "test", 0),
        );
        let Node::Split { threshold, .. } = tree[0] else {
            panic!("the root is a leaf")
        };
        assert!(
            examples
                .iter()
                .all(|&other| impurity(threshold) <= impurity(other) + 1e-9)
        );
    }
}

#[test]
fn the_seed_fixes_the_forest_with_any_number_of_threads() {
    let (examples, labels) = quadrants(0, 75, 4);
    let fit = |seed| {
        Forest::fit(
            examples.view(),
            &labels,
            4,
            Settings {
                seed,
                ..settings(Learner::Own)
            },
        )
        .unwrap()
    };
    assert_eq!(with_threads(1, || fit(0)), with_threads(3, || fit(0)));
    assert_ne!(fit(0), fit(1));
}

#[test]
fn one_example_and_identical_examples_still_vote() {
    for learner in LEARNERS {
        let forest = Forest::fit(array![[1.0]].view(), &[0], 1, settings(learner)).unwrap();
        assert_eq!(
            forest.probabilities(array![[5.0]].view()).unwrap(),
            array![[1.0]]
        );
        assert!(
            forest
                .probabilities(Array2::zeros((0, 1)).view())
                .unwrap()
                .is_empty()
        );

        let same = Array2::zeros((4, 2));
        let forest = Forest::fit(same.view(), &[0, 0, 1, 1], 2, settings(learner)).unwrap();
        let shares = forest.probabilities(same.view()).unwrap();
        assert!(
            shares.iter().all(|share| (0.1..0.9).contains(share)),
            "{shares}"
        );
    }
}

#[test]
fn adjacent_floats_are_told_apart() {
    let low = 1.0_f32.next_up();
    let tree = grow::grow(
        array![[low], [low.next_up()]].view(),
        &[0, 1],
        2,
        vec![0, 1],
        grow::best_split,
        generator(0, "test", 0),
    );
    assert_eq!(tree[1..], [Node::Leaf(0), Node::Leaf(1)]);
}

#[test]
fn bad_input_is_refused() {
    let fit = |examples: Array2<f32>, labels| {
        Forest::fit(examples.view(), labels, 2, settings(Learner::Own))
    };
    assert!(matches!(
        fit(Array2::zeros((0, 4)), &[]),
        Err(ForestError::Empty)
    ));
    assert!(matches!(
        fit(array![[0.0]], &[2]),
        Err(ForestError::Labels { .. })
    ));
    assert!(matches!(
        fit(array![[0.0]], &[0, 1]),
        Err(ForestError::Labels { .. })
    ));
    assert!(matches!(
        fit(array![[f32::NAN]], &[0]),
        Err(ForestError::NotFinite)
    ));
    let forest = fit(array![[0.0]], &[0]).unwrap();
    assert!(matches!(
        forest.probabilities(array![[0.0, 1.0]].view()),
        Err(ForestError::FeatureCount(1))
    ));
}
