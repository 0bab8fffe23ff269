//! Multiplying the points of each ball by the ball's own matrix. Each is a product with a network for every ball.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::product::{Factor, Product};
use super::stack::{ORTHOGONALITY, Step, real_setting};
use super::tensors::{GpuMatrix, Quad, THREADS, cubes, line_dim};

/// The points of each ball times its matrix, or times the transpose of it.
pub fn apply<R: CubeRuntime>(
    points: &GpuMatrix<R>,
    matrices: &GpuMatrix<R>,
    transposed: bool,
) -> GpuMatrix<R> {
    let (balls, width) = (matrices.rows, points.columns);
    let product = Product {
        right_transposed: transposed,
        ..Product::new(balls, [points.rows / balls, width, width])
    };
    for_each_ball(&product, points, matrices, points.empty(points.rows, width))
}

/// The gradient of the matrices of [`apply`], with that of each network's regulariser if `is_regularised`.
pub fn matrix_gradient<R: CubeRuntime>(
    step: &Step<R>,
    points: &GpuMatrix<R>,
    matrices: &GpuMatrix<R>,
    gradient: &GpuMatrix<R>,
    is_regularised: bool,
) -> GpuMatrix<R> {
    let (balls, width) = (matrices.rows, points.columns);
    let empty = || matrices.empty(balls, matrices.columns);
    let left_transposed = |terms| Product {
        left_transposed: Some(width),
        ..Product::new(balls, [width, terms, width])
    };
    let output = for_each_ball(&left_transposed(step.slots), points, gradient, empty());
    if is_regularised {
        let gram = for_each_ball(&left_transposed(width), matrices, matrices, empty());
        let cubed = for_each_ball(&Product::new(balls, [width; 3]), matrices, &gram, empty());
        let vectors = output.count() / step.networks / 4;
        regularise_kernel::launch(
            output.client(),
            cubes(vectors / THREADS, step.networks, 1),
            line_dim(),
            matrices.array(),
            cubed.array(),
            step.table(),
            output.array(),
        );
    }
    output
}

fn for_each_ball<R: CubeRuntime>(
    product: &Product,
    left: &GpuMatrix<R>,
    right: &GpuMatrix<R>,
    out: GpuMatrix<R>,
) -> GpuMatrix<R> {
    let each = |matrix| Factor::shared_by(matrix, product.networks);
    product.launch(each(left), each(right), each(&out));
    out
}

/// The gradient of ½‖AAᵀ − I‖² is 2(AAᵀA − A).
#[cube(launch)]
fn regularise_kernel(
    matrices: &Array<Quad>,
    cubed: &Array<Quad>,
    table: &Array<u32>,
    gradient: &mut Array<Quad>,
) {
    let weight = 2.0 * real_setting(table, CUBE_POS_Y as usize, ORTHOGONALITY);
    gradient[ABSOLUTE_POS] += Quad::new(weight) * (cubed[ABSOLUTE_POS] - matrices[ABSOLUTE_POS]);
}
