//! Which points are most worth labelling next: those of each predicted class that are uncertain and far from any label.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{MethodError, Output, Task};
use crate::geometry::distance;
use crate::random::{generator, mix};

/// The least certain share of a class is in doubt. The very least certain are strays, whose labels teach little.
const DOUBTFUL_SHARE: f64 = 0.1;
/// Of so many random points in doubt, the one farthest from any label is taken.
const CANDIDATES: usize = 4;
/// Distances are measured to the latest labels alone, so that the time stays linear in their number.
const MOST_LABELS: usize = 2000;

/// Up to `count` distinct points without a label, given a method's `output` for `task`.
///
/// The predicted classes take turns, so every start of the list is itself a good choice.
pub fn suggest(
    task: &Task,
    output: &Output,
    count: usize,
    seed: u64,
) -> Result<Vec<usize>, MethodError> {
    let confidences = output.confidences.as_ref().ok_or_else(|| {
        MethodError::Unsuitable("it has no confidences to suggest points from".to_owned())
    })?;
    let points = &task.cloud.points;
    let mut known: Vec<_> = task.labelled.iter().map(|point| point.index).collect();
    let mut is_free = vec![true; points.len()];
    known.iter().for_each(|&point| is_free[point] = false);

    // Unclassified points are a class of their own, which has the first turn.
    let mut queues = vec![Vec::new(); task.classes.len() + 1];
    for (point, label) in output
        .labels
        .iter()
        .enumerate()
        .filter(|&(point, _)| is_free[point])
    {
        queues[label.map_or(0, |class| usize::from(class) + 1)].push(point);
    }
    let mut random = generator(seed, "suggestions", known.len() as u64);
    let turns = count.div_ceil(
        queues
            .iter()
            .filter(|queue| !queue.is_empty())
            .count()
            .max(1),
    );
    for queue in &mut queues {
        // Ties go by position, because a file may be in the order of its classes.
        let place = |point: usize| {
            points[point]
                .iter()
                .fold(0, |hash, x| mix(hash ^ u64::from(x.to_bits())))
        };
        queue.par_sort_unstable_by(|&a, &b| {
            confidences[b]
                .total_cmp(&confidences[a])
                .then_with(|| place(a).cmp(&place(b)))
        });
        let doubtful = ((DOUBTFUL_SHARE * queue.len() as f64) as usize).max(turns);
        let sure = queue.len().saturating_sub(doubtful);
        queue[sure..].shuffle(&mut random);
    }

    let given = known.len();
    while known.len() - given < count && queues.iter().any(|queue| !queue.is_empty()) {
        for queue in &mut queues {
            let latest = &known[known.len().saturating_sub(MOST_LABELS)..];
            let room = |slot: &usize| {
                let distances = latest
                    .iter()
                    .map(|&other| distance(points[queue[*slot]], points[other]));
                distances.fold(f32::INFINITY, f32::min).to_bits()
            };
            let first = queue.len().saturating_sub(CANDIDATES);
            if let Some(slot) = (first..queue.len()).max_by_key(room) {
                let point = queue.swap_remove(slot);
                known.push(point);
            }
        }
    }
    Ok(known.into_iter().skip(given).take(count).collect())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::cloud::{Class, Cloud};
    use crate::methods::LabelledPoint;

    /// A line whose first 900 points are of one class, and whose confidence rises within each class.
    fn suggested(count: usize) -> Vec<usize> {
        let points = Vec::from_iter((0..1000).map(|x| [f64::from(x), 0.0, 0.0]));
        let task = Task {
            cloud: &Cloud::from_coordinates(&points),
            classes: &["a", "b"].map(str::to_owned),
            labelled: &[(0, 0), (900, 1)].map(|(index, class)| LabelledPoint { index, class }),
        };
        let output =
            Output::scored((0..1000).map(|x| (Class::from(x >= 900), (x % 900) as f32 / 900.0)));
        suggest(&task, &output, count, 0).unwrap()
    }

    #[test]
    fn the_classes_take_turns_with_their_least_certain_points() {
        for pair in suggested(6).chunks(2) {
            assert!(
                (1..100).contains(&pair[0]) && (901..915).contains(&pair[1]),
                "{pair:?}"
            );
        }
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
