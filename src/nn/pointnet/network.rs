//! A network's layers, and the passes through them: training forwards and backwards, and prediction.

use rand::RngCore;

use super::architecture::{NetworkSpec, Stage};
use super::input::Input;
use crate::nn::kernels::fused::{Differentiable, Forward, Fused, Gradients, RunningStats};
use crate::nn::kernels::tensor::{Matrix, matrix};
use crate::support::random::Generator;

pub(super) struct Network<F: Fused> {
    pub stages: Vec<Stage>,
    pub orthogonality: f32,
    pub layers: Vec<Matrix<F>>,
    /// The running statistics of each layer that has batch norm.
    pub statistics: Vec<Option<Matrix<F>>>,
}

impl<F: Fused> Network<F> {
    pub fn new(spec: &NetworkSpec, device: &F::Device) -> Self {
        let (stages, initial) = spec.build();
        let (mut layers, mut statistics) = (Vec::new(), Vec::new());
        for layer in initial {
            let columns = layer.outputs;
            let standard_normal = [vec![0.0; columns], vec![1.0; columns]].concat();
            statistics.push(
                layer
                    .has_batch_norm
                    .then(|| matrix(standard_normal, columns, device)),
            );
            layers.push(matrix(layer.values, columns, device));
        }
        Self {
            stages,
            orthogonality: spec.orthogonality as f32,
            layers,
            statistics,
        }
    }

    /// One forward and backward pass in training mode. `loss_gradient` maps the scores to their gradient. Returns the
    /// gradient of each layer.
    pub fn gradients(
        &mut self,
        data: &Input<F>,
        momentum: f32,
        dropout: &mut Generator,
        loss_gradient: impl FnOnce(&Matrix<F>) -> Matrix<F>,
    ) -> Vec<Matrix<F>>
    where
        F: Differentiable,
    {
        let mut pass = TrainingPass::<F> {
            layers: &self.layers,
            statistics: &mut self.statistics,
            data,
            orthogonality: self.orthogonality,
            momentum,
            dropout,
        };
        let (scores, backward) = pass.forward(&self.stages, data.points.clone());
        let mut gradients = Vec::with_capacity(self.layers.len());
        backward(loss_gradient(&scores), &mut gradients);
        // Layers are numbered in the order of the forward pass.
        gradients.reverse();
        gradients
    }

    /// The network for inference, with batch norm folded into the weights.
    pub fn predictor(&self) -> Predictor<'_, F> {
        let layers = self.layers.iter().zip(&self.statistics);
        Predictor {
            stages: &self.stages,
            layers: layers
                .map(|(layer, statistics)| F::fold(layer, statistics.as_ref()))
                .collect(),
        }
    }
}

/// Maps the gradient of an output to that of the input, and pushes the gradients of the layers in between.
type Backward<'a, F> = Box<dyn FnOnce(Matrix<F>, &mut Vec<Matrix<F>>) -> Matrix<F> + 'a>;

struct TrainingPass<'a, F: Fused> {
    layers: &'a [Matrix<F>],
    statistics: &'a mut [Option<Matrix<F>>],
    data: &'a Input<F>,
    orthogonality: f32,
    momentum: f32,
    dropout: &'a mut Generator,
}

impl<'a, F: Differentiable> TrainingPass<'a, F> {
    fn forward(&mut self, stages: &[Stage], mut input: Matrix<F>) -> (Matrix<F>, Backward<'a, F>) {
        let mut tape = Vec::new();
        for stage in stages {
            let (output, backward) = self.stage(stage, input);
            tape.push(backward);
            input = output;
        }
        let backward = move |gradient, layers: &mut _| {
            tape.into_iter()
                .rfold(gradient, |gradient, stage| stage(gradient, layers))
        };
        (input, Box::new(backward))
    }

    fn stage(&mut self, stage: &Stage, input: Matrix<F>) -> (Matrix<F>, Backward<'a, F>) {
        let (layers, batch) = (self.layers, &self.data.batch);
        match *stage {
            Stage::Hidden { layer } | Stage::Dense { layer } => {
                let dropout = matches!(stage, Stage::Dense { .. }).then(|| self.dropout.next_u32());
                record(F::hidden(
                    &input,
                    &layers[layer],
                    self.running(layer),
                    dropout,
                ))
            }
            Stage::Pooled { layer } => record(F::pooled(
                &input,
                &layers[layer],
                self.running(layer),
                batch,
            )),
            Stage::Colour => (
                self.data.with_colours(input),
                Box::new(|gradient, _| gradient.narrow(1, 0, 3)),
            ),
            Stage::Output { layer } => {
                let output = F::affine(&input, &F::fold(&layers[layer], None), false);
                let backward = move |gradient| F::affine_backward(&input, &layers[layer], gradient);
                record((output, Box::new(backward)))
            }
            Stage::Transform {
                ref net,
                is_regularised,
            } => {
                let orthogonality = self.orthogonality * f32::from(is_regularised);
                let (matrices, net_backward) = self.forward(net, input.clone());
                let output = F::transform(&input, &matrices, batch);
                let backward = move |gradient, layers: &mut _| {
                    let gradients =
                        F::transform_backward(&input, &matrices, batch, orthogonality, gradient);
                    F::add(gradients.input, net_backward(gradients.weights, layers))
                };
                (output, Box::new(backward))
            }
        }
    }

    fn running(&mut self, layer: usize) -> RunningStats<'_, F> {
        let statistics = self.statistics[layer].as_mut();
        RunningStats {
            statistics: statistics.expect("hidden layers have batch norm"),
            momentum: self.momentum,
        }
    }
}

/// Makes the backward pass of a layer push the layer's gradient.
fn record<F: Fused>((output, backward): Forward<'_, F>) -> (Matrix<F>, Backward<'_, F>) {
    let backward = move |gradient, layers: &mut Vec<_>| {
        let Gradients { input, weights } = backward(gradient);
        layers.push(weights);
        input
    };
    (output, Box::new(backward))
}

pub(super) struct Predictor<'a, F: Fused> {
    stages: &'a [Stage],
    layers: Vec<F::Folded>,
}

impl<F: Fused> Predictor<'_, F> {
    /// A score for each ball and class, before the softmax.
    pub fn scores(&self, data: &Input<F>) -> Matrix<F> {
        self.forward(self.stages, data.points.clone(), data)
    }

    fn forward(&self, stages: &[Stage], input: Matrix<F>, data: &Input<F>) -> Matrix<F> {
        let (layers, batch) = (&self.layers, &data.batch);
        let (output, done) = match *stages {
            [] => return input,
            [
                Stage::Hidden { layer: first },
                Stage::Hidden { layer: second },
                Stage::Pooled { layer },
                ..,
            ] => (
                F::tower(&input, [first, second, layer].map(|at| &layers[at]), batch),
                3,
            ),
            [Stage::Hidden { layer } | Stage::Dense { layer }, ..] => {
                (F::affine(&input, &layers[layer], true), 1)
            }
            [Stage::Pooled { layer }, ..] => (F::affine_pooled(&input, &layers[layer], batch), 1),
            [Stage::Colour, ..] => (data.with_colours(input.clone()), 1),
            [Stage::Output { layer }, ..] => (F::affine(&input, &layers[layer], false), 1),
            [Stage::Transform { ref net, .. }, ..] => (
                F::transform(&input, &self.forward(net, input.clone(), data), batch),
                1,
            ),
        };
        drop(input);
        self.forward(&stages[done..], output, data)
    }
}
