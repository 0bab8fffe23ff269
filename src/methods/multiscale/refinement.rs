//! Refines the forest's votes by the distance to the labels, the votes of neighbours, and the size of each class.

use rayon::prelude::*;

use super::config::Part;
use super::description::Description;
use super::scores::Scores;

/// Added to each share of the vote, so that no class is ruled out by a few trees.
const VOTE_FLOOR: f32 = 0.03;
/// The weight of a voxel's segment in its scores.
const SEGMENT_SHARE: f32 = 0.5;
const SMOOTHING_STEPS: usize = 8;
/// No class counts as more than this many times rarer than another, or a unanimous vote could not win.
const MAX_RARITY: f32 = 1000.0;

pub(super) struct Refinement<'a> {
    description: &'a Description,
    /// For each class, a factor for each patch.
    nearness: Vec<Vec<f32>>,
    examples: &'a [Vec<usize>],
    prior: f32,
    omitted: Part,
}

impl<'a> Refinement<'a> {
    pub fn new(
        description: &'a Description,
        labelled: &[Vec<usize>],
        examples: &'a [Vec<usize>],
        prior: f32,
        omitted: Part,
    ) -> Self {
        let nearness_to = |voxels: &'_ Vec<usize>| {
            description.patches.nearness(if omitted == Part::Nearness {
                &[]
            } else {
                voxels
            })
        };
        let nearness = labelled.par_iter().map(nearness_to).collect();
        Self {
            description,
            nearness,
            examples,
            prior,
            omitted,
        }
    }

    pub fn apply(&self, mut scores: Scores) -> Scores {
        let patch_of = self.description.patches.partition.segment_of();
        scores.update(|voxel, class, share| {
            (share + VOTE_FLOOR) * self.nearness[class][patch_of[voxel] as usize]
        });
        if self.omitted != Part::Smoothing {
            scores.blend(&self.description.segments, SEGMENT_SHARE);
            scores.smooth(&self.description.graph, SMOOTHING_STEPS);
        }
        let weights = self.class_weights(&scores);
        scores.update(|_, class, score| score * weights[class]);
        scores
    }

    /// A forest that saw as many poles as roads finds too many poles. This undoes part of that.
    fn class_weights(&self, scores: &Scores) -> Vec<f32> {
        let mut sizes = vec![0_u64; self.examples.len()];
        let predictions = scores.predictions().into_iter();
        for ((class, _), &size) in predictions.zip(&self.description.grid.sizes) {
            sizes[usize::from(class)] += u64::from(size);
        }
        let points_per_example =
            |(&size, examples): (&u64, &Vec<usize>)| size as f32 / examples.len().max(1) as f32;
        let ratios = sizes.iter().zip(self.examples).map(points_per_example);
        let max = ratios.clone().fold(0.0, f32::max);
        let weight = |ratio: f32| (ratio / max).max(1.0 / MAX_RARITY).powf(self.prior);
        ratios.map(weight).collect()
    }
}
