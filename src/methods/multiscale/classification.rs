//! The fast part of the method: from the labels and the description of the cloud to a class for every point.

use super::config::{Multiscale, Part};
use super::description::Description;
use super::examples::Examples;
use super::{borders, checking, queries, refinement};
use crate::engine::{MethodError, Output, Task};

/// The part of `prior` that is dropped if all labels were suggested.
const SUGGESTED_DISCOUNT: f32 = 0.3;

pub(super) fn classify(
    task: &Task,
    description: &Description,
    config: &Multiscale,
    seed: u64,
) -> Result<Output, MethodError> {
    let mut examples = Examples::new(task, description);
    let suspects = match config.without {
        Part::Checking => Vec::new(),
        _ => checking::check(task, description, &mut examples, seed)?,
    };
    // Labels that were picked class by class make rare classes look common. Suggested ones do so less.
    let suggested = task.suggested as f32 / task.labelled.len() as f32;
    let prior = config.prior * f64::from(1.0 - SUGGESTED_DISCOUNT * suggested);
    let estimate = refinement::estimate(
        description,
        &examples,
        &Multiscale { prior, ..*config },
        seed,
    )?;

    let patch_of_voxel = description.patches.partition.segment_of();
    let mut output = estimate.scores.output().spread(patch_of_voxel);
    if config.without != Part::Borders {
        let trees = config.trees.div_ceil(3);
        borders::refine(
            &mut output,
            description,
            (&examples, &estimate),
            (trees, seed),
        )?;
    }
    // So far only the classes that have labels were numbered.
    let runners_up = output
        .runners_up
        .iter_mut()
        .flatten()
        .map(|second| &mut second.0);
    for class in output.labels.iter_mut().flatten().chain(runners_up) {
        *class = examples.classes[usize::from(*class)];
    }
    output.suspects = suspects;
    output.unfamiliar = Some(queries::unfamiliar(description, &estimate));
    output.queries = queries::queries(description, &examples, &estimate, seed);
    Ok(output.spread(&description.grid.voxel_of_point))
}
