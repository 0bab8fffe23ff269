//! A network's layers, and the passes through them: training forwards and backwards, and prediction.

use rand::RngCore;

use super::NetworkSpec;
use super::architecture::Stage;
use super::fused::{BatchOn, DeviceOf, Fused, Gradients, Matrix, Running, matrix};
use crate::support::random::Generator;

/// What a network is given of one batch.
pub(super) struct Input<F: Fused> {
    pub batch: BatchOn<F>,
    pub points: Matrix<F>,
    pub colours: Option<Matrix<F>>,
}

impl<F: Fused> Input<F> {
    fn with_colours(&self, points: Matrix<F>) -> Matrix<F> {
        let colours = self
            .colours
            .clone()
            .expect("a network that reads colour is given it");
        Matrix::<F>::cat(vec![points, colours], 1)
    }
}

pub(super) struct Network<F: Fused> {
    stages: Vec<Stage>,
    pub layers: Vec<Matrix<F>>,
    /// The running statistics of each layer that has batch norm.
    pub statistics: Vec<Option<Matrix<F>>>,
}

impl<F: Fused> Network<F> {
    pub fn new(blueprint: &NetworkSpec, device: &DeviceOf<F>) -> Self {
        let NetworkSpec {
            architecture,
            classes,
            seed,
            ..
        } = *blueprint;
        let (stages, initial) = architecture.build(classes, blueprint.colours.is_some(), seed);
        let (layers, statistics) = initial
            .into_iter()
            .map(|layer| {
                let standard = || {
                    matrix(
                        [vec![0.0; layer.outputs], vec![1.0; layer.outputs]].concat(),
                        layer.outputs,
                        device,
                    )
                };
                let statistics = layer.has_batch_norm.then(standard);
                (matrix(layer.values, layer.outputs, device), statistics)
            })
            .unzip();
        Self {
            stages,
            layers,
            statistics,
        }
    }

    /// Passes `given` forwards in training mode, and backwards what `loss_gradient` makes of the scores. Returns the
    /// gradient of each layer.
    pub fn gradients(
        &mut self,
        given: &Input<F>,
        momentum: f32,
        dropout: &mut Generator,
        loss_gradient: impl FnOnce(&Matrix<F>) -> Matrix<F>,
    ) -> Vec<Matrix<F>> {
        let mut pass = TrainingPass::<F> {
            layers: &self.layers,
            statistics: &mut self.statistics,
            given,
            momentum,
            dropout,
        };
        let (scores, backward) = pass.forward(&self.stages, given.points.clone());
        let mut gradients = Vec::with_capacity(self.layers.len());
        backward(loss_gradient(&scores), &mut gradients);
        // Layers are numbered in the order of the forward pass.
        gradients.reverse();
        gradients
    }

    /// The network as it now stands, with batch norm folded into the weights.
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

/// Turns the gradient in an output into the gradient in the input, and pushes those of the layers in between.
type Backward<'a, F> = Box<dyn FnOnce(Matrix<F>, &mut Vec<Matrix<F>>) -> Matrix<F> + 'a>;

struct TrainingPass<'a, F: Fused> {
    layers: &'a [Matrix<F>],
    statistics: &'a mut [Option<Matrix<F>>],
    given: &'a Input<F>,
    momentum: f32,
    dropout: &'a mut Generator,
}

impl<'a, F: Fused> TrainingPass<'a, F> {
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
        let (layers, batch) = (self.layers, &self.given.batch);
        match *stage {
            Stage::Hidden { layer, has_dropout } => {
                let dropout = has_dropout.then(|| self.dropout.next_u32());
                let (output, state) =
                    F::hidden(&input, &layers[layer], self.running(layer), dropout);
                (
                    output,
                    of_layer(move |gradient| {
                        F::hidden_backward(&input, &layers[layer], state, gradient)
                    }),
                )
            }
            Stage::Pooled { layer } => {
                let (output, state) = F::pooled(&input, &layers[layer], self.running(layer), batch);
                (
                    output,
                    of_layer(move |gradient| {
                        F::pooled_backward(&input, &layers[layer], batch, state, gradient)
                    }),
                )
            }
            Stage::Colour => (
                self.given.with_colours(input),
                Box::new(|gradient, _| gradient.narrow(1, 0, 3)),
            ),
            Stage::Output { layer } => {
                let output = F::affine(&input, &F::fold(&layers[layer], None), false);
                (
                    output,
                    of_layer(move |gradient| F::affine_backward(&input, &layers[layer], gradient)),
                )
            }
            Stage::Transform {
                ref net,
                orthogonality,
            } => {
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

    fn running(&mut self, layer: usize) -> Running<'_, F> {
        let statistics = self.statistics[layer]
            .as_mut()
            .expect("hidden layers have batch norm");
        Running {
            statistics,
            momentum: self.momentum,
        }
    }
}

fn of_layer<'a, F: Fused>(
    backward: impl FnOnce(Matrix<F>) -> Gradients<F> + 'a,
) -> Backward<'a, F> {
    Box::new(move |gradient, layers| {
        let Gradients { input, weights } = backward(gradient);
        layers.push(weights);
        input
    })
}

pub(super) struct Predictor<'a, F: Fused> {
    stages: &'a [Stage],
    layers: Vec<F::Folded>,
}

impl<F: Fused> Predictor<'_, F> {
    /// A score for each ball and class, before the softmax.
    pub fn scores(&self, given: &Input<F>) -> Matrix<F> {
        self.through(self.stages, given.points.clone(), given)
    }

    fn through(&self, stages: &[Stage], input: Matrix<F>, given: &Input<F>) -> Matrix<F> {
        let batch = &given.batch;
        stages.iter().fold(input, |input, stage| match *stage {
            Stage::Hidden { layer, .. } => F::affine(&input, &self.layers[layer], true),
            Stage::Pooled { layer } => F::affine_pooled(&input, &self.layers[layer], batch),
            Stage::Colour => given.with_colours(input),
            Stage::Output { layer } => F::affine(&input, &self.layers[layer], false),
            Stage::Transform { ref net, .. } => {
                F::transform(&input, &self.through(net, input.clone(), given), batch)
            }
        })
    }
}
