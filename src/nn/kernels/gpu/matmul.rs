//! Matrix products: the choice of a kernel, and those in f32.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::product::{Arguments, Factor, Product, job_of, start_of};
use super::tensor_cores;
use super::tensors::{GpuMatrix, THREADS, cubes, line_dim};
use super::tile::{TILE_ROWS, Tiling, corner, tile};

/// With so few terms, as the coordinates and the colour of a point are, a product is not worth staging.
const MAX_THIN_TERMS: usize = 8;

impl Product {
    pub fn launch<R: CubeRuntime>(&self, left: Factor<R>, right: Factor<R>, out: Factor<R>) {
        let is_transposed = self.left_transposed.is_some() || self.right_transposed;
        if self.sizes[1] <= MAX_THIN_TERMS && !is_transposed {
            self.launch_thin(&left, &right, &out);
        } else if tensor_cores::are_usable(out.matrix.client())
            && tensor_cores::matmul::suits(self, [&left, &right, &out])
        {
            tensor_cores::matmul::launch(self, &left, &right, &out);
        } else {
            self.launch_tiled(&left, &right, &out);
        }
    }

    pub fn launch_tiled<R: CubeRuntime>(
        &self,
        left: &Factor<R>,
        right: &Factor<R>,
        out: &Factor<R>,
    ) {
        let [rows, _, columns] = self.sizes;
        let tiling = Tiling {
            left_transposed: self.left_transposed.is_some(),
            right_transposed: self.right_transposed,
            ..Tiling::fitting(rows, columns, self.depth())
        };
        product_kernel::launch(
            out.matrix.client(),
            cubes(
                columns.div_ceil(tiling.columns()),
                rows.div_ceil(TILE_ROWS),
                self.depth(),
            ),
            tiling.cube_dim(),
            left.matrix.array(),
            right.matrix.array(),
            out.matrix.array(),
            self.arguments(left, right, out),
            tiling,
        );
    }

    fn launch_thin<R: CubeRuntime>(&self, left: &Factor<R>, right: &Factor<R>, out: &Factor<R>) {
        let [rows, terms, columns] = self.sizes;
        let lengths = [columns, right.first, right.stride, out.first, out.stride];
        let vector = if lengths.iter().all(|length| length % 4 == 0) {
            4
        } else {
            1
        };
        let threads = rows * columns / vector;
        thin_product_kernel::launch(
            out.matrix.client(),
            cubes(threads.div_ceil(THREADS), self.networks, 1),
            line_dim(),
            vector,
            left.matrix.array(),
            right.matrix.array(),
            out.matrix.array(),
            self.arguments(left, right, out),
            terms,
        );
    }
}

/// For each of the `networks`, the sum of its rows of `parts`.
pub fn sum_parts<R: CubeRuntime>(parts: &GpuMatrix<R>, networks: usize) -> GpuMatrix<R> {
    let total = parts.empty(networks, parts.columns);
    sum_parts_kernel::launch(
        parts.client(),
        cubes(parts.columns.div_ceil(THREADS), networks, 1),
        line_dim(),
        parts.array(),
        total.array(),
        parts.rows / networks,
        parts.columns,
    );
    total
}

#[cube(launch)]
fn product_kernel(
    left: &Array<f32>,
    right: &Array<f32>,
    out: &mut Array<f32>,
    arguments: &Arguments,
    #[comptime] tiling: Tiling,
) {
    let job = job_of(arguments, TILE_ROWS, comptime!(tiling.columns()));
    let sums = tile(left, &job.left, right, &job.right, job.first_term, tiling);
    let (row, column) = corner(tiling);
    #[unroll]
    for down in 0..tiling.thread_rows {
        #[unroll]
        for across in 0..tiling.thread_columns {
            let (row, column) = (
                job.left.first_line + row + down,
                job.right.first_line + column + across,
            );
            if row < arguments.rows && column < arguments.columns {
                let mut value = sums[down * tiling.thread_columns + across];
                if arguments.has_bias != 0 {
                    value += right[job.bias + column];
                }
                out[job.out + row * arguments.columns + column] =
                    select(arguments.has_relu != 0, f32::max(value, 0.0), value);
            }
        }
    }
}

#[cube(launch)]
fn thin_product_kernel<N: Size>(
    left: &Array<f32>,
    right: &Array<Vector<f32, N>>,
    out: &mut Array<Vector<f32, N>>,
    arguments: &Arguments,
    #[comptime] terms: usize,
) {
    let (index, network, vector) = (
        ABSOLUTE_POS_X as usize,
        CUBE_POS_Y as usize,
        out.vector_size(),
    );
    let columns = arguments.columns / vector;
    if index < arguments.rows * columns {
        let row = start_of(&arguments.left, network) + index / columns * terms;
        let column = start_of(&arguments.right, network) / vector + index % columns;
        let mut sum = Vector::<f32, N>::new(0.0f32);
        #[unroll]
        for term in 0..terms {
            sum += Vector::<f32, N>::new(left[row + term]) * right[column + term * columns];
        }
        if arguments.has_bias != 0 {
            sum += right[column + terms * columns];
        }
        if arguments.has_relu != 0 {
            sum = max(sum, Vector::<f32, N>::new(0.0f32));
        }
        out[start_of(&arguments.out, network) / vector + index] = sum;
    }
}

#[cube(launch)]
fn sum_parts_kernel(values: &Array<f32>, total: &mut Array<f32>, parts: usize, columns: usize) {
    let (column, network) = (ABSOLUTE_POS_X as usize, CUBE_POS_Y as usize);
    if column < columns {
        let mut sum = 0.0f32;
        for part in network * parts..(network + 1) * parts {
            sum += values[part * columns + column];
        }
        total[network * columns + column] = sum;
    }
}
