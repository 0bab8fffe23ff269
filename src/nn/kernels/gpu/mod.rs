//! The networks' operations as CubeCL kernels, which run on CUDA and on wgpu. A cube is a thread block.
//!
//! Prediction fills a GPU with one network, and goes through [`Fused`]. A training batch of 128 balls does not, so the
//! kernels for training take a whole [`stack`] of networks at once.

// A kernel takes each of its arrays and sizes as an argument.
#![allow(clippy::too_many_arguments)]

pub mod affine;
#[cfg(feature = "cuda")]
pub mod cuda;
pub mod elementwise;
mod faults;
pub mod hidden;
pub mod matmul;
mod maxima;
mod norm;
mod points;
pub mod pooled;
pub mod stack;
pub mod tensors;
mod tile;
pub mod training;
pub mod transform;
#[cfg(feature = "wgpu")]
pub mod wgpu;

use std::sync::Arc;

use burn_cubecl::CubeRuntime;

use self::matmul::{Epilogue, Factor, Product};
use self::tensors::{BallRows, Gpu, GpuMatrix};
use super::batch::Batch;
use super::fused::Fused;
use super::layers::BurnLayers;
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

    fn gather(scene: &Self::Scene, batch: &Batch<Self>) -> Matrix<Self> {
        scene.gather(batch).matrix()
    }

    fn look_up(scene: &Self::Scene, batch: &Batch<Self>, table: &Matrix<Self>) -> Matrix<Self> {
        scene.look_up(batch, &GpuMatrix::of(table)).matrix()
    }

    fn fold(layer: &Matrix<Self>, statistics: Option<&Matrix<Self>>) -> GpuMatrix<R> {
        let layer = GpuMatrix::of(layer);
        match statistics {
            Some(statistics) => elementwise::fold(&layer, &GpuMatrix::of(statistics)),
            None => layer,
        }
    }

    fn affine(input: &Matrix<Self>, layer: &GpuMatrix<R>, relu: bool) -> Matrix<Self> {
        let input = GpuMatrix::of(input);
        let output = input.empty(input.rows, layer.columns);
        let product = Product {
            epilogue: if relu {
                Epilogue::BiasAndRelu
            } else {
                Epilogue::Bias
            },
            ..Product::new(1, [input.rows, input.columns, layer.columns])
        };
        product.launch(
            Factor::whole(&input),
            Factor::whole(layer),
            Factor::whole(&output),
        );
        output.matrix()
    }

    fn affine_pooled(
        input: &Matrix<Self>,
        layer: &GpuMatrix<R>,
        batch: &Batch<Self>,
    ) -> Matrix<Self> {
        let (input, rows) = (GpuMatrix::of(input), BallRows::of(batch));
        maxima::launch(&input, Factor::whole(layer), layer.columns, &rows).matrix()
    }

    fn transform(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &Batch<Self>,
    ) -> Matrix<Self> {
        let [input, matrices] = [input, matrices].map(GpuMatrix::of);
        transform::apply(&input, &matrices, &BallRows::of(batch), false).matrix()
    }
}
