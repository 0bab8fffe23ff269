//! Yao's supervised baseline: a PointNet that is trained on the given labels alone.

mod convergence;
mod learner;

pub(super) use learner::{Learner, LearnerConfig, Sampling};

use super::colour::Colour;
use crate::config;
use crate::engine::{Context, Method, MethodError, Output, Setup, Task};

/// The points between two reports of progress.
const REPORT_POINTS: usize = 1 << 15;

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
    type Config = Self;

    fn prepare(config: &mut Self, setup: &mut Setup) -> Result<Self, MethodError> {
        config.learner.prepare(setup);
        config.colour.prepare(setup);
        Ok(*config)
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        let mut learner =
            Learner::new(self.learner, self.colour, Sampling::Uniform, task, context)?;
        learner.train(&[])?;

        let points: Vec<u32> = (0..task.cloud.points.len() as u32).collect();
        context.progress().start("points labelled", points.len());
        let mut classes = Vec::with_capacity(points.len());
        for points in points.chunks(REPORT_POINTS) {
            classes.extend(
                learner
                    .predict(points)?
                    .iter()
                    .map(|prediction| (prediction.class, prediction.confidence)),
            );
            context.progress().set(classes.len());
        }
        for given in task.labelled {
            classes[given.index] = (given.class, 1.0);
        }
        Ok(Output::scored(classes))
    }
}
