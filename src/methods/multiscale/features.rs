//! The table of features, with a row for each voxel.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use crate::algorithms::geometry::Fit;

/// Values are stored as bfloat16: a tree's random thresholds need no more, and memory is halved.
pub(super) struct Features {
    voxels: usize,
    columns: Vec<Vec<u16>>,
}

impl Features {
    pub fn new(voxels: usize) -> Self {
        Self {
            voxels,
            columns: Vec::new(),
        }
    }

    /// Adds a feature.
    pub fn add(&mut self, of_voxel: impl Fn(usize) -> f32 + Sync) {
        let packed = |voxel| match of_voxel(voxel) {
            value if value.is_finite() => (value.to_bits() >> 16) as u16,
            _ => 0,
        };
        self.columns
            .push((0..self.voxels).into_par_iter().map(packed).collect());
    }

    /// Adds features that the voxels of a group have in common.
    pub fn add_by_group<const N: usize>(
        &mut self,
        groups: &[[f32; N]],
        group_of: impl Fn(usize) -> usize + Sync,
    ) {
        for feature in 0..N {
            let values: Vec<_> = groups.iter().map(|group| group[feature]).collect();
            self.add(|voxel| values[group_of(voxel)]);
        }
    }

    /// The rows of some voxels.
    pub fn select(&self, voxels: &[usize]) -> Array2<f32> {
        Array2::from_shape_fn((voxels.len(), self.columns.len()), |(row, column)| {
            unpack(self.columns[column][voxels[row]])
        })
    }

    /// The rows of a range of voxels, stored feature by feature, as a forest reads them.
    pub fn rows(&self, voxels: Range<usize>) -> Array2<f32> {
        let mut table = Array2::zeros((self.columns.len(), voxels.len()));
        for (mut values, column) in table.rows_mut().into_iter().zip(&self.columns) {
            values.zip_mut_with(&ndarray::aview1(&column[voxels.clone()]), |value, &bits| {
                *value = unpack(bits)
            });
        }
        table.reversed_axes()
    }
}

fn unpack(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

/// Scale-free features of the covariance of some points. Each runs from 0 to 1.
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
