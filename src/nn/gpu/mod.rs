//! The fused operations as CubeCL kernels, which run on CUDA and on wgpu.
//!
//! A batch of 128 balls is bound by launches and not by arithmetic. So a layer takes a handful of launches, a step
//! sends one small table to the device, and nothing comes back before the end of the epoch.

// A kernel takes each of its arrays and sizes as an argument.
#![allow(clippy::too_many_arguments)]

#[cfg(feature = "cuda")]
pub mod cuda;
mod faults;
mod hidden;
mod learning;
mod norm;
mod points;
mod pooled;
mod product;
mod tensors;
mod tile;
#[cfg(feature = "wgpu")]
pub mod wgpu;

use std::marker::PhantomData;
use std::sync::Arc;

use burn_cubecl::{CubeBackend, CubeRuntime};

use self::product::Finish;
use self::tensors::{Flat, cover, line, table};
use super::DeviceError;
use super::fused::{BatchOn, Fused, Gradients, Matrix, Running, matrix, read};
use super::noise::Augmentation;
use crate::algorithms::geometry::Balls;

type Cube<R> = CubeBackend<R, f32, i32, u32>;

/// Tuned kernels on the tensors of burn's back end for the runtime `R`.
pub struct Gpu<R>(PhantomData<R>);

impl<R: CubeRuntime> Gpu<R> {
    /// Compiles and runs one kernel, which fails if anything that the device needs is missing.
    fn try_out(device: &R::Device) -> Result<(), DeviceError> {
        faults::guarded(|| {
            read(Self::add(
                matrix(vec![1.0], 1, device),
                matrix(vec![2.0], 1, device),
            ))
            .map(drop)
        })
    }
}

impl<R: CubeRuntime> Fused for Gpu<R> {
    type Backend = Cube<R>;
    type Scene = points::Scene<R>;
    type Folded = Flat<R>;
    type HiddenState = hidden::State<R>;
    type PooledState = pooled::State<R>;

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
        batch: &BatchOn<Self>,
        augmentation: Option<Augmentation>,
    ) -> Matrix<Self> {
        scene.gather(batch, augmentation).matrix()
    }

    fn look_up(scene: &Self::Scene, batch: &BatchOn<Self>, table: &Matrix<Self>) -> Matrix<Self> {
        scene.look_up(batch, &Flat::of(table)).matrix()
    }

    fn fold(layer: &Matrix<Self>, statistics: Option<&Matrix<Self>>) -> Flat<R> {
        let layer = Flat::of(layer);
        let Some(statistics) = statistics.map(Flat::of) else {
            return layer;
        };
        let folded = layer.sibling(layer.rows - 1, layer.columns);
        learning::fold::launch(
            layer.client(),
            cover(folded.count()),
            line(),
            layer.array(),
            statistics.array(),
            folded.array(),
            layer.columns,
        );
        folded
    }

    fn affine(input: &Matrix<Self>, layer: &Flat<R>, rectify: bool) -> Matrix<Self> {
        product::forward(
            &Flat::of(input),
            layer,
            if rectify {
                Finish::BiasAndRelu
            } else {
                Finish::Bias
            },
        )
        .matrix()
    }

    fn affine_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        let [input, layer, gradient] = [input, layer, &gradient].map(Flat::of);
        let in_layer = layer.sibling(layer.rows, layer.columns);
        product::sum_rows(&gradient, &in_layer, input.columns * layer.columns);
        product::backward(&input, &layer, &gradient, in_layer)
    }

    fn affine_pooled(input: &Matrix<Self>, layer: &Flat<R>, batch: &BatchOn<Self>) -> Matrix<Self> {
        product::pooled(&Flat::of(input), layer, batch).matrix()
    }

    fn hidden(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: Running<Self>,
        dropout: Option<u32>,
    ) -> (Matrix<Self>, Self::HiddenState) {
        let state = hidden::forward(&Flat::of(input), &Flat::of(layer), running, dropout);
        (state.output.matrix(), state)
    }

    fn hidden_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        state: Self::HiddenState,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        hidden::backward(
            &Flat::of(input),
            &Flat::of(layer),
            state,
            &Flat::of(&gradient),
        )
    }

    fn pooled(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: Running<Self>,
        batch: &BatchOn<Self>,
    ) -> (Matrix<Self>, Self::PooledState) {
        let state = pooled::forward(&Flat::of(input), &Flat::of(layer), running, batch);
        (state.output.matrix(), state)
    }

    fn pooled_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        batch: &BatchOn<Self>,
        state: Self::PooledState,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        pooled::backward(
            &Flat::of(input),
            &Flat::of(layer),
            batch,
            state,
            &Flat::of(&gradient),
        )
    }

    fn transform(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &BatchOn<Self>,
    ) -> Matrix<Self> {
        points::transform(&Flat::of(input), &Flat::of(matrices), batch, false).matrix()
    }

    fn transform_backward(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &BatchOn<Self>,
        orthogonality: f32,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        let [input, matrices, gradient] = [input, matrices, &gradient].map(Flat::of);
        points::transform_backward(&input, &matrices, batch, orthogonality, &gradient)
    }

    fn add(first: Matrix<Self>, second: Matrix<Self>) -> Matrix<Self> {
        let [first, second] = [&first, &second].map(Flat::of);
        let sum = first.sibling(first.rows, first.columns);
        learning::add::launch(
            sum.client(),
            cover(sum.count()),
            line(),
            first.array(),
            second.array(),
            sum.array(),
        );
        sum.matrix()
    }

    fn cross_entropy_backward(
        scores: &Matrix<Self>,
        batch: &BatchOn<Self>,
        hits: &mut Matrix<Self>,
        step: usize,
    ) -> Matrix<Self> {
        let (scores, hits) = (Flat::of(scores), Flat::edit(hits));
        let (balls, classes) = (scores.rows, scores.columns);
        let gradient = scores.sibling(balls, classes);
        learning::cross_entropy_backward::launch(
            scores.client(),
            cover(balls),
            line(),
            scores.array(),
            table(batch),
            gradient.array(),
            hits.array(),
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
        let (layer, moments, gradient) =
            (Flat::edit(layer), Flat::edit(moments), Flat::of(&gradient));
        learning::adam::launch(
            layer.client(),
            cover(layer.count()),
            line(),
            layer.array(),
            moments.array(),
            gradient.array(),
            rate,
        );
    }
}
