//! The fused operations from which the PointNets are made.
//!
//! A layer is one matrix with a column for each output: a row of weights for each input, then the scale and the
//! shift of its batch norm, or else its bias. So each layer has one gradient and takes one step of Adam.

use std::sync::Arc;

use burn::prelude::*;

use super::batch::Batch;
use super::layers::Layers;
use super::noise::Augmentation;
use super::tensor::{Matrix, read};
use crate::algorithms::geometry::Balls;
use crate::nn::{DeviceError, Prediction};

/// What batch norm adds to a variance, as in PointNet's original code.
pub const NORM_EPSILON: f32 = 1e-3;

/// The statistics that a batch norm keeps for prediction.
pub struct RunningStats<'a, B: Backend> {
    /// A row of means and a row of variances.
    pub statistics: &'a mut Matrix<B>,
    /// The weight of this batch in them.
    pub momentum: f32,
}

/// The gradients of the loss with respect to the two operands of an operation.
pub struct Gradients<B: Backend> {
    pub input: Matrix<B>,
    /// For the layer, or for the matrices of a transform.
    pub weights: Matrix<B>,
}

/// The output of an operation in training, and its backward pass, which takes the gradient of that output.
pub type Forward<'a, B> = (Matrix<B>, Box<dyn FnOnce(Matrix<B>) -> Gradients<B> + 'a>);

/// A burn back end that has the fused operations of prediction. `reference.rs` defines them, and the others must agree.
pub trait Fused: Backend {
    /// Its layers for image encoders.
    type Layers: Layers<Device = Self::Device>;
    /// A cloud and its balls, where [`Fused::gather`] can read them.
    type Scene: Send + Sync;
    /// Weights and a bias, laid out for [`Fused::affine`].
    type Folded: Send + Sync;

    /// Whether kernels run on the calling thread, so that batches can be predicted in parallel.
    const RUNS_ON_CALLER: bool = false;

    /// How many balls of the default size to predict at once.
    fn prediction_batch(device: &Self::Device) -> usize;

    /// Does `work`, and turns any failure of the device into an error.
    fn guarded<T>(work: impl FnOnce() -> Result<T, DeviceError>) -> Result<T, DeviceError> {
        work()
    }

    /// Puts a cloud and its balls on the device.
    fn scene(balls: &Arc<Balls>, device: &Self::Device) -> Self::Scene;

    /// The points of each ball relative to its centre.
    fn gather(scene: &Self::Scene, batch: &Batch<Self>) -> Matrix<Self>;

    /// For the points of each ball, their rows of `table`, which has a row for each point of the cloud.
    fn look_up(scene: &Self::Scene, batch: &Batch<Self>, table: &Matrix<Self>) -> Matrix<Self>;

    /// A layer as weights and a bias. With running `statistics`, its batch norm is folded into them.
    fn fold(layer: &Matrix<Self>, statistics: Option<&Matrix<Self>>) -> Self::Folded;

    /// `input` times the weights, plus the bias, and then ReLU if `relu`.
    fn affine(input: &Matrix<Self>, layer: &Self::Folded, relu: bool) -> Matrix<Self>;

    /// [`Fused::affine`] with ReLU, and then the maximum over each ball.
    fn affine_pooled(
        input: &Matrix<Self>,
        layer: &Self::Folded,
        batch: &Batch<Self>,
    ) -> Matrix<Self>;

    /// Two layers of [`Fused::affine`] with ReLU, and then [`Fused::affine_pooled`]. Every max pool of the networks follows two.
    fn tower(
        input: &Matrix<Self>,
        layers: [&Self::Folded; 3],
        batch: &Batch<Self>,
    ) -> Matrix<Self> {
        layer_by_layer::<Self>(input, layers, batch)
    }

    /// The points of each ball times that ball's square matrix, which is one row of `matrices`.
    fn transform(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &Batch<Self>,
    ) -> Matrix<Self>;

    /// A prediction for each row of each matrix of `scores`.
    fn predictions(
        scores: impl Iterator<Item = Matrix<Self>>,
    ) -> Result<Vec<Prediction>, DeviceError> {
        let mut predictions = Vec::new();
        for scores in scores {
            let [_, classes] = scores.dims();
            predictions.extend(read(scores)?.chunks(classes).map(Prediction::from_scores));
        }
        Ok(predictions)
    }
}

/// [`Fused::tower`] without a kernel of its own.
pub fn layer_by_layer<F: Fused>(
    input: &Matrix<F>,
    [first, second, last]: [&F::Folded; 3],
    batch: &Batch<F>,
) -> Matrix<F> {
    let hidden = F::affine(&F::affine(input, first, true), second, true);
    F::affine_pooled(&hidden, last, batch)
}

/// The operations that train one network at a time. A GPU has its own, which train several.
///
/// Each `…_backward` takes the operands of its operation, and the gradient of the output.
pub trait Differentiable: Fused {
    /// [`Fused::gather`], augmented.
    fn augmented(
        scene: &Self::Scene,
        batch: &Batch<Self>,
        augmentation: Augmentation,
    ) -> Matrix<Self>;

    /// The gradients of [`Fused::affine`] on a layer with a bias, without ReLU.
    fn affine_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        gradient: Matrix<Self>,
    ) -> Gradients<Self>;

    /// `input` times the weights, batch norm over all rows, ReLU, and dropout if it has a seed.
    fn hidden(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: RunningStats<Self>,
        dropout: Option<u32>,
    ) -> Forward<'static, Self>;

    /// [`Self::hidden`] without dropout, and then the maximum over each ball.
    fn pooled<'a>(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: RunningStats<Self>,
        batch: &'a Batch<Self>,
    ) -> Forward<'a, Self>;

    /// The gradients of [`Fused::transform`], when the loss also has `orthogonality` × ½‖AAᵀ − I‖² for each matrix A.
    fn transform_backward(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &Batch<Self>,
        orthogonality: f32,
        gradient: Matrix<Self>,
    ) -> Gradients<Self>;

    /// The sum of two gradients of one shape.
    fn add(first: Matrix<Self>, second: Matrix<Self>) -> Matrix<Self> {
        first + second
    }

    /// The gradient of the mean cross entropy of softmax(`scores`). Row `step` of `correct` becomes 1 for each ball
    /// whose class is the argmax and 0 for the others.
    fn cross_entropy_backward(
        scores: &Matrix<Self>,
        batch: &Batch<Self>,
        correct: &mut Matrix<Self>,
        step: usize,
    ) -> Matrix<Self>;

    /// One step of Adam. `moments` has the mean gradient above the mean squared gradient, and `rate` includes the
    /// correction of their bias.
    fn adam(
        layer: &mut Matrix<Self>,
        moments: &mut Matrix<Self>,
        gradient: Matrix<Self>,
        rate: f32,
    );
}
