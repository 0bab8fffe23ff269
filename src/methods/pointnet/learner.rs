//! Training as in Yao's Section 4.1: epochs of given labels and pseudo-labels, until convergence.

use std::iter;

use rand::seq::{IndexedRandom, SliceRandom};

use super::convergence::Convergence;
use crate::geometry::Balls;
use crate::methods::{Context, MethodError, Parameter, Params, Task};
use crate::nn::{Architecture, BATCH_SIZE, Blueprint, Classifier, Example, Prediction};
use crate::random::{Generator, generator};

const NETWORK: Parameter = Parameter::choice(
    "network",
    &["compact", "paper"],
    "A small PointNet for CPUs, or the paper's",
)
.always_shown();
const EPOCH: Parameter = Parameter::integer(
    "epoch",
    3200,
    HALF_BATCH..=10_000_000,
    "The most pseudo-labels in an epoch; an update takes 64",
)
.always_shown();

/// Half of each batch is given labels, which weighs the loss as Equation 3 does.
const HALF_BATCH: usize = BATCH_SIZE / 2;

/// A round ends with the epoch that passes this many updates, even if the accuracy never settles.
const MOST_UPDATES: usize = 5000;

/// A network with the labels that it is given.
pub struct Learner {
    classifier: Box<dyn Classifier>,
    given: Vec<Example>,
    epoch: usize,
    random: Generator,
}

impl Learner {
    pub const PARAMETERS: [Parameter; 3] = [NETWORK, EPOCH, Parameter::RADIUS];

    pub fn new(task: &Task, params: &Params, context: &Context) -> Result<Self, MethodError> {
        let (radius, seed) = (params.number(Parameter::RADIUS)? as f32, context.seed());
        let blueprint = Blueprint {
            architecture: if params.choice(NETWORK)? == "paper" {
                Architecture::Paper
            } else {
                Architecture::Compact
            },
            balls: context.shared_for_draw(&format!("balls {radius}"), || {
                Ok(Balls::sample(&task.cloud.points, radius, seed))
            })?,
            classes: task.classes.len(),
            seed,
        };
        Ok(Self {
            classifier: context
                .device()
                .classifier(&blueprint)
                .map_err(MethodError::failed)?,
            given: task
                .labelled
                .iter()
                .map(|given| Example {
                    point: given.index as u32,
                    class: given.class,
                })
                .collect(),
            epoch: params.integer(EPOCH)?,
            random: generator(seed, "epochs", 0),
        })
    }

    /// The labels that the task gave.
    pub fn given(&self) -> &[Example] {
        &self.given
    }

    /// Goes on training, to the end of the epoch in which the accuracy converges.
    pub fn train(&mut self, pseudo_labels: &[Example]) -> Result<(), MethodError> {
        let (mut convergence, mut updates) = (Convergence::default(), 0);
        while updates < MOST_UPDATES {
            let batches = epoch(&self.given, pseudo_labels, self.epoch, &mut self.random);
            let accuracies = self
                .classifier
                .train(&batches)
                .map_err(MethodError::failed)?;
            if accuracies
                .into_iter()
                .any(|accuracy| convergence.is_reached_by(accuracy))
            {
                break;
            }
            updates += batches.len();
        }
        Ok(())
    }

    pub fn predict(&self, points: &[u32]) -> Result<Vec<Prediction>, MethodError> {
        self.classifier.predict(points).map_err(MethodError::failed)
    }
}

/// The batches of one epoch: a fresh sample of at most `size` pseudo-labels, beside as many given labels.
fn epoch(
    given: &[Example],
    pseudo_labels: &[Example],
    size: usize,
    random: &mut Generator,
) -> Vec<[Example; BATCH_SIZE]> {
    let (others, size) = if pseudo_labels.is_empty() {
        (given, size)
    } else {
        (pseudo_labels, size.min(pseudo_labels.len()))
    };
    let count = size.next_multiple_of(HALF_BATCH);
    let [given, others] = [given, others].map(|examples| in_passes(examples, count, random));
    let halves = given.chunks(HALF_BATCH).zip(others.chunks(HALF_BATCH));
    halves
        .map(|halves| {
            std::array::from_fn(|slot| [halves.0, halves.1][slot / HALF_BATCH][slot % HALF_BATCH])
        })
        .collect()
}

/// `count` of `examples` in random order, none twice before each has come once.
fn in_passes(examples: &[Example], count: usize, random: &mut Generator) -> Vec<Example> {
    let pass = || {
        let mut pass: Vec<Example> = examples.choose_multiple(random, count).copied().collect();
        pass.shuffle(random);
        pass
    };
    iter::repeat_with(pass)
        .take(count)
        .flatten()
        .take(count)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn examples(points: std::ops::Range<u32>) -> Vec<Example> {
        points.map(|point| Example { point, class: 0 }).collect()
    }

    #[test]
    fn half_of_each_batch_is_given_and_no_pseudo_label_repeats() {
        let batches = epoch(
            &examples(0..75),
            &examples(75..10_000),
            3200,
            &mut generator(0, "test", 0),
        );
        assert_eq!(batches.len(), 50);
        assert!(
            batches
                .iter()
                .all(|batch| batch.iter().filter(|example| example.point < 75).count() == 64)
        );
        let distinct: BTreeSet<u32> = batches
            .as_flattened()
            .iter()
            .map(|example| example.point)
            .collect();
        assert_eq!(distinct.len(), 75 + 3200);
        let uses = |point| {
            batches
                .as_flattened()
                .iter()
                .filter(|example| example.point == point)
                .count()
        };
        assert!((0..75).all(|point| (42..=43).contains(&uses(point))));
    }

    #[test]
    fn an_epoch_is_as_long_as_its_pseudo_labels_or_else_full() {
        let length = |pseudo_labels| {
            epoch(
                &examples(0..3),
                &examples(pseudo_labels),
                3200,
                &mut generator(0, "test", 0),
            )
            .len()
        };
        assert_eq!([length(3..3), length(3..4), length(3..1003)], [50, 1, 16]);
    }
}
