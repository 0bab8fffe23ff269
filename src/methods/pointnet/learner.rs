//! Training as in Yao's Section 4.1: epochs of given labels and pseudo-labels, until convergence.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::iter;

use rand::seq::{IndexedRandom, SliceRandom};

use super::convergence::Convergence;

use crate::algorithms::geometry::{BallSize, Balls};
use crate::cloud::Point;

use crate::engine::{Context, LabelledPoint, MethodError, Output, Radius, Setup, Task};

use crate::methods::colour::Colour;
use crate::nn::{
    Architecture, BATCH_SIZE, Classifier, Example, NetworkSpec, ORTHOGONALITY, Prediction,
};
use crate::support::random::{Generator, generator};
use crate::{choice, config};

config! {
    /// The network and its training.
    #[derive(Copy)]
    pub struct LearnerConfig {
        /// A small PointNet for CPUs, or the paper's
        network: Architecture = Architecture::Compact, paper(Architecture::Paper), always_shown();
        /// Pseudo-labels per epoch, rounded up to whole updates of 64; auto is 2272 per class
        epoch: Option<usize> = Some(3200), auto_or_range(HALF_BATCH..=10_000_000), paper(Some(25_000)), always_shown();
        /// The epoch while there are no pseudo-labels, so 64 ends the first round at convergence; auto is `epoch`
        first_epoch: Option<usize> = None, auto_or_range(HALF_BATCH..=10_000_000), added_later();
        balls: BallConfig;
        /// The weight of the feature transform's regulariser, for each ball of a batch
        orthogonality: f64 = ORTHOGONALITY, range(0.0..=1.0), added_later();
        /// The weight of the latest update in the moving average of the accuracy; more trains for longer
        averaging: f64 = 0.4, range(0.001..=1.0);
    }
}

config! {
    /// The network's input.
    #[derive(Copy)]
    pub struct BallConfig {
        radius: Radius;
        /// The most points in a ball
        ball_points: usize = BallSize::DEFAULT.points, range(1..=BallSize::MAX_POINTS), added_later();
        /// Whether a ball with fewer is filled up with its first point, as in PointNet++
        padding: bool = BallSize::DEFAULT.is_padded, added_later();
    }
}

impl BallConfig {
    /// The ball of each of `points`.
    pub fn sample(self, points: &[Point], seed: u64) -> Balls {
        let size = BallSize {
            points: self.ball_points,
            is_padded: self.padding,
        };
        Balls::of_size(points, self.radius.metres as f32, size, seed)
    }
}

impl LearnerConfig {
    /// The pseudo-labels per epoch, once it is prepared.
    pub fn epoch(self) -> usize {
        self.epoch.unwrap_or(EPOCH_PER_CLASS)
    }

    /// Balls have a radius in metres, and augmentation rotates them about z.
    pub fn prepare(&mut self, setup: &mut Setup) {
        self.epoch
            .get_or_insert(EPOCH_PER_CLASS * setup.scene.classes.len());
        setup.require_z_up();
        setup.require_metres(self.balls.radius.metres);
    }
}

/// How an epoch samples the pseudo-labels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sampling {
    Uniform,
    /// As many from each class.
    Balanced,
}

choice!(Sampling { Uniform = "uniform", Balanced = "balanced" });
choice!(Architecture { Compact = "compact", Paper = "paper" });

/// What the paper samples on S3DIS.
const EPOCH_PER_CLASS: usize = 2272;
/// Half of each batch is given labels, which weighs the loss as Equation 3 does.
const HALF_BATCH: usize = BATCH_SIZE / 2;

/// A round ends with the epoch that passes this many updates, even if the accuracy never settles.
const MAX_UPDATES: usize = 1000;

/// The points between two reports of progress.
const REPORT_POINTS: usize = 1 << 15;

/// A network with the labels that it is given.
pub struct Learner {
    classifier: Box<dyn Classifier>,
    given: Vec<Example>,
    config: LearnerConfig,
    sampling: Sampling,
    random: Generator,
}

impl Learner {
    pub fn new(
        config: LearnerConfig,
        colour: Colour,
        sampling: Sampling,
        task: &Task,
        context: &Context,
    ) -> Result<Self, MethodError> {
        let seed = context.seed();
        let spec = NetworkSpec {
            architecture: config.network,
            colours: colour.of(task.cloud),
            balls: &context.cached_for_draw(task, config.balls, |balls, task, context| {
                Ok(balls.sample(&task.cloud.points, context.seed()))
            })?,
            classes: task.classes.len(),
            orthogonality: config.orthogonality,
            seed,
        };
        let example = |given: &LabelledPoint| Example {
            point: given.index as u32,
            class: given.class,
        };
        Ok(Self {
            classifier: context.device().classifier(&spec)?,
            given: task.labelled.iter().map(example).collect(),
            config,
            sampling,
            random: generator(seed, "epochs", 0),
        })
    }

    /// The labels that the task gave.
    pub fn given(&self) -> &[Example] {
        &self.given
    }

    /// Goes on training, to the end of the epoch in which the accuracy converges.
    pub fn train(&mut self, pseudo_labels: &[Example]) -> Result<(), MethodError> {
        let (mut convergence, mut updates) = (Convergence::new(self.config.averaging as f32), 0);
        let pools = match self.sampling {
            Sampling::Balanced => by_class(pseudo_labels),
            Sampling::Uniform => vec![Cow::Borrowed(pseudo_labels)],
        };
        let first_epoch = self.config.first_epoch.filter(|_| pseudo_labels.is_empty());
        let size = first_epoch.unwrap_or(self.config.epoch());
        while updates < MAX_UPDATES {
            let batches = epoch(&self.given, &pools, size, &mut self.random);
            let accuracies = self.classifier.train(&batches)?;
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
        Ok(self.classifier.predict(points)?)
    }

    /// Predicts every point of its task but the given ones.
    pub fn label_all(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        let points: Vec<u32> = (0..task.cloud.points.len() as u32).collect();
        context.progress().start("points labelled", points.len());
        let mut classes = Vec::with_capacity(points.len());
        for points in points.chunks(REPORT_POINTS) {
            let predictions = self.predict(points)?.into_iter();
            classes.extend(predictions.map(|prediction| (prediction.class, prediction.confidence)));
            context.progress().set(classes.len());
        }
        for given in task.labelled {
            classes[given.index] = (given.class, 1.0);
        }
        Ok(Output::scored(classes))
    }

    /// As [`Classifier::parameters`].
    pub fn parameters(&self) -> Result<Vec<f32>, MethodError> {
        Ok(self.classifier.parameters()?)
    }

    /// As [`Classifier::set_parameters`].
    pub fn set_parameters(&mut self, values: &[f32]) -> Result<bool, MethodError> {
        Ok(self.classifier.set_parameters(values)?)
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
