//! k_dist (Yao's Equation 6), from each unlabelled point's distance to the nearest label of each class.

use rayon::prelude::*;

use crate::cloud::{Class, Point};
use crate::geometry::{Cells, GeometryError, KdTree};
use crate::nn::Example;

/// How far k_dist is under the threshold at the distance of the radius (Section 5.4).
const MARGIN: f32 = 0.01;

pub(super) struct Proximity<'a> {
    points: &'a [Point],
    cells: Cells,
    /// σ².
    variance: f32,
    threshold: f32,
    /// For each class and point, d². Past the radius nothing can be selected, so it goes no higher.
    squared_distances: Vec<Vec<f32>>,
    /// Whether k_dist is above the threshold for some class.
    is_near: Vec<bool>,
}

impl<'a> Proximity<'a> {
    pub fn new(points: &'a [Point], classes: usize, radius: f32, threshold: f32) -> Self {
        Self {
            points,
            cells: Cells::new(points, radius),
            variance: variance(radius, threshold),
            threshold,
            squared_distances: vec![vec![radius * radius; points.len()]; classes],
            is_near: vec![false; points.len()],
        }
    }

    /// k_dist for an unlabelled point and the class predicted for it.
    pub fn k_dist(&self, Example { point, class }: Example) -> f32 {
        (-self.squared_distances[usize::from(class)][point as usize] / self.variance).exp()
    }

    /// Those of `unlabelled` that a confident enough prediction would select.
    pub fn frontier(&self, unlabelled: &[u32]) -> Vec<u32> {
        unlabelled
            .iter()
            .copied()
            .filter(|&point| self.is_near[point as usize])
            .collect()
    }

    /// Takes in new `labels`. Distances only shrink, so the older labels need no second look.
    pub fn add(
        &mut self,
        labels: &[Example],
        classes: &[Option<Class>],
    ) -> Result<(), GeometryError> {
        for class in (0..self.squared_distances.len()).map(|class| class as Class) {
            let new = labels
                .iter()
                .filter(|label| label.class == class)
                .map(|label| label.point as usize);
            let tree = KdTree::new(
                &new.clone()
                    .map(|point| self.points[point])
                    .collect::<Vec<_>>(),
            )?;
            let touched = distinct(new.map(|point| self.cells.cell_of(point)));
            let reached = distinct(touched.into_iter().flat_map(|cell| self.cells.around(cell)));

            let known = &self.squared_distances[usize::from(class)];
            let nearer: Vec<(u32, f32)> = (reached
                .par_iter()
                .flat_map(|&cell| self.cells.members(cell).par_iter().with_min_len(1024)))
            .filter(|&&point| classes[point as usize].is_none())
            .map(|&point| {
                (
                    point,
                    tree.least_squared_distance(self.points[point as usize], known[point as usize]),
                )
            })
            .filter(|&(point, squared)| squared < known[point as usize])
            .collect();
            for (point, squared) in nearer {
                self.squared_distances[usize::from(class)][point as usize] = squared;
                self.is_near[point as usize] |=
                    self.k_dist(Example { point, class }) > self.threshold;
            }
        }
        Ok(())
    }
}

/// The σ² that puts k_dist just under `threshold` at `radius`.
pub(super) fn variance(radius: f32, threshold: f32) -> f32 {
    radius * radius / -(threshold - MARGIN).ln()
}

fn distinct(cells: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut cells: Vec<usize> = cells.collect();
    cells.sort_unstable();
    cells.dedup();
    cells
}
