//! The three methods that pseudo-label.

use std::marker::PhantomData;

use super::proximity::Proximity;
use super::rounds::{Rules, propagate};
use super::state::LabelState;
use crate::config;
use crate::engine::{
    Config, Context, Fitted, Method, MethodError, Output, Setup, Task, Training, Weights,
};
use crate::methods::colour::Colour;
use crate::methods::pointnet::{Learner, LearnerConfig, Sampling, model};

config! {
    /// The keys that all three have.
    #[derive(Copy)]
    pub struct Common {
        learner: LearnerConfig;
        /// Whether an epoch takes as many pseudo-labels from each class
        sampling: Sampling = Sampling::Uniform;
        /// The share of the scene past which all the rest is labelled
        cutoff: f64 = 0.95, range(0.0..=1.0);
        /// A round that selects fewer points drops the weighting by distance; if it still does, the run ends
        fallback: usize = 1000, range(1..=1_000_000_000);
    }
}

config! {
    /// The method `pseudo`. The thresholds of all three are those of Section 5.4.
    #[derive(Copy)]
    pub struct Pseudo {
        common: Common;
        colour: Colour;
        /// The confidence above which a prediction becomes a label
        threshold: f64 = 0.98, range(0.02..=0.9999);
    }
}

config! {
    /// The method `pseudo-dist`.
    #[derive(Copy)]
    pub struct PseudoDist {
        common: Common;
        colour: Colour;
        /// The confidence, times k_dist, above which a prediction becomes a label
        threshold: f64 = 0.95, range(0.02..=0.9999);
    }
}

config! {
    /// The method `pseudo-dist-rgb`.
    #[derive(Copy)]
    pub struct PseudoDistRgb {
        common: Common;
        /// The difference in colour, on a scale to 255, past which k_rgb selects nothing
        colour_radius: f64 = 15.0, range(0.1..=1000.0);
        /// The confidence, times k_dist and k_rgb, above which a prediction becomes a label
        threshold: f64 = 0.95, range(0.02..=0.9999);
    }
}

/// The config of one of the three methods.
pub trait Variant: Config {
    const NAME: &str;
    const SUMMARY: &str;

    /// Resolves its keys.
    fn prepare(&mut self, setup: &mut Setup) -> Recipe;
}

/// What the three differ in.
pub struct Recipe {
    common: Common,
    colour: Colour,
    threshold: f32,
    has_k_dist: bool,
    /// That of k_rgb, if it has one.
    colour_radius: Option<f32>,
}

impl Variant for Pseudo {
    const NAME: &str = "pseudo";
    const SUMMARY: &str = "A PointNet that also trains on its own confident predictions";

    fn prepare(&mut self, setup: &mut Setup) -> Recipe {
        self.common.prepare(self.colour, self.threshold, setup)
    }
}

impl Variant for PseudoDist {
    const NAME: &str = "pseudo-dist";
    const SUMMARY: &str = "The same, weighted by k_dist, which falls with the distance to the nearest label of the class";

    fn prepare(&mut self, setup: &mut Setup) -> Recipe {
        Recipe {
            has_k_dist: true,
            ..self.common.prepare(self.colour, self.threshold, setup)
        }
    }
}

impl Variant for PseudoDistRgb {
    const NAME: &str = "pseudo-dist-rgb";
    const SUMMARY: &str = "The same, also weighted by k_rgb, which falls with the difference in colour from that label";

    fn prepare(&mut self, setup: &mut Setup) -> Recipe {
        Recipe {
            has_k_dist: true,
            colour_radius: Some(self.colour_radius as f32),
            ..self
                .common
                .prepare(Colour { is_on: true }, self.threshold, setup)
        }
    }
}

impl Common {
    fn prepare(&mut self, colour: Colour, threshold: f64, setup: &mut Setup) -> Recipe {
        self.learner.prepare(setup);
        colour.prepare(setup);
        Recipe {
            common: *self,
            colour,
            threshold: threshold as f32,
            has_k_dist: false,
            colour_radius: None,
        }
    }
}

/// The method of a [`Variant`].
pub struct PseudoLabelling<V>(Recipe, PhantomData<fn() -> V>);

impl<V: Variant + 'static> Method for PseudoLabelling<V> {
    const NAME: &'static str = V::NAME;
    const SUMMARY: &'static str = V::SUMMARY;
    const USES_DEVICE: bool = true;
    const IS_BATCHED: bool = true;
    const HAS_MODEL: bool = true;
    type Config = V;

    fn prepare(config: &mut V, setup: &mut Setup) -> Result<Self, MethodError> {
        Ok(Self(config.prepare(setup), PhantomData))
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        Ok(self.0.train(task, context)?.1)
    }

    fn fit(&self, training: &Training, context: &Context) -> Result<Fitted, MethodError> {
        let train = |task: &Task, context: &Context| Ok(self.0.train(task, context)?.0);
        model::fit(
            self.0.common.learner,
            self.0.colour,
            training,
            context,
            train,
        )
    }

    fn predict(
        &self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Output, MethodError> {
        model::predict(self.0.common.learner, self.0.colour, weights, task, context)
    }
}

impl Recipe {
    fn proximity<'a>(&self, task: &Task<'a>) -> Proximity<'a> {
        let radius = self.common.learner.balls.radius.metres as f32;
        let by_distance = Proximity::new(
            &task.cloud.points,
            task.classes.len(),
            radius,
            self.threshold,
        );
        match task.cloud.colours.as_deref().zip(self.colour_radius) {
            Some((colours, radius)) => by_distance.with_colour(colours, radius),
            None => by_distance,
        }
    }

    fn train(&self, task: &Task, context: &Context) -> Result<(Learner, Output), MethodError> {
        let Self {
            common,
            colour,
            threshold,
            ..
        } = *self;
        let proximity = self.has_k_dist.then(|| self.proximity(task));
        let mut learner = Learner::new(common.learner, colour, common.sampling, task, context)?;
        let state = LabelState::new(task.cloud.points.len(), learner.given(), proximity)?;
        let rules = Rules {
            threshold,
            cutoff: common.cutoff,
            fallback: common.fallback,
        };
        let output = propagate(&mut learner, state, &rules, context)?;
        Ok((learner, output))
    }
}
