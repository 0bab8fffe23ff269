use std::cell::RefCell;

use rand::Rng;

use super::proximity::{Proximity, variance};
use super::rounds::{Rules, Student, propagate};
use super::state::LabelState;
use crate::cloud::{Class, Point};
use crate::engine::{Context, MethodError};
use crate::nn::{Example, Prediction};
use crate::support::random::generator;

const RULES: Rules = Rules {
    threshold: 0.95,
    cutoff: 0.95,
    fallback: 1,
};

/// Predicts by a function of the round and the point, and notes what it is asked.
struct Scripted<F> {
    answer: F,
    /// The pseudo-labels that each round trained on.
    training_sets: Vec<Vec<Example>>,
    evaluations: RefCell<usize>,
}

impl<F: Fn(usize, u32) -> (Class, f32)> Student for Scripted<F> {
    fn train(&mut self, pseudo_labels: &[Example]) -> Result<(), MethodError> {
        self.training_sets.push(pseudo_labels.to_vec());
        Ok(())
    }

    fn predict(&self, points: &[u32]) -> Result<Vec<Prediction>, MethodError> {
        *self.evaluations.borrow_mut() += points.len();
        let answers = points
            .iter()
            .map(|&point| (self.answer)(self.training_sets.len() - 1, point));
        Ok(answers
            .map(|(class, confidence)| Prediction { class, confidence })
            .collect())
    }
}

/// Runs on `points`, whose first is labelled 0 and whose second is labelled 1.
fn run<F: Fn(usize, u32) -> (Class, f32)>(
    points: &[Point],
    weighs_distance: bool,
    rules: &Rules,
    answer: F,
) -> (Vec<Class>, Scripted<F>) {
    let given = [
        Example { point: 0, class: 0 },
        Example { point: 1, class: 1 },
    ];
    let proximity = weighs_distance.then(|| Proximity::new(points, 2, 1.0, rules.threshold));
    let mut student = Scripted {
        answer,
        training_sets: Vec::new(),
        evaluations: RefCell::new(0),
    };
    let output = propagate(
        &mut student,
        LabelState::new(points.len(), &given, proximity).unwrap(),
        rules,
        &Context::new(0),
    );
    (
        output
            .unwrap()
            .labels
            .into_iter()
            .map(Option::unwrap)
            .collect(),
        student,
    )
}

fn on_a_line(xs: impl IntoIterator<Item = f32>) -> Vec<Point> {
    xs.into_iter().map(|x| [x, 0.0, 0.0]).collect()
}

fn sizes(training_sets: &[Vec<Example>]) -> Vec<usize> {
    training_sets.iter().map(Vec::len).collect()
}

#[test]
fn sigma_is_the_papers() {
    for (radius, sigma) in [(1.0, 4.02), (0.25, 1.005), (15.0, 60.30)] {
        assert!((variance(radius, 0.95).sqrt() / sigma - 1.0).abs() < 1e-3);
    }
}

#[test]
fn the_frontier_selects_what_full_evaluation_would() {
    for seed in 0..5 {
        let mut random = generator(seed, "test", 0);
        let points: Vec<Point> = (0..800)
            .map(|_| [12.0, 8.0, 1.0].map(|side| random.random_range(-side..side) / 2.0))
            .collect();
        let answer = |round: usize, point: u32| {
            let mut random = generator(seed, "answer", (round as u64) << 32 | u64::from(point));
            (random.random_range(0..2), random.random_range(0.93..1.0))
        };
        let (labels, student) = run(
            &points,
            true,
            &Rules {
                fallback: 3,
                ..RULES
            },
            answer,
        );

        let mut known = vec![
            Example { point: 0, class: 0 },
            Example { point: 1, class: 1 },
        ];
        let mut full_evaluations = 0;
        for (round, training_set) in student.training_sets.iter().enumerate() {
            assert_eq!(training_set[..], known[2..], "seed {seed}, round {round}");
            let k_dist = |Example { point, class }| {
                let squared = |other: &Example| {
                    (0..3)
                        .map(|axis| {
                            (points[other.point as usize][axis] - points[point as usize][axis])
                                .powi(2)
                        })
                        .sum()
                };
                let nearest = known
                    .iter()
                    .filter(|other| other.class == class)
                    .map(squared)
                    .fold(f32::INFINITY, f32::min);
                (-nearest / variance(1.0, 0.95)).exp()
            };
            let unlabelled =
                (0..800).filter(|&point| known.iter().all(|other| other.point != point));
            let guesses: Vec<_> = unlabelled
                .map(|point| {
                    (
                        Example {
                            point,
                            class: answer(round, point).0,
                        },
                        answer(round, point).1,
                    )
                })
                .collect();
            let passing = |factor: &dyn Fn(Example) -> f32| -> Vec<Example> {
                guesses
                    .iter()
                    .filter(|(guess, confidence)| factor(*guess) * confidence > 0.95)
                    .map(|(guess, _)| *guess)
                    .collect()
            };
            let near = passing(&k_dist);
            known.extend(if near.len() >= 3 {
                near
            } else {
                passing(&|_| 1.0)
            });
            full_evaluations += guesses.len();
        }
        assert!(
            known
                .iter()
                .all(|label| labels[label.point as usize] == label.class)
        );
        assert!(
            student.training_sets.len() > 4 && *student.evaluations.borrow() < full_evaluations
        );
    }
}

#[test]
fn k_dist_is_dropped_for_one_round_to_cross_a_gap() {
    let points = on_a_line([0.0, 100.0, 0.6, 1.2, 50.0, 50.6, 51.2]);
    let confident = |round, point| (0, if point < 5 || round > 2 { 1.0 } else { 0.5 });
    let (_, student) = run(&points, true, &RULES, confident);
    assert_eq!(sizes(&student.training_sets), [0, 1, 2, 3, 4]);
}

#[test]
fn too_few_confident_points_end_the_run_with_the_last_predictions() {
    let answer = |round, point| {
        if round == 0 {
            (0, f32::from(point < 5))
        } else {
            (1, f32::from(point < 7))
        }
    };
    let (labels, student) = run(
        &on_a_line([0.0; 9]),
        false,
        &Rules {
            fallback: 3,
            ..RULES
        },
        answer,
    );
    assert_eq!(sizes(&student.training_sets), [0, 3]);
    assert_eq!(labels, [0, 1, 0, 0, 0, 1, 1, 1, 1]);
}

#[test]
fn the_run_ends_once_it_is_past_the_cutoff() {
    let answer = |round: usize, point| ((round % 2) as Class, f32::from(point < 94 + round as u32));
    let (labels, student) = run(&on_a_line([0.0; 100]), false, &RULES, answer);
    assert_eq!(sizes(&student.training_sets), [0, 92, 93]);
    assert_eq!(labels[93..], [0, 1, 0, 0, 0, 0, 0]);
}

#[test]
fn k_rgb_compares_with_the_nearest_label_and_is_dropped_before_k_dist() {
    // Point 4 has the colour of label 0, but not that of point 2, which is nearer once it is labelled.
    let points = on_a_line([0.0, 100.0, 0.3, -0.3, 1.0, 50.0]);
    let colours = [100, 0, 112, 130, 95, 100].map(|red| [red, 7, 7]);
    let given = [
        Example { point: 0, class: 0 },
        Example { point: 1, class: 1 },
    ];
    let proximity = Proximity::new(&points, 2, 1.0, 0.95).with_colour(&colours, 15.0);
    let mut student = Scripted {
        answer: |_, _| (0, 1.0),
        training_sets: Vec::new(),
        evaluations: RefCell::new(0),
    };
    let state = LabelState::new(points.len(), &given, Some(proximity)).unwrap();
    propagate(&mut student, state, &RULES, &Context::new(0)).unwrap();
    assert_eq!(sizes(&student.training_sets), [0, 1, 3]);
    assert_eq!(student.training_sets[1][0].point, 2);
}
