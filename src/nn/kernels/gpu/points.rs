//! Operations on the points of each ball: gathering them, and multiplying them by the ball's own matrix.

use std::f32::consts::TAU;

use burn::tensor::{Int, Tensor};
use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::tensors::{
    Gpu, GpuMatrix, ball, cubes_for, hash, index_array, line_dim, table, uniform,
};
use crate::algorithms::geometry::{BALL_SIZE, Balls};
use crate::nn::kernels::batch::{Batch, indices};
use crate::nn::kernels::fused::Gradients;
use crate::nn::kernels::noise::{Augmentation, JITTER_VALUES, jitter_values};
use crate::nn::kernels::tensor::matrix;

/// A cloud and its balls, which stay on the device for a whole run.
pub struct Scene<R: CubeRuntime> {
    cloud: GpuMatrix<R>,
    members: Tensor<Gpu<R>, 1, Int>,
    jitter: GpuMatrix<R>,
}

impl<R: CubeRuntime> Scene<R> {
    pub fn new(balls: &Balls, device: &R::Device) -> Self {
        Self {
            cloud: GpuMatrix::of(&matrix(balls.points().as_flattened().to_vec(), 3, device)),
            members: indices(balls.table(), device),
            jitter: GpuMatrix::of(&matrix(jitter_values(), 1, device)),
        }
    }

    pub fn gather(
        &self,
        batch: &Batch<Gpu<R>>,
        augmentation: Option<Augmentation>,
    ) -> GpuMatrix<R> {
        let points = self.cloud.empty(batch.rows(), 3);
        let Augmentation { rotation, jitter } = augmentation.unwrap_or(Augmentation {
            rotation: 0,
            jitter: 0,
        });
        gather_kernel::launch(
            points.client(),
            cubes_for(batch.balls() * BALL_SIZE),
            line_dim(),
            self.cloud.array(),
            index_array(&self.members),
            self.jitter.array(),
            table(batch),
            points.array(),
            batch.balls(),
            u32::from(augmentation.is_some()),
            rotation,
            jitter,
        );
        points
    }

    pub fn look_up(&self, batch: &Batch<Gpu<R>>, source: &GpuMatrix<R>) -> GpuMatrix<R> {
        let rows = source.empty(batch.rows(), source.columns);
        let count = cubes_for(batch.balls() * BALL_SIZE);
        look_up_kernel::launch(
            rows.client(),
            count,
            line_dim(),
            source.array(),
            index_array(&self.members),
            table(batch),
            rows.array(),
            batch.balls(),
            source.columns,
        );
        rows
    }
}

#[cube(launch)]
fn look_up_kernel(
    source: &Array<f32>,
    members: &Array<u32>,
    table: &Array<u32>,
    rows: &mut Array<f32>,
    balls: usize,
    columns: usize,
) {
    let (index, slot) = (ABSOLUTE_POS / BALL_SIZE, ABSOLUTE_POS % BALL_SIZE);
    if index < balls {
        let ball = ball(table, index);
        if slot < ball.size {
            let member = members[ball.centre * BALL_SIZE + slot] as usize;
            for column in 0..columns {
                rows[(ball.first_row + slot) * columns + column] =
                    source[member * columns + column];
            }
        }
    }
}

#[cube(launch)]
fn gather_kernel(
    cloud: &Array<f32>,
    members: &Array<u32>,
    jitter: &Array<f32>,
    table: &Array<u32>,
    points: &mut Array<f32>,
    balls: usize,
    augments: u32,
    rotation_seed: u32,
    jitter_seed: u32,
) {
    let (index, slot) = (ABSOLUTE_POS / BALL_SIZE, ABSOLUTE_POS % BALL_SIZE);
    if index >= balls {
        terminate!();
    }
    let ball = ball(table, index);
    if slot < ball.size {
        let member = members[ball.centre * BALL_SIZE + slot] as usize;
        let at = 3 * (ball.first_row + slot);
        let mut x = cloud[3 * member] - cloud[3 * ball.centre];
        let mut y = cloud[3 * member + 1] - cloud[3 * ball.centre + 1];
        let mut z = cloud[3 * member + 2] - cloud[3 * ball.centre + 2];
        if augments != 0 {
            let angle = TAU * uniform(rotation_seed, index);
            let (sin, cos) = (f32::sin(angle), f32::cos(angle));
            let (rotated_x, rotated_y) = (cos * x - sin * y, sin * x + cos * y);
            x = rotated_x + jitter[hash(jitter_seed, at) as usize % JITTER_VALUES];
            y = rotated_y + jitter[hash(jitter_seed, at + 1) as usize % JITTER_VALUES];
            z += jitter[hash(jitter_seed, at + 2) as usize % JITTER_VALUES];
        }
        points[at] = x;
        points[at + 1] = y;
        points[at + 2] = z;
    }
}

/// The points of each ball times its matrix, or times the transpose of it.
pub fn transform<R: CubeRuntime>(
    points: &GpuMatrix<R>,
    matrices: &GpuMatrix<R>,
    batch: &Batch<Gpu<R>>,
    transposed: bool,
) -> GpuMatrix<R> {
    let (width, output) = (points.columns, points.empty(points.rows, points.columns));
    let count = cubes_for(batch.balls() * BALL_SIZE / SLOTS * width);
    let (term_stride, column_stride) = if transposed { (1, width) } else { (width, 1) };
    transform_kernel::launch(
        points.client(),
        count,
        line_dim(),
        points.array(),
        matrices.array(),
        table(batch),
        output.array(),
        batch.balls(),
        width,
        term_stride,
        column_stride,
    );
    output
}

/// The points that one thread transforms, reading each entry of the matrix once for them all.
const SLOTS: usize = 8;

#[cube(launch)]
fn transform_kernel(
    points: &Array<f32>,
    matrices: &Array<f32>,
    table: &Array<u32>,
    output: &mut Array<f32>,
    balls: usize,
    width: usize,
    term_stride: usize,
    column_stride: usize,
) {
    let (first, column) = (ABSOLUTE_POS / width * SLOTS, ABSOLUTE_POS % width);
    let (index, first_slot) = (first / BALL_SIZE, first % BALL_SIZE);
    if index >= balls {
        terminate!();
    }
    let ball = ball(table, index);
    let mut sums = Array::<f32>::new(SLOTS);
    #[unroll]
    for slot in 0..SLOTS {
        sums[slot] = 0.0;
    }
    for term in 0..width {
        let entry = matrices[index * width * width + term * term_stride + column * column_stride];
        #[unroll]
        for slot in 0..SLOTS {
            sums[slot] += entry
                * points[(ball.first_row + usize::min(first_slot + slot, ball.size - 1)) * width
                    + term];
        }
    }
    #[unroll]
    for slot in 0..SLOTS {
        if first_slot + slot < ball.size {
            output[(ball.first_row + first_slot + slot) * width + column] = sums[slot];
        }
    }
}

pub fn transform_backward<R: CubeRuntime>(
    points: &GpuMatrix<R>,
    matrices: &GpuMatrix<R>,
    batch: &Batch<Gpu<R>>,
    orthogonality: f32,
    gradient: &GpuMatrix<R>,
) -> Gradients<Gpu<R>> {
    let [residual, matrices_grad] =
        [(); 2].map(|()| matrices.empty(matrices.rows, matrices.columns));
    let (client, count, width) = (points.client(), cubes_for(matrices.count()), points.columns);
    residual_kernel::launch(
        client,
        count.clone(),
        line_dim(),
        matrices.array(),
        residual.array(),
        width,
    );
    matrix_gradient_kernel::launch(
        client,
        count,
        line_dim(),
        points.array(),
        gradient.array(),
        matrices.array(),
        residual.array(),
        table(batch),
        matrices_grad.array(),
        width,
        orthogonality,
    );
    Gradients {
        input: transform(gradient, matrices, batch, true).matrix(),
        weights: matrices_grad.matrix(),
    }
}

/// The ball, row and column of the entry that this thread takes in a stack of square matrices.
#[cube]
fn thread_entry(width: usize) -> (usize, usize, usize) {
    (
        ABSOLUTE_POS / (width * width),
        ABSOLUTE_POS / width % width,
        ABSOLUTE_POS % width,
    )
}

/// AᵀA − I for each matrix A.
#[cube(launch)]
fn residual_kernel(matrices: &Array<f32>, residual: &mut Array<f32>, width: usize) {
    if ABSOLUTE_POS < residual.len() {
        let (index, row, column) = thread_entry(width);
        let mut sum = select(row == column, -1.0f32, 0.0f32);
        for term in index * width..(index + 1) * width {
            sum += matrices[term * width + row] * matrices[term * width + column];
        }
        residual[ABSOLUTE_POS] = sum;
    }
}

#[cube(launch)]
fn matrix_gradient_kernel(
    points: &Array<f32>,
    gradient: &Array<f32>,
    matrices: &Array<f32>,
    residual: &Array<f32>,
    table: &Array<u32>,
    matrices_grad: &mut Array<f32>,
    width: usize,
    orthogonality: f32,
) {
    if ABSOLUTE_POS < matrices_grad.len() {
        let (index, row, column) = thread_entry(width);
        // The gradient of ½‖AAᵀ − I‖² is 2A(AᵀA − I).
        let mut sum = 0.0f32;
        for term in 0..width {
            sum += matrices[(index * width + row) * width + term]
                * residual[(index * width + term) * width + column];
        }
        sum *= 2.0 * orthogonality;
        let ball = ball(table, index);
        for point in ball.first_row..ball.first_row + ball.size {
            sum += points[point * width + row] * gradient[point * width + column];
        }
        matrices_grad[ABSOLUTE_POS] = sum;
    }
}
