//! What a vote on one voxel cannot know: where the labels are, what its neighbours are, and how common each class is.

use rayon::prelude::*;

use super::config::Part;
use super::description::Description;
use super::scores::Scores;

/// Added to each share of the vote, so that no class is ruled out by a few trees.
const DOUBT: f32 = 0.03;
/// The say of a voxel's segment in its scores.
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
        let starts = |voxels: &'_ Vec<usize>| {
            description.patches.nearness(if omitted == Part::Nearness {
                &[]
            } else {
                voxels
            })
        };
        let nearness = labelled.par_iter().map(starts).collect();
        Self {
            description,
            nearness,
            examples,
            prior,
            omitted,
        }
    }

    pub fn apply(&self, mut scores: Scores) -> Scores {
        let Description {
            patches,
            segments,
            graph,
            ..
        } = self.description;
        let patch_of = patches.partition.segment_of();
        scores.update(|voxel, class, share| {
            (share + DOUBT) * self.nearness[class][patch_of[voxel] as usize]
        });
        if self.omitted != Part::Smoothing {
            scores.blend(segments, SEGMENT_SHARE);
            scores.smooth(graph, SMOOTHING_STEPS);
        }
        let weights = self.class_weights(&scores);
        scores.update(|_, class, score| score * weights[class]);
        scores
    }

    /// A forest that saw as many poles as roads finds too many poles. This undoes part of that.
    fn class_weights(&self, scores: &Scores) -> Vec<f32> {
        let mut sizes = vec![0_u64; self.examples.len()];
        for ((class, _), &size) in scores
            .winners()
            .into_iter()
            .zip(&self.description.grid.sizes)
        {
            sizes[usize::from(class)] += u64::from(size);
        }
        let points_an_example =
            |(&size, examples): (&u64, &Vec<usize>)| size as f32 / examples.len().max(1) as f32;
        let ratios: Vec<_> = sizes
            .iter()
            .zip(self.examples)
            .map(points_an_example)
            .collect();
        let most = ratios.iter().copied().fold(0.0, f32::max);
        ratios
            .iter()
            .map(|ratio| (ratio / most).max(1.0 / MAX_RARITY).powf(self.prior))
            .collect()
    }
}
