//! The fused operations, tuned for the CPU: on all cores, with the vector instructions that it turns out to have.

mod buffer;
mod convolution;
mod hidden;
pub(super) mod learning;
mod norm;
mod points;
mod pooled;
pub(super) mod product;
pub(super) mod tile;
mod winograd;

use std::ops::Range;
use std::sync::Arc;

use burn_flex::{Flex, FlexDevice};
use rayon::prelude::*;

use self::buffer::{Buffer, Values, edit};
use self::norm::Norm;
use self::product::{Finish, Transposer, add_rows, multiply, multiply_panels};
use self::tile::{Panels, View};
use super::fused::{BatchOn, Fused, Gradients, Matrix, Running};
use super::noise::{Augmentation, jitter_values};
use crate::algorithms::geometry::Balls;

/// Tuned kernels on the tensors of burn's `Flex` back end.
pub struct Cpu;

pub struct Scene {
    balls: Arc<Balls>,
    jitter: Vec<f32>,
}

pub struct Folded {
    weights: Panels,
    bias: Vec<f32>,
}

impl Fused for Cpu {
    type Backend = Flex;
    type Scene = Scene;
    type Folded = Folded;
    type HiddenState = hidden::State;
    type PooledState = pooled::State;

    // The activations of so many stay in the second-level cache.
    const PREDICTION_BATCH: usize = 64;
    const RUNS_ON_CALLER: bool = true;

    fn scene(balls: &Arc<Balls>, _: &FlexDevice) -> Scene {
        Scene {
            balls: Arc::clone(balls),
            jitter: jitter_values(),
        }
    }

    fn gather(
        scene: &Scene,
        batch: &BatchOn<Self>,
        augmentation: Option<Augmentation>,
    ) -> Matrix<Self> {
        points::gather(scene, batch, augmentation)
    }

    fn look_up(scene: &Scene, batch: &BatchOn<Self>, table: &Matrix<Self>) -> Matrix<Self> {
        let table = Values::of(table);
        let (values, columns): (&[f32], _) = (&table, table.columns);
        let mut rows = Buffer::dirty(batch.rows() * columns);
        for (row, point) in rows.chunks_mut(columns).zip(batch.members(&scene.balls)) {
            row.copy_from_slice(&values[point as usize * columns..][..columns]);
        }
        rows.into_matrix(columns)
    }

    fn fold(layer: &Matrix<Self>, statistics: Option<&Matrix<Self>>) -> Folded {
        let layer = Values::of(layer);
        let Some(statistics) = statistics else {
            let inputs = layer.rows - 1;
            return Folded {
                weights: Panels::pack(View::of(&layer).rows(0..inputs)),
                bias: layer.row(inputs).to_vec(),
            };
        };
        let Norm {
            mean, gain, shift, ..
        } = Norm::new(&layer, &Values::of(statistics));
        let weights = pooled::scale_columns(&layer[..layer.len() - 2 * layer.columns], &gain);
        Folded {
            weights: Panels::pack(View::new(&weights, layer.columns)),
            bias: (0..layer.columns)
                .map(|column| shift[column] - mean[column] * gain[column])
                .collect(),
        }
    }

    fn affine(input: &Matrix<Self>, layer: &Folded, rectify: bool) -> Matrix<Self> {
        let input = Values::of(input);
        let mut output = Buffer::dirty(input.rows * layer.bias.len());
        multiply_panels(
            View::of(&input),
            &layer.weights.borrowed(),
            Finish {
                bias: Some(&layer.bias),
                rectify,
            },
            &mut output,
        );
        output.into_matrix(layer.bias.len())
    }

    fn affine_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        let [input, layer, gradient] = [input, layer, &gradient].map(Values::of);
        let (mut in_input, mut in_layer) = (Buffer::dirty(input.len()), Buffer::dirty(layer.len()));
        let (in_weights, in_bias) = in_layer.split_at_mut(input.columns * layer.columns);
        Transposer::new(View::of(&layer).rows(0..input.columns), input.rows)
            .apply(View::of(&gradient), &mut in_input);
        multiply(
            View::of(&input).transposed(),
            View::of(&gradient),
            in_weights,
        );
        in_bias.fill(0.0);
        add_rows(&gradient, in_bias);
        Gradients {
            input: in_input.into_matrix(input.columns),
            weights: in_layer.into_matrix(layer.columns),
        }
    }

    fn affine_pooled(input: &Matrix<Self>, layer: &Folded, batch: &BatchOn<Self>) -> Matrix<Self> {
        pooled::predict(&Values::of(input), layer, batch)
    }

    fn hidden(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: Running<Self>,
        dropout: Option<u32>,
    ) -> (Matrix<Self>, hidden::State) {
        hidden::forward(&Values::of(input), &Values::of(layer), running, dropout)
    }

    fn hidden_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        state: hidden::State,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        hidden::backward(
            &Values::of(input),
            &Values::of(layer),
            state,
            &Values::of(&gradient),
        )
    }

    fn pooled(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        running: Running<Self>,
        batch: &BatchOn<Self>,
    ) -> (Matrix<Self>, pooled::State) {
        pooled::forward(&Values::of(input), &Values::of(layer), running, batch)
    }

    fn pooled_backward(
        input: &Matrix<Self>,
        layer: &Matrix<Self>,
        batch: &BatchOn<Self>,
        state: pooled::State,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        pooled::backward(
            &Values::of(input),
            &Values::of(layer),
            batch,
            state,
            &Values::of(&gradient),
        )
    }

    fn transform(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &BatchOn<Self>,
    ) -> Matrix<Self> {
        points::transform(&Values::of(input), &Values::of(matrices), batch)
    }

    fn transform_backward(
        input: &Matrix<Self>,
        matrices: &Matrix<Self>,
        batch: &BatchOn<Self>,
        orthogonality: f32,
        gradient: Matrix<Self>,
    ) -> Gradients<Self> {
        let [input, matrices, gradient] = [input, matrices, &gradient].map(Values::of);
        points::transform_backward(&input, &matrices, batch, orthogonality, &gradient)
    }

    fn cross_entropy_backward(
        scores: &Matrix<Self>,
        batch: &BatchOn<Self>,
        hits: &mut Matrix<Self>,
        step: usize,
    ) -> Matrix<Self> {
        let (gradient, row) = learning::cross_entropy_backward(&Values::of(scores), batch);
        edit(hits, |hits| {
            hits[step * row.len()..][..row.len()].copy_from_slice(&row)
        });
        gradient
    }

    fn adam(
        layer: &mut Matrix<Self>,
        moments: &mut Matrix<Self>,
        gradient: Matrix<Self>,
        rate: f32,
    ) {
        edit(layer, |layer| {
            edit(moments, |moments| {
                learning::adam(layer, moments, &Values::of(&gradient), rate)
            })
        });
    }
}

/// Divides a matrix with a row for each point into the rows of `group` balls at a time.
fn split_by_balls<'a>(
    mut matrix: &'a mut [f32],
    columns: usize,
    batch: &BatchOn<Cpu>,
    group: usize,
) -> impl IndexedParallelIterator<Item = (Range<usize>, &'a mut [f32])> {
    let groups = (0..batch.balls()).step_by(group).map(|first| {
        let balls = first..batch.balls().min(first + group);
        let rows = batch.rows_of(balls.end - 1).end - batch.rows_of(first).start;
        (
            balls,
            matrix
                .split_off_mut(..rows * columns)
                .expect("the matrix has a row for each point"),
        )
    });
    groups.collect::<Vec<_>>().into_par_iter()
}
