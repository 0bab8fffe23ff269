//! Neighbours, features and heights above the ground.

use std::ops::RangeInclusive;

use glam::DVec3;
use rayon::prelude::*;

use super::error::{ArrayError, ensure};
use crate::algorithms::geometry::{
    Features, KdTree, Terrain, eigen_features, heights_above_ground,
};
use crate::cloud::{Cloud, Point};
use crate::formats::MAX_COORDINATE;

const MAX_NEIGHBOURS: usize = 1000;
const SAMPLE: usize = 4096;

/// Coordinates of either precision.
#[derive(Debug, Clone, PartialEq)]
pub enum Positions {
    /// They are used as they are.
    Single(Vec<[f32; 3]>),
    /// They are moved to an origin near their middle, so map coordinates keep their detail.
    Double(Vec<[f64; 3]>),
}

impl Positions {
    fn into_points(self) -> Result<Vec<Point>, ArrayError> {
        match self {
            Self::Single(points) => check_positions(&points).map(|()| points),
            Self::Double(points) => check_positions(&points).map(|()| centred(&points)),
        }
    }

    pub(super) fn into_tree(self) -> Result<KdTree, ArrayError> {
        Ok(KdTree::new(&self.into_points()?)?)
    }
}

/// The origin is that of a sample. The medians of all points would add much to a quick stage.
fn centred(points: &[[f64; 3]]) -> Vec<Point> {
    let sample = points
        .iter()
        .copied()
        .step_by(points.len().div_ceil(SAMPLE));
    let origin = DVec3::from(Cloud::from_coordinates(&Vec::from_iter(sample)).origin);
    points
        .par_iter()
        .map(|&point| (DVec3::from(point) - origin).as_vec3().into())
        .collect()
}

pub(super) fn check_positions<T: Copy + Into<f64> + Sync>(
    points: &[[T; 3]],
) -> Result<(), ArrayError> {
    ensure(!points.is_empty(), || "xyz has no points".to_owned())?;
    let is_valid = |point: &[T; 3]| {
        point
            .iter()
            .all(|&value| value.into().abs() <= MAX_COORDINATE)
    };
    match points.par_iter().position_first(|point| !is_valid(point)) {
        None => Ok(()),
        Some(row) => Err(ArrayError::Invalid(format!(
            "xyz[{row}] is {:?}, and coordinates must be finite numbers within ±{MAX_COORDINATE:e}",
            points[row].map(Into::<f64>::into)
        ))),
    }
}

pub(super) fn check_count(name: &str, count: usize, limit: usize) -> Result<(), ArrayError> {
    let limit = limit.min(MAX_NEIGHBOURS);
    ensure((1..=limit).contains(&count), || {
        format!("{name} must be from 1 to {limit}, not {count}")
    })
}

/// The indices of the `k` nearest points to each point, and their distances. A row starts with the point itself.
pub fn neighbours(positions: Positions, k: usize) -> Result<(Vec<i32>, Vec<f32>), ArrayError> {
    let tree = positions.into_tree()?;
    let order = tree.order();
    check_count("k", k, order.len())?;
    let (mut indices, mut distances) = (vec![0; order.len() * k], vec![0.0; order.len() * k]);
    // The search goes by rank, and writes each row straight to its place.
    let mut rows = Vec::from_iter(indices.chunks_mut(k).zip(distances.chunks_mut(k)));
    let rows = Vec::from_iter(
        order
            .iter()
            .map(|&point| std::mem::take(&mut rows[point as usize])),
    );
    tree.for_each_neighbourhood(
        k,
        rows.into_par_iter(),
        || (),
        |(), found, (indices, distances)| {
            for (index, neighbour) in indices.iter_mut().zip(found) {
                *index = order[neighbour.rank as usize] as i32;
            }
            for (distance, neighbour) in distances.iter_mut().zip(found) {
                *distance = neighbour.squared_distance.sqrt();
            }
        },
    );
    Ok((indices, distances))
}

/// Linearity, planarity, scattering and verticality, at each point's best number of neighbours among `sizes`.
pub fn features(
    positions: Positions,
    sizes: RangeInclusive<usize>,
) -> Result<Vec<Features>, ArrayError> {
    check_count("k_max", *sizes.end(), usize::MAX)?;
    check_count("k_min", *sizes.start(), *sizes.end())?;
    Ok(eigen_features(&positions.into_tree()?, sizes))
}

/// The height of each point above the ground.
pub fn ground_height(positions: Positions, terrain: Terrain) -> Result<Vec<f32>, ArrayError> {
    for (name, value) in [
        ("cell", terrain.side),
        ("slope", terrain.slope),
        ("step", terrain.step),
    ] {
        ensure((0.001..=1000.0).contains(&value), || {
            format!("{name} must be from 0.001 to 1000, not {value}")
        })?;
    }
    Ok(heights_above_ground(
        &positions.into_points()?,
        |_| true,
        terrain,
    )?)
}
