//! Aligned memory that each step reuses. Fresh pages from the system would cost more than the arithmetic on them.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::{Bytes, DType, TensorPrimitive};
use burn_flex::{Flex, FlexTensor, Layout};

pub type Matrix = Tensor<Flex, 2>;

/// A SIMD load that straddles two cache lines costs double.
const CACHE_LINE: usize = 64;

/// More allocations than a step of the largest network holds at once.
const MAX_POOLED: usize = 256;

/// From this many floats on, as in the maps of an image, any larger allocation serves. So two serve a whole encoder.
const LARGE: usize = 3 << 20;

thread_local! {
    /// An allocation is free again once no tensor shares it. The most recently used is last.
    static POOL: RefCell<Vec<Arc<Bytes>>> = const { RefCell::new(Vec::new()) };
}

/// Floats that start on a cache line.
pub struct Buffer {
    memory: Arc<Bytes>,
    start: usize,
    length: usize,
    /// Whether its memory goes back to the pool, and not to the system.
    pub is_pooled: bool,
}

impl Buffer {
    /// A buffer that holds whatever its last user left.
    pub fn dirty(length: usize) -> Self {
        // A few sizes serve all batches, although each has another number of rows.
        let is_large = length >= LARGE;
        let rounded = if is_large {
            length
        } else {
            length.next_power_of_two()
        };
        let floats = rounded + CACHE_LINE / 4;
        let fits = |bytes| bytes == 4 * floats || (is_large && bytes > 4 * floats);
        let reused = POOL.with_borrow_mut(|pool| {
            let free = pool
                .iter()
                .rposition(|memory| Arc::strong_count(memory) == 1 && fits(memory.len()))?;
            Some(pool.remove(free))
        });
        let memory = reused.unwrap_or_else(|| Arc::new(Bytes::from_elems(vec![0_f32; floats])));
        let start = (CACHE_LINE - memory.as_ptr().addr() % CACHE_LINE) / 4;
        Self {
            memory,
            start,
            length,
            is_pooled: true,
        }
    }

    pub fn zeroed(length: usize) -> Self {
        let mut buffer = Self::dirty(length);
        buffer.fill(0.0);
        buffer
    }

    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    /// The same memory as a burn tensor.
    pub fn into_matrix(self, columns: usize) -> Matrix {
        let shape = [self.length / columns, columns].into();
        let layout = Layout::new(shape, vec![columns as isize, 1], self.start);
        let tensor = FlexTensor::from_arc(Arc::clone(&self.memory), layout, DType::F32);
        Tensor::from_primitive(TensorPrimitive::Float(tensor))
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.memory[..])[self.start..][..self.length]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        let memory =
            Arc::get_mut(&mut self.memory).expect("a buffer shares its memory only when it ends");
        &mut bytemuck::cast_slice_mut(&mut memory[..])[self.start..][..self.length]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.is_pooled {
            return;
        }
        POOL.with_borrow_mut(|pool| {
            if pool.len() == MAX_POOLED {
                pool.remove(0);
            }
            pool.push(Arc::clone(&self.memory));
        });
    }
}

/// The values of a burn matrix, row by row.
pub struct Values {
    tensor: FlexTensor,
    pub rows: usize,
    pub columns: usize,
}

impl Values {
    pub fn of(matrix: &Matrix) -> Self {
        let [rows, columns] = matrix.dims();
        let mut tensor = matrix.clone().into_primitive().tensor();
        if !tensor.is_contiguous() {
            tensor = tensor.to_contiguous();
        }
        Self {
            tensor,
            rows,
            columns,
        }
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self[row * self.columns..][..self.columns]
    }
}

impl Deref for Values {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.tensor.storage()[self.tensor.layout().start_offset()..][..self.rows * self.columns]
    }
}

/// Changes the values of `matrix`, in place unless another tensor shares them.
pub fn edit(matrix: &mut Matrix, change: impl FnOnce(&mut [f32])) {
    matrix.inplace(|matrix| {
        let mut data = matrix.into_data();
        change(data.as_mut_slice().expect("matrices hold f32"));
        Tensor::from_primitive(TensorPrimitive::Float(FlexTensor::from_data(data)))
    });
}
