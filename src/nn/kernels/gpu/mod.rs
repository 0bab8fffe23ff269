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
mod matmul;
mod maxima;
mod norm;
mod points;
pub mod pooled;
pub mod product;
mod softmax;
pub mod stack;
pub mod tensor_cores;
pub mod tensors;
mod tile;
pub mod training;
pub mod transform;
#[cfg(feature = "wgpu")]
pub mod wgpu;

use std::sync::{Arc, OnceLock};

use burn_cubecl::CubeRuntime;

use self::product::{Epilogue, Factor, Product};
use self::tensor_cores::tower::{self, Packed};
use self::tensors::{BallRows, Gpu, GpuMatrix, largest_buffer};
use super::batch::Batch;
use super::fused::{Fused, layer_by_layer};
use super::layers::BurnLayers;
use super::tensor::Matrix;
use crate::algorithms::geometry::Balls;
use crate::nn::{DeviceError, Prediction};

/// Weights and a bias.
pub struct Folded<R: CubeRuntime> {
    matrix: GpuMatrix<R>,
    packed: OnceLock<Packed<R>>,
}

impl<R: CubeRuntime> Folded<R> {
    fn packed(&self) -> &Packed<R> {
        let shape = [self.matrix.rows - 1, self.matrix.columns];
        self.packed
            .get_or_init(|| Packed::new(&Factor::whole(&self.matrix), shape, 1, false))
    }
}

impl<R: CubeRuntime> Fused for Gpu<R> {
    type Layers = BurnLayers<Self>;
    type Scene = points::Scene<R>;
    type Folded = Folded<R>;

    fn prediction_batch(device: &R::Device) -> usize {
        if tensor_cores::are_usable(&R::client(device)) && largest_buffer::<R>(device) > 4 << 30 {
            16_384
        } else {
            // The largest activation stays under the 128 MB that every wgpu device can bind.
            4096
        }
    }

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

    fn fold(layer: &Matrix<Self>, statistics: Option<&Matrix<Self>>) -> Folded<R> {
        let layer = GpuMatrix::of(layer);
        let matrix = match statistics {
            Some(statistics) => elementwise::fold(&layer, &GpuMatrix::of(statistics)),
            None => layer,
        };
        Folded {
            matrix,
            packed: OnceLock::new(),
        }
    }

    fn affine(input: &Matrix<Self>, layer: &Folded<R>, relu: bool) -> Matrix<Self> {
        let (input, layer) = (GpuMatrix::of(input), &layer.matrix);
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

    fn affine_pooled(input: &Matrix<Self>, layer: &Folded<R>, batch: &Batch<Self>) -> Matrix<Self> {
        let (input, rows) = (GpuMatrix::of(input), BallRows::of(batch));
        maxima::launch(
            &input,
            Factor::whole(&layer.matrix),
            layer.matrix.columns,
            &rows,
        )
        .matrix()
    }

    fn tower(input: &Matrix<Self>, layers: [&Folded<R>; 3], batch: &Batch<Self>) -> Matrix<Self> {
        let points = GpuMatrix::of(input);
        if !tensor_cores::are_usable(points.client()) {
            return layer_by_layer::<Self>(input, layers, batch);
        }
        let [first, second, last] = layers.map(Folded::packed);
        tower::launch(&points, Some([first, second]), last, &BallRows::of(batch)).matrix()
    }

    fn transform(input: &Matrix<Self>, matrices: &Matrix<Self>, _: &Batch<Self>) -> Matrix<Self> {
        let [input, matrices] = [input, matrices].map(GpuMatrix::of);
        transform::apply(&input, &matrices, false).matrix()
    }

    fn predictions(
        scores: impl Iterator<Item = Matrix<Self>>,
    ) -> Result<Vec<Prediction>, DeviceError> {
        softmax::predictions(scores.map(|scores| GpuMatrix::of(&scores)))
    }
}
