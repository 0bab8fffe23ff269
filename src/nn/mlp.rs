//! A multilayer perceptron that classifies rows of features on the CPU.

use rand::Rng;

use super::kernels::adam::bias_corrected;
use super::kernels::cpu::matmul::{Epilogue, add_rows, multiply, multiply_block};
use super::kernels::cpu::tile::{Panels, View};
use super::kernels::cpu::training::adam;
use super::prediction::softmax;
use crate::cloud::Class;
use crate::support::random::Generator;

const WEIGHT_DECAY: f32 = 0.05;
/// The share of each target that is spread over all classes.
const LABEL_SMOOTHING: f32 = 0.02;

/// Dense layers with a ReLU between them, and a softmax at the end.
#[derive(Debug, Clone, PartialEq)]
pub struct Mlp {
    /// Of the input and of each layer's output.
    widths: Vec<usize>,
    /// Each has a row of weights for each input, and then the bias.
    layers: Vec<Vec<f32>>,
}

impl Mlp {
    /// An untrained one, given the widths of its input and of each layer.
    pub fn new(widths: &[usize], random: &mut Generator) -> Self {
        let layer = |&[inputs, outputs]: &[usize; 2]| {
            let limit = (inputs as f32).sqrt().recip();
            (0..(inputs + 1) * outputs)
                .map(|_| random.random_range(-limit..limit))
                .collect()
        };
        Self {
            widths: widths.to_vec(),
            layers: widths.array_windows().map(layer).collect(),
        }
    }

    /// The values of each layer in turn.
    pub fn parameters(&self) -> Vec<f32> {
        self.layers.concat()
    }

    /// The inverse of [`Mlp::parameters`], if `values` are finite and fit the `widths`.
    pub fn from_parameters(widths: &[usize], mut values: &[f32]) -> Option<Self> {
        values.iter().all(|value| value.is_finite()).then_some(())?;
        let layer = |&[inputs, outputs]: &[usize; 2]| {
            Some(values.split_off(..(inputs + 1) * outputs)?.to_vec())
        };
        let layers = widths.array_windows().map(layer).collect::<Option<_>>()?;
        values.is_empty().then(|| Self {
            widths: widths.to_vec(),
            layers,
        })
    }

    /// The network, laid out for prediction.
    pub fn predictor(&self) -> MlpPredictor<'_> {
        let layer = |number| {
            let (weights, bias) = self.layer(number);
            (Panels::pack(weights), bias)
        };
        MlpPredictor {
            inputs: self.widths[0],
            layers: (0..self.layers.len()).map(layer).collect(),
        }
    }

    /// Takes a step of AdamW on the cross entropy of each batch, at the learning rate that comes with it.
    pub fn train(&mut self, batches: impl Iterator<Item = (Vec<f32>, Vec<Class>, f32)>) {
        let mut moments =
            Vec::from_iter(self.layers.iter().map(|layer| vec![0.0; 2 * layer.len()]));
        for (update, (rows, labels, rate)) in (1..).zip(batches) {
            let gradients = self.gradients(rows, &labels);
            for ((layer, moments), gradient) in
                self.layers.iter_mut().zip(&mut moments).zip(gradients)
            {
                layer
                    .iter_mut()
                    .for_each(|value| *value *= 1.0 - rate * WEIGHT_DECAY);
                adam(layer, moments, &gradient, bias_corrected(rate, update));
            }
        }
    }

    fn layer(&self, number: usize) -> (View<'_>, &[f32]) {
        let (values, outputs) = (&self.layers[number], self.widths[number + 1]);
        let (weights, bias) = values.split_at(values.len() - outputs);
        (View::new(weights, outputs), bias)
    }

    /// The gradient of the mean loss for each layer.
    fn gradients(&self, rows: Vec<f32>, labels: &[Class]) -> Vec<Vec<f32>> {
        let mut activations = self.predictor().activations(rows);
        let mut gradient = activations.pop().unwrap_or_default();
        let classes = self.widths[self.layers.len()];
        for (row, &label) in gradient.chunks_mut(classes).zip(labels) {
            row[usize::from(label)] -= 1.0 - LABEL_SMOOTHING;
            row.iter_mut().for_each(|value| {
                *value = (*value - LABEL_SMOOTHING / classes as f32) / labels.len() as f32
            });
        }
        let mut layers = Vec::from_iter(self.layers.iter().map(|layer| vec![0.0; layer.len()]));
        for (number, input) in activations.iter().enumerate().rev() {
            let (inputs, outputs) = (self.widths[number], self.widths[number + 1]);
            let (weights, bias) = layers[number].split_at_mut(inputs * outputs);
            multiply(
                View::new(input, inputs).transposed(),
                View::new(&gradient, outputs),
                weights,
            );
            add_rows(&gradient, bias);
            if number > 0 {
                let mut below = vec![0.0; input.len()];
                multiply(
                    View::new(&gradient, outputs),
                    self.layer(number).0.transposed(),
                    &mut below,
                );
                below
                    .iter_mut()
                    .zip(input)
                    .for_each(|(value, &input)| *value *= f32::from(input > 0.0));
                gradient = below;
            }
        }
        layers
    }
}

/// See [`Mlp::predictor`].
pub struct MlpPredictor<'a> {
    inputs: usize,
    layers: Vec<(Panels, &'a [f32])>,
}

impl MlpPredictor<'_> {
    /// The probability of each class for each of the `rows`, on the calling thread.
    pub fn probabilities(&self, rows: Vec<f32>) -> Vec<f32> {
        self.activations(rows).pop().unwrap_or_default()
    }

    /// The input of each layer, and then the probabilities.
    fn activations(&self, rows: Vec<f32>) -> Vec<Vec<f32>> {
        let (count, mut inputs) = (rows.len() / self.inputs, self.inputs);
        let mut activations = vec![rows];
        for (number, (weights, bias)) in self.layers.iter().enumerate() {
            let is_hidden = number + 1 < self.layers.len();
            let mut output = vec![0.0; count * bias.len()];
            let input = View::new(&activations[number], inputs);
            multiply_block(
                input,
                &weights.borrowed(),
                Epilogue::bias(bias, is_hidden),
                &mut output,
            );
            if !is_hidden {
                output.chunks_mut(bias.len()).for_each(softmax);
            }
            activations.push(output);
            inputs = bias.len();
        }
        activations
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::random::generator;

    #[test]
    fn gradients_match_finite_differences() {
        let (mut random, widths) = (generator(0, "mlp test", 0), [5, 7, 6, 3]);
        let network = Mlp::new(&widths, &mut random);
        let (rows, labels) = (
            Vec::from_iter((0..20).map(|_| random.random_range(-2.0..2.0))),
            [0, 2, 1, 2],
        );
        let loss = |at: usize, step: f32| {
            let mut values = network.parameters();
            values[at] += step;
            let moved = Mlp::from_parameters(&widths, &values).unwrap();
            let probabilities = moved.predictor().probabilities(rows.clone());
            let target = |at: usize| {
                f32::from(usize::from(labels[at / 3]) == at % 3) * (1.0 - LABEL_SMOOTHING)
                    + LABEL_SMOOTHING / 3.0
            };
            -probabilities
                .iter()
                .enumerate()
                .map(|(at, p)| target(at) * p.ln())
                .sum::<f32>()
                / 4.0
        };
        for (at, gradient) in network
            .gradients(rows.clone(), &labels)
            .concat()
            .into_iter()
            .enumerate()
        {
            let numeric = (loss(at, 1e-3) - loss(at, -1e-3)) / 2e-3;
            assert!(
                (numeric - gradient).abs() < 1e-3,
                "{at}: {numeric} and {gradient}"
            );
        }
        assert_eq!(
            Mlp::from_parameters(&widths, &network.parameters()[1..]),
            None
        );
    }
}
