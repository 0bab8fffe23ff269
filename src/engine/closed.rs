//! Keeps points out of the classes that `--preserve` has closed.

use rayon::prelude::*;

use super::error::MethodError;
use super::output::Output;
use super::task::Task;
use crate::algorithms::geometry::KdTree;
use crate::cloud::Class;

/// Moves each point that was not given a `closed` class out of it: to its runner-up where that has a score, or else to
/// the class of the nearest point in an open class.
pub(super) fn reassign(
    output: &mut Output,
    task: &Task,
    closed: &[Class],
) -> Result<(), MethodError> {
    if closed.is_empty() {
        return Ok(());
    }
    let points = &task.cloud.points;
    let is_closed = |label: Option<Class>| label.is_some_and(|class| closed.contains(&class));
    let mut must_move: Vec<_> = output
        .labels
        .iter()
        .map(|&label| is_closed(label))
        .collect();
    for given in task
        .labelled
        .iter()
        .filter(|given| closed.contains(&given.class))
    {
        (output.labels[given.index], must_move[given.index]) = (Some(given.class), false);
    }
    let mut undecided = Vec::new();
    for point in (0..points.len()).filter(|&point| must_move[point]) {
        let runner_up = output
            .runners_up
            .as_ref()
            .map(|runners_up| runners_up[point]);
        let runner_up = runner_up.filter(|&(class, score)| score > 0.0 && !closed.contains(&class));
        output.labels[point] = runner_up.map(|(class, _)| class);
        if let Some(confidences) = &mut output.confidences {
            confidences[point] = runner_up.map_or(0.0, |(_, score)| score);
        }
        undecided.extend(runner_up.is_none().then_some(point));
    }
    let open = (points.iter().zip(&output.labels))
        .filter(|&(_, &label)| label.is_some() && !is_closed(label));
    let (positions, classes): (Vec<_>, Vec<Option<Class>>) = open.unzip();
    if undecided.is_empty() || positions.is_empty() {
        return Ok(());
    }
    let tree = KdTree::new(&positions)?;
    let nearest = |&point: &usize| classes[tree.nearest_within(points[point], f32::INFINITY)?];
    let found: Vec<_> = undecided.par_iter().map(nearest).collect();
    for (point, label) in undecided.into_iter().zip(found) {
        output.labels[point] = label;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cloud::Cloud;
    use crate::engine::LabelledPoint;

    #[test]
    fn only_given_points_stay_in_a_closed_class() {
        let cloud = Cloud::from_coordinates(&[0.0, 1.0, 2.0, 8.0, 9.0].map(|x| [x, 0.0, 0.0]));
        let labelled = &[LabelledPoint { index: 0, class: 0 }];
        let task = Task {
            cloud: &cloud,
            classes: &[],
            labelled,
            suggested: 0,
        };
        let mut output = Output::from_iter([1, 0, 1, 0, 2]);
        output.runners_up = Some(vec![(0, 0.1), (2, 0.1), (0, 0.1), (1, 0.0), (0, 0.1)]);
        reassign(&mut output, &task, &[0]).unwrap();
        assert_eq!(output.labels, [0, 2, 1, 2, 2].map(Some));
    }
}
