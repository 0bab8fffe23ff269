//! The two ends of an update: the loss and the optimiser.

use burn::tensor::{Int, Tensor};
use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::softmax::best_and_total;
use super::stack::{Layout, RATE, Step, real_setting};
use super::tensors::{Gpu, GpuMatrix, Quad, THREADS, ball, cubes, index_array, line_dim};
use crate::nn::kernels::adam::{ADAM_EPSILON, BETA1, BETA2};
use crate::nn::kernels::batch::{BATCH_SIZE, indices};

/// The gradient of each network's mean cross entropy. Its accuracy goes into `row` of `accuracies`.
pub fn cross_entropy_backward<R: CubeRuntime>(
    step: &Step<R>,
    scores: &GpuMatrix<R>,
    accuracies: &GpuMatrix<R>,
    row: usize,
) -> GpuMatrix<R> {
    let gradient = scores.empty(scores.rows, scores.columns);
    cross_entropy_kernel::launch(
        scores.client(),
        cubes(step.networks, 1, 1),
        CubeDim::new_1d(BATCH_SIZE as u32),
        scores.array(),
        step.table(),
        gradient.array(),
        accuracies.array(),
        scores.columns,
        row * accuracies.columns,
    );
    gradient
}

#[cube(launch)]
fn cross_entropy_kernel(
    scores: &Array<f32>,
    table: &Array<u32>,
    gradient: &mut Array<f32>,
    accuracies: &mut Array<f32>,
    classes: usize,
    first_accuracy: usize,
) {
    let balls = comptime!(BATCH_SIZE as f32);
    let (first, truth) = (ABSOLUTE_POS * classes, ball(table, ABSOLUTE_POS).class);
    let (best, total) = best_and_total(scores, first, classes);
    for class in 0..classes {
        let probability = f32::exp(scores[first + class] - scores[first + best]) / total;
        gradient[first + class] = (probability - select(class == truth, 1.0f32, 0.0f32)) / balls;
    }

    let mut hits = SharedMemory::<f32>::new(BATCH_SIZE);
    hits[UNIT_POS as usize] = select(best == truth, 1.0f32, 0.0f32);
    sync_cube();
    if UNIT_POS == 0 {
        let mut sum = 0.0f32;
        for index in 0..BATCH_SIZE {
            sum += hits[index];
        }
        accuracies[first_accuracy + CUBE_POS_X as usize] = sum / balls;
    }
}

/// Adam for all layers of all networks in one launch. A table tells each cube which values it takes.
pub struct Adam<R: CubeRuntime> {
    tasks: Tensor<Gpu<R>, 1, Int>,
}

const TASK_FIELDS: usize = 7;
/// The values of one thread, whose loads are in flight together.
const VALUES: usize = 4;

impl<R: CubeRuntime> Adam<R> {
    pub fn new(layout: &Layout, device: &R::Device) -> Self {
        let mut tasks = Vec::new();
        for place in &layout.places {
            for first in (0..place.count).step_by(VALUES * THREADS) {
                let task: [usize; TASK_FIELDS] = [
                    first,
                    place.count,
                    place.inputs * place.outputs,
                    place.parts,
                    place.values,
                    place.moments,
                    place.gradient,
                ];
                tasks.extend(task.map(|field| field as u32));
            }
        }
        Self {
            tasks: indices(&tasks, device),
        }
    }

    pub fn apply(&self, step: &Step<R>) {
        let [fields] = self.tasks.dims();
        adam_kernel::launch(
            step.state.client(),
            cubes(fields / TASK_FIELDS, step.networks, 1),
            line_dim(),
            index_array(&self.tasks),
            step.table(),
            step.gradients.array(),
            step.state.array(),
            step.gradients.columns,
            step.state.columns,
        );
    }
}

#[cube(launch)]
fn adam_kernel(
    tasks: &Array<u32>,
    table: &Array<u32>,
    gradients: &Array<f32>,
    state: &mut Array<f32>,
    gradient_width: usize,
    state_width: usize,
) {
    let (task, network) = (CUBE_POS_X as usize * TASK_FIELDS, CUBE_POS_Y as usize);
    let (first, count) = ((tasks[task] + UNIT_POS) as usize, tasks[task + 1] as usize);
    let values_at = network * state_width + tasks[task + 4] as usize;
    let means_at = network * state_width + tasks[task + 5] as usize;
    let gradients_at = network * gradient_width + tasks[task + 6] as usize;
    let (mut sums, mut values) = (Quad::empty(), Quad::empty());
    let (mut means, mut squares) = (Quad::empty(), Quad::empty());
    #[unroll]
    for own in 0..VALUES {
        let index = usize::min(first + own * THREADS, count - 1);
        sums[own] = gradients[gradients_at + index];
        values[own] = state[values_at + index];
        means[own] = state[means_at + index];
        squares[own] = state[means_at + count + index];
    }
    for part in 1..tasks[task + 3] as usize {
        #[unroll]
        for own in 0..VALUES {
            let index = first + own * THREADS;
            if index < tasks[task + 2] as usize {
                sums[own] += gradients[gradients_at + part * count + index];
            }
        }
    }
    let rate = real_setting(table, network, RATE);
    #[unroll]
    for own in 0..VALUES {
        let (index, gradient) = (first + own * THREADS, sums[own]);
        if index < count {
            let mean = BETA1 * means[own] + comptime!(1.0 - BETA1) * gradient;
            let square = BETA2 * squares[own] + comptime!(1.0 - BETA2) * gradient * gradient;
            state[means_at + index] = mean;
            state[means_at + count + index] = square;
            state[values_at + index] =
                values[own] - rate * mean / (f32::sqrt(square) + ADAM_EPSILON);
        }
    }
}
