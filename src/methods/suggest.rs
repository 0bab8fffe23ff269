//! Which points are most worth labelling next.

use super::{MethodError, Output, Task};

/// Up to `count` distinct points without a label, the most useful first, given a method's `output` for `task`.
pub fn suggest(
    task: &Task,
    output: &Output,
    count: usize,
    _seed: u64,
) -> Result<Vec<usize>, MethodError> {
    let confidences = output.confidences.as_ref().ok_or_else(|| {
        MethodError::Unsuitable("the method has no confidences to suggest points from".to_owned())
    })?;
    let mut points: Vec<_> = (0..confidences.len()).collect();
    points.retain(|&index| task.labelled.iter().all(|point| point.index != index));
    points.sort_by(|&a, &b| confidences[a].total_cmp(&confidences[b]));
    points.truncate(count);
    Ok(points)
}
