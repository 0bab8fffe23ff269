//! From the features at a pixel to the probability of each class.
//!
//! The first layer is linear, so it is applied to each map at its own scale, and the results are interpolated and
//! summed. With no other layer, those are the score layers and the bilinear upsampling of FCN-8s.

use rayon::prelude::*;

use super::features::{FeatureMap, Features};
use crate::cloud::Pixel;
use crate::nn::kernels::cpu::matmul::{Epilogue, multiply, multiply_panels};
use crate::nn::kernels::cpu::tile::{Panels, View};
use crate::nn::prediction::softmax;
use crate::support::simd::vectorised;

/// The pixels of one task.
const TASK_SIZE: usize = 1024;

/// The trained part of the network.
#[derive(Debug, Clone, PartialEq)]
pub struct Decoder {
    /// A feature is standardised as `(feature - mean) * scale`.
    pub(super) means: Vec<f32>,
    pub(super) scales: Vec<f32>,
    /// All but the last are followed by ReLU.
    pub(super) layers: Vec<Dense>,
}

/// A row of weights for each input, and then a row of biases.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Dense {
    pub values: Vec<f32>,
    pub outputs: usize,
}

impl Dense {
    pub fn weights_and_bias(&self) -> (View<'_>, &[f32]) {
        let (weights, bias) = self.values.split_at(self.values.len() - self.outputs);
        (View::new(weights, self.outputs), bias)
    }

    /// The outputs for each row of `inputs`.
    pub fn apply(&self, inputs: &[f32]) -> Vec<f32> {
        let (weights, bias) = self.weights_and_bias();
        let inputs = View::new(inputs, weights.rows);
        let mut outputs = vec![0.0; inputs.rows * self.outputs];
        let epilogue = Epilogue::bias(bias, false);
        Panels::lend(weights, |weights| {
            multiply_panels(inputs, weights, epilogue, &mut outputs)
        });
        outputs
    }
}

/// A decoder that has been applied to the maps of one view.
#[derive(Debug)]
pub struct Scorer<'a> {
    decoder: &'a Decoder,
    bias: Vec<f32>,
    /// Maps of the first layer's outputs.
    applied: Vec<FeatureMap>,
    /// Maps that the first layer would widen, with their weights. They are multiplied only where they are read.
    narrow: Vec<(&'a FeatureMap, Vec<f32>)>,
}

impl Decoder {
    /// How many classes it scores.
    pub fn classes(&self) -> usize {
        self.layers[self.layers.len() - 1].outputs
    }

    /// Prepares to score the view that has these `features`.
    pub fn scorer<'a>(&'a self, features: &'a Features) -> Scorer<'a> {
        let first = &self.layers[0];
        let mut scorer = Scorer {
            decoder: self,
            bias: first.weights_and_bias().1.to_vec(),
            applied: Vec::new(),
            narrow: Vec::new(),
        };
        let mut rows =
            (first.values.chunks(first.outputs)).zip(self.means.iter().zip(&self.scales));
        for map in features {
            let mut weights = Vec::new();
            for (row, (mean, scale)) in rows.by_ref().take(map.channels()) {
                for (bias, weight) in scorer.bias.iter_mut().zip(row) {
                    weights.push(weight * scale);
                    *bias -= weight * scale * mean;
                }
            }
            if 4 * map.channels() < first.outputs {
                scorer.narrow.push((map, weights));
                continue;
            }
            let cells = View::new(&map.values, map.channels());
            let mut values = vec![0.0; cells.rows * first.outputs];
            multiply(cells, View::new(&weights, first.outputs), &mut values);
            scorer.applied.push(FeatureMap {
                grid: map.grid,
                values,
            });
        }
        scorer
    }
}

impl Scorer<'_> {
    /// A row of probabilities for each of the `pixels`.
    pub fn probabilities(&self, pixels: &[Pixel]) -> Vec<f32> {
        let of_task = |pixels: &[Pixel]| {
            let mut values = vectorised(
                #[inline(always)]
                || self.first_layer(pixels),
            );
            for layer in &self.decoder.layers[1..] {
                relu(&mut values);
                values = layer.apply(&values);
            }
            values.chunks_mut(self.decoder.classes()).for_each(softmax);
            values
        };
        let parts: Vec<_> = pixels.par_chunks(TASK_SIZE).map(of_task).collect();
        parts.concat()
    }

    #[inline(always)]
    fn first_layer(&self, pixels: &[Pixel]) -> Vec<f32> {
        let (mut values, mut inputs) = (self.bias.repeat(pixels.len()), Vec::new());
        for (sums, &pixel) in values.chunks_mut(self.bias.len()).zip(pixels) {
            for map in &self.applied {
                map.add_at(pixel, sums);
            }
            for (map, weights) in &self.narrow {
                inputs.clear();
                inputs.resize(weights.len() / sums.len(), 0.0);
                map.add_at(pixel, &mut inputs);
                for (input, row) in inputs.iter().zip(weights.chunks(sums.len())) {
                    for (sum, weight) in sums.iter_mut().zip(row) {
                        *sum += input * weight;
                    }
                }
            }
        }
        values
    }
}

pub(super) fn relu(values: &mut [f32]) {
    values.iter_mut().for_each(|value| *value = value.max(0.0));
}
