//! Training as in Yao's Section 4.1: epochs of given labels and pseudo-labels, until convergence.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::iter;

use rand::seq::{IndexedRandom, SliceRandom};

use super::convergence::Convergence;
use crate::algorithms::geometry::Balls;
use crate::methods::{Context, MethodError, Parameter, Params, Task};
use crate::nn::{Architecture, BATCH_SIZE, Classifier, Example, NetworkSpec, Prediction};
use crate::support::random::{Generator, generator};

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
    "Pseudo-labels in an epoch, rounded up to whole updates of 64",
)
.always_shown();

const AVERAGING: Parameter = Parameter::number(
    "averaging",
    0.4,
    0.001..=1.0,
    "The weight of the latest update in the moving accuracy; more trains for longer",
);

/// Only the methods that have pseudo-labels declare it.
pub const SAMPLING: Parameter = Parameter::choice(
    "sampling",
    &["uniform", "balanced"],
    "Whether an epoch takes as many pseudo-labels from each class",
);

/// Half of each batch is given labels, which weighs the loss as Equation 3 does.
const HALF_BATCH: usize = BATCH_SIZE / 2;

/// A round ends with the epoch that passes this many updates, even if the accuracy never settles.
const MAX_UPDATES: usize = 1000;

/// A network with the labels that it is given.
pub struct Learner {
    classifier: Box<dyn Classifier>,
    given: Vec<Example>,
    epoch: usize,
    averaging: f32,
    is_balanced: bool,
    random: Generator,
}

impl Learner {
    pub const PARAMETERS: [Parameter; 4] = [NETWORK, EPOCH, Parameter::RADIUS, AVERAGING];

    pub fn new(
        task: &Task,
        colours: Option<&[[u8; 3]]>,
        params: &Params,
        context: &Context,
    ) -> Result<Self, MethodError> {
        let (radius, seed) = (params.number(Parameter::RADIUS)? as f32, context.seed());
        let blueprint = NetworkSpec {
            architecture: if params.choice(NETWORK)? == "paper" {
                Architecture::Paper
            } else {
                Architecture::Compact
            },
            colours,
            balls: &context.shared_for_draw(&format!("balls {radius}"), || {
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
            averaging: params.number(AVERAGING)? as f32,
            is_balanced: matches!(params.choice(SAMPLING), Ok("balanced")),
            random: generator(seed, "epochs", 0),
        })
    }

    /// The labels that the task gave.
    pub fn given(&self) -> &[Example] {
        &self.given
    }

    /// Goes on training, to the end of the epoch in which the accuracy converges.
    pub fn train(&mut self, pseudo_labels: &[Example]) -> Result<(), MethodError> {
        let (mut convergence, mut updates) = (Convergence::new(self.averaging), 0);
        let pools = if self.is_balanced {
            by_class(pseudo_labels)
        } else {
            vec![Cow::Borrowed(pseudo_labels)]
        };
        while updates < MAX_UPDATES {
            let batches = epoch(&self.given, &pools, self.epoch, &mut self.random);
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

fn by_class(examples: &[Example]) -> Vec<Cow<'_, [Example]>> {
    let mut classes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &example in examples {
        classes.entry(example.class).or_default().push(example);
    }
    classes.into_values().map(Cow::Owned).collect()
}

/// The batches of one epoch: a fresh sample of at most `size` pseudo-labels, as many from each of the `pools`, beside
/// as many given labels.
fn epoch(
    given: &[Example],
    pools: &[Cow<[Example]>],
    size: usize,
    random: &mut Generator,
) -> Vec<[Example; BATCH_SIZE]> {
    let available: usize = pools.iter().map(|pool| pool.len()).sum();
    if available == 0 {
        return batches(
            [(); 2].map(|()| in_passes(given, size.next_multiple_of(HALF_BATCH), random)),
        );
    }
    let count = size.min(available).next_multiple_of(HALF_BATCH);
    let mut sample: Vec<_> = pools
        .iter()
        .flat_map(|pool| in_passes(pool, count.div_ceil(pools.len()), random))
        .collect();
    sample.shuffle(random);
    batches([in_passes(given, count, random), sample])
}

fn batches([first, second]: [Vec<Example>; 2]) -> Vec<[Example; BATCH_SIZE]> {
    let halves = first.chunks(HALF_BATCH).zip(second.chunks(HALF_BATCH));
    halves
        .map(|(first, second)| {
            std::array::from_fn(|slot| [first, second][slot / HALF_BATCH][slot % HALF_BATCH])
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
            &[examples(75..10_000).into()],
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
    fn a_balanced_epoch_takes_as_many_from_a_rare_class() {
        let mut pseudo_labels = examples(75..10_000);
        pseudo_labels[..10]
            .iter_mut()
            .for_each(|example| example.class = 4);
        let batches = epoch(
            &examples(0..75),
            &by_class(&pseudo_labels),
            3200,
            &mut generator(0, "test", 0),
        );
        let rare = |batches: &[[Example; BATCH_SIZE]]| {
            batches
                .as_flattened()
                .iter()
                .filter(|example| example.class == 4)
                .count()
        };
        assert_eq!(rare(&batches), 1600);
        assert!((700..900).contains(&rare(&batches[..25])));
    }

    #[test]
    fn an_epoch_is_as_long_as_its_pseudo_labels_or_else_full() {
        let length = |pseudo_labels| {
            epoch(
                &examples(0..3),
                &[examples(pseudo_labels).into()],
                3200,
                &mut generator(0, "test", 0),
            )
            .len()
        };
        assert_eq!([length(3..3), length(3..4), length(3..1003)], [50, 1, 16]);
    }
}
