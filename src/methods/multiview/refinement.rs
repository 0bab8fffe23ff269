//! Steps that the paper lacks: weighting and smoothing the votes, and refilling the points that were left without any.

use ndarray::Axis;
use rayon::prelude::*;

use super::views::Views;
use super::votes::{Votes, winner};
use super::voxel_surface::VoxelSurface;
use crate::algorithms::geometry::{KdTree, distance};
use crate::engine::MethodError;

/// Votes do not cross a wider gap, in voxels.
const MAX_GAP: f32 = 4.0;

/// Weights each class by its share of all votes, to the power `strength`.
///
/// A draw labels as many points of a rare class as of a common one, so the network finds rare ones too often.
pub fn apply_prior(votes: &mut Votes, strength: f32) {
    let totals = votes.sum_axis(Axis(0));
    *votes *= &totals.mapv(|total| (total / totals.sum().max(f32::MIN_POSITIVE)).powf(strength));
}

/// Gives each target that has votes those of its voxel, after `rounds` of averaging among neighbouring voxels.
pub fn smooth(votes: &mut Votes, views: &Views, rounds: usize) {
    let VoxelSurface { side, surface, .. } = &*views.voxels;
    let (count, classes) = (surface.points().len(), votes.ncols());
    let (mut means, mut sizes) = (vec![0.0; count * classes], vec![0.0_f32; count]);
    for (target, row) in votes.rows().into_iter().enumerate() {
        let voxel = views.voxel_of(target);
        means[voxel * classes..]
            .iter_mut()
            .zip(row)
            .for_each(|(sum, score)| *sum += score);
        sizes[voxel] += 1.0;
    }
    for (row, size) in means.chunks_mut(classes).zip(sizes) {
        row.iter_mut().for_each(|sum| *sum /= size);
    }
    let gap = MAX_GAP * side;
    for _ in 0..rounds {
        let earlier = means.clone();
        means
            .par_chunks_mut(classes)
            .enumerate()
            .for_each(|(voxel, row)| {
                let is_near = |&&other: &&u32| {
                    distance(surface.position(voxel as u32), surface.position(other)) <= gap
                };
                let mut terms = 1.0;
                for &other in surface.neighbours(voxel as u32).iter().filter(is_near) {
                    row.iter_mut()
                        .zip(&earlier[other as usize * classes..])
                        .for_each(|(sum, score)| *sum += score);
                    terms += 1.0;
                }
                row.iter_mut().for_each(|sum| *sum /= terms);
            });
    }
    for (target, mut row) in votes.rows_mut().into_iter().enumerate() {
        if winner(row.view()).is_some() {
            row.iter_mut()
                .zip(&means[views.voxel_of(target) * classes..])
                .for_each(|(score, mean)| *score = *mean);
        }
    }
}

/// Gives each target that lies within a view and has no votes those of the nearest one that has, within `reach`.
pub fn refill(votes: &mut Votes, views: &Views, reach: f32) -> Result<(), MethodError> {
    let (targets, is_covered) = (views.targets(), views.covered());
    let (sources, empty): (Vec<_>, Vec<_>) =
        (0..targets.len()).partition(|&target| winner(votes.row(target)).is_some());
    if sources.is_empty() {
        return Ok(());
    }
    let tree = KdTree::new(&Vec::from_iter(
        sources.iter().map(|&source| targets[source]),
    ))?;
    let nearest = |target: usize| {
        is_covered[target].then_some(())?;
        let found = tree.closest(targets[target], reach * reach)?;
        Some((target, sources[tree.order()[found.rank as usize] as usize]))
    };
    for (target, source) in empty
        .into_par_iter()
        .filter_map(nearest)
        .collect::<Vec<_>>()
    {
        for class in 0..votes.ncols() {
            votes[[target, class]] = votes[[source, class]];
        }
    }
    Ok(())
}
