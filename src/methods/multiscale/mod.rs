//! pointbench's own method: extremely randomised trees on features of many scales, refined over the scene.

mod columns;
mod description;
mod features;
mod grid;
mod nearness;
mod refinement;
mod scales;
mod scores;
mod segments;
#[cfg(test)]
mod tests;
mod training;

use super::forest::TREES;
use super::{Context, Method, MethodError, Output, Parameter, Params, Task};
use description::Description;
use refinement::Refinement;

const VOXEL: Parameter = Parameter::number(
    "voxel",
    0.0,
    0.0..=1000.0,
    "Side of the finest voxels, in metres; 0 derives it from the cloud",
);
const PRIOR: Parameter = Parameter::number(
    "prior",
    0.3,
    0.0..=1.0,
    "How much large classes are favoured; less finds more of the rare ones, with more false alarms",
);
const WITHOUT: Parameter = Parameter::choice(
    "without",
    &[
        "nothing",
        "coarse-scales",
        "columns",
        "segment-features",
        "appearance",
        "spreading",
        "nearness",
        "smoothing",
        "self-training",
    ],
    "A part of the method to leave out, for the ablation",
);

/// The say of the forest that learnt from the first one's labels.
const SELF_TRAINED_SHARE: f32 = 0.4;

/// The method `multiscale`.
pub struct Multiscale;

/// The value of [`WITHOUT`].
#[derive(Clone, Copy)]
struct Omitted(&'static str);

impl Omitted {
    fn is(self, part: &str) -> bool {
        debug_assert!(WITHOUT.parse(part).is_ok());
        self.0 == part
    }
}

impl Method for Multiscale {
    fn name(&self) -> &'static str {
        "multiscale"
    }

    fn summary(&self) -> &'static str {
        "Our own: randomised trees on features of six scales and of segments, refined over the scene"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![TREES, VOXEL, PRIOR, WITHOUT]
    }

    fn run(&self, task: &Task, params: &Params, context: &Context) -> Result<Output, MethodError> {
        if task.labelled.is_empty() {
            return Err(MethodError::Unsuitable(
                "it needs labelled points".to_owned(),
            ));
        }
        let (seed, trees) = (context.seed(), params.integer(TREES)?);
        let omitted = Omitted(params.choice(WITHOUT)?);
        let side = Some(params.number(VOXEL)? as f32).filter(|&side| side > 0.0);

        // Merge the points into voxels, and describe each by its surroundings.
        let description = context.shared(
            &format!("multiscale {side:?} {}", Description::variant(omitted)),
            || Description::new(task.cloud, side, omitted, context.progress()),
        )?;
        // Lend each label to some voxels of its segment, and let a forest learn from them.
        context.progress().start("learning", 2);
        let labelled = training::labelled_voxels(task, &description);
        let examples = training::examples(&labelled, &description, !omitted.is("spreading"), seed);
        let mut votes =
            training::vote(&examples, &description, trees, seed).map_err(MethodError::failed)?;
        // Labels that were picked class by class make rare classes look common. Suggested ones do not.
        let picked = 1.0 - task.suggested as f32 / task.labelled.len() as f32;
        let refinement = Refinement::new(
            &description,
            &labelled,
            &examples,
            picked * params.number(PRIOR)? as f32,
            omitted,
        );
        context.progress().advance(1);
        // Let a second forest learn from the refined result, where that is sure.
        if !omitted.is("self-training") {
            let sure = training::with_sure_voxels(
                &examples,
                &refinement.apply(votes.clone()).winners(),
                seed,
            );
            let second = training::vote(&sure, &description, trees.div_ceil(2), !seed)
                .map_err(MethodError::failed)?;
            votes.update(|voxel, class, first| {
                first + SELF_TRAINED_SHARE * (second.row(voxel)[class] - first)
            });
        }
        // Refine the votes, and give each point the class of its voxel.
        Ok(refinement
            .apply(votes)
            .output()
            .spread(&description.grid.voxel_of_point))
    }
}
