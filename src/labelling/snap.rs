//! From clicks to points of the cloud, and their labels back into the output.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::LabelError;
use super::clicks::{Click, Clicks};
use super::scan::Scan;
use crate::algorithms::geometry::KdTree;
use crate::cloud::{Class, Point};
use crate::engine::LabelledPoint;

/// A click may miss by this share of the cloud's diagonal, within these bounds in metres.
const REACH: (f64, f64, f64) = (0.01, 0.5, 2.0);

/// The nearest point to each click, once each and in the order of the cloud.
pub(super) fn snap(clicks: &Clicks, scan: &Scan) -> Result<Vec<LabelledPoint>, LabelError> {
    if clicks.list.is_empty() {
        return Ok(Vec::new());
    }
    snap_with(clicks, scan, &scan.tree()?)
}

/// The same with the `tree` of the scan.
pub(super) fn snap_with(
    clicks: &Clicks,
    scan: &Scan,
    tree: &KdTree,
) -> Result<Vec<LabelledPoint>, LabelError> {
    let (points, origin) = (&scan.cloud.points, scan.cloud.origin);
    let nearest = |click: &Click| {
        let query = std::array::from_fn(|axis| (click.position[axis] - origin[axis]) as f32);
        let found = tree.closest(query, f32::INFINITY)?;
        let index = tree.order()[found.rank as usize] as usize;
        // If the clicks are the cloud itself, each stays on its own among points in one place.
        let is_own = points.get(click.rank) == Some(&points[index]);
        Some((
            if is_own { click.rank } else { index },
            f64::from(found.squared_distance.sqrt()),
        ))
    };
    let found: Vec<_> = clicks.list.par_iter().map(nearest).collect();

    let [low, high] = scan
        .ranges
        .bounds
        .map(|corner| scan.transform.apply(corner));
    let diagonal = (0..3)
        .map(|axis| (high[axis] - low[axis]).powi(2))
        .sum::<f64>()
        .sqrt();
    let reach = (REACH.0 * diagonal).clamp(REACH.1, REACH.2);
    let mut by_point = BTreeMap::new();
    for (click, found) in clicks.list.iter().zip(found) {
        let (index, distance) = found.unwrap_or((0, f64::INFINITY));
        if distance > reach {
            return Err(click.fault(format!(
                "the nearest point of {} is {distance:.2} m away, and a click may miss by {reach:.2} m; are both in the same coordinates?",
                scan.file.path().display()
            )));
        }
        let first: &Click = by_point.entry(index).or_insert(click);
        if first.class != click.class {
            let [name, other] = [click, first].map(|click| &clicks.classes[click.class].name);
            let place = first.place();
            return Err(click.fault(format!(
                "it gives `{name}` to the point that {place} gives `{other}`"
            )));
        }
    }
    let labelled = |(index, click): (usize, &Click)| LabelledPoint {
        index,
        class: click.class as Class,
    };
    Ok(by_point.into_iter().map(labelled).collect())
}

/// Gives the `given` points their labels, and so any point in the very same place: a click cannot tell them apart.
pub(super) fn impose(
    given: &[LabelledPoint],
    points: &[Point],
    labels: &mut [Option<Class>],
    confidences: &mut [f32],
) {
    let place = |index: usize| points[index].map(f32::to_bits);
    let by_place: HashMap<_, _> = given
        .iter()
        .map(|point| (place(point.index), point.class))
        .collect();
    let outputs = labels.par_iter_mut().zip(confidences).enumerate();
    outputs.for_each(|(index, (label, confidence))| {
        if let Some(&class) = by_place.get(&place(index)) {
            (*label, *confidence) = (Some(class), 1.0);
        }
    });
    given
        .iter()
        .for_each(|point| labels[point.index] = Some(point.class));
}
