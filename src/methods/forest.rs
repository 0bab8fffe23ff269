//! Pointwise classification by a random forest on local shape (Yao et al., 2020, Appendix B.1).

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, aview2, concatenate};

use super::colour::Colour;
use super::reservoir::Reservoir;
use super::scene_geometry::features;
use crate::algorithms::forest::{Forest, Learner, Settings};
use crate::cloud::{Class, Cloud};
use crate::engine::{
    Config, Context, Fitted, Method, MethodError, Output, Setup, Task, Training, Weights,
};
use crate::support::random::generator;
use crate::{choice, config};

/// A model learns from a uniform sample of at most this many labelled points.
const MAX_EXAMPLES: usize = 200_000;
/// A model's margin, in point spacings. A feature's 100 neighbours lie within 6, and smoothing reaches further.
const MARGIN: f32 = 50.0;
const ARRAY: &str = "forest";

/// What grows the trees.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Implementation {
    /// pointbench's own code.
    Own,
    /// The crate `linfa-trees`.
    Linfa,
}
choice!(Implementation { Own = "own", Linfa = "linfa" });

config! {
    /// The method `forest`.
    #[derive(Copy)]
    pub struct PointwiseForest {
        /// Trees in the random forest
        trees: usize = 100, range(1..=10_000);
        /// What grows the trees
        learner: Implementation = Implementation::Own;
        colour: Colour;
    }
}

impl Method for PointwiseForest {
    const NAME: &str = "forest";
    const SUMMARY: &str = "A random forest on four eigen-features, point by point";
    const HAS_MODEL: bool = true;
    type Config = Self;

    fn prepare(config: &mut Self, setup: &mut Setup) -> Result<Self, MethodError> {
        setup.require_z_up();
        config.colour.prepare(setup);
        if config.learner == Implementation::Linfa {
            setup.caveat("linfa breaks ties in hash order, so a seed does not fix the labels");
        }
        Ok(*config)
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        Ok(Output::most_probable(
            self.probabilities(task, context)?.view(),
        ))
    }

    fn fit(&self, training: &Training, context: &Context) -> Result<Fitted, MethodError> {
        let mut examples = Reservoir::new(MAX_EXAMPLES);
        let mut random = generator(context.seed(), "forest examples", 0);
        training.for_each(|task, context| {
            let rows = self.rows(task.cloud, context)?;
            for point in task.labelled {
                examples.offer(&mut random, || {
                    (rows.row(point.index).to_vec(), point.class)
                });
            }
            Ok(())
        })?;
        let (rows, labels): (Vec<_>, Vec<_>) = examples.items.into_iter().unzip();
        let width = rows.first().ok_or_else(Training::nothing_labelled)?.len();
        let rows = Array2::from_shape_fn((rows.len(), width), |(row, column)| rows[row][column]);
        let forest = self.grow(rows.view(), &labels, training.classes.len(), context.seed())?;
        let mut weights = Weights::default();
        weights.insert(ARRAY, &forest.to_numbers());
        Ok(Fitted {
            weights,
            channels: self.colour.channels(),
            margin: training
                .density_range()
                .map_or(0.0, |[low, _]| MARGIN / low.sqrt()),
        })
    }

    fn predict(
        &self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Output, MethodError> {
        Ok(Output::most_probable(
            self.predicted_probabilities(weights, task, context)?.view(),
        ))
    }
}

/// The config of a method that improves on the forest's votes.
pub trait Regulariser: Config + Copy + Send + Sync + 'static {
    /// As [`Method::NAME`].
    const NAME: &str;
    /// As [`Method::SUMMARY`].
    const SUMMARY: &str;

    /// The forest whose votes it takes.
    fn forest(&self) -> PointwiseForest;

    /// Labels `cloud`, given a row of `votes` for each point.
    fn regularise(
        &self,
        votes: ArrayView2<f32>,
        cloud: &Cloud,
        context: &Context,
    ) -> Result<Output, MethodError>;
}

/// The method of a [`Regulariser`]. Its model is the forest's.
pub struct Regularised<R>(R);

impl<R: Regulariser> Method for Regularised<R> {
    const NAME: &'static str = R::NAME;
    const SUMMARY: &'static str = R::SUMMARY;
    const HAS_MODEL: bool = true;
    type Config = R;

    fn prepare(config: &mut R, setup: &mut Setup) -> Result<Self, MethodError> {
        PointwiseForest::prepare(&mut config.forest(), setup).map(|_| Self(*config))
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        let votes = self.0.forest().probabilities(task, context)?;
        self.0.regularise(votes.view(), task.cloud, context)
    }

    fn fit(&self, training: &Training, context: &Context) -> Result<Fitted, MethodError> {
        self.0.forest().fit(training, context)
    }

    fn predict(
        &self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Output, MethodError> {
        let votes = self
            .0
            .forest()
            .predicted_probabilities(weights, task, context)?;
        self.0.regularise(votes.view(), task.cloud, context)
    }
}

impl PointwiseForest {
    /// The share of the trees that vote for each class at each point.
    pub fn probabilities(
        self,
        task: &Task,
        context: &Context,
    ) -> Result<Arc<Array2<f32>>, MethodError> {
        context.cached_for_draw(task, self, |forest, task, context| {
            let rows = forest.rows(task.cloud, context)?;
            context.progress().start("forest", 1);
            forest.vote(task, rows.view(), context.seed())
        })
    }

    /// The same for the forest of a model. A labelled point is certain.
    fn predicted_probabilities(
        self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Array2<f32>, MethodError> {
        let rows = self.rows(task.cloud, context)?;
        let forest = Forest::from_numbers(&weights.get(ARRAY)?, rows.ncols(), task.classes.len());
        let mut shares = forest
            .ok_or_else(|| Weights::invalid(ARRAY))?
            .probabilities(rows.view())?;
        for point in task.labelled {
            shares.row_mut(point.index).fill(0.0);
            shares[[point.index, usize::from(point.class)]] = 1.0;
        }
        Ok(shares)
    }

    /// Grows a forest on the labelled points' `rows` of features, and lets it vote on all of them.
    pub fn vote(
        self,
        task: &Task,
        rows: ArrayView2<f32>,
        seed: u64,
    ) -> Result<Array2<f32>, MethodError> {
        let examples = rows.select(Axis(0), &task.labelled_indices());
        let labels = Vec::from_iter(task.labelled.iter().map(|point| point.class));
        Ok(self
            .grow(examples.view(), &labels, task.classes.len(), seed)?
            .probabilities(rows)?)
    }

    fn grow(
        self,
        examples: ArrayView2<f32>,
        labels: &[Class],
        classes: usize,
        seed: u64,
    ) -> Result<Forest, MethodError> {
        let learner = match self.learner {
            Implementation::Own => Learner::Own,
            Implementation::Linfa => Learner::Linfa,
        };
        let settings = Settings {
            trees: self.trees,
            learner,
            seed,
        };
        Ok(Forest::fit(examples, labels, classes, settings)?)
    }

    /// The features of each point, and then its colour if that is on.
    fn rows(self, cloud: &Cloud, context: &Context) -> Result<Array2<f32>, MethodError> {
        let features = features(cloud, context)?;
        let Some(colours) = self.colour.of(cloud) else {
            return Ok(aview2(&features).to_owned());
        };
        let colours = aview2(colours).mapv(f32::from);
        concatenate(Axis(1), &[aview2(&features), colours.view()]).map_err(MethodError::failed)
    }
}
