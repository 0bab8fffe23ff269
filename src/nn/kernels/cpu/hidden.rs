//! A layer with batch norm and ReLU, in training. Each pass does all that it can while a chunk is in the cache.
//!
//! Hidden layers are a whole number of SIMD vectors wide.

use std::slice::{ChunksExact, ChunksExactMut};

use burn_flex::Flex;
use itertools::izip;
use pulp::{Arch, Simd};
use rayon::prelude::*;

use super::buffer::{Buffer, Values};
use super::matmul::{
    CHUNK_ROWS, Epilogue, PartialSums, TransposedWeights, multiply, multiply_panels,
};
use super::norm::{Norm, NormGradient};
use super::tile::{Panels, View};
use crate::nn::kernels::fused::{Forward, Gradients, RunningStats};
use crate::nn::kernels::noise::dropout_factor;

pub fn forward(
    input: Values,
    layer: Values,
    running: RunningStats<Flex>,
    dropout: Option<u32>,
) -> Forward<'static, Flex> {
    let (inputs, outputs) = (input.columns, layer.columns);
    let chunk = CHUNK_ROWS * outputs;
    let weights = Panels::pack(View::of(&layer).rows(0..inputs));
    let mut product = Buffer::dirty(input.rows * outputs);
    let mut moments = PartialSums::new(input.rows, 2 * outputs);
    let chunks = (
        input.par_chunks(CHUNK_ROWS * inputs),
        product.par_chunks_mut(chunk),
        moments.each(),
    );
    chunks
        .into_par_iter()
        .for_each(|(input, product, moments)| {
            let input = View::new(input, inputs);
            multiply_panels(input, &weights.borrowed(), Epilogue::default(), product);
            sum_from_first_row(product, moments);
        });
    let norm = Norm::of_batch(&layer, &statistics(&product, &moments, outputs), running);

    let mut output = Buffer::dirty(product.len());
    product
        .par_chunks(chunk)
        .zip(output.par_chunks_mut(chunk))
        .for_each(|(product, output)| activate(&norm, product, output));
    apply_dropout(&mut output, dropout);
    let backward = move |gradient| {
        let gradient = Values::of(&gradient);
        backward(&input, &layer, product, &norm, dropout, &gradient)
    };
    (output.into_matrix(outputs), Box::new(backward))
}

/// `product` is the input times the weights, from the forward pass.
fn backward(
    input: &Values,
    layer: &Values,
    mut product: Buffer,
    norm: &Norm,
    dropout: Option<u32>,
    gradient: &Values,
) -> Gradients<Flex> {
    let (inputs, outputs) = (input.columns, layer.columns);
    let chunk = CHUNK_ROWS * outputs;
    let dropped = dropout.map(|_| {
        let mut dropped = Buffer::dirty(gradient.len());
        dropped.copy_from_slice(gradient);
        apply_dropout(&mut dropped, dropout);
        dropped
    });
    let gradient: &[f32] = dropped.as_deref().unwrap_or(gradient);

    let mut sums = PartialSums::new(input.rows, 2 * outputs);
    (
        product.par_chunks(chunk),
        gradient.par_chunks(chunk),
        sums.each(),
    )
        .into_par_iter()
        .for_each(|(product, gradient, sums)| sum_gradient(norm, product, gradient, sums));
    let mut sums = sums.sum();
    let norm_backward = norm.backward(&mut sums, input.rows);

    let weights = View::of(layer).rows(0..inputs);
    let mut input_grad = Buffer::dirty(input.len());
    let mut layer_grad = PartialSums::new(input.rows, layer.len());
    let to_input = TransposedWeights::new(weights, input.rows);
    let chunks = (
        input.par_chunks(CHUNK_ROWS * inputs),
        product.par_chunks_mut(chunk),
        gradient.par_chunks(chunk),
        input_grad.par_chunks_mut(CHUNK_ROWS * inputs),
        layer_grad.each(),
    )
        .into_par_iter();
    chunks.for_each(|(input, product, gradient, input_grad, layer_grad)| {
        into_product_gradient(norm, &norm_backward, gradient, product);
        let product_grad = View::new(product, outputs);
        let (weight_grad, norm_grad) = layer_grad.split_at_mut(inputs * outputs);
        to_input.apply(product_grad, input_grad);
        let input = View::new(input, inputs);
        multiply(input.transposed(), product_grad, weight_grad);
        norm_grad.fill(0.0);
    });
    let mut layer_grad = layer_grad.sum();
    layer_grad[inputs * outputs..].copy_from_slice(&sums);
    Gradients {
        input: input_grad.into_matrix(inputs),
        weights: layer_grad.into_matrix(outputs),
    }
}

fn apply_dropout(values: &mut [f32], seed: Option<u32>) {
    if let Some(seed) = seed {
        for (unit, value) in values.iter_mut().enumerate() {
            *value *= dropout_factor(seed, unit);
        }
    }
}

/// The mean and the variance of each column, from [`sum_from_first_row`] of each chunk.
fn statistics(product: &[f32], moments: &PartialSums, outputs: usize) -> Vec<f32> {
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
        for (sum, square, &value, &origin) in izip!(&mut *sums, &mut *squares, row, product) {
            let value = simd.sub_f32s(value, origin);
            *sum = simd.add_f32s(*sum, value);
            *square = simd.mul_add_e_f32s(value, value, *square);
        }
    }
}

/// A [`Norm`] as SIMD vectors.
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

    /// `value` minus the mean, and `value` normalised.
    #[inline(always)]
    fn apply(&self, column: usize, value: S::f32s) -> (S::f32s, S::f32s) {
        let (simd, gain, shift) = (self.simd, self.gain[column], self.shift[column]);
        let centred = simd.sub_f32s(value, self.mean[column]);
        (centred, simd.mul_add_e_f32s(centred, gain, shift))
    }

    /// `value` minus the mean, and `gradient` masked by the derivative of ReLU.
    #[inline(always)]
    fn relu_backward(
        &self,
        column: usize,
        value: S::f32s,
        gradient: S::f32s,
    ) -> (S::f32s, S::f32s) {
        let ((centred, normed), zero) = (self.apply(column, value), self.simd.splat_f32s(0.0));
        let is_active = self.simd.greater_than_f32s(normed, zero);
        (centred, self.simd.select_f32s(is_active, gradient, zero))
    }
}

#[inline(always)]
fn rows<S: Simd>(matrix: &[f32], vectors: usize) -> ChunksExact<'_, S::f32s> {
    S::as_simd_f32s(matrix).0.chunks_exact(vectors)
}

#[inline(always)]
fn rows_mut<S: Simd>(matrix: &mut [f32], vectors: usize) -> ChunksExactMut<'_, S::f32s> {
    S::as_mut_simd_f32s(matrix).0.chunks_exact_mut(vectors)
}

#[pulp::with_simd(activate = Arch::new())]
#[inline(always)]
fn activate_with<'a, S: Simd>(simd: S, norm: &'a Norm, product: &'a [f32], output: &'a mut [f32]) {
    let norm = NormVectors::new(simd, norm);
    let width = norm.mean.len();
    for (row, output) in rows::<S>(product, width).zip(rows_mut::<S>(output, width)) {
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
    for (row, gradient) in rows::<S>(product, width).zip(rows::<S>(gradient, width)) {
        for column in 0..width {
            let (centred, gradient) = norm.relu_backward(column, row[column], gradient[column]);
            scales[column] = simd.mul_add_e_f32s(gradient, centred, scales[column]);
            shifts[column] = simd.add_f32s(shifts[column], gradient);
        }
    }
}

/// Replaces `product` by its gradient.
#[pulp::with_simd(into_product_gradient = Arch::new())]
#[inline(always)]
fn into_product_gradient_with<'a, S: Simd>(
    simd: S,
    norm: &'a Norm,
    backward: &'a NormGradient,
    gradient: &'a [f32],
    product: &'a mut [f32],
) {
    let norm = NormVectors::new(simd, norm);
    let width = norm.mean.len();
    let offset = S::as_simd_f32s(&backward.offset).0;
    let slope = S::as_simd_f32s(&backward.slope).0;
    for (row, gradient) in rows_mut::<S>(product, width).zip(rows::<S>(gradient, width)) {
        for column in 0..width {
            let (centred, gradient) = norm.relu_backward(column, row[column], gradient[column]);
            let through_statistics = simd.mul_add_e_f32s(centred, slope[column], offset[column]);
            let direct = simd.mul_f32s(gradient, norm.gain[column]);
            row[column] = simd.sub_f32s(direct, through_statistics);
        }
    }
}
