//! The definition of each fused operation in stock burn operations, with gradients from autodiff. It is slow, and is
//! the test oracle for the tuned kernels.

use std::sync::Arc;

use burn::backend::Autodiff;
use burn::prelude::*;
use burn::tensor::activation::{log_softmax, relu};
use burn_flex::{Flex, FlexDevice};

use super::adam;
use super::batch::{self, indices};
use super::fused::{Differentiable, Forward, Fused, Gradients, NORM_EPSILON, RunningStats};
use super::layers::BurnLayers;
use super::noise::{Augmentation, dropout_factor, jitter_values};
use super::tensor::matrix;
use crate::algorithms::geometry::Balls;

pub type Reference = Autodiff<Flex>;
type Matrix = Tensor<Reference, 2>;
type Batch = batch::Batch<Reference>;

impl Fused for Reference {
    type Layers = BurnLayers<Self>;
    type Scene = Arc<Balls>;
    type Folded = Matrix;

    fn prediction_batch(_: &Self::Device) -> usize {
        128
    }

    fn scene(balls: &Arc<Balls>, _: &FlexDevice) -> Arc<Balls> {
        Arc::clone(balls)
    }

    fn gather(balls: &Arc<Balls>, batch: &Batch) -> Matrix {
        let cloud = matrix(balls.points().as_flattened().to_vec(), 3, &FlexDevice);
        let centres = (0..batch.balls())
            .flat_map(|ball| batch.rows_of(ball).map(move |_| batch.centre(ball)));
        Self::look_up(balls, batch, &cloud) - select(cloud, centres)
    }

    fn look_up(balls: &Arc<Balls>, batch: &Batch, table: &Matrix) -> Matrix {
        let members = batch.members(balls).map(|point| point as usize);
        select(table.clone(), members)
    }

    fn fold(layer: &Matrix, statistics: Option<&Matrix>) -> Matrix {
        let Some(statistics) = statistics else {
            return layer.clone();
        };
        let inputs = layer.dims()[0] - 2;
        let scale = row(layer, inputs) / (row(statistics, 1) + NORM_EPSILON).sqrt();
        let bias = row(layer, inputs + 1) - row(statistics, 0) * scale.clone();
        Tensor::cat(vec![layer.clone().narrow(0, 0, inputs) * scale, bias], 0)
    }

    fn affine(input: &Matrix, layer: &Matrix, has_relu: bool) -> Matrix {
        let output = product(input, layer) + row(layer, input.dims()[1]);
        if has_relu { relu(output) } else { output }
    }

    fn affine_pooled(input: &Matrix, layer: &Matrix, batch: &Batch) -> Matrix {
        pool(Self::affine(input, layer, true), batch)
    }

    fn transform(input: &Matrix, matrices: &Matrix, batch: &Batch) -> Matrix {
        let (balls, width) = (batch.balls(), input.dims()[1]);
        let matrices = matrices.clone().reshape([balls, width, width]);
        let output = padded(input.clone(), batch).matmul(matrices);
        let real = |ball| (ball * batch.slots()..).take(batch.rows_of(ball).len());
        select(output.flatten(0, 1), (0..balls).flat_map(real))
    }
}

impl Differentiable for Reference {
    fn augmented(balls: &Arc<Balls>, batch: &Batch, augmentation: Augmentation) -> Matrix {
        let points = Self::gather(balls, batch);
        let rotations = (0..batch.balls())
            .map(|ball| augmentation.sin_cos(ball))
            .flat_map(|(sin, cos)| [cos, sin, 0.0, -sin, cos, 0.0, 0.0, 0.0, 1.0]);
        let values = jitter_values();
        let jitter = (0..batch.rows()).flat_map(|row| augmentation.shift(&values, row));
        Self::transform(&points, &matrix(rotations.collect(), 9, &FlexDevice), batch)
            + matrix(jitter.collect(), 3, &FlexDevice)
    }

    fn affine_backward(input: &Matrix, layer: &Matrix, gradient: Matrix) -> Gradients<Self> {
        differentiate(input, layer, |input, layer| {
            (Self::affine(input, layer, false) * gradient).sum()
        })
    }

    fn hidden(
        input: &Matrix,
        layer: &Matrix,
        running: RunningStats<Self>,
        dropout: Option<u32>,
    ) -> Forward<'static, Self> {
        train(input, layer, running, move |output| {
            let Some(seed) = dropout else { return output };
            let [rows, columns] = output.dims();
            let factors = (0..rows * columns).map(|unit| dropout_factor(seed, unit));
            output * matrix(factors.collect(), columns, &FlexDevice)
        })
    }

    fn pooled<'a>(
        input: &Matrix,
        layer: &Matrix,
        running: RunningStats<Self>,
        batch: &'a Batch,
    ) -> Forward<'a, Self> {
        train(input, layer, running, move |output| pool(output, batch))
    }

    fn transform_backward(
        input: &Matrix,
        matrices: &Matrix,
        batch: &Batch,
        orthogonality: f32,
        gradient: Matrix,
    ) -> Gradients<Self> {
        let width = input.dims()[1];
        differentiate(input, matrices, |input, matrices| {
            let squares = matrices.clone().reshape([batch.balls(), width, width]);
            let identity = Matrix::eye(width, &FlexDevice).unsqueeze();
            let residual = squares.clone().matmul(squares.transpose()) - identity;
            (Self::transform(input, matrices, batch) * gradient).sum()
                + residual.square().sum() * (orthogonality / 2.0)
        })
    }

    fn cross_entropy_backward(
        scores: &Matrix,
        batch: &Batch,
        correct: &mut Matrix,
        step: usize,
    ) -> Matrix {
        let classes = Vec::from_iter((0..batch.balls()).map(|ball| batch.class(ball) as u32));
        let classes = indices::<Self>(&classes, &FlexDevice).unsqueeze_dim::<2>(1);
        let is_correct = scores.clone().argmax(1).equal(classes.clone()).float();
        let cells = [step..step + 1, 0..batch.balls()];
        *correct = correct.clone().slice_assign(cells, is_correct.transpose());

        let scores = scores.clone().detach().require_grad();
        let loss = -log_softmax(scores.clone(), 1).gather(1, classes).mean();
        Tensor::from_inner(scores.grad(&loss.backward()).unwrap())
    }

    fn adam(layer: &mut Matrix, moments: &mut Matrix, gradient: Matrix, rate: f32) {
        let mut halves = moments.clone().chunk(2, 0).try_into().unwrap();
        *layer = layer.clone() - adam::step(&mut halves, gradient, rate);
        *moments = Tensor::cat(halves.to_vec(), 0);
    }
}

fn row(matrix: &Matrix, index: usize) -> Matrix {
    matrix.clone().narrow(0, index, 1)
}

fn select(matrix: Matrix, rows: impl Iterator<Item = usize>) -> Matrix {
    let rows = Vec::from_iter(rows.map(|row| row as u32));
    matrix.select(0, indices(&rows, &FlexDevice))
}

/// `input` times the weights of `layer`.
fn product(input: &Matrix, layer: &Matrix) -> Matrix {
    let weights = layer.clone().narrow(0, 0, input.dims()[1]);
    input.clone().matmul(weights)
}

/// A layer with batch norm and ReLU: its output, and the means and variances of this batch.
fn hidden(input: &Matrix, layer: &Matrix) -> (Matrix, Matrix) {
    let (inputs, product) = (input.dims()[1], product(input, layer));
    let mean = product.clone().mean_dim(0);
    let centred = product - mean.clone();
    let variance = centred.clone().square().mean_dim(0);
    let normalised = centred / (variance.clone() + NORM_EPSILON).sqrt();
    let output = relu(normalised * row(layer, inputs) + row(layer, inputs + 1));
    (output, Tensor::cat(vec![mean, variance], 0))
}

/// [`hidden`] in training, followed by `then`.
fn train<'a>(
    input: &Matrix,
    layer: &Matrix,
    running: RunningStats<Reference>,
    then: impl Fn(Matrix) -> Matrix + 'a,
) -> Forward<'a, Reference> {
    let (output, statistics) = hidden(input, layer);
    *running.statistics =
        running.statistics.clone() * (1.0 - running.momentum) + statistics * running.momentum;
    let (output, input, layer) = (then(output), input.clone(), layer.clone());
    let backward = move |gradient: Matrix| {
        differentiate(&input, &layer, |input, layer| {
            (then(hidden(input, layer).0) * gradient).sum()
        })
    };
    (output, Box::new(backward))
}

/// Balls × points × columns, with the last point of a small ball repeated.
fn padded(points: Matrix, batch: &Batch) -> Tensor<Reference, 3> {
    let size = batch.slots();
    let rows = (0..batch.balls())
        .map(|ball| batch.rows_of(ball))
        .flat_map(|rows| (0..size).map(move |slot| (rows.start + slot).min(rows.end - 1)));
    let columns = points.dims()[1];
    select(points, rows).reshape([batch.balls(), size, columns])
}

fn pool(points: Matrix, batch: &Batch) -> Matrix {
    padded(points, batch).max_dim(1).squeeze_dim(1)
}

fn differentiate(
    input: &Matrix,
    weights: &Matrix,
    loss: impl FnOnce(&Matrix, &Matrix) -> Tensor<Reference, 1>,
) -> Gradients<Reference> {
    let leaves = [input, weights].map(|leaf| leaf.clone().detach().require_grad());
    let gradients = loss(&leaves[0], &leaves[1]).backward();
    let [input, weights] = leaves.map(|leaf| Tensor::from_inner(leaf.grad(&gradients).unwrap()));
    Gradients { input, weights }
}
