//! Decides the voxels at the border of two classes one by one.

use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::description::Description;
use super::examples::Examples;
use super::refinement::Estimate;
use super::scores::{CHUNK, add, normalise};
use super::training;
use crate::algorithms::forest::ForestError;
use crate::engine::Output;
use crate::support::random::generator;

/// The weight of a voxel's own patch, where that of a neighbour's is at most 1.
const OWN_PATCH: f32 = 1.0;
/// Added to the trees' share, so that they only tip a balance.
const BORDER_FLOOR: f32 = 0.15;
/// The power of a class's size that decides its part of the pseudo-labels.
const BORDER_SIZE_POWER: f32 = 0.4;

/// Revises `output`, in which each voxel has the answer of its patch, with trees that know the voxels' own features.
pub(super) fn refine(
    output: &mut Output,
    description: &Description,
    (examples, estimate): (&Examples, &Estimate),
    (trees, seed): (usize, u64),
) -> Result<(), ForestError> {
    let Description {
        patches,
        voxel_features,
        ..
    } = description;
    let Estimate {
        scores,
        winners,
        sizes,
        ..
    } = estimate;
    let is_border = patches.map(|patch| {
        (description.contacts.neighbours(patch)).any(|(other, _)| winners[other] != winners[patch])
    });
    let voxels = (0..output.labels.len()).into_par_iter();
    let voxels: Vec<_> = voxels
        .filter(|&voxel| is_border[patches.of_voxel(voxel)])
        .collect();

    let random = &mut generator(seed, "multiscale borders", 0);
    let weight = |patch: usize| patches.area(patch) * scores.row(patch)[winners[patch]].powi(2);
    let mut samples = training::pseudo_labels(winners, (sizes, BORDER_SIZE_POWER), weight, random);
    for sample in &mut samples {
        sample.row = *patches.voxels[sample.row]
            .choose(random)
            .expect("no patch is empty") as usize;
    }
    samples.extend(training::labels(examples, |example| example.voxel));
    let forest = training::grow(
        voxel_features,
        (&samples, sizes.len()),
        (trees, seed),
        |_, _| true,
    )?;

    let decide = |voxels: &[usize]| {
        let mut votes = forest.probabilities(voxel_features.select(voxels).view())?;
        let mut around = vec![0.0; sizes.len()];
        for (mut votes, &voxel) in votes.rows_mut().into_iter().zip(voxels) {
            around.fill(0.0);
            for (other, weight) in description.neighbours(voxel).chain([(voxel, OWN_PATCH)]) {
                add(&mut around, weight, scores.row(patches.of_voxel(other)));
            }
            for (share, vote) in around.iter_mut().zip(&votes) {
                *share *= vote + BORDER_FLOOR;
            }
            normalise(&mut around);
            votes.assign(&ndarray::aview1(&around));
        }
        Ok(Output::most_probable(votes.view()))
    };
    let decided: Vec<_> = voxels
        .par_chunks(CHUNK)
        .map(decide)
        .collect::<Result<_, ForestError>>()?;
    for (voxels, decided) in voxels.chunks(CHUNK).zip(decided) {
        scatter(Some(&mut output.labels), Some(decided.labels), voxels);
        scatter(output.confidences.as_mut(), decided.confidences, voxels);
        scatter(output.runners_up.as_mut(), decided.runners_up, voxels);
    }
    Ok(())
}

fn scatter<T>(all: Option<&mut Vec<T>>, values: Option<Vec<T>>, indices: &[usize]) {
    if let Some((all, values)) = all.zip(values) {
        for (&index, value) in indices.iter().zip(values) {
            all[index] = value;
        }
    }
}
