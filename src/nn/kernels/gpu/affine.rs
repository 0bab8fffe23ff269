//! The three products of a layer in training.

use burn_cubecl::CubeRuntime;

use super::product::{Epilogue, Product};
use super::stack::{Place, Step};
use super::tensors::GpuMatrix;

/// `input` times the weights.
pub fn forward<R: CubeRuntime>(
    step: &Step<R>,
    place: &Place,
    input: &GpuMatrix<R>,
    epilogue: Epilogue,
) -> GpuMatrix<R> {
    let output = input.empty(input.rows, place.outputs);
    let sizes = [input.rows / step.networks, place.inputs, place.outputs];
    let product = Product {
        epilogue,
        ..Product::new(step.networks, sizes)
    };
    product.launch(step.each(input), step.weights(place), step.each(&output));
    output
}

/// Writes the gradient of the weights, and of the bias if [`forward`] added one.
pub fn weight_gradient<R: CubeRuntime>(
    step: &Step<R>,
    place: &Place,
    input: &GpuMatrix<R>,
    gradient: &GpuMatrix<R>,
    epilogue: Epilogue,
) {
    let rows = place.inputs + usize::from(epilogue != Epilogue::None);
    let product = Product {
        left_transposed: Some(place.inputs),
        part_stride: Some(place.count),
        ..Product::new(
            step.networks,
            [rows, input.rows / step.networks, place.outputs],
        )
    };
    product.launch(
        step.each(input),
        step.each(gradient),
        step.weight_gradients(place),
    );
}

/// `gradient` times the transposed weights.
pub fn input_gradient<R: CubeRuntime>(
    step: &Step<R>,
    place: &Place,
    gradient: &GpuMatrix<R>,
) -> GpuMatrix<R> {
    let output = gradient.empty(gradient.rows, place.inputs);
    let sizes = [gradient.rows / step.networks, place.outputs, place.inputs];
    let product = Product {
        right_transposed: true,
        ..Product::new(step.networks, sizes)
    };
    product.launch(step.each(gradient), step.weights(place), step.each(&output));
    output
}
