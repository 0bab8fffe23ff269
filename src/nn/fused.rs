//! The fused operations from which every network is made.
//!
//! A layer is one matrix with a column for each output: a row of weights for each input, then the scale and the
//! shift of its batch norm, or else its bias. So each layer has one gradient and takes one step of Adam.

use std::sync::Arc;

use burn::prelude::*;

use super::DeviceError;
use super::batch::Batch;
use super::noise::Augmentation;
use crate::algorithms::geometry::Balls;

/// What batch norm adds to a variance, as in PointNet's original code.
pub(super) const NORM_EPSILON: f32 = 1e-3;

/// Adam's decay of the mean gradient.
pub(super) const MEAN_DECAY: f32 = 0.9;
/// Adam's decay of the mean squared gradient.
pub(super) const SQUARE_DECAY: f32 = 0.999;
/// What Adam adds to the root of the mean squared gradient.
pub(super) const ADAM_EPSILON: f32 = 1e-8;

/// Adam's `rate` at this `update`, from 1, corrected for its moments' start at zero.
pub(super) fn unbiased(rate: f32, update: usize) -> f32 {
    let filled = |decay: f32| 1.0 - decay.powf(update as f32);
    rate * filled(SQUARE_DECAY).sqrt() / filled(MEAN_DECAY)
}

/// A burn tensor with a row for each point or ball, or a layer.
pub type Matrix<F> = Tensor<<F as Fused>::Backend, 2>;

/// A batch on the back end of `F`.
pub type BatchOn<F> = Batch<<F as Fused>::Backend>;

/// A device of the back end of `F`.
pub type DeviceOf<F> = Device<<F as Fused>::Backend>;

/// The statistics that a batch norm keeps for prediction.
pub struct Running<'a, F: Fused> {
    /// A row of means and a row of variances.
    pub statistics: &'a mut Matrix<F>,
    /// The weight of this batch in them.
    pub momentum: f32,
}

/// The gradients of the loss in the two operands of an operation.
pub struct Gradients<F: Fused> {
    /// In its input.
    pub input: Matrix<F>,
    /// In its layer, or in the matrices of a transform.
    pub weights: Matrix<F>,
}

/// One implementation of the fused operations. [`Plain`](super::Plain) defines them, and the others must agree.
///
/// Each `…_backward` takes what its operation took and returned, and the gradient of the loss in the output.
pub trait Fused: Sized + 'static {
    /// The burn back end that holds the matrices.
    type Backend: Backend;
    /// A cloud and its balls, where [`Fused::gather`] can read them.
    type Scene: Send + Sync;
    /// Weights and a bias, laid out for [`Fused::affine`].
    type Folded: Send + Sync;
    /// What [`Fused::hidden`] keeps for its gradient.
    type HiddenState;
    /// What [`Fused::pooled`] keeps for its gradient.
    type PooledState;

    /// How many balls to predict at once.
    const PREDICTION_BATCH: usize;
    /// Whether the work is done by the threads that ask for it, so that asking from all of them is faster.
    const RUNS_ON_CALLER: bool = false;

    /// Does `work`, and turns any failure of the device into an error.
    fn guarded<T>(work: impl FnOnce() -> Result<T, DeviceError>) -> Result<T, DeviceError> {
        work()
    }

    /// Puts a cloud and its balls on the device.
    fn scene(balls: &Arc<Balls>, device: &DeviceOf<Self>) -> Self::Scene;

    /// The points of each ball as seen from its centre, augmented for training.
    fn gather(
        scene: &Self::Scene,
        batch: &BatchOn<Self>,
        augmentation: Option<Augmentation>,
    ) -> Matrix<Self>;

    /// For the points of each ball, their rows of `table`, which has a row for each point of the cloud.
    fn look_up(scene: &Self::Scene, batch: &BatchOn<Self>, table: &Matrix<Self>) -> Matrix<Self>;

    /// A layer as weights and a bias. With running `statistics`, its batch norm is folded into them.
    fn fold(layer: &Matrix<Self>, statistics: Option<&Matrix<Self>>) -> Self::Folded;

    /// `input` times the weights, plus the bias, and then ReLU if `rectify`.
    fn affine(input: &Matrix<Self>, layer: &Self::Folded, rectify: bool) -> Matrix<Self>;

    /// The gradients of [`Fused::affine`] on a layer with a bias, without ReLU.
    fn affine_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        gradient: Matrix<Self>,
    ) -> Gradients<Self>;

    /// [`Fused::affine`] with ReLU, and then the maximum over each ball.
    fn affine_pooled(
        input: &Matrix<Self>,
        layer: &Self::Folded,
        batch: &BatchOn<Self>,
    ) -> Matrix<Self>;

    /// `input` times the weights, batch norm over all rows, ReLU, and dropout if it has a seed.
    fn hidden(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: Running<Self>,
        dropout: Option<u32>,
    ) -> (Matrix<Self>, Self::HiddenState);

    /// The gradients of [`Fused::hidden`].
    fn hidden_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        state: Self::HiddenState,
        gradient: Matrix<Self>,
    ) -> Gradients<Self>;

    /// [`Fused::hidden`] without dropout, and then the maximum over each ball.
    fn pooled(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: Running<Self>,
        batch: &BatchOn<Self>,
    ) -> (Matrix<Self>, Self::PooledState);

    /// The gradients of [`Fused::pooled`].
    fn pooled_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        batch: &BatchOn<Self>,
        state: Self::PooledState,
        gradient: Matrix<Self>,
    ) -> Gradients<Self>;

    /// The points of each ball times that ball's square matrix, which is one row of `matrices`.
    fn transform(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &BatchOn<Self>,
    ) -> Matrix<Self>;

    /// The gradients of [`Fused::transform`], when the loss also has `orthogonality` × ½‖AAᵀ − I‖² for each matrix A.
    fn transform_backward(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &BatchOn<Self>,
        orthogonality: f32,
        gradient: Matrix<Self>,
    ) -> Gradients<Self>;

    /// The sum of two gradients of one shape.
    fn add(first: Matrix<Self>, second: Matrix<Self>) -> Matrix<Self> {
        first + second
    }

    /// The gradient of the mean cross entropy of softmax(`scores`). Row `step` of `hits` becomes 1 for each ball whose
    /// class has the first best score and 0 for the others, so that an epoch needs one read from the device.
    fn cross_entropy_backward(
        scores: &Matrix<Self>,
        batch: &BatchOn<Self>,
        hits: &mut Matrix<Self>,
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

/// Puts a matrix on a device. It travels flat, because a GPU would pad its rows.
pub(super) fn matrix<B: Backend>(
    values: Vec<f32>,
    columns: usize,
    device: &B::Device,
) -> Tensor<B, 2> {
    let count = values.len();
    Tensor::<B, 1>::from_data(TensorData::new(values, [count]), device)
        .reshape([count / columns, columns])
}

/// Waits for a matrix, and reads it row by row.
pub(super) fn read<B: Backend>(matrix: Tensor<B, 2>) -> Result<Vec<f32>, DeviceError> {
    let data = matrix
        .flatten::<1>(0, 1)
        .try_into_data()
        .map_err(DeviceError::from_failure)?;
    Ok(data.iter().collect())
}
