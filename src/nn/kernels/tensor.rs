//! Moving matrices to and from a device.

use burn::prelude::*;
use burn::tensor::Transaction;

use crate::nn::DeviceError;

/// A burn tensor with a row for each point or ball, or a layer.
pub type Matrix<B> = Tensor<B, 2>;

/// Puts a matrix on a device. It is uploaded flat, because a GPU would pad its rows.
pub fn matrix<B: Backend>(values: Vec<f32>, columns: usize, device: &B::Device) -> Matrix<B> {
    let count = values.len();
    Tensor::<B, 1>::from_data(TensorData::new(values, [count]), device)
        .reshape([count / columns, columns])
}

/// Waits for a matrix, and reads it row by row.
pub fn read<B: Backend>(matrix: Matrix<B>) -> Result<Vec<f32>, DeviceError> {
    Ok(read_all([matrix])?.remove(0))
}

/// The same for several, with one wait.
pub fn read_all<B: Backend>(
    matrices: impl IntoIterator<Item = Matrix<B>>,
) -> Result<Vec<Vec<f32>>, DeviceError> {
    let flat = matrices.into_iter().map(|matrix| matrix.flatten::<1>(0, 1));
    let all = flat
        .fold(Transaction::default(), Transaction::register)
        .try_execute();
    let values = |data: TensorData| data.into_vec().map_err(DeviceError::from_failure);
    all.map_err(DeviceError::from_failure)?
        .into_iter()
        .map(values)
        .collect()
}
