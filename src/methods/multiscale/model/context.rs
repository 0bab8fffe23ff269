//! What the second network sees: the first one's classes around, above and below a point.

use rayon::prelude::*;

use super::attributes::Attributes;
use super::features::{Description, POINT_FEATURES};
use super::pyramid::{Level, NEIGHBOURS};
use crate::cloud::Point;

/// The levels over whose neighbourhoods the probabilities are averaged.
const POOLED_LEVELS: usize = 5;
/// Those, the voxel itself and its column.
const POOLS: usize = POOLED_LEVELS + 2;

/// The width of the second network's input.
pub fn context_features(classes: usize) -> usize {
    POOLS * classes + POINT_FEATURES
}

/// Means of the first network's probabilities. Each is stored as its square root, which spreads out the small ones.
pub struct Pools<'a> {
    description: &'a Description,
    classes: usize,
    own: Vec<f32>,
    by_level: Vec<Vec<f32>>,
    by_column: Vec<f32>,
}

impl<'a> Pools<'a> {
    /// From a row of `probabilities` for each of the finest voxels.
    pub fn new(description: &'a Description, mut probabilities: Vec<f32>, classes: usize) -> Self {
        let around = |number: usize| {
            let level = &description.levels[number];
            if number == 0 {
                return neighbourhood_means(level, &probabilities, classes);
            }
            let groups = description.ancestors[number].iter().copied();
            neighbourhood_means(
                level,
                &group_means(groups, level.len(), &probabilities, classes),
                classes,
            )
        };
        let mut by_level: Vec<_> = (0..POOLED_LEVELS).into_par_iter().map(around).collect();
        let columns = (0..description.levels[0].len()).map(|voxel| description.column_of(voxel));
        let mut by_column =
            group_means(columns, description.column_count(), &probabilities, classes);
        for values in by_level
            .iter_mut()
            .chain([&mut by_column, &mut probabilities])
        {
            values
                .par_chunks_mut(1 << 14)
                .for_each(|values| values.iter_mut().for_each(|value| *value = value.sqrt()));
        }
        Self {
            description,
            classes,
            own: probabilities,
            by_level,
            by_column,
        }
    }

    /// Appends the [`context_features`] of a `point` in one of the finest voxels.
    pub fn row(&self, point: Point, attributes: &Attributes, voxel: usize, row: &mut Vec<f32>) {
        let mut append = |values: &[f32], at: u32| {
            row.extend(&values[at as usize * self.classes..][..self.classes])
        };
        append(&self.own, voxel as u32);
        for (means, ancestors) in self.by_level.iter().zip(&self.description.ancestors) {
            append(means, ancestors[voxel]);
        }
        append(&self.by_column, self.description.column_of(voxel));
        self.description.point_row(point, attributes, voxel, row);
    }
}

fn group_means(
    group_of_row: impl Iterator<Item = u32>,
    groups: usize,
    rows: &[f32],
    classes: usize,
) -> Vec<f32> {
    let mut sums = vec![0.0; groups * classes];
    for (group, row) in group_of_row.zip(rows.chunks(classes)) {
        add(&mut sums[group as usize * classes..], row, 1.0);
    }
    // Each row adds up to 1, so a group's total is its size.
    for sums in sums.chunks_mut(classes) {
        let size: f32 = sums.iter().sum();
        sums.iter_mut().for_each(|sum| *sum /= size);
    }
    sums
}

fn neighbourhood_means(level: &Level, rows: &[f32], classes: usize) -> Vec<f32> {
    let mut means = vec![0.0; rows.len()];
    means
        .par_chunks_mut(classes)
        .zip(&level.neighbourhoods)
        .for_each(|(mean, around)| {
            for &member in &around.members {
                add(
                    mean,
                    &rows[member as usize * classes..],
                    1.0 / NEIGHBOURS as f32,
                );
            }
        });
    means
}

fn add(sums: &mut [f32], row: &[f32], weight: f32) {
    sums.iter_mut()
        .zip(row)
        .for_each(|(sum, value)| *sum += weight * value);
}
