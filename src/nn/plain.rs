//! The definition of each fused operation, in stock burn operations. Gradients come from burn's autodiff.

use std::marker::PhantomData;
use std::sync::Arc;

use burn::backend::Autodiff;
use burn::prelude::*;
use burn::tensor::activation::{log_softmax, relu};

use super::batch::{Batch, indices};
use super::fused::{
    ADAM_EPSILON, Fused, Gradients, MEAN_DECAY, Matrix, NORM_EPSILON, Running, SQUARE_DECAY, matrix,
};
use super::noise::{Augmentation, dropout_factor, jitter_values};
use crate::algorithms::geometry::{BALL_SIZE, Balls};

/// The fused operations on any burn back end. They are slow, and are the oracle for the tuned kernels.
pub struct Plain<B>(PhantomData<B>);

impl<B: Backend> Fused for Plain<B> {
    type Backend = B;
    type Scene = Arc<Balls>;
    type Folded = Matrix<Self>;
    type HiddenState = Option<u32>;
    type PooledState = ();

    const PREDICTION_BATCH: usize = 128;

    fn scene(balls: &Arc<Balls>, _: &B::Device) -> Arc<Balls> {
        Arc::clone(balls)
    }

    fn gather(
        balls: &Arc<Balls>,
        batch: &Batch<B>,
        augmentation: Option<Augmentation>,
    ) -> Matrix<Self> {
        let device = &batch.table().device();
        let cloud = matrix::<B>(balls.points().as_flattened().to_vec(), 3, device);
        let centres: Vec<u32> = (0..batch.balls())
            .flat_map(|ball| batch.rows_of(ball).map(move |_| batch.centre(ball) as u32))
            .collect();
        let points =
            Self::look_up(balls, batch, &cloud) - cloud.select(0, indices(&centres, device));
        let Some(augmentation) = augmentation else {
            return points;
        };
        let rotations = (0..batch.balls())
            .map(|ball| augmentation.turn(ball))
            .flat_map(|(sin, cos)| [cos, sin, 0.0, -sin, cos, 0.0, 0.0, 0.0, 1.0]);
        let values = jitter_values();
        let jitter = (0..batch.rows()).flat_map(|row| augmentation.shift(&values, row));
        transform(points, matrix(rotations.collect(), 9, device), batch)
            + matrix(jitter.collect(), 3, device)
    }

    fn look_up(balls: &Arc<Balls>, batch: &Batch<B>, table: &Matrix<Self>) -> Matrix<Self> {
        let members: Vec<u32> = batch.members(balls).collect();
        table.clone().select(0, indices(&members, &table.device()))
    }

    fn fold(layer: &Matrix<Self>, statistics: Option<&Matrix<Self>>) -> Matrix<Self> {
        let Some(statistics) = statistics else {
            return layer.clone();
        };
        let inputs = layer.dims()[0] - 2;
        let scale = row(layer, inputs) / (row(statistics, 1) + NORM_EPSILON).sqrt();
        let bias = row(layer, inputs + 1) - row(statistics, 0) * scale.clone();
        Tensor::cat(vec![layer.clone().narrow(0, 0, inputs) * scale, bias], 0)
    }

    fn affine(input: &Matrix<Self>, layer: &Matrix<Self>, rectify: bool) -> Matrix<Self> {
        let output = affine(input.clone(), layer.clone());
        if rectify { relu(output) } else { output }
    }

    fn affine_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        differentiate(input, layer, |input, layer| {
            along(affine(input, layer), gradient)
        })
    }

    fn affine_pooled(input: &Matrix<Self>, layer: &Matrix<Self>, batch: &Batch<B>) -> Matrix<Self> {
        pool(Self::affine(input, layer, true), batch)
    }

    fn hidden(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: Running<Self>,
        dropout: Option<u32>,
    ) -> (Matrix<Self>, Option<u32>) {
        let (output, statistics) = hidden(input.clone(), layer.clone(), dropout);
        *running.statistics =
            running.statistics.clone() * (1.0 - running.momentum) + statistics * running.momentum;
        (output, dropout)
    }

    fn hidden_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        dropout: Option<u32>,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        differentiate(input, layer, |input, layer| {
            along(hidden(input, layer, dropout).0, gradient)
        })
    }

    fn pooled(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: Running<Self>,
        batch: &Batch<B>,
    ) -> (Matrix<Self>, ()) {
        (pool(Self::hidden(input, layer, running, None).0, batch), ())
    }

    fn pooled_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        batch: &Batch<B>,
        (): (),
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        differentiate(input, layer, |input, layer| {
            along(pool(hidden(input, layer, None).0, batch), gradient)
        })
    }

    fn transform(input: &Matrix<Self>, matrices: &Matrix<Self>, batch: &Batch<B>) -> Matrix<Self> {
        transform(input.clone(), matrices.clone(), batch)
    }

    fn transform_backward(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &Batch<B>,
        orthogonality: f32,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        let width = input.dims()[1];
        differentiate(input, matrices, |input, matrices| {
            let squares = matrices.clone().reshape([batch.balls(), width, width]);
            let identity = Tensor::<_, 2>::eye(width, &input.device()).unsqueeze();
            let excess = squares.clone().matmul(squares.transpose()) - identity;
            along(transform(input, matrices, batch), gradient)
                + excess.square().sum() * (orthogonality / 2.0)
        })
    }

    fn cross_entropy_backward(
        scores: &Matrix<Self>,
        batch: &Batch<B>,
        hits: &mut Matrix<Self>,
        step: usize,
    ) -> Matrix<Self> {
        let classes: Vec<u32> = (0..batch.balls())
            .map(|ball| batch.class(ball) as u32)
            .collect();
        let classes = indices::<B>(&classes, &scores.device()).unsqueeze_dim::<2>(1);
        let correct = scores.clone().argmax(1).equal(classes.clone()).float();
        *hits = hits
            .clone()
            .slice_assign([step..step + 1, 0..batch.balls()], correct.transpose());

        let scores = Tensor::<Autodiff<B>, 2>::from_inner(scores.clone()).require_grad();
        let loss = -log_softmax(scores.clone(), 1)
            .gather(1, Tensor::from_inner(classes))
            .mean();
        scores
            .grad(&loss.backward())
            .expect("the loss depends on the scores")
    }

    fn adam(
        layer: &mut Matrix<Self>,
        moments: &mut Matrix<Self>,
        gradient: Matrix<Self>,
        rate: f32,
    ) {
        let rows = layer.dims()[0];
        let mean =
            moments.clone().narrow(0, 0, rows) * MEAN_DECAY + gradient.clone() * (1.0 - MEAN_DECAY);
        let square = moments.clone().narrow(0, rows, rows) * SQUARE_DECAY
            + gradient.square() * (1.0 - SQUARE_DECAY);
        *layer = layer.clone() - mean.clone() * rate / (square.clone().sqrt() + ADAM_EPSILON);
        *moments = Tensor::cat(vec![mean, square], 0);
    }
}

fn row<B: Backend>(matrix: &Tensor<B, 2>, index: usize) -> Tensor<B, 2> {
    matrix.clone().narrow(0, index, 1)
}

fn affine<B: Backend>(input: Tensor<B, 2>, layer: Tensor<B, 2>) -> Tensor<B, 2> {
    let inputs = input.dims()[1];
    input.matmul(layer.clone().narrow(0, 0, inputs)) + row(&layer, inputs)
}

/// The output, and the means and variances of this batch.
fn hidden<B: Backend>(
    input: Tensor<B, 2>,
    layer: Tensor<B, 2>,
    dropout: Option<u32>,
) -> (Tensor<B, 2>, Tensor<B, 2>) {
    let inputs = input.dims()[1];
    let product = input.matmul(layer.clone().narrow(0, 0, inputs));
    let mean = product.clone().mean_dim(0);
    let centred = product - mean.clone();
    let variance = centred.clone().square().mean_dim(0);
    let normalised = centred / (variance.clone() + NORM_EPSILON).sqrt();
    let mut output = relu(normalised * row(&layer, inputs) + row(&layer, inputs + 1));
    if let Some(seed) = dropout {
        let [rows, columns] = output.dims();
        let factors = (0..rows * columns).map(|unit| dropout_factor(seed, unit));
        output = output * matrix(factors.collect(), columns, &layer.device());
    }
    (output, Tensor::cat(vec![mean, variance], 0))
}

/// Balls × points × columns, with the last point of a small ball repeated.
fn padded<B: Backend>(points: Tensor<B, 2>, batch: &Batch<impl Backend>) -> Tensor<B, 3> {
    let rows: Vec<u32> = (0..batch.balls())
        .map(|ball| batch.rows_of(ball))
        .flat_map(|rows| {
            (0..BALL_SIZE).map(move |slot| (rows.start + slot).min(rows.end - 1) as u32)
        })
        .collect();
    let (rows, columns) = (indices(&rows, &points.device()), points.dims()[1]);
    points
        .select(0, rows)
        .reshape([batch.balls(), BALL_SIZE, columns])
}

fn pool<B: Backend>(points: Tensor<B, 2>, batch: &Batch<impl Backend>) -> Tensor<B, 2> {
    padded(points, batch).max_dim(1).squeeze_dim(1)
}

fn transform<B: Backend>(
    points: Tensor<B, 2>,
    matrices: Tensor<B, 2>,
    batch: &Batch<impl Backend>,
) -> Tensor<B, 2> {
    let width = points.dims()[1];
    let real: Vec<u32> = (0..batch.balls())
        .flat_map(|ball| {
            (0..batch.rows_of(ball).len()).map(move |slot| (ball * BALL_SIZE + slot) as u32)
        })
        .collect();
    let real = indices(&real, &points.device());
    let transformed = padded(points, batch).matmul(matrices.reshape([batch.balls(), width, width]));
    transformed
        .reshape([batch.balls() * BALL_SIZE, width])
        .select(0, real)
}

/// A loss whose gradient in `output` is `gradient`.
fn along<B: Backend>(
    output: Tensor<Autodiff<B>, 2>,
    gradient: Tensor<B, 2>,
) -> Tensor<Autodiff<B>, 1> {
    (output * Tensor::from_inner(gradient)).sum()
}

fn differentiate<B: Backend>(
    input: &Tensor<B, 2>,
    weights: &Tensor<B, 2>,
    loss: impl FnOnce(Tensor<Autodiff<B>, 2>, Tensor<Autodiff<B>, 2>) -> Tensor<Autodiff<B>, 1>,
) -> Gradients<Plain<B>> {
    let leaves = [input, weights].map(|leaf| Tensor::from_inner(leaf.clone()).require_grad());
    let gradients = loss(leaves[0].clone(), leaves[1].clone()).backward();
    let [input, weights] = leaves.map(|leaf| {
        leaf.grad(&gradients)
            .expect("the loss depends on both operands")
    });
    Gradients { input, weights }
}
