//! k_dist and k_rgb (Yao's Equations 6 and 8), from each unlabelled point's nearest label of each class.

use rayon::prelude::*;

use crate::algorithms::geometry::{Cells, GeometryError, KdTree};
use crate::cloud::{Class, Point};
use crate::nn::Example;
use crate::support::collections::sorted_unique;

/// How far k_dist is under the threshold at the distance of the radius (Section 5.4).
const MARGIN: f32 = 0.01;

pub(super) struct Proximity<'a> {
    points: &'a [Point],
    cells: Cells,
    /// σ².
    variance: f32,
    threshold: f32,
    /// The colour of each point and σ_rgb², where k_rgb is used.
    colour: Option<(&'a [[u8; 3]], f32)>,
    /// For each class and point, d² and the label that is so near. Past the radius nothing can be selected, so d goes
    /// no higher, and the label then means nothing.
    nearest: Vec<Vec<(f32, u32)>>,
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
            colour: None,
            nearest: vec![vec![(radius * radius, 0); points.len()]; classes],
            is_near: vec![false; points.len()],
        }
    }

    /// Makes k_rgb fall under the threshold where colours differ by `radius`.
    pub fn with_colour(self, colours: &'a [[u8; 3]], radius: f32) -> Self {
        Self {
            colour: Some((colours, variance(radius, self.threshold))),
            ..self
        }
    }

    /// k_rgb, from the colour of the label that gives [`Self::k_dist`]. Without colour it is 1.
    pub fn k_rgb(&self, Example { point, class }: Example) -> f32 {
        let Some((colours, variance)) = self.colour else {
            return 1.0;
        };
        let [own, theirs] = [point, self.nearest[usize::from(class)][point as usize].1]
            .map(|point| colours[point as usize]);
        let squared: f32 = (0..3)
            .map(|channel| f32::from(own[channel].abs_diff(theirs[channel])).powi(2))
            .sum();
        (-squared / variance).exp()
    }

    /// k_dist for an unlabelled point and the class predicted for it.
    pub fn k_dist(&self, Example { point, class }: Example) -> f32 {
        (-self.nearest[usize::from(class)][point as usize].0 / self.variance).exp()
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
        for class in (0..self.nearest.len()).map(|class| class as Class) {
            let new: Vec<usize> = labels
                .iter()
                .filter(|label| label.class == class)
                .map(|label| label.point as usize)
                .collect();
            let tree = KdTree::new(
                &new.iter()
                    .map(|&point| self.points[point])
                    .collect::<Vec<_>>(),
            )?;
            let touched = sorted_unique(new.iter().map(|&point| self.cells.cell_of(point)));
            let reached =
                sorted_unique(touched.into_iter().flat_map(|cell| self.cells.around(cell)));

            let known = &self.nearest[usize::from(class)];
            let nearer: Vec<_> = reached
                .par_iter()
                .flat_map(|&cell| self.cells.members(cell).par_iter().with_min_len(1024))
                .filter(|&&point| classes[point as usize].is_none())
                .filter_map(|&point| {
                    Some((
                        point,
                        tree.closest(self.points[point as usize], known[point as usize].0)?,
                    ))
                })
                .collect();
            for (point, neighbour) in nearer {
                let label = new[tree.order()[neighbour.rank as usize] as usize];
                self.nearest[usize::from(class)][point as usize] =
                    (neighbour.squared_distance, label as u32);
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
