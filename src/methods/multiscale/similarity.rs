//! How unlike two patches look, wherever they are.

use rayon::prelude::*;

use super::features::Features;
use crate::algorithms::graph::Graph;
use crate::support::random::mix;

/// Rows are padded to whole blocks of this many bytes, which are compared at once.
const BLOCK: usize = 32;
/// About how many pairs of patches are measured to set the scales.
const PAIRS: usize = 4000;
/// Added to each feature's mean difference between neighbours, of 255, so that none gets all the weight.
const MIN_NOISE: f32 = 8.0;

/// The features of each patch, scaled so that the Manhattan distance compares them.
pub(super) struct Embedding {
    blocks: Vec<[u8; BLOCK]>,
    width: usize,
    scale: f32,
}

impl Embedding {
    /// Neighbours mostly have one class, so a feature counts the less, the more it differs along the edges of `graph`.
    pub fn new(features: &Features, graph: &Graph) -> Self {
        let (columns, patches) = (&features.columns, graph.node_count());
        let pairs = Vec::from_iter(graph.edges().step_by((6 * patches).div_ceil(PAIRS)));
        let weight = |(column, weight): (&Vec<u8>, &f32)| {
            let steps = pairs
                .iter()
                .map(|&(a, b, _)| f32::from(column[a].abs_diff(column[b])));
            weight / (steps.sum::<f32>() / pairs.len().max(1) as f32 + MIN_NOISE)
        };
        let weights: Vec<_> = columns
            .par_iter()
            .zip(&features.weights)
            .map(weight)
            .collect();
        let max = weights.iter().copied().fold(0.0, f32::max);

        let width = columns.len().div_ceil(BLOCK);
        let mut blocks = vec![[0; BLOCK]; patches * width];
        blocks
            .par_chunks_mut(width)
            .enumerate()
            .for_each(|(patch, row)| {
                for ((byte, column), weight) in
                    row.as_flattened_mut().iter_mut().zip(columns).zip(&weights)
                {
                    *byte = (f32::from(column[patch]) * weight / max + 0.5) as u8;
                }
            });
        let mut embedding = Self {
            blocks,
            width,
            scale: 1.0,
        };
        let any = |index: usize| (mix(index as u64) % patches as u64) as usize;
        let distances = (0..PAIRS).map(|pair| embedding.distance(any(pair), any(PAIRS + pair)));
        embedding.scale = PAIRS as f32 / distances.sum::<f32>().max(1.0);
        embedding
    }

    /// 0 for patches that look the same, and 1 on average for any two.
    #[inline(always)]
    pub fn distance(&self, a: usize, b: usize) -> f32 {
        let row = |patch: usize| &self.blocks[patch * self.width..][..self.width];
        let mut sum = 0;
        for (a, b) in row(a).iter().zip(row(b)) {
            sum += (0..BLOCK)
                .map(|i| (i32::from(a[i]) - i32::from(b[i])).abs())
                .sum::<i32>();
        }
        sum as f32 * self.scale
    }
}
