//! A layer with batch norm and ReLU, in training. Each pass does all that it can while a chunk is in the cache.
//!
//! Hidden layers are a whole number of vectors wide.

use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::Cpu;
use super::buffer::{Buffer, Values};
use super::norm::{Norm, NormGradient};
use super::product::{CHUNK_ROWS, Finish, Parts, Transposer, multiply, multiply_panels};
use super::tile::{Panels, View};
use crate::nn::fused::{Gradients, Matrix, Running};
use crate::nn::noise::dropout_factor;

/// What the backward pass needs.
pub struct State {
    /// The input times the weights.
    product: Buffer,
    norm: Norm,
    dropout: Option<u32>,
}

pub fn forward(
    input: &Values,
    layer: &Values,
    running: Running<Cpu>,
    dropout: Option<u32>,
) -> (Matrix<Cpu>, State) {
    let (inputs, outputs) = (input.columns, layer.columns);
    let chunk = CHUNK_ROWS * outputs;
    let weights = Panels::pack(View::of(layer).rows(0..inputs));
    let mut product = Buffer::dirty(input.rows * outputs);
    let mut moments = Parts::new(input.rows, 2 * outputs);
    (input
        .par_chunks(CHUNK_ROWS * inputs)
        .zip(product.par_chunks_mut(chunk))
        .zip(moments.each()))
    .for_each(|((input, product), moments)| {
        multiply_panels(
            View::new(input, inputs),
            &weights.borrowed(),
            Finish::default(),
            product,
        );
        sum_from_first_row(product, moments);
    });
    let norm = Norm::of_batch(layer, &statistics(&product, &moments, outputs), running);

    let mut output = Buffer::dirty(product.len());
    product
        .par_chunks(chunk)
        .zip(output.par_chunks_mut(chunk))
        .for_each(|(product, output)| activate(&norm, product, output));
    drop_out(&mut output, dropout);
    (
        output.into_matrix(outputs),
        State {
            product,
            norm,
            dropout,
        },
    )
}

pub fn backward(input: &Values, layer: &Values, state: State, gradient: &Values) -> Gradients<Cpu> {
    let State {
        mut product,
        norm,
        dropout,
    } = state;
    let (inputs, outputs) = (input.columns, layer.columns);
    let chunk = CHUNK_ROWS * outputs;
    let dropped = dropout.map(|_| {
        let mut dropped = Buffer::dirty(gradient.len());
        dropped.copy_from_slice(gradient);
        drop_out(&mut dropped, dropout);
        dropped
    });
    let gradient: &[f32] = dropped.as_deref().unwrap_or(gradient);

    let mut sums = Parts::new(input.rows, 2 * outputs);
    (product
        .par_chunks(chunk)
        .zip(gradient.par_chunks(chunk))
        .zip(sums.each()))
    .for_each(|((product, gradient), sums)| sum_gradient(&norm, product, gradient, sums));
    let mut sums = sums.sum();
    let through_norm = norm.backward(&mut sums, input.rows);

    let weights = View::of(layer).rows(0..inputs);
    let mut in_input = Buffer::dirty(input.len());
    let mut in_layer = Parts::new(input.rows, layer.len());
    let outputs_of_chunks = in_input
        .par_chunks_mut(CHUNK_ROWS * inputs)
        .zip(in_layer.each());
    let to_input = Transposer::new(weights, input.rows);
    (input
        .par_chunks(CHUNK_ROWS * inputs)
        .zip(product.par_chunks_mut(chunk))
        .zip(gradient.par_chunks(chunk))
        .zip(outputs_of_chunks))
    .for_each(|(((input, product), gradient), (in_input, in_layer))| {
        into_product_gradient(&norm, &through_norm, gradient, product);
        let in_product = View::new(product, outputs);
        let (in_weights, in_norm) = in_layer.split_at_mut(inputs * outputs);
        to_input.apply(in_product, in_input);
        multiply(
            View::new(input, inputs).transposed(),
            in_product,
            in_weights,
        );
        in_norm.fill(0.0);
    });
    let mut in_layer = in_layer.sum();
    in_layer[inputs * outputs..].copy_from_slice(&sums);
    Gradients {
        input: in_input.into_matrix(inputs),
        weights: in_layer.into_matrix(outputs),
    }
}

fn drop_out(values: &mut [f32], seed: Option<u32>) {
    if let Some(seed) = seed {
        for (unit, value) in values.iter_mut().enumerate() {
            *value *= dropout_factor(seed, unit);
        }
    }
}

/// The mean and the variance of each column, from [`sum_from_first_row`] of each chunk.
fn statistics(product: &[f32], moments: &Parts, outputs: usize) -> Vec<f32> {
    let mut totals = vec![(0.0, 0.0); outputs];
    for (chunk, moments) in product.chunks(CHUNK_ROWS * outputs).zip(moments.iter()) {
        let rows = (chunk.len() / outputs) as f64;
        for (column, (total, squares)) in totals.iter_mut().enumerate() {
            let [origin, sum, square] =
                [chunk[column], moments[column], moments[outputs + column]].map(f64::from);
            *total += sum + rows * origin;
            *squares += square + origin * (2.0 * sum + rows * origin);
        }
    }
    let rows = (product.len() / outputs) as f64;
    let means = totals.iter().map(|(total, _)| total / rows);
    let variances = totals
        .iter()
        .map(|(total, squares)| (squares / rows - (total / rows).powi(2)).max(0.0));
    means.chain(variances).map(|value| value as f32).collect()
}

/// Sums each column and its squares, measured from the first row so that a large mean costs no precision.
#[pulp::with_simd(sum_from_first_row = Arch::new())]
#[inline(always)]
fn sum_from_first_row_with<'a, S: Simd>(simd: S, product: &'a [f32], moments: &'a mut [f32]) {
    moments.fill(0.0);
    let (product, moments) = (S::as_simd_f32s(product).0, S::as_mut_simd_f32s(moments).0);
    let (sums, squares) = moments.split_at_mut(moments.len() / 2);
    for row in product.chunks_exact(sums.len()) {
        for (((sum, square), &value), &origin) in
            sums.iter_mut().zip(&mut *squares).zip(row).zip(product)
        {
            let value = simd.sub_f32s(value, origin);
            *sum = simd.add_f32s(*sum, value);
            *square = simd.mul_add_e_f32s(value, value, *square);
        }
    }
}

/// A [`Norm`] as vectors.
struct NormVectors<'a, S: Simd> {
    simd: S,
    mean: &'a [S::f32s],
    gain: &'a [S::f32s],
    shift: &'a [S::f32s],
}

impl<'a, S: Simd> NormVectors<'a, S> {
    #[inline(always)]
    fn new(simd: S, norm: &'a Norm) -> Self {
        let mean = S::as_simd_f32s(&norm.mean).0;
        Self {
            simd,
            mean,
            gain: &S::as_simd_f32s(&norm.gain).0[..mean.len()],
            shift: &S::as_simd_f32s(&norm.shift).0[..mean.len()],
        }
    }

    /// `value` minus the mean, and its norm.
    #[inline(always)]
    fn apply(&self, column: usize, value: S::f32s) -> (S::f32s, S::f32s) {
        let centred = self.simd.sub_f32s(value, self.mean[column]);
        (
            centred,
            self.simd
                .mul_add_e_f32s(centred, self.gain[column], self.shift[column]),
        )
    }

    /// `value` minus the mean, and as much of `gradient` as ReLU lets back.
    #[inline(always)]
    fn gate(&self, column: usize, value: S::f32s, gradient: S::f32s) -> (S::f32s, S::f32s) {
        let ((centred, normed), zero) = (self.apply(column, value), self.simd.splat_f32s(0.0));
        (
            centred,
            self.simd
                .select_f32s(self.simd.greater_than_f32s(normed, zero), gradient, zero),
        )
    }
}

#[pulp::with_simd(activate = Arch::new())]
#[inline(always)]
fn activate_with<'a, S: Simd>(simd: S, norm: &'a Norm, product: &'a [f32], output: &'a mut [f32]) {
    let norm = NormVectors::new(simd, norm);
    let width = norm.mean.len();
    for (row, output) in S::as_simd_f32s(product)
        .0
        .chunks_exact(width)
        .zip(S::as_mut_simd_f32s(output).0.chunks_exact_mut(width))
    {
        for column in 0..width {
            output[column] = simd.max_f32s(norm.apply(column, row[column]).1, simd.splat_f32s(0.0));
        }
    }
}

/// The sums that [`Norm::backward`] takes.
#[pulp::with_simd(sum_gradient = Arch::new())]
#[inline(always)]
fn sum_gradient_with<'a, S: Simd>(
    simd: S,
    norm: &'a Norm,
    product: &'a [f32],
    gradient: &'a [f32],
    sums: &'a mut [f32],
) {
    sums.fill(0.0);
    let norm = NormVectors::new(simd, norm);
    let width = norm.mean.len();
    let (scales, shifts) = S::as_mut_simd_f32s(sums).0.split_at_mut(width);
    for (row, gradient) in S::as_simd_f32s(product)
        .0
        .chunks_exact(width)
        .zip(S::as_simd_f32s(gradient).0.chunks_exact(width))
    {
        for column in 0..width {
            let (centred, gradient) = norm.gate(column, row[column], gradient[column]);
            scales[column] = simd.mul_add_e_f32s(gradient, centred, scales[column]);
            shifts[column] = simd.add_f32s(shifts[column], gradient);
        }
    }
}

/// Replaces `product` by the gradient in it.
#[pulp::with_simd(into_product_gradient = Arch::new())]
#[inline(always)]
fn into_product_gradient_with<'a, S: Simd>(
    simd: S,
    norm: &'a Norm,
    through: &'a NormGradient,
    gradient: &'a [f32],
    product: &'a mut [f32],
) {
    let norm = NormVectors::new(simd, norm);
    let width = norm.mean.len();
    let (offset, slope) = (
        S::as_simd_f32s(&through.offset).0,
        S::as_simd_f32s(&through.slope).0,
    );
    for (row, gradient) in S::as_mut_simd_f32s(product)
        .0
        .chunks_exact_mut(width)
        .zip(S::as_simd_f32s(gradient).0.chunks_exact(width))
    {
        for column in 0..width {
            let (centred, gradient) = norm.gate(column, row[column], gradient[column]);
            let through_statistics = simd.mul_add_e_f32s(centred, slope[column], offset[column]);
            row[column] = simd.sub_f32s(
                simd.mul_f32s(gradient, norm.gain[column]),
                through_statistics,
            );
        }
    }
}
