//! From clicks to points of the cloud, and their labels back into the output.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use rayon::prelude::*;

use super::LabelError;
use super::clicks::{Click, Clicks};
use super::scan::Scan;
use crate::algorithms::geometry::KdTree;
use crate::cloud::{Class, Cloud, Point};
use crate::engine::LabelledPoint;

/// A click may miss by this share of the cloud's diagonal, within these bounds in metres.
const REACH: (f64, f64, f64) = (0.01, 0.5, 2.0);
/// For more clicks than this, it pays to index the whole cloud.
const FEW_CLICKS: usize = 256;

/// A point that a click has labelled.
#[derive(Clone, Copy)]
pub(super) struct Snapped {
    pub point: LabelledPoint,
    /// An index into [`Clicks::list`].
    pub click: usize,
}

/// The nearest point to each click, once each and in the order of the cloud.
pub(super) fn snap(clicks: &Clicks, scan: &Scan) -> Result<Vec<Snapped>, LabelError> {
    if clicks.list.is_empty() {
        return Ok(Vec::new());
    }
    if clicks.list.len() <= FEW_CLICKS
        && let Ok(tree) = KdTree::unsorted(&scan.cloud.points)
        // A tie must go the same way as in `annotate`, which has the whole tree.
        && !(clicks.list.par_iter()).any(|click| tree.is_tied(query(click, &scan.cloud)))
    {
        return snap_with(clicks, scan, &tree);
    }
    snap_with(clicks, scan, &scan.tree()?)
}

/// The same with the `tree` of the scan.
pub(super) fn snap_with(
    clicks: &Clicks,
    scan: &Scan,
    tree: &KdTree,
) -> Result<Vec<Snapped>, LabelError> {
    let find = |click: &Click| nearest(click, Some(click.rank), &scan.cloud, tree);
    let found: Vec<_> = clicks.list.par_iter().map(find).collect();
    let corners = scan
        .ranges
        .bounds
        .map(|corner| scan.transform.apply(corner));
    let by_point = match_up(
        clicks,
        found.into_iter().enumerate(),
        reach(&corners),
        scan.file.path(),
    )?;
    let snapped = |(index, click): (usize, usize)| Snapped {
        point: LabelledPoint {
            index,
            class: clicks.list[click].class as Class,
        },
        click,
    };
    Ok(by_point.into_iter().map(snapped).collect())
}

/// The point of `cloud` that is nearest to `click`, and its distance.
///
/// If the clicks are the cloud itself, each stays on its `own` point among several in one place.
pub(super) fn nearest(
    click: &Click,
    own: Option<usize>,
    cloud: &Cloud,
    tree: &KdTree,
) -> Option<(usize, f64)> {
    let found = tree.closest(query(click, cloud), f32::INFINITY)?;
    let index = tree.order()[found.rank as usize] as usize;
    let own = own.filter(|&own| cloud.points.get(own) == Some(&cloud.points[index]));
    Some((
        own.unwrap_or(index),
        f64::from(found.squared_distance.sqrt()),
    ))
}

fn query(click: &Click, cloud: &Cloud) -> Point {
    std::array::from_fn(|axis| (click.position[axis] - cloud.origin[axis]) as f32)
}

/// By how many metres a click may miss a cloud whose bounding box holds these `corners`.
pub(super) fn reach(corners: &[[f64; 3]]) -> f64 {
    let along = |axis: usize| corners.iter().map(move |corner| corner[axis]);
    let side = |axis| along(axis).fold(f64::MIN, f64::max) - along(axis).fold(f64::MAX, f64::min);
    let diagonal = (0..3).map(|axis| side(axis).powi(2)).sum::<f64>().sqrt();
    (REACH.0 * diagonal).clamp(REACH.1, REACH.2)
}

/// From each click with its nearest point of `cloud` to each point with its first click. It refuses misses and conflicts.
pub(super) fn match_up<Point: Ord>(
    clicks: &Clicks,
    found: impl Iterator<Item = (usize, Option<(Point, f64)>)>,
    reach: f64,
    cloud: &Path,
) -> Result<BTreeMap<Point, usize>, LabelError> {
    let mut by_point = BTreeMap::new();
    for (index, found) in found {
        let click = &clicks.list[index];
        let miss = |distance: String| {
            click.fault(format!(
            "the nearest point of {} is {distance} m away, and a click may miss by {reach:.2} m; are both in the same coordinates?",
            cloud.display()
        ))
        };
        let point = match found {
            Some((point, distance)) if distance <= reach => point,
            Some((_, distance)) => return Err(miss(format!("{distance:.2}"))),
            None => return Err(miss(format!("over {reach:.2}"))),
        };
        let first = &clicks.list[*by_point.entry(point).or_insert(index)];
        if first.class != click.class {
            let [name, other] = [click, first].map(|click| &clicks.classes[click.class].name);
            let place = first.place();
            return Err(click.fault(format!(
                "it gives `{name}` to the point that {place} gives `{other}`"
            )));
        }
    }
    Ok(by_point)
}

/// Gives the `given` points their labels, and so any point in the very same place: a click cannot tell them apart.
pub(super) fn impose(
    given: &[LabelledPoint],
    points: &[Point],
    labels: &mut [Option<Class>],
    confidences: &mut [f32],
) {
    if given.is_empty() {
        return;
    }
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
