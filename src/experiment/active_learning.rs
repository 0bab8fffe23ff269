//! Active learning: the points that a method asks about, and then points near the decision boundary of each class.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::algorithms::geometry::distance;
use crate::engine::{MethodError, Output, Task};
use crate::support::random::{generator, mix};

/// The share of a class's points that counts as near its boundary, on each side.
const BORDER_SHARE: f64 = 0.05;
/// Each query samples this many points near a boundary, and takes the one farthest from any label.
const CANDIDATES: usize = 4;
/// Distances are measured to the latest labels alone, so that the time stays linear in their number.
const MAX_LABELS: usize = 2000;

/// Up to `count` distinct points without a label, given a method's `output` for `task`.
///
/// The method's own queries come first. After those the classes take turns, so every prefix of the list is itself a good choice.
pub fn suggest(
    task: &Task,
    output: &Output,
    count: usize,
    seed: u64,
) -> Result<Vec<usize>, MethodError> {
    let points = &task.cloud.points;
    let mut known: Vec<_> = task.labelled.iter().map(|point| point.index).collect();
    let mut is_free = vec![true; points.len()];
    known.iter().for_each(|&point| is_free[point] = false);
    let given = known.len();

    for &point in &output.queries {
        if std::mem::take(&mut is_free[point]) {
            known.push(point);
        }
    }

    let mut queues = if known.len() - given < count {
        borders(task, output, count, seed)?
    } else {
        Vec::new()
    };
    while known.len() - given < count && queues.iter().any(|queue| !queue.is_empty()) {
        for queue in &mut queues {
            let candidates = std::iter::from_fn(|| queue.pop()).filter(|&point| is_free[point]);
            let mut candidates: Vec<_> = candidates.take(CANDIDATES).collect();
            let latest = &known[known.len().saturating_sub(MAX_LABELS)..];
            candidates.sort_by_cached_key(|&point| {
                let distances = latest
                    .iter()
                    .map(|&other| distance(points[point], points[other]));
                distances.fold(f32::INFINITY, f32::min).to_bits()
            });
            if let Some(point) = candidates.pop() {
                is_free[point] = false;
                known.push(point);
            }
            queue.extend(candidates);
        }
    }
    Ok(known.into_iter().skip(given).take(count).collect())
}

/// The points that each class won, and then those in which it came second. Each list ends with the most uncertain, in
/// random order: the very most uncertain are outliers, whose labels teach little.
fn borders(
    task: &Task,
    output: &Output,
    count: usize,
    seed: u64,
) -> Result<Vec<Vec<usize>>, MethodError> {
    let confidences = output.confidences.as_ref().ok_or_else(|| {
        MethodError::Unsuitable("it has no confidences to suggest points from".to_owned())
    })?;
    let second = |point: usize| output.runners_up.as_ref().map(|seconds| seconds[point]);
    let uncertainty = |point: usize| {
        second(point).map_or(-confidences[point], |(_, score)| score / confidences[point])
    };

    // Unclassified points are a class of their own.
    let classes = task.classes.len() + 1;
    let mut queues = vec![Vec::new(); 2 * classes];
    for (point, label) in output.labels.iter().enumerate() {
        queues[label.map_or(classes - 1, usize::from)].push(point);
        if let Some((class, _)) = second(point) {
            queues[classes + usize::from(class)].push(point);
        }
    }
    let turns = count.div_ceil(
        queues
            .iter()
            .filter(|queue| !queue.is_empty())
            .count()
            .max(1),
    );
    let depth = |won: &Vec<usize>| ((BORDER_SHARE * won.len() as f64) as usize).max(turns);
    let depths: Vec<_> = queues[..classes].iter().map(depth).collect();
    let mut random = generator(seed, "suggestions", task.labelled.len() as u64);
    // Ties go by position, because a file may be in the order of its classes.
    let place = |point: usize| {
        (task.cloud.points[point].iter()).fold(0, |hash, x| mix(hash ^ u64::from(x.to_bits())))
    };
    for (queue, &depth) in queues.iter_mut().zip(depths.iter().cycle()) {
        queue.par_sort_unstable_by(|&a, &b| {
            uncertainty(a)
                .total_cmp(&uncertainty(b))
                .then_with(|| (place(a), a).cmp(&(place(b), b)))
        });
        let sure = queue.len().saturating_sub(depth);
        queue[sure..].shuffle(&mut random);
    }
    Ok(queues)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::cloud::Cloud;
    use crate::engine::LabelledPoint;

    /// A line that turns from one class to another at its 900th point.
    fn suggested(count: usize) -> Vec<usize> {
        let points = Vec::from_iter((0..1000).map(|x| [f64::from(x), 0.0, 0.0]));
        let task = Task {
            cloud: &Cloud::from_coordinates(&points),
            classes: &["a", "b"].map(str::to_owned),
            labelled: &[(0, 0), (900, 1)].map(|(index, class)| LabelledPoint { index, class }),
            suggested: 0,
        };
        let score =
            |(x, class): (usize, usize)| 0.5 + (x as f32 - 899.5) * [-0.0005, 0.0005][class];
        let output = Output::most_probable(ndarray::Array2::from_shape_fn((1000, 2), score).view());
        suggest(&task, &output, count, 0).unwrap()
    }

    #[test]
    fn each_class_is_asked_about_on_both_sides_of_its_border() {
        let sides = [850..900, 901..909, 901..950, 891..900];
        let points = suggested(8);
        assert!(
            points
                .iter()
                .zip(sides.iter().cycle())
                .all(|(point, side)| side.contains(point)),
            "{points:?}"
        );
        assert_eq!(points.len(), 8);
    }

    #[test]
    fn asking_for_too_many_gives_each_unlabelled_point_once() {
        let all = suggested(usize::MAX);
        assert_eq!(all.len(), 998);
        assert_eq!(
            BTreeSet::from_iter(all),
            (1..1000).filter(|&point| point != 900).collect()
        );
    }
}
