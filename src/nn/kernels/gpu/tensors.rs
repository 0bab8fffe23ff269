//! Passing burn's tensors to kernels, which see them as flat arrays.

use burn::tensor::{DType, Int, Tensor, TensorPrimitive};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{CubeBackend, CubeRuntime};
use cubecl::prelude::*;

use crate::nn::kernels::batch::Batch;
use crate::nn::kernels::tensor::Matrix;

/// burn's back end for the runtime `R`.
pub type Gpu<R> = CubeBackend<R, f32, i32, u32>;

/// The threads of a cube in kernels that give each thread one value.
pub const THREADS: usize = 256;

/// A matrix on the GPU, row by row with no gaps. Kernels change it in place.
pub struct GpuMatrix<R: CubeRuntime> {
    tensor: CubeTensor<R>,
    pub rows: usize,
    pub columns: usize,
}

impl<R: CubeRuntime> GpuMatrix<R> {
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
    pub fn empty(&self, rows: usize, columns: usize) -> Self {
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

pub fn index_array<R: CubeRuntime>(indices: &Tensor<Gpu<R>, 1, Int>) -> ArrayArg<R> {
    indices.clone().into_primitive().into_array_arg()
}

/// The batch, for [`ball`].
pub fn table<R: CubeRuntime>(batch: &Batch<Gpu<R>>) -> ArrayArg<R> {
    index_array(batch.table())
}

pub fn cubes(x: usize, y: usize, z: usize) -> CubeCount {
    CubeCount::Static(x as u32, y as u32, z as u32)
}

/// Enough cubes (thread blocks) of [`line_dim`] for one thread per value.
pub fn cubes_for(values: usize) -> CubeCount {
    cubes(values.div_ceil(THREADS), 1, 1)
}

pub fn line_dim() -> CubeDim {
    CubeDim::new_1d(THREADS as u32)
}

/// One entry of a batch's table.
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

/// [`noise::hash`](crate::nn::kernels::noise::hash).
#[cube]
pub fn hash(seed: u32, position: usize) -> u32 {
    let mut value = seed ^ (position as u32 * 0x9e37_79b1u32);
    value = (value ^ (value >> 16)) * 0x85eb_ca6bu32;
    value = (value ^ (value >> 13)) * 0xc2b2_ae35u32;
    value ^ (value >> 16)
}

#[cube]
pub fn uniform(seed: u32, position: usize) -> f32 {
    (hash(seed, position) >> 8) as f32 / 16_777_216.0
}
