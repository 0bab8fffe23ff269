//! Yao's supervised baseline: a PointNet that is trained on the given labels alone.

mod convergence;
mod learner;
pub(super) mod model;

pub(super) use learner::{Learner, LearnerConfig, Sampling};

use super::colour::Colour;
use crate::config;
use crate::engine::{Context, Fitted, Method, MethodError, Output, Setup, Task, Training, Weights};

config! {
    /// The method `pointnet`.
    #[derive(Copy)]
    pub struct PointNet {
        learner: LearnerConfig;
        colour: Colour;
    }
}

impl Method for PointNet {
    const NAME: &str = "pointnet";
    const SUMMARY: &str = "A PointNet on the ball around each point, trained on the given labels";
    const USES_DEVICE: bool = true;
    const IS_BATCHED: bool = true;
    const HAS_MODEL: bool = true;
    type Config = Self;

    fn prepare(config: &mut Self, setup: &mut Setup) -> Result<Self, MethodError> {
        config.learner.prepare(setup);
        config.colour.prepare(setup);
        Ok(*config)
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        self.trained(task, context)?.label_all(task, context)
    }

    fn fit(&self, training: &Training, context: &Context) -> Result<Fitted, MethodError> {
        let train = |task: &Task, context: &Context| self.trained(task, context);
        model::fit(self.learner, self.colour, training, context, train)
    }

    fn predict(
        &self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Output, MethodError> {
        model::predict(self.learner, self.colour, weights, task, context)
    }
}

impl PointNet {
    fn trained(self, task: &Task, context: &Context) -> Result<Learner, MethodError> {
        let mut learner =
            Learner::new(self.learner, self.colour, Sampling::Uniform, task, context)?;
        learner.train(&[])?;
        Ok(learner)
    }
}
