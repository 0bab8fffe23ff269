//! A layer with batch norm, ReLU and perhaps dropout, in training.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::matmul::{self, Epilogue};
use super::norm::{self, ROWS_PER_THREAD, cubes_for_rows, thread_row};
use super::tensors::{Gpu, GpuMatrix, uniform};
use crate::nn::kernels::fused::{Forward, RunningStats};
use crate::nn::kernels::noise::KEEP_PROBABILITY;

pub fn forward<R: CubeRuntime>(
    input: GpuMatrix<R>,
    layer: GpuMatrix<R>,
    running: RunningStats<Gpu<R>>,
    dropout: Option<u32>,
) -> Forward<'static, Gpu<R>> {
    let product = matmul::forward(&input, &layer, Epilogue::None);
    let (rows, columns) = (product.rows, product.columns);
    let (output, norm) = (input.empty(rows, columns), input.empty(2, columns));
    let keep_probability = if dropout.is_some() {
        KEEP_PROBABILITY
    } else {
        1.0
    };
    activate_kernel::launch(
        input.client(),
        cubes_for_rows(rows, columns, ROWS_PER_THREAD),
        norm::cube_dim(),
        product.array(),
        norm::moments(&product).array(),
        layer.array(),
        GpuMatrix::edit(running.statistics).array(),
        norm.array(),
        output.array(),
        rows,
        columns,
        running.momentum,
        keep_probability,
        dropout.unwrap_or_default(),
    );
    let result = output.matrix();
    let backward = move |gradient| {
        let gradient = GpuMatrix::of(&gradient);
        let sums = norm::gradient_sums(&product, &output, &gradient, &norm, keep_probability);
        let layer_grad = input.empty(layer.rows, columns);
        into_product_gradient_kernel::launch(
            input.client(),
            cubes_for_rows(rows, columns, ROWS_PER_THREAD),
            norm::cube_dim(),
            product.array(),
            output.array(),
            gradient.array(),
            norm.array(),
            sums.array(),
            layer.array(),
            layer_grad.array(),
            rows,
            columns,
            keep_probability,
        );
        matmul::backward(&input, &layer, &product, layer_grad)
    };
    (result, Box::new(backward))
}

#[cube(launch)]
fn activate_kernel(
    product: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    running: &mut Array<f32>,
    norm: &mut Array<f32>,
    output: &mut Array<f32>,
    rows: usize,
    columns: usize,
    momentum: f32,
    keep_probability: f32,
    seed: u32,
) {
    let (mean, gain, shift) = norm::forward(product, sums, layer, running, norm, columns, momentum);
    let factor = 1.0 / keep_probability;
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let row = thread_row(step);
        let unit = usize::min(row, rows - 1) * columns + ABSOLUTE_POS_X as usize;
        let value = f32::max((product[unit] - mean) * gain + shift, 0.0) * factor;
        if row < rows {
            output[unit] = select(uniform(seed, unit) < keep_probability, value, 0.0);
        }
    }
}

/// Replaces `product` by its gradient.
#[cube(launch)]
fn into_product_gradient_kernel(
    product: &mut Array<f32>,
    output: &Array<f32>,
    gradient: &Array<f32>,
    norm: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    layer_grad: &mut Array<f32>,
    rows: usize,
    columns: usize,
    keep_probability: f32,
) {
    let coefficients = norm::backward(norm, sums, layer, layer_grad, rows, columns);
    let factor = 1.0 / keep_probability;
    // Reading all before writing any lets the reads overlap.
    let mut results = Array::<f32>::new(ROWS_PER_THREAD);
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let unit = usize::min(thread_row(step), rows - 1) * columns + ABSOLUTE_POS_X as usize;
        let masked = select(output[unit] > 0.0, gradient[unit] * factor, 0.0);
        results[step] = norm::input_gradient(&coefficients, product[unit], masked);
    }
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        if thread_row(step) < rows {
            product[thread_row(step) * columns + ABSOLUTE_POS_X as usize] = results[step];
        }
    }
}
