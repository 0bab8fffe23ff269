//! pointbench's own method: extremely randomised trees on features of many scales, refined over the scene.

mod columns;
mod config;
mod description;
mod features;
mod geodesic;
mod grid;
mod indoors;
mod model;
mod refinement;
mod scales;
mod scores;
mod segments;
mod storeys;
#[cfg(test)]
mod tests;
mod training;

use crate::engine::{Context, Fitted, Method, MethodError, Output, Setup, Task, Training, Weights};
pub use config::Multiscale;
use config::Part;
use description::Description;
use refinement::Refinement;

/// The weight of the second forest, which is trained on the pseudo-labels of the first.
const SELF_TRAINED_SHARE: f32 = 0.4;

impl Method for Multiscale {
    const NAME: &str = "multiscale";
    const SUMMARY: &str = "Our own: randomised trees on features of six scales and of segments, refined over the scene";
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
        let (seed, trees) = (context.seed(), self.trees);
        let omitted = self.without;
        let side = Some(self.voxel as f32).filter(|&side| side > 0.0);

        // Merge the points into voxels, and describe each by its surroundings.
        let description = context.cached(
            task.cloud,
            (side, omitted.of_features()),
            |&(side, omitted), cloud, context| {
                Description::new(cloud, side, omitted, context.progress())
            },
        )?;
        context.note(&description.sizes());
        // Copy each label to some voxels of its segment, and train a forest on them.
        context.progress().start("learning", 2);
        let labelled = training::labelled_voxels(task, &description);
        let examples =
            training::examples(&labelled, &description, omitted != Part::Spreading, seed);
        let mut votes = training::vote(&examples, &description, trees, seed)?;
        // Labels that were picked class by class make rare classes look common. Suggested ones do not.
        let picked = 1.0 - task.suggested as f32 / task.labelled.len() as f32;
        let prior = picked * self.prior as f32;
        let refinement = Refinement::new(&description, &labelled, &examples, prior, omitted);
        context.progress().advance(1);
        // Self-training: a second forest also learns from the confident part of the refined result.
        if omitted != Part::SelfTraining {
            let predictions = refinement.apply(votes.clone()).predictions();
            let confident = training::with_pseudo_labels(&examples, &predictions, seed);
            let second = training::vote(&confident, &description, trees.div_ceil(2), !seed)?;
            votes.update(|voxel, class, first| {
                first + SELF_TRAINED_SHARE * (second.row(voxel)[class] - first)
            });
        }
        // Refine the votes, and give each point the class of its voxel.
        let by_voxel = refinement.apply(votes).output();
        Ok(by_voxel.spread(&description.grid.voxel_of_point))
    }
}
