//! Pointwise classification by a random forest on local shape (Yao et al., 2020, Appendix B.1).

use std::sync::Arc;

use ndarray::{Array2, aview2};

use super::colour::Colour;
use super::scene_geometry::features;
use crate::algorithms::forest::{Forest, Learner, Settings};
use crate::algorithms::geometry::Features;
use crate::engine::{Context, LabelledPoint, Method, MethodError, Output, Setup, Task};
use crate::{choice, config};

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
}

impl PointwiseForest {
    /// The share of the trees that vote for each class at each point.
    pub fn probabilities(
        self,
        task: &Task,
        context: &Context,
    ) -> Result<Arc<Array2<f32>>, MethodError> {
        context.cached_for_draw(task, self, |forest, task, context| {
            let features = features(task.cloud, context)?;
            context.progress().start("forest", 1);
            let Some(colours) = forest.colour.of(task.cloud) else {
                return forest.vote(task, &features, context.seed());
            };
            let with_colour = |(&[a, b, c, d], colour): (&Features, &[u8; 3])| {
                let [red, green, blue] = colour.map(f32::from);
                [a, b, c, d, red, green, blue]
            };
            let features: Vec<_> = features.iter().zip(colours).map(with_colour).collect();
            forest.vote(task, &features, context.seed())
        })
    }

    /// Grows a forest on the labelled points, and lets it vote on all points.
    pub fn vote<const FEATURES: usize>(
        self,
        task: &Task,
        features: &[[f32; FEATURES]],
        seed: u64,
    ) -> Result<Array2<f32>, MethodError> {
        let learner = match self.learner {
            Implementation::Own => Learner::Own,
            Implementation::Linfa => Learner::Linfa,
        };
        let settings = Settings {
            trees: self.trees,
            learner,
            seed,
        };
        let example = |point: &LabelledPoint| (features[point.index], point.class);
        let (examples, labels): (Vec<_>, Vec<_>) = task.labelled.iter().map(example).unzip();
        let forest = Forest::fit(aview2(&examples), &labels, task.classes.len(), settings)?;
        Ok(forest.probabilities(aview2(features))?)
    }
}
