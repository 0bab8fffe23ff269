//! The three methods that pseudo-label.

use super::proximity::Proximity;
use super::rounds::{Rules, propagate};
use super::state::LabelState;
use crate::config;
use crate::engine::{Context, Fitted, Method, MethodError, Output, Setup, Task, Training, Weights};
use crate::methods::colour::Colour;
use crate::methods::pointnet::{Learner, LearnerConfig, Sampling, model};

const WITH_COLOUR: Colour = Colour { is_on: true };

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

impl Method for Pseudo {
    const NAME: &str = "pseudo";
    const SUMMARY: &str = "A PointNet that also trains on its own confident predictions";
    const USES_DEVICE: bool = true;
    const IS_BATCHED: bool = true;
    const HAS_MODEL: bool = true;
    type Config = Self;

    fn prepare(config: &mut Self, setup: &mut Setup) -> Result<Self, MethodError> {
        config.common.learner.prepare(setup);
        config.colour.prepare(setup);
        Ok(*config)
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        Ok(self.train(task, context)?.1)
    }

    fn fit(&self, training: &Training, context: &Context) -> Result<Fitted, MethodError> {
        let train = |task: &Task, context: &Context| Ok(self.train(task, context)?.0);
        model::fit(self.common.learner, self.colour, training, context, train)
    }

    fn predict(
        &self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Output, MethodError> {
        model::predict(self.common.learner, self.colour, weights, task, context)
    }
}

impl Pseudo {
    fn train(self, task: &Task, context: &Context) -> Result<(Learner, Output), MethodError> {
        self.common
            .run(self.colour, self.threshold, None, task, context)
    }
}

impl Method for PseudoDist {
    const NAME: &str = "pseudo-dist";
    const SUMMARY: &str = "The same, weighted by k_dist, which falls with the distance to the nearest label of the class";
    const USES_DEVICE: bool = true;
    const IS_BATCHED: bool = true;
    const HAS_MODEL: bool = true;
    type Config = Self;

    fn prepare(config: &mut Self, setup: &mut Setup) -> Result<Self, MethodError> {
        config.common.learner.prepare(setup);
        config.colour.prepare(setup);
        Ok(*config)
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        Ok(self.train(task, context)?.1)
    }

    fn fit(&self, training: &Training, context: &Context) -> Result<Fitted, MethodError> {
        let train = |task: &Task, context: &Context| Ok(self.train(task, context)?.0);
        model::fit(self.common.learner, self.colour, training, context, train)
    }

    fn predict(
        &self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Output, MethodError> {
        model::predict(self.common.learner, self.colour, weights, task, context)
    }
}

impl PseudoDist {
    fn train(self, task: &Task, context: &Context) -> Result<(Learner, Output), MethodError> {
        let proximity = self.common.proximity(self.threshold, task);
        self.common
            .run(self.colour, self.threshold, Some(proximity), task, context)
    }
}

impl Method for PseudoDistRgb {
    const NAME: &str = "pseudo-dist-rgb";
    const SUMMARY: &str = "The same, also weighted by k_rgb, which falls with the difference in colour from that label";
    const USES_DEVICE: bool = true;
    const IS_BATCHED: bool = true;
    const HAS_MODEL: bool = true;
    type Config = Self;

    fn prepare(config: &mut Self, setup: &mut Setup) -> Result<Self, MethodError> {
        config.common.learner.prepare(setup);
        setup.require_colour();
        Ok(*config)
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        Ok(self.train(task, context)?.1)
    }

    fn fit(&self, training: &Training, context: &Context) -> Result<Fitted, MethodError> {
        let train = |task: &Task, context: &Context| Ok(self.train(task, context)?.0);
        model::fit(self.common.learner, WITH_COLOUR, training, context, train)
    }

    fn predict(
        &self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Output, MethodError> {
        model::predict(self.common.learner, WITH_COLOUR, weights, task, context)
    }
}

impl PseudoDistRgb {
    fn train(self, task: &Task, context: &Context) -> Result<(Learner, Output), MethodError> {
        let by_distance = self.common.proximity(self.threshold, task);
        let colours = task.cloud.colours.as_deref();
        let proximity =
            colours.map(|colours| by_distance.with_colour(colours, self.colour_radius as f32));
        self.common
            .run(WITH_COLOUR, self.threshold, proximity, task, context)
    }
}

impl Common {
    fn proximity<'a>(self, threshold: f64, task: &Task<'a>) -> Proximity<'a> {
        let radius = self.learner.balls.radius.metres as f32;
        Proximity::new(
            &task.cloud.points,
            task.classes.len(),
            radius,
            threshold as f32,
        )
    }

    fn run(
        self,
        colour: Colour,
        threshold: f64,
        proximity: Option<Proximity>,
        task: &Task,
        context: &Context,
    ) -> Result<(Learner, Output), MethodError> {
        let mut learner = Learner::new(self.learner, colour, self.sampling, task, context)?;
        let state = LabelState::new(task.cloud.points.len(), learner.given(), proximity)?;
        let rules = Rules {
            threshold: threshold as f32,
            cutoff: self.cutoff,
            fallback: self.fallback,
        };
        let output = propagate(&mut learner, state, &rules, context)?;
        Ok((learner, output))
    }
}
