//! Yao's supervised baseline: a PointNet that is trained on the given labels alone.

mod convergence;
mod learner;

pub(super) use learner::{Learner, SAMPLING};

use super::colour::{self, COLOUR};
use super::{Context, Method, MethodError, Output, Parameter, Params, Task};

/// The points between two reports of progress.
const REPORT_POINTS: usize = 1 << 15;

pub(super) struct PointNet;

impl Method for PointNet {
    fn name(&self) -> &'static str {
        "pointnet"
    }

    fn summary(&self) -> &'static str {
        "A PointNet on the ball around each point, trained on the given labels"
    }

    fn parameters(&self) -> Vec<Parameter> {
        [&Learner::PARAMETERS[..], &[COLOUR]].concat()
    }

    fn uses_device(&self) -> bool {
        true
    }

    fn needs_colour(&self, params: &Params) -> bool {
        colour::is_on(params)
    }

    fn run(&self, task: &Task, params: &Params, context: &Context) -> Result<Output, MethodError> {
        let mut learner = Learner::new(
            task,
            colour::colours(task, colour::is_on(params))?,
            params,
            context,
        )?;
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
