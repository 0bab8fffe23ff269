//! A table of features, with a row for each voxel or each patch.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use crate::algorithms::geometry::Fit;
use crate::support::collections::trimmed_range;

/// A feature's range is measured on about this many rows, less this share of outliers at each end.
const SAMPLED_ROWS: usize = 2000;
const OUTLIERS: f32 = 0.001;

/// Each value is a byte that spans its feature's range. A tree's random thresholds need no more.
#[derive(Default)]
pub(super) struct Features {
    pub columns: Vec<Vec<u8>>,
    /// How much each feature counts in the distance between two rows.
    pub weights: Vec<f32>,
}

impl Features {
    /// Adds `N` features of one `weight`, but for constant ones, such as those of a channel that the cloud lacks.
    pub fn add<const N: usize>(&mut self, weight: f32, rows: &[[f32; N]]) {
        for feature in 0..N {
            let sample = rows.iter().step_by(rows.len().div_ceil(SAMPLED_ROWS));
            let sample = sample.map(|row| row[feature]);
            let mut sample = Vec::from_iter(sample.map(|x| if x.is_finite() { x } else { 0.0 }));
            let outliers = (OUTLIERS * sample.len() as f32) as usize;
            let [low, high] = trimmed_range(&mut sample, outliers);
            // A forest needs one feature, even if it is of no use.
            if low < high || self.columns.is_empty() {
                let scale = 255.0 / (high - low);
                let byte = |row: &[f32; N]| ((row[feature] - low) * scale + 0.5) as u8;
                self.columns.push(rows.par_iter().map(byte).collect());
                self.weights.push(weight);
            }
        }
    }

    /// Some rows, stored feature by feature, as a forest reads them.
    pub fn select(&self, rows: &[usize]) -> Array2<f32> {
        let mut values = Vec::with_capacity(self.columns.len() * rows.len());
        for column in &self.columns {
            values.extend(rows.iter().map(|&row| f32::from(column[row])));
        }
        let table = Array2::from_shape_vec((self.columns.len(), rows.len()), values);
        table.expect("the columns are whole").reversed_axes()
    }

    /// The same for a range of rows.
    pub fn range(&self, rows: Range<usize>) -> Array2<f32> {
        self.select(&Vec::from_iter(rows))
    }
}

/// Scale-free features of the covariance of some points. Each runs from 0 to 1. Saved models depend on them.
#[derive(Clone, Copy, Default)]
pub(super) struct Eigenfeatures {
    pub linearity: f32,
    pub planarity: f32,
    pub scattering: f32,
    /// The vertical component of the normal.
    pub normal_z: f32,
    /// The vertical component of the main axis.
    pub axis_z: f32,
}

impl Eigenfeatures {
    pub fn of(fit: &Fit) -> Self {
        let [long, wide, thick] = fit.spread;
        let long = long.max(f32::MIN_POSITIVE);
        Self {
            linearity: fit.linearity(),
            planarity: (wide - thick) / long,
            scattering: thick / long,
            normal_z: fit.normal[2].abs(),
            axis_z: fit.axis[2].abs(),
        }
    }

    pub fn values(&self) -> [f32; 5] {
        [
            self.linearity,
            self.planarity,
            self.scattering,
            self.normal_z,
            self.axis_z,
        ]
    }
}

/// The minimum and the maximum of some values.
pub(super) fn min_max(values: impl Iterator<Item = f32>) -> [f32; 2] {
    values.fold([f32::MAX, f32::MIN], |[low, high], value| {
        [low.min(value), high.max(value)]
    })
}

/// The weighted mean of some rows.
#[inline]
pub(super) fn weighted_mean<const N: usize>(
    rows: impl Iterator<Item = (f32, [f32; N])>,
) -> [f32; N] {
    let (mut total, mut sums) = (0.0, [0.0; N]);
    // A chain of iterators is slow in a `for` loop.
    rows.for_each(|(weight, row)| {
        total += weight;
        sums = std::array::from_fn(|at| sums[at] + weight * row[at]);
    });
    sums.map(|sum| sum / total)
}

/// The mean of some rows.
pub(super) fn mean<const N: usize>(rows: impl Iterator<Item = [f32; N]>) -> [f32; N] {
    weighted_mean(rows.map(|row| (1.0, row)))
}
