//! Training the decoder alone, on features that a frozen encoder gave once.

use itertools::{Itertools, izip};
use rand::Rng;
use rayon::prelude::*;

use super::decoder::{Decoder, Dense, relu};
use super::features::{FeatureMap, Features};
use crate::cloud::{Class, Pixel};
use crate::nn::Compressed;
use crate::nn::kernels::adam::bias_corrected;
use crate::nn::kernels::cpu::matmul::{add_rows, multiply, product};
use crate::nn::kernels::cpu::tile::View;
use crate::nn::kernels::cpu::training::adam;
use crate::nn::prediction::softmax;
use crate::support::progress::Progress;
use crate::support::random::{Generator, generator};

const BATCH_SIZE: usize = 128;
/// About the root of the summed variances of each map, once it is standardised.
const MAP_NORM: f32 = 8.0;
/// The image's own channels are too few to drop any.
const IMAGE_CHANNELS: usize = 3;

/// How a network is trained.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Schedule {
    /// The steps of Adam.
    pub updates: usize,
    /// Its learning rate.
    pub rate: f32,
    /// The seed of the first weights and of the batches.
    pub seed: u64,
}

/// The features and the class of some pixels.
#[derive(Debug, Default)]
pub struct Examples {
    /// The channels of each map.
    widths: Vec<usize>,
    rows: Vec<Compressed>,
    classes: Vec<Class>,
}

impl Examples {
    /// Adds `pixels` of the view that has these `features`.
    pub fn add(&mut self, features: &Features, pixels: &[(Pixel, Class)]) {
        self.widths = features.iter().map(FeatureMap::channels).collect();
        let row = |&(pixel, _): &(Pixel, Class)| {
            let (mut row, mut start) = (vec![0.0; self.widths.iter().sum()], 0);
            for (map, width) in features.iter().zip(&self.widths) {
                map.add_at(pixel, &mut row[start..start + width]);
                start += width;
            }
            Compressed::new(&row)
        };
        self.rows.par_extend(pixels.par_iter().map(row));
        self.classes.extend(pixels.iter().map(|&(_, class)| class));
    }

    /// Adds `others` of the same encoder.
    pub fn append(&mut self, others: Self) {
        self.widths = others.widths;
        self.rows.extend(others.rows);
        self.classes.extend(others.classes);
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// A decoder for these examples, of which there must be some, with a layer of `hidden` units if that is given.
    pub fn train(
        &self,
        classes: usize,
        hidden: Option<usize>,
        schedule: Schedule,
        progress: &Progress,
    ) -> Decoder {
        let mut random = generator(schedule.seed, "decoder", 0);
        let (means, scales) = self.standardisation();
        let widths = [Some(means.len()), hidden, Some(classes)]
            .into_iter()
            .flatten();
        let layers = widths
            .tuple_windows()
            .map(|(inputs, outputs)| untrained(inputs, outputs, &mut random));
        let mut decoder = Decoder {
            layers: layers.collect(),
            means,
            scales,
        };
        let zeros = |layer: &Dense| vec![0.0; 2 * layer.values.len()];
        let mut moments = decoder.layers.iter().map(zeros).collect_vec();
        let mut average = decoder.clone();

        progress.start("training the decoder", schedule.updates);
        let last_half = schedule.updates / 2;
        // From inside the pool, each of the many short parallel loops starts without waking a thread.
        rayon::scope(|_| {
            for update in 1..=schedule.updates {
                let (inputs, truth) = self.batch(&decoder, &mut random);
                let gradients = gradients(&decoder.layers, inputs, &truth);
                let rate = bias_corrected(schedule.rate, update);
                for (layer, moments, gradient) in
                    izip!(&mut decoder.layers, &mut moments, gradients)
                {
                    adam(&mut layer.values, moments, &gradient, rate);
                }
                // Averaging the weights over the second half removes the noise of the last few batches.
                if update > last_half {
                    average.lerp(&decoder, 1.0 / (update - last_half) as f32);
                }
                progress.advance(1);
            }
        });
        average
    }

    /// Each map gets about the same variance in all, however many channels it has.
    fn standardisation(&self) -> (Vec<f32>, Vec<f32>) {
        let mut sums = vec![[0.0_f64; 2]; self.widths.iter().sum()];
        for row in &self.rows {
            for ([sum, squares], value) in sums.iter_mut().zip(row.expanded()) {
                *sum += f64::from(value);
                *squares += f64::from(value).powi(2);
            }
        }
        let count = self.rows.len() as f64;
        let moments = |[sum, squares]: [f64; 2]| {
            let mean = sum / count;
            (
                mean as f32,
                (squares / count - mean.powi(2)).max(0.0) as f32,
            )
        };
        let (means, variances): (Vec<_>, Vec<_>) = sums.into_iter().map(moments).unzip();
        let (mut scales, mut rest) = (Vec::new(), &variances[..]);
        for &width in &self.widths {
            let own = rest.split_off(..width).unwrap_or_default();
            // Adding the map's mean variance keeps a nearly constant channel from being amplified.
            let floor = own.iter().sum::<f32>() / width as f32 + 1e-6;
            let scale = |variance: &f32| MAP_NORM / ((variance + floor) * width as f32).sqrt();
            scales.extend(own.iter().map(scale));
        }
        (means, scales)
    }

    /// Standardised rows with dropout, and their classes.
    fn batch(&self, decoder: &Decoder, random: &mut Generator) -> (Vec<f32>, Vec<Class>) {
        let mut inputs = Vec::with_capacity(BATCH_SIZE * decoder.means.len());
        let mut truth = Vec::new();
        for _ in 0..BATCH_SIZE {
            let example = random.random_range(0..self.rows.len());
            let start = inputs.len();
            let features = izip!(
                self.rows[example].expanded(),
                &decoder.means,
                &decoder.scales
            );
            inputs.extend(features.map(|(value, mean, scale)| (value - mean) * scale));
            let mut rest = &mut inputs[start..];
            for &width in &self.widths {
                let own = rest.split_off_mut(..width).unwrap_or_default();
                if width > IMAGE_CHANNELS {
                    dropout(own, random);
                }
            }
            truth.push(self.classes[example]);
        }
        (inputs, truth)
    }
}

impl Decoder {
    /// Interpolates its weights towards those of `other` by the fraction `weight`.
    fn lerp(&mut self, other: &Self, weight: f32) {
        for (own, other) in self.layers.iter_mut().zip(&other.layers) {
            for (own, other) in own.values.iter_mut().zip(&other.values) {
                *own += weight * (other - *own);
            }
        }
    }
}

/// Dropout, with one random bit for each of the `values`.
fn dropout(values: &mut [f32], random: &mut Generator) {
    for values in values.chunks_mut(u64::BITS as usize) {
        let bits: u64 = random.random();
        for (bit, value) in values.iter_mut().enumerate() {
            *value *= (2 * ((bits >> bit) & 1)) as f32;
        }
    }
}

fn untrained(inputs: usize, outputs: usize, random: &mut Generator) -> Dense {
    let bound = 1.0 / (inputs as f32).sqrt();
    let mut values =
        Vec::from_iter((0..inputs * outputs).map(|_| random.random_range(-bound..bound)));
    values.resize((inputs + 1) * outputs, 0.0);
    Dense { values, outputs }
}

/// The gradient of the mean cross-entropy for each layer.
pub(super) fn gradients(layers: &[Dense], inputs: Vec<f32>, truth: &[Class]) -> Vec<Vec<f32>> {
    let mut inputs = vec![inputs];
    let (last, hidden) = layers.split_last().expect("a decoder has a layer");
    for (index, layer) in hidden.iter().enumerate() {
        let mut outputs = layer.apply(&inputs[index]);
        relu(&mut outputs);
        inputs.push(outputs);
    }
    let mut gradient = last.apply(&inputs[hidden.len()]);
    for (row, &class) in gradient.chunks_mut(last.outputs).zip(truth) {
        softmax(row);
        row[usize::from(class)] -= 1.0;
        row.iter_mut()
            .for_each(|value| *value /= truth.len() as f32);
    }

    let mut gradients = vec![Vec::new(); layers.len()];
    for (index, layer) in layers.iter().enumerate().rev() {
        let (weights, _) = layer.weights_and_bias();
        let input = View::new(&inputs[index], weights.rows);
        let output = View::new(&gradient, layer.outputs);
        gradients[index].resize(layer.values.len(), 0.0);
        let (weight_grad, bias_grad) = gradients[index].split_at_mut(weights.rows * layer.outputs);
        multiply(input.transposed(), output, weight_grad);
        add_rows(&gradient, bias_grad);
        if index > 0 {
            let back = product(output, weights.transposed());
            let through_relu =
                |(gradient, input): (&f32, &f32)| if *input > 0.0 { *gradient } else { 0.0 };
            gradient = back.iter().zip(&inputs[index]).map(through_relu).collect();
        }
    }
    gradients
}
