//! A layer with a bias, or with its batch norm folded into the weights and the bias.

use burn_flex::Flex;

use super::buffer::{Buffer, Matrix, Values};
use super::matmul::{
    Epilogue, TransposedWeights, add_rows, multiply, multiply_panels, scale_columns,
};
use super::norm::Norm;
use super::sparse::{self, Sparse, WidePanels};
use super::tile::{Panels, View};
use crate::nn::kernels::fused::Gradients;

pub struct Folded {
    pub weights: Weights,
    pub bias: Vec<f32>,
}

pub enum Weights {
    Dense(Panels),
    /// For a wide layer, whose input comes from a ReLU.
    Sparse(WidePanels),
}

impl Weights {
    fn pack(matrix: View) -> Self {
        if WidePanels::fit(matrix) {
            Self::Sparse(WidePanels::arrange(matrix, |row| row))
        } else {
            Self::Dense(Panels::pack(matrix))
        }
    }
}

pub fn fold(layer: &Values, statistics: Option<Values>) -> Folded {
    let Some(statistics) = statistics else {
        let inputs = layer.rows - 1;
        return Folded {
            weights: Weights::pack(View::of(layer).rows(0..inputs)),
            bias: layer.row(inputs).to_vec(),
        };
    };
    let norm = Norm::new(layer, &statistics);
    let weights = scale_columns(&layer[..layer.len() - 2 * layer.columns], &norm.gain);
    let bias = |column: usize| norm.shift[column] - norm.mean[column] * norm.gain[column];
    Folded {
        weights: Weights::pack(View::new(&weights, layer.columns)),
        bias: (0..layer.columns).map(bias).collect(),
    }
}

pub fn forward(input: &Values, layer: &Folded, relu: bool) -> Matrix {
    let mut output = Buffer::dirty(input.rows * layer.bias.len());
    let epilogue = Epilogue::bias(&layer.bias, relu);
    match &layer.weights {
        Weights::Dense(weights) => {
            multiply_panels(View::of(input), &weights.borrowed(), epilogue, &mut output)
        }
        Weights::Sparse(weights) => sparse::multiply(
            &Sparse::new(input),
            weights.in_order(),
            weights,
            epilogue,
            &mut output,
        ),
    }
    output.into_matrix(layer.bias.len())
}

pub fn backward(input: &Values, layer: &Values, gradient: &Values) -> Gradients<Flex> {
    let mut input_grad = Buffer::dirty(input.len());
    let mut layer_grad = Buffer::dirty(layer.len());
    let (weight_grad, bias_grad) = layer_grad.split_at_mut(input.columns * layer.columns);
    let (weights, output_grad) = (View::of(layer).rows(0..input.columns), View::of(gradient));
    TransposedWeights::new(weights, input.rows).apply(output_grad, &mut input_grad);
    multiply(View::of(input).transposed(), output_grad, weight_grad);
    bias_grad.fill(0.0);
    add_rows(gradient, bias_grad);
    Gradients {
        input: input_grad.into_matrix(input.columns),
        weights: layer_grad.into_matrix(layer.columns),
    }
}
