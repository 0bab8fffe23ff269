//! Gathering the points of each ball, for prediction.

use burn::tensor::{Int, Tensor};
use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::tensors::{Gpu, GpuMatrix, ball, cubes_for, index_array, line_dim};
use crate::algorithms::geometry::Balls;
use crate::nn::kernels::batch::{Batch, indices};
use crate::nn::kernels::tensor::matrix;

/// A cloud and its balls, which stay on the device for a whole run.
pub struct Scene<R: CubeRuntime> {
    cloud: GpuMatrix<R>,
    members: Tensor<Gpu<R>, 1, Int>,
}

impl<R: CubeRuntime> Scene<R> {
    pub fn new(balls: &Balls, device: &R::Device) -> Self {
        Self {
            cloud: GpuMatrix::of(&matrix(balls.points().as_flattened().to_vec(), 3, device)),
            members: indices(balls.table(), device),
        }
    }

    pub fn gather(&self, batch: &Batch<Gpu<R>>) -> GpuMatrix<R> {
        self.rows(batch, &self.cloud, true)
    }

    pub fn look_up(&self, batch: &Batch<Gpu<R>>, source: &GpuMatrix<R>) -> GpuMatrix<R> {
        self.rows(batch, source, false)
    }

    fn rows(&self, batch: &Batch<Gpu<R>>, source: &GpuMatrix<R>, is_centred: bool) -> GpuMatrix<R> {
        let rows = source.empty(batch.balls() * batch.slots(), source.columns);
        rows_kernel::launch(
            rows.client(),
            cubes_for(batch.balls() * batch.slots()),
            line_dim(),
            source.array(),
            index_array(&self.members),
            index_array(batch.table()),
            rows.array(),
            batch.balls(),
            batch.slots(),
            source.columns,
            is_centred,
        );
        rows
    }
}

#[cube(launch)]
fn rows_kernel(
    source: &Array<f32>,
    members: &Array<u32>,
    table: &Array<u32>,
    rows: &mut Array<f32>,
    balls: usize,
    slots: usize,
    columns: usize,
    #[comptime] is_centred: bool,
) {
    let (index, slot) = (ABSOLUTE_POS / slots, ABSOLUTE_POS % slots);
    if index < balls {
        let ball = ball(table, index);
        // Copies of the last point fill a small ball, and leave its maxima as they are.
        let member = members[ball.centre * slots + usize::min(slot, ball.size - 1)] as usize;
        for column in 0..columns {
            let mut value = source[member * columns + column];
            if is_centred {
                value -= source[ball.centre * columns + column];
            }
            rows[ABSOLUTE_POS * columns + column] = value;
        }
    }
}
