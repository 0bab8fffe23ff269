//! Passing burn's tensors to kernels, which see them as flat arrays.

use burn::tensor::{DType, Int, Tensor, TensorPrimitive};
use burn_cubecl::CubeRuntime;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use cubecl::prelude::*;

use super::{Cube, Gpu};
use crate::nn::fused::{BatchOn, Matrix};

/// The threads of a cube in kernels that give each thread one value.
pub const THREADS: usize = 256;

/// A matrix on the GPU, row by row with no gaps. Kernels change it in place.
pub struct Flat<R: CubeRuntime> {
    tensor: CubeTensor<R>,
    pub rows: usize,
    pub columns: usize,
}

impl<R: CubeRuntime> Flat<R> {
    pub fn of(matrix: &Matrix<Gpu<R>>) -> Self {
        let [rows, columns] = matrix.dims();
        Self {
            tensor: into_contiguous(matrix.clone().into_primitive().tensor()),
            rows,
            columns,
        }
    }

    /// Opens `matrix` to be changed in place: for it and for every tensor that shares its memory.
    pub fn edit(matrix: &mut Matrix<Gpu<R>>) -> Self {
        let flat = Self::of(matrix);
        *matrix = flat.matrix();
        flat
    }

    /// Uninitialised memory on the same device.
    pub fn sibling(&self, rows: usize, columns: usize) -> Self {
        let CubeTensor { client, device, .. } = &self.tensor;
        let memory = client.empty(rows * columns * size_of::<f32>());
        let tensor = CubeTensor::new_contiguous(
            client.clone(),
            device.clone(),
            [rows, columns].into(),
            memory,
            DType::F32,
        );
        Self {
            tensor,
            rows,
            columns,
        }
    }

    pub fn matrix(&self) -> Matrix<Gpu<R>> {
        Tensor::from_primitive(TensorPrimitive::Float(self.tensor.clone()))
    }

    pub fn client(&self) -> &ComputeClient<R> {
        &self.tensor.client
    }

    pub fn array(&self) -> ArrayArg<R> {
        self.tensor.clone().into_array_arg()
    }

    pub fn count(&self) -> usize {
        self.rows * self.columns
    }
}

pub fn index_array<R: CubeRuntime>(indices: &Tensor<Cube<R>, 1, Int>) -> ArrayArg<R> {
    indices.clone().into_primitive().into_array_arg()
}

/// The batch, for [`ball`].
pub fn table<R: CubeRuntime>(batch: &BatchOn<Gpu<R>>) -> ArrayArg<R> {
    index_array(batch.table())
}

pub fn cubes(x: usize, y: usize, z: usize) -> CubeCount {
    CubeCount::Static(x as u32, y as u32, z as u32)
}

/// Enough cubes of [`line`] for a thread a value.
pub fn cover(values: usize) -> CubeCount {
    cubes(values.div_ceil(THREADS), 1, 1)
}

pub fn line() -> CubeDim {
    CubeDim::new_1d(THREADS as u32)
}

/// One line of a batch's table.
#[derive(CubeType)]
pub struct Ball {
    pub centre: usize,
    pub first_row: usize,
    pub size: usize,
    pub class: usize,
}

#[cube]
pub fn ball(table: &Array<u32>, index: usize) -> Ball {
    Ball {
        centre: table[4 * index] as usize,
        first_row: table[4 * index + 1] as usize,
        size: table[4 * index + 2] as usize,
        class: table[4 * index + 3] as usize,
    }
}

/// [`noise::bits`](crate::nn::noise::bits).
#[cube]
pub fn bits(seed: u32, position: usize) -> u32 {
    let mut value = seed ^ (position as u32 * 0x9e37_79b1u32);
    value = (value ^ (value >> 16)) * 0x85eb_ca6bu32;
    value = (value ^ (value >> 13)) * 0xc2b2_ae35u32;
    value ^ (value >> 16)
}

#[cube]
pub fn uniform(seed: u32, position: usize) -> f32 {
    (bits(seed, position) >> 8) as f32 / 16_777_216.0
}
