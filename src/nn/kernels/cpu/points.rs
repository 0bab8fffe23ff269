//! Operations on the points of each ball: gathering them, and multiplying them by the ball's own matrix.

use std::ops::Range;
use std::sync::Arc;

use burn_flex::Flex;
use rayon::prelude::*;

use super::buffer::{Buffer, Matrix, Values};
use super::matmul::{multiply, product};
use super::tile::View;
use crate::algorithms::geometry::Balls;
use crate::cloud::Point;
use crate::nn::kernels::batch::Batch;
use crate::nn::kernels::fused::Gradients;
use crate::nn::kernels::noise::{Augmentation, jitter_values};

/// The fewest balls that are worth a task.
const TASK_BALLS: usize = 16;

pub struct Scene {
    pub balls: Arc<Balls>,
    jitter: Vec<f32>,
}

impl Scene {
    pub fn new(balls: &Arc<Balls>) -> Self {
        let (balls, jitter) = (Arc::clone(balls), jitter_values());
        Self { balls, jitter }
    }

    /// Fills `points` with the ball around `centre`, relative to it.
    pub fn centre(&self, centre: usize, points: &mut [Point]) {
        let cloud = self.balls.points();
        let [x, y, z] = cloud[centre];
        for (point, &member) in points.iter_mut().zip(self.balls.members(centre)) {
            let at = cloud[member as usize];
            *point = [at[0] - x, at[1] - y, at[2] - z];
        }
    }

    /// Augments the `points` of the `ball` that starts at `first_row` of its batch.
    pub fn augment(
        &self,
        augmentation: Augmentation,
        ball: usize,
        first_row: usize,
        points: &mut [Point],
    ) {
        let (sin, cos) = augmentation.sin_cos(ball);
        for (point, row) in points.iter_mut().zip(first_row..) {
            let ([x, y, z], shift) = (*point, augmentation.shift(&self.jitter, row));
            *point = [
                cos * x - sin * y + shift[0],
                sin * x + cos * y + shift[1],
                z + shift[2],
            ];
        }
    }
}

pub fn look_up(scene: &Scene, batch: &Batch<Flex>, table: &Values) -> Matrix {
    let (values, columns): (&[f32], _) = (table, table.columns);
    let mut rows = Buffer::dirty(batch.rows() * columns);
    for (row, point) in rows.chunks_mut(columns).zip(batch.members(&scene.balls)) {
        row.copy_from_slice(&values[point as usize * columns..][..columns]);
    }
    rows.into_matrix(columns)
}

pub fn gather(scene: &Scene, batch: &Batch<Flex>, augmentation: Option<Augmentation>) -> Matrix {
    let mut points = Buffer::dirty(3 * batch.rows());
    split_by_balls(&mut points, 3, batch, 1)
        .with_min_len(TASK_BALLS)
        .for_each(|(balls, points)| {
            let (ball, points) = (balls.start, points.as_chunks_mut::<3>().0);
            scene.centre(batch.centre(ball), points);
            if let Some(augmentation) = augmentation {
                scene.augment(augmentation, ball, batch.rows_of(ball).start, points);
            }
        });
    points.into_matrix(3)
}

pub fn transform(input: &Values, matrices: &Values, batch: &Batch<Flex>) -> Matrix {
    let width = input.columns;
    let mut output = Buffer::dirty(input.len());
    split_by_balls(&mut output, width, batch, 1)
        .with_min_len(TASK_BALLS)
        .for_each(|(balls, output)| {
            let points = View::of(input).rows(batch.rows_of(balls.start));
            multiply(points, View::new(matrices.row(balls.start), width), output);
        });
    output.into_matrix(width)
}

pub fn transform_backward(
    input: &Values,
    matrices: &Values,
    batch: &Batch<Flex>,
    orthogonality: f32,
    gradient: &Values,
) -> Gradients<Flex> {
    let width = input.columns;
    let (mut input_grad, mut matrices_grad) =
        (Buffer::dirty(input.len()), Buffer::dirty(matrices.len()));
    let balls = split_by_balls(&mut input_grad, width, batch, 1)
        .zip(matrices_grad.par_chunks_mut(width * width));
    balls
        .with_min_len(TASK_BALLS)
        .for_each(|((balls, input_grad), matrix_grad)| {
            let rows = batch.rows_of(balls.start);
            let matrix = View::new(matrices.row(balls.start), width);
            let gradient = View::of(gradient).rows(rows.clone());
            multiply(gradient, matrix.transposed(), input_grad);
            multiply(
                View::of(input).rows(rows).transposed(),
                gradient,
                matrix_grad,
            );
            if orthogonality != 0.0 {
                // The gradient of ½‖AAᵀ − I‖² is 2A(AᵀA − I).
                let mut residual = product(matrix.transposed(), matrix);
                for diagonal in residual.iter_mut().step_by(width + 1) {
                    *diagonal -= 1.0;
                }
                let penalty = product(matrix, View::new(&residual, width));
                for (entry, penalty) in matrix_grad.iter_mut().zip(penalty.iter()) {
                    *entry += 2.0 * orthogonality * penalty;
                }
            }
        });
    Gradients {
        input: input_grad.into_matrix(width),
        weights: matrices_grad.into_matrix(width * width),
    }
}

/// Divides a matrix with a row for each point into the rows of `group` balls at a time.
pub fn split_by_balls<'a>(
    mut matrix: &'a mut [f32],
    columns: usize,
    batch: &Batch<Flex>,
    group: usize,
) -> impl IndexedParallelIterator<Item = (Range<usize>, &'a mut [f32])> {
    let groups = (0..batch.balls()).step_by(group).map(|first| {
        let balls = first..batch.balls().min(first + group);
        let rows = batch.rows_of(balls.end - 1).end - batch.rows_of(first).start;
        let part = matrix.split_off_mut(..rows * columns);
        (balls, part.expect("the matrix has a row for each point"))
    });
    groups.collect::<Vec<_>>().into_par_iter()
}
