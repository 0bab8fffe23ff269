//! Makes one training cloud of several: the surroundings of their labels, side by side.

use glam::Vec3;

use crate::algorithms::geometry::Cells;
use crate::cloud::{Cloud, Point};
use crate::engine::LabelledPoint;

/// A point this many metres from its cloud's origin is a stray, and takes no room.
const MAX_DISTANCE: f32 = 20_000.0;

/// A cloud and its labelled points.
pub type Part = (Cloud, Vec<LabelledPoint>);

/// The points within `reach` of the first `labels`, seen from above, until there are `max_points`. A label is kept only
/// with all those around it.
pub fn crop(cloud: &Cloud, mut labels: Vec<LabelledPoint>, reach: f32, max_points: usize) -> Part {
    let cells = Cells::new(
        &Vec::from_iter(cloud.points.iter().map(|&[x, y, _]| [x, y, 0.0])),
        reach,
    );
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
    (cloud.select(&kept), labels)
}

/// The points of all `parts` in turn, in rows and at least `gap` apart, with the channels that all have.
pub fn side_by_side(parts: &[&Part], gap: f32) -> Part {
    let bounds = Vec::from_iter(parts.iter().map(|(cloud, _)| bounds(&cloud.points)));
    let area: f32 = bounds
        .iter()
        .map(|&[low, high]| (high - low + gap).truncate().element_product())
        .sum();
    let (mut place, mut next_row) = (Vec3::ZERO, 0.0_f32);
    let (mut points, mut labelled) = (Vec::new(), Vec::new());
    for ((cloud, labels), [low, high]) in parts.iter().copied().zip(bounds) {
        if place.x > area.sqrt() {
            place = Vec3::new(0.0, next_row, 0.0);
        }
        labelled.extend(labels.iter().map(|&label| LabelledPoint {
            index: points.len() + label.index,
            ..label
        }));
        points.extend(
            cloud
                .points
                .iter()
                .map(|&point| (Vec3::from(point) - low + place).to_array()),
        );
        next_row = next_row.max(place.y + high.y - low.y + gap);
        place.x += high.x - low.x + gap;
    }
    let cloud = Cloud {
        points,
        colours: joined(parts, |cloud| cloud.colours.as_deref()),
        intensities: joined(parts, |cloud| cloud.intensities.as_deref()),
        returns: joined(parts, |cloud| cloud.returns.as_deref()),
        ..Cloud::default()
    };
    (cloud, labelled)
}

fn joined<T: Copy>(parts: &[&Part], channel: fn(&Cloud) -> Option<&[T]>) -> Option<Vec<T>> {
    let values: Option<Vec<_>> = parts.iter().map(|(cloud, _)| channel(cloud)).collect();
    Some(values?.concat())
}

fn bounds(points: &[Point]) -> [Vec3; 2] {
    let near = points
        .iter()
        .map(|&point| Vec3::from(point))
        .filter(|point| point.length() < MAX_DISTANCE);
    let widen = |[low, high]: [Vec3; 2], [point, _]: [Vec3; 2]| [low.min(point), high.max(point)];
    near.map(|point| [point; 2])
        .reduce(widen)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algorithms::geometry::distance;

    #[test]
    fn cropping_and_merging_keep_the_surroundings_of_each_label() {
        let grid = (0..10_000).map(|i| [i / 100, i % 100, 0].map(|at| f64::from(at) * 0.3));
        let cloud = Cloud::from_coordinates(&Vec::from_iter(grid));
        let indices = [5050].into_iter().chain(0..5000);
        let labels = indices.map(|index| LabelledPoint {
            index,
            class: u8::from(index == 5050),
        });
        let part = crop(&cloud, labels.collect(), 1.0, 1000);
        assert!((1000..1200).contains(&part.0.points.len()));

        let (merged, labels) = side_by_side(&[&part; 5], 4.0);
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
            [ball(&cloud, 5050); 5]
        );
    }
}
