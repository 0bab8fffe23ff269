//! Operations on the points of each ball: gathering them, and multiplying them by the ball's own matrix.

use rayon::prelude::*;

use super::buffer::{Buffer, Values};
use super::product::{multiply, product};
use super::tile::View;
use super::{Cpu, Scene, split_by_balls};
use crate::nn::fused::{BatchOn, Gradients, Matrix};
use crate::nn::noise::Augmentation;

/// The fewest balls that are worth a task.
const TASK_BALLS: usize = 16;

pub fn gather(
    scene: &Scene,
    batch: &BatchOn<Cpu>,
    augmentation: Option<Augmentation>,
) -> Matrix<Cpu> {
    let cloud = scene.balls.points();
    let mut points = Buffer::dirty(3 * batch.rows());
    split_by_balls(&mut points, 3, batch, 1)
        .with_min_len(TASK_BALLS)
        .for_each(|(balls, points)| {
            let (ball, points) = (balls.start, points.as_chunks_mut::<3>().0);
            let centre = batch.centre(ball);
            let [x, y, z] = cloud[centre];
            for (point, &member) in points.iter_mut().zip(scene.balls.members(centre)) {
                let at = cloud[member as usize];
                *point = [at[0] - x, at[1] - y, at[2] - z];
            }
            if let Some(augmentation) = augmentation {
                let (sin, cos) = augmentation.turn(ball);
                for (point, row) in points.iter_mut().zip(batch.rows_of(ball)) {
                    let ([x, y, z], shift) = (*point, augmentation.shift(&scene.jitter, row));
                    *point = [
                        cos * x - sin * y + shift[0],
                        sin * x + cos * y + shift[1],
                        z + shift[2],
                    ];
                }
            }
        });
    points.into_matrix(3)
}

pub fn transform(input: &Values, matrices: &Values, batch: &BatchOn<Cpu>) -> Matrix<Cpu> {
    let width = input.columns;
    let mut output = Buffer::dirty(input.len());
    split_by_balls(&mut output, width, batch, 1)
        .with_min_len(TASK_BALLS)
        .for_each(|(balls, output)| {
            multiply(
                View::of(input).rows(batch.rows_of(balls.start)),
                View::new(matrices.row(balls.start), width),
                output,
            );
        });
    output.into_matrix(width)
}

pub fn transform_backward(
    input: &Values,
    matrices: &Values,
    batch: &BatchOn<Cpu>,
    orthogonality: f32,
    gradient: &Values,
) -> Gradients<Cpu> {
    let width = input.columns;
    let (mut in_input, mut in_matrices) =
        (Buffer::dirty(input.len()), Buffer::dirty(matrices.len()));
    let balls = split_by_balls(&mut in_input, width, batch, 1)
        .zip(in_matrices.par_chunks_mut(width * width));
    balls
        .with_min_len(TASK_BALLS)
        .for_each(|((balls, in_input), in_matrix)| {
            let (rows, matrix) = (
                batch.rows_of(balls.start),
                View::new(matrices.row(balls.start), width),
            );
            let gradient = View::of(gradient).rows(rows.clone());
            multiply(gradient, matrix.transposed(), in_input);
            multiply(View::of(input).rows(rows).transposed(), gradient, in_matrix);
            if orthogonality != 0.0 {
                // The gradient of ½‖AAᵀ − I‖² is 2A(AᵀA − I).
                let mut excess = product(matrix.transposed(), matrix);
                excess
                    .iter_mut()
                    .step_by(width + 1)
                    .for_each(|diagonal| *diagonal -= 1.0);
                for (entry, pull) in in_matrix
                    .iter_mut()
                    .zip(product(matrix, View::new(&excess, width)).iter())
                {
                    *entry += 2.0 * orthogonality * pull;
                }
            }
        });
    Gradients {
        input: in_input.into_matrix(width),
        weights: in_matrices.into_matrix(width * width),
    }
}
