//! pointbench's own method. [`description`] is its slow part, which is cached, and [`classification`] its fast part.

mod borders;
mod calibration;
mod checking;
mod classification;
mod columns;
mod config;
mod description;
mod examples;
mod features;
mod grid;
mod indoors;
mod kernel;
mod links;
mod model;
mod patches;
mod queries;
mod refinement;
mod scales;
mod scores;
mod segments;
mod similarity;
mod storeys;
#[cfg(test)]
mod tests;
mod training;

use crate::engine::{Context, Fitted, Method, MethodError, Output, Setup, Task, Training, Weights};
pub use config::Multiscale;
use description::Description;

impl Method for Multiscale {
    const NAME: &str = "multiscale";
    const SUMMARY: &str = "Our own: trees and a kernel on features of six scales and of segments, refined over the scene";
    const HAS_MODEL: bool = true;
    type Config = Self;

    fn prepare(config: &mut Self, setup: &mut Setup) -> Result<Self, MethodError> {
        setup.require_z_up();
        Ok(*config)
    }

    fn fit(&self, training: &Training, context: &Context) -> Result<Fitted, MethodError> {
        model::fit(self, training, context)
    }

    fn predict(
        &self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Output, MethodError> {
        model::predict(weights, task, context)
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        if task.labelled.is_empty() {
            return Err(MethodError::Unsuitable(
                "it needs labelled points".to_owned(),
            ));
        }
        let side = Some(self.voxel as f32).filter(|&side| side > 0.0);
        let description = context.cached(
            task.cloud,
            (side, self.without.of_features()),
            |&(side, omitted), cloud, context| {
                Description::new(cloud, side, omitted, context.progress())
            },
        )?;
        context.note(&description.sizes());
        context.progress().start("learning", 1);
        classification::classify(task, &description, self, context.seed())
    }
}
