//! The fused operations as CubeCL kernels, which run on CUDA and on wgpu. A cube is a thread block.
//!
//! A batch of 128 balls is bound by launches and not by arithmetic. So a layer takes a handful of launches, a step
//! sends one small table to the device, and nothing comes back before the end of the epoch.

// A kernel takes each of its arrays and sizes as an argument.
#![allow(clippy::too_many_arguments)]

#[cfg(feature = "cuda")]
pub mod cuda;
mod elementwise;
mod faults;
mod hidden;
mod matmul;
mod norm;
mod points;
mod pooled;
mod tensors;
mod tile;
#[cfg(feature = "wgpu")]
pub mod wgpu;

use std::sync::Arc;

use burn_cubecl::CubeRuntime;

use self::matmul::Epilogue;
use self::tensors::{Gpu, GpuMatrix, cubes_for, line_dim, table};
use super::batch::Batch;
use super::fused::{Forward, Fused, Gradients, RunningStats};
use super::layers::BurnLayers;
use super::noise::Augmentation;
use super::tensor::Matrix;
use crate::algorithms::geometry::Balls;
use crate::nn::DeviceError;

impl<R: CubeRuntime> Fused for Gpu<R> {
    type Layers = BurnLayers<Self>;
    type Scene = points::Scene<R>;
    type Folded = GpuMatrix<R>;

    // The largest activation stays under the 128 MB that every wgpu device can bind.
    const PREDICTION_BATCH: usize = 4096;

    fn guarded<T>(work: impl FnOnce() -> Result<T, DeviceError>) -> Result<T, DeviceError> {
        faults::guarded(work)
    }

    fn scene(balls: &Arc<Balls>, device: &R::Device) -> Self::Scene {
        points::Scene::new(balls, device)
    }

    fn gather(
        scene: &Self::Scene,
        batch: &Batch<Self>,
        augmentation: Option<Augmentation>,
    ) -> Matrix<Self> {
        scene.gather(batch, augmentation).matrix()
    }

    fn look_up(scene: &Self::Scene, batch: &Batch<Self>, table: &Matrix<Self>) -> Matrix<Self> {
        scene.look_up(batch, &GpuMatrix::of(table)).matrix()
    }

    fn fold(layer: &Matrix<Self>, statistics: Option<&Matrix<Self>>) -> GpuMatrix<R> {
        let layer = GpuMatrix::of(layer);
        let Some(statistics) = statistics.map(GpuMatrix::of) else {
            return layer;
        };
        let folded = layer.empty(layer.rows - 1, layer.columns);
        elementwise::fold::launch(
            layer.client(),
            cubes_for(folded.count()),
            line_dim(),
            layer.array(),
            statistics.array(),
            folded.array(),
            layer.columns,
        );
        folded
    }

    fn affine(input: &Matrix<Self>, layer: &GpuMatrix<R>, relu: bool) -> Matrix<Self> {
        let epilogue = if relu {
            Epilogue::BiasAndRelu
        } else {
            Epilogue::Bias
        };
        matmul::forward(&GpuMatrix::of(input), layer, epilogue).matrix()
    }

    fn affine_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        let [input, layer, gradient] = [input, layer, &gradient].map(GpuMatrix::of);
        let layer_grad = layer.empty(layer.rows, layer.columns);
        matmul::sum_rows(&gradient, &layer_grad, input.columns * layer.columns);
        matmul::backward(&input, &layer, &gradient, layer_grad)
    }

    fn affine_pooled(
        input: &Matrix<Self>,
        layer: &GpuMatrix<R>,
        batch: &Batch<Self>,
    ) -> Matrix<Self> {
        matmul::pooled(&GpuMatrix::of(input), layer, batch).matrix()
    }

    fn hidden(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: RunningStats<Self>,
        dropout: Option<u32>,
    ) -> Forward<'static, Self> {
        hidden::forward(GpuMatrix::of(input), GpuMatrix::of(layer), running, dropout)
    }

    fn pooled<'a>(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: RunningStats<Self>,
        batch: &'a Batch<Self>,
    ) -> Forward<'a, Self> {
        pooled::forward(GpuMatrix::of(input), GpuMatrix::of(layer), running, batch)
    }

    fn transform(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &Batch<Self>,
    ) -> Matrix<Self> {
        points::transform(
            &GpuMatrix::of(input),
            &GpuMatrix::of(matrices),
            batch,
            false,
        )
        .matrix()
    }

    fn transform_backward(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &Batch<Self>,
        orthogonality: f32,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        let [input, matrices, gradient] = [input, matrices, &gradient].map(GpuMatrix::of);
        points::transform_backward(&input, &matrices, batch, orthogonality, &gradient)
    }

    fn add(first: Matrix<Self>, second: Matrix<Self>) -> Matrix<Self> {
        let [first, second] = [&first, &second].map(GpuMatrix::of);
        let sum = first.empty(first.rows, first.columns);
        elementwise::add::launch(
            sum.client(),
            cubes_for(sum.count()),
            line_dim(),
            first.array(),
            second.array(),
            sum.array(),
        );
        sum.matrix()
    }

    fn cross_entropy_backward(
        scores: &Matrix<Self>,
        batch: &Batch<Self>,
        correct: &mut Matrix<Self>,
        step: usize,
    ) -> Matrix<Self> {
        let (scores, correct) = (GpuMatrix::of(scores), GpuMatrix::edit(correct));
        let (balls, classes) = (scores.rows, scores.columns);
        let gradient = scores.empty(balls, classes);
        elementwise::cross_entropy_backward::launch(
            scores.client(),
            cubes_for(balls),
            line_dim(),
            scores.array(),
            table(batch),
            gradient.array(),
            correct.array(),
            balls,
            classes,
            step,
        );
        gradient.matrix()
    }

    fn adam(
        layer: &mut Matrix<Self>,
        moments: &mut Matrix<Self>,
        gradient: Matrix<Self>,
        rate: f32,
    ) {
        let (layer, moments, gradient) = (
            GpuMatrix::edit(layer),
            GpuMatrix::edit(moments),
            GpuMatrix::of(&gradient),
        );
        elementwise::adam::launch(
            layer.client(),
            cubes_for(layer.count()),
            line_dim(),
            layer.array(),
            moments.array(),
            gradient.array(),
            rate,
        );
    }
}
