//! Passing burn's tensors to kernels, which see them as flat arrays.

use std::cell::Cell;

use burn::prelude::Backend;
use burn::tensor::{DType, Int, Tensor, TensorPrimitive};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{CubeBackend, CubeRuntime};
use cubecl::prelude::*;
use cubecl::server::Handle;

use crate::nn::DeviceError;
use crate::nn::kernels::batch::{Batch, CLASS_FACTOR};
use crate::nn::kernels::tensor::Matrix;

/// burn's back end for the runtime `R`.
pub type Gpu<R> = CubeBackend<R, f32, i32, u32>;

/// Four neighbouring values, which one instruction loads.
pub type Quad = Vector<f32, Const<4>>;

/// The threads of a cube in kernels that give each thread one value.
pub const THREADS: usize = 256;

thread_local! {
    /// The kernels that this thread has launched, and the bytes that it has allocated for their results.
    static COST: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

fn charge(launches: usize, bytes: usize) {
    COST.with(|cost| {
        cost.update(|[before, allocated]| {
            [before.wrapping_add(launches), allocated.wrapping_add(bytes)]
        })
    });
}

/// The launches of our own kernels in `work`, and the bytes of their results.
pub fn cost_of(work: impl FnOnce()) -> [usize; 2] {
    COST.set([0; 2]);
    work();
    COST.get()
}

/// The most bytes that the device can bind at once.
pub fn largest_buffer<R: CubeRuntime>(device: &R::Device) -> usize {
    R::client(device).properties().memory.max_page_size as usize
}

/// Waits until the device has done all that this thread asked of it.
pub fn wait_for<R: CubeRuntime>(device: &R::Device) -> Result<(), DeviceError> {
    Gpu::<R>::sync(device).map_err(DeviceError::from_failure)
}

/// A matrix on the GPU, row by row with no gaps. Kernels change it in place, for every clone and part of it.
#[derive(Clone)]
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

    /// The matrix of this shape that starts at the value `first`, a multiple of [`THREADS`]. It shares the memory.
    pub fn part(&self, first: usize, [rows, columns]: [usize; 2]) -> Self {
        // A binding must also end on such a boundary.
        let end = (first + rows * columns).next_multiple_of(THREADS);
        let [before, after] =
            [first, self.count() - end].map(|values| (values * size_of::<f32>()) as u64);
        let memory = self
            .tensor
            .handle
            .clone()
            .offset_start(before)
            .offset_end(after);
        self.with_memory(memory, rows, columns)
    }

    pub fn row(&self, row: usize) -> Self {
        self.part(row * self.columns, [1, self.columns])
    }

    /// Uninitialised memory on the same device.
    pub fn empty(&self, rows: usize, columns: usize) -> Self {
        let bytes = rows * columns * size_of::<f32>();
        charge(0, bytes);
        self.with_memory(self.client().empty(bytes), rows, columns)
    }

    fn with_memory(&self, memory: Handle, rows: usize, columns: usize) -> Self {
        let CubeTensor { client, device, .. } = &self.tensor;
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

    pub fn device(&self) -> &R::Device {
        &self.tensor.device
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

/// The balls of each network. Each has as many rows of a matrix, whatever its size.
pub struct BallRows<'a, R: CubeRuntime> {
    /// For [`ball`].
    pub table: &'a Tensor<Gpu<R>, 1, Int>,
    pub networks: usize,
    pub balls: usize,
    /// The rows of each ball.
    pub slots: usize,
    /// Whether the results are for training.
    pub trains: bool,
}

impl<'a, R: CubeRuntime> BallRows<'a, R> {
    /// For prediction.
    pub fn of(batch: &'a Batch<Gpu<R>>) -> Self {
        Self {
            table: batch.table(),
            networks: 1,
            balls: batch.balls(),
            slots: batch.slots(),
            trains: false,
        }
    }
}

/// The cubes of one launch.
pub fn cubes(x: usize, y: usize, z: usize) -> CubeCount {
    charge(1, 0);
    CubeCount::Static(x as u32, y as u32, z as u32)
}

/// Enough cubes (thread blocks) of [`line_dim`] for one thread per value.
pub fn cubes_for(values: usize) -> CubeCount {
    cubes(values.div_ceil(THREADS), 1, 1)
}

pub fn line_dim() -> CubeDim {
    CubeDim::new_1d(THREADS as u32)
}

/// One [`entry`](crate::nn::kernels::batch::entry) of a batch's table.
#[derive(CubeType)]
pub struct Ball {
    pub centre: usize,
    pub size: usize,
    pub class: usize,
}

#[cube]
pub fn ball(table: &Array<u32>, index: usize) -> Ball {
    Ball {
        centre: table[2 * index] as usize,
        size: (table[2 * index + 1] % CLASS_FACTOR) as usize,
        class: (table[2 * index + 1] / CLASS_FACTOR) as usize,
    }
}

/// [`noise::hash`](crate::nn::kernels::noise::hash).
#[cube]
fn hash(seed: u32, position: usize) -> u32 {
    let mut value = seed ^ (position as u32 * 0x9e37_79b1u32);
    value = (value ^ (value >> 16)) * 0x85eb_ca6bu32;
    value = (value ^ (value >> 13)) * 0xc2b2_ae35u32;
    value ^ (value >> 16)
}

#[cube]
pub fn uniform(seed: u32, position: usize) -> f32 {
    (hash(seed, position) >> 8) as f32 / 16_777_216.0
}
