//! Fitting a PointNet on several clouds, and applying it to another.

use glam::Vec3;
use rand::seq::SliceRandom;

use super::learner::{Learner, LearnerConfig, Sampling};
use crate::algorithms::geometry::Cells;
use crate::cloud::{Cloud, Point};
use crate::engine::{Context, Fitted, LabelledPoint, MethodError, Output, Task, Training, Weights};
use crate::methods::colour::Colour;
use crate::support::random::generator;

/// The points of all training clouds together. A cloud with more than its share is cropped.
const MAX_POINTS: usize = 8_000_000;
const ARRAY: &str = "network";

/// Lays the training clouds side by side, since a network trains on one cloud, and has `train` make a learner of them.
pub fn fit(
    config: LearnerConfig,
    colour: Colour,
    training: &Training,
    context: &Context,
    train: impl FnOnce(&Task, &Context) -> Result<Learner, MethodError>,
) -> Result<Fitted, MethodError> {
    let radius = config.balls.radius.metres as f32;
    let mut parts = Vec::new();
    training.for_each(|task, _| {
        parts.push(crop(
            task,
            radius,
            MAX_POINTS / training.count(),
            context.seed(),
        ));
        Ok(())
    })?;
    let (cloud, labelled) = side_by_side(parts, 4.0 * radius);
    if labelled.is_empty() {
        return Err(Training::nothing_labelled());
    }
    let task = Task {
        cloud: &cloud,
        classes: training.classes,
        labelled: &labelled,
        suggested: 0,
    };
    let mut weights = Weights::default();
    weights.insert(
        ARRAY,
        &train(&task, &training.fresh_context())?.parameters()?,
    );
    Ok(Fitted {
        weights,
        channels: colour.channels(),
        margin: radius,
    })
}

/// Labels every point with the network in `weights`.
pub fn predict(
    config: LearnerConfig,
    colour: Colour,
    weights: &Weights,
    task: &Task,
    context: &Context,
) -> Result<Output, MethodError> {
    let mut learner = Learner::new(config, colour, Sampling::Uniform, task, context)?;
    if !learner.set_parameters(&weights.get(ARRAY)?)? {
        return Err(Weights::invalid(ARRAY));
    }
    learner.label_all(task, context)
}

type Part = (Cloud, Vec<LabelledPoint>);

/// The whole task, or else about `max_points` around labelled points of every class. No ball of a label is cut.
fn crop(task: &Task, radius: f32, max_points: usize, seed: u64) -> Part {
    let points = &task.cloud.points;
    if points.len() <= max_points {
        return (task.cloud.clone(), task.labelled.to_vec());
    }
    let mut labels = task.labelled.to_vec();
    labels.shuffle(&mut generator(seed, "training crop", 0));
    // The classes take turns.
    let mut seen = vec![0_usize; task.classes.len()];
    labels.sort_by_cached_key(|label| {
        seen[usize::from(label.class)] += 1;
        seen[usize::from(label.class)]
    });
    let cells = Cells::new(points, radius);
    let (mut is_centre, mut is_kept) = (vec![false; cells.count()], vec![false; cells.count()]);
    let mut kept = Vec::new();
    for cell in labels.iter().map(|label| cells.cell_of(label.index)) {
        if kept.len() < max_points && !std::mem::replace(&mut is_centre[cell], true) {
            let new = cells
                .around(cell)
                .filter(|&other| !std::mem::replace(&mut is_kept[other], true));
            kept.extend(new.flat_map(|other| cells.members(other)));
        }
    }
    kept.sort_unstable();
    labels.retain(|label| is_centre[cells.cell_of(label.index)]);
    for label in &mut labels {
        label.index = kept.partition_point(|&point| (point as usize) < label.index);
    }
    (task.cloud.select(&kept), labels)
}

/// One cloud with each part in a cell of a square grid, at least `gap` from the others.
fn side_by_side(parts: Vec<Part>, gap: f32) -> Part {
    let corner = |points: &[Point], pick: fn(Vec3, Vec3) -> Vec3| {
        points
            .iter()
            .map(|&point| Vec3::from(point))
            .reduce(pick)
            .unwrap_or_default()
    };
    let size =
        |(cloud, _): &Part| corner(&cloud.points, Vec3::max) - corner(&cloud.points, Vec3::min);
    let pitch = parts.iter().map(size).fold(Vec3::ZERO, Vec3::max) + gap;
    let per_row = parts.len().isqrt().max(1);
    let (mut all, mut labelled) = (Cloud::default(), Vec::new());
    for (number, (cloud, labels)) in parts.into_iter().enumerate() {
        let place = Vec3::new((number % per_row) as f32, (number / per_row) as f32, 0.0);
        let shift = place * pitch - corner(&cloud.points, Vec3::min);
        let first = all.points.len();
        labelled.extend(labels.into_iter().map(|label| LabelledPoint {
            index: first + label.index,
            ..label
        }));
        all.points.extend(
            cloud
                .points
                .iter()
                .map(|&point| (Vec3::from(point) + shift).to_array()),
        );
        // If the network reads colour, every part has it.
        let colours = cloud
            .colours
            .unwrap_or_else(|| vec![[0; 3]; cloud.points.len()]);
        all.colours.get_or_insert_default().extend(colours);
    }
    (all, labelled)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithms::geometry::distance;

    #[test]
    fn cropping_and_merging_keep_a_rare_class_and_each_label_s_ball() {
        let grid = (0..10_000).map(|i| [i / 100, i % 100, 0].map(|at| f64::from(at) * 0.3));
        let cloud = Cloud::from_coordinates(&Vec::from_iter(grid));
        let label = |index| LabelledPoint {
            index,
            class: u8::from(index == 5050),
        };
        let labelled = Vec::from_iter((0..10_000).map(label));
        let classes = &["a", "b"].map(String::from);
        let task = Task {
            cloud: &cloud,
            classes,
            labelled: &labelled,
            suggested: 0,
        };
        let part = crop(&task, 1.0, 1000, 0);
        assert!((1000..1200).contains(&part.0.points.len()));

        let (merged, labels) = side_by_side(vec![part.clone(), part], 4.0);
        let ball = |cloud: &Cloud, centre: usize| {
            cloud
                .points
                .iter()
                .filter(|&&point| distance(point, cloud.points[centre]) < 1.0)
                .count()
        };
        let rare = labels.iter().filter(|label| label.class == 1);
        assert_eq!(
            Vec::from_iter(rare.map(|label| ball(&merged, label.index))),
            [ball(&cloud, 5050); 2]
        );
    }
}
