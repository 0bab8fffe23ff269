//! Chooses the part of a sprawling scene to draw. It goes by the truth alone, so it favours no method.

use std::collections::BTreeMap;

use itertools::iproduct;

use super::style::class_sizes;
use crate::cloud::{Class, Point};

/// A square is moved in steps of its side over this.
const STEPS: i64 = 6;

/// The points of the square, seen from above, that shows most of every class.
pub(super) fn best_square(points: &[Point], truth: &[Option<Class>], side: f32) -> Vec<usize> {
    let sizes = class_sizes(truth.iter().flatten().copied());
    let classes = sizes.iter().rposition(|&size| size > 0).unwrap_or(0) + 1;
    let cell_of = |&[x, y, _]: &Point| [x, y].map(|at| (at / side * STEPS as f32).floor() as i64);
    let mut cells: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (point, &class) in points.iter().zip(truth) {
        let Some(class) = class else { continue };
        cells
            .entry(cell_of(point))
            .or_insert_with(|| vec![0; classes])[usize::from(class)] += 1;
    }
    let around = -STEPS / 2..STEPS / 2;
    let worth = |[x, y]: [i64; 2]| {
        let offsets = iproduct!(around.clone(), around.clone());
        let inside =
            Vec::from_iter(offsets.filter_map(|(right, up)| {
                cells.get(&[x.saturating_add(right), y.saturating_add(up)])
            }));
        // The root makes the first points of a class worth more than further ones.
        let shown = |class: usize| {
            let count: usize = inside.iter().map(|cell| cell[class]).sum();
            (count as f64 / sizes[class].max(1) as f64).sqrt()
        };
        (0..classes).map(shown).sum::<f64>() * (inside.len() as f64).sqrt()
    };
    let best = cells
        .keys()
        .map(|&cell| (cell, worth(cell)))
        .max_by(|one, other| one.1.total_cmp(&other.1));
    let (middle, _) = best.unwrap_or_default();
    let is_inside = |&point: &usize| {
        let cell = cell_of(&points[point]);
        [0, 1]
            .iter()
            .all(|&axis| around.contains(&cell[axis].saturating_sub(middle[axis])))
    };
    (0..points.len()).filter(is_inside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_square_holds_the_rare_class() {
        let points = Vec::from_iter((0..1000).map(|step| [step as f32, 0.0, 0.0]));
        let truth =
            Vec::from_iter((0..1000).map(|step| Some(Class::from((700..705).contains(&step)))));
        let square = best_square(&points, &truth, 60.0);
        assert!(square.len() <= 61 && square.contains(&700) && square.contains(&704));
    }
}
