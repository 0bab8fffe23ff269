//! The fused operations for the CPU: multi-threaded, with SIMD instructions chosen at run time.

mod affine;
mod buffer;
mod convolution;
mod hidden;
mod map;
pub mod matmul;
mod norm;
mod points;
mod pooled;
pub mod sparse;
pub mod tile;
pub mod training;
mod winograd;

use std::sync::Arc;

use burn_flex::{Flex, FlexDevice};

use self::affine::Folded;
use self::buffer::{Matrix, Values, edit};
pub use self::points::Scene;
use super::batch::Batch;
use super::fused::{Differentiable, Forward, Fused, Gradients, RunningStats};
use super::noise::Augmentation;
use crate::algorithms::geometry::Balls;

impl Fused for Flex {
    type Layers = convolution::CpuLayers;
    type Scene = Scene;
    type Folded = Folded;

    // The activations of this many balls fit into the L2 cache.

    const RUNS_ON_CALLER: bool = true;

    fn prediction_batch(_: &Self::Device) -> usize {
        64
    }

    fn scene(balls: &Arc<Balls>, _: &FlexDevice) -> Scene {
        Scene::new(balls)
    }

    fn gather(scene: &Scene, batch: &Batch<Self>) -> Matrix {
        points::gather(scene, batch, None)
    }

    fn look_up(scene: &Scene, batch: &Batch<Self>, table: &Matrix) -> Matrix {
        points::look_up(scene, batch, &Values::of(table))
    }

    fn fold(layer: &Matrix, statistics: Option<&Matrix>) -> Folded {
        affine::fold(&Values::of(layer), statistics.map(Values::of))
    }

    fn affine(input: &Matrix, layer: &Folded, relu: bool) -> Matrix {
        affine::forward(&Values::of(input), layer, relu)
    }

    fn affine_pooled(input: &Matrix, layer: &Folded, batch: &Batch<Self>) -> Matrix {
        pooled::predict(&Values::of(input), layer, batch)
    }

    fn transform(input: &Matrix, matrices: &Matrix, batch: &Batch<Self>) -> Matrix {
        points::transform(&Values::of(input), &Values::of(matrices), batch)
    }
}

impl Differentiable for Flex {
    fn augmented(scene: &Scene, batch: &Batch<Self>, augmentation: Augmentation) -> Matrix {
        points::gather(scene, batch, Some(augmentation))
    }

    fn affine_backward(input: &Matrix, layer: &Matrix, gradient: Matrix) -> Gradients<Self> {
        let [input, layer, gradient] = [input, layer, &gradient].map(Values::of);
        affine::backward(&input, &layer, &gradient)
    }

    fn hidden(
        input: &Matrix,
        layer: &Matrix,
        running: RunningStats<Self>,
        dropout: Option<u32>,
    ) -> Forward<'static, Self> {
        hidden::forward(Values::of(input), Values::of(layer), running, dropout)
    }

    fn pooled<'a>(
        input: &Matrix,
        layer: &Matrix,
        running: RunningStats<Self>,
        batch: &'a Batch<Self>,
    ) -> Forward<'a, Self> {
        let (input, layer) = (Values::of(input), Values::of(layer));
        let (output, state) = pooled::forward(&input, &layer, running, batch);
        let backward =
            move |gradient| pooled::backward(&input, &layer, batch, state, &Values::of(&gradient));
        (output, Box::new(backward))
    }

    fn transform_backward(
        input: &Matrix,
        matrices: &Matrix,
        batch: &Batch<Self>,
        orthogonality: f32,
        gradient: Matrix,
    ) -> Gradients<Self> {
        let [input, matrices, gradient] = [input, matrices, &gradient].map(Values::of);
        points::transform_backward(&input, &matrices, batch, orthogonality, &gradient)
    }

    fn cross_entropy_backward(
        scores: &Matrix,
        batch: &Batch<Self>,
        correct: &mut Matrix,
        step: usize,
    ) -> Matrix {
        let (gradient, row) = training::cross_entropy_backward(&Values::of(scores), batch);
        edit(correct, |correct| {
            correct[step * row.len()..][..row.len()].copy_from_slice(&row)
        });
        gradient
    }

    fn adam(layer: &mut Matrix, moments: &mut Matrix, gradient: Matrix, rate: f32) {
        edit(layer, |layer| {
            edit(moments, |moments| {
                training::adam(layer, moments, &Values::of(&gradient), rate)
            })
        });
    }
}
