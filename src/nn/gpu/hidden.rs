//! A layer with batch norm, ReLU and perhaps dropout, in training.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::Gpu;
use super::norm::{self, TURNS, cover_rows, own_row};
use super::product::{self, Finish};
use super::tensors::{Flat, uniform};
use crate::nn::fused::{Gradients, Running};
use crate::nn::noise::KEPT;

/// What the backward pass needs.
pub struct State<R: CubeRuntime> {
    /// The input times the weights.
    product: Flat<R>,
    pub output: Flat<R>,
    norm: Flat<R>,
    kept: f32,
}

pub fn forward<R: CubeRuntime>(
    input: &Flat<R>,
    layer: &Flat<R>,
    running: Running<Gpu<R>>,
    dropout: Option<u32>,
) -> State<R> {
    let product = product::forward(input, layer, Finish::Nothing);
    let (rows, columns) = (product.rows, product.columns);
    let (output, norm) = (input.sibling(rows, columns), input.sibling(2, columns));
    let kept = if dropout.is_some() { KEPT } else { 1.0 };
    activate_kernel::launch(
        input.client(),
        cover_rows(rows, columns, TURNS),
        norm::cube(),
        product.array(),
        norm::moments(&product).array(),
        layer.array(),
        Flat::edit(running.statistics).array(),
        norm.array(),
        output.array(),
        rows,
        columns,
        running.momentum,
        kept,
        dropout.unwrap_or_default(),
    );
    State {
        product,
        output,
        norm,
        kept,
    }
}

pub fn backward<R: CubeRuntime>(
    input: &Flat<R>,
    layer: &Flat<R>,
    state: State<R>,
    gradient: &Flat<R>,
) -> Gradients<Gpu<R>> {
    let State {
        product,
        output,
        norm,
        kept,
    } = state;
    let (rows, columns) = (product.rows, product.columns);
    let sums = norm::gradient_sums(&product, &output, gradient, &norm, kept);
    let in_layer = input.sibling(layer.rows, columns);
    into_product_gradient_kernel::launch(
        input.client(),
        cover_rows(rows, columns, TURNS),
        norm::cube(),
        product.array(),
        output.array(),
        gradient.array(),
        norm.array(),
        sums.array(),
        layer.array(),
        in_layer.array(),
        rows,
        columns,
        kept,
    );
    product::backward(input, layer, &product, in_layer)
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
    kept: f32,
    seed: u32,
) {
    let (mean, gain, shift) = norm::forward(product, sums, layer, running, norm, columns, momentum);
    let factor = 1.0 / kept;
    #[unroll]
    for turn in 0..TURNS {
        let row = own_row(turn);
        let unit = usize::min(row, rows - 1) * columns + ABSOLUTE_POS_X as usize;
        let value = f32::max((product[unit] - mean) * gain + shift, 0.0) * factor;
        if row < rows {
            output[unit] = select(uniform(seed, unit) < kept, value, 0.0);
        }
    }
}

/// Replaces `product` by the gradient in it.
#[cube(launch)]
fn into_product_gradient_kernel(
    product: &mut Array<f32>,
    output: &Array<f32>,
    gradient: &Array<f32>,
    norm: &Array<f32>,
    sums: &Array<f32>,
    layer: &Array<f32>,
    in_layer: &mut Array<f32>,
    rows: usize,
    columns: usize,
    kept: f32,
) {
    let (slope, factor) = (
        norm::backward(norm, sums, layer, in_layer, rows, columns),
        1.0 / kept,
    );
    // Reading all before writing any lets the reads travel together.
    let mut results = Array::<f32>::new(TURNS);
    #[unroll]
    for turn in 0..TURNS {
        let unit = usize::min(own_row(turn), rows - 1) * columns + ABSOLUTE_POS_X as usize;
        results[turn] = norm::through(
            &slope,
            product[unit],
            select(output[unit] > 0.0, gradient[unit] * factor, 0.0),
        );
    }
    #[unroll]
    for turn in 0..TURNS {
        if own_row(turn) < rows {
            product[own_row(turn) * columns + ABSOLUTE_POS_X as usize] = results[turn];
        }
    }
}
