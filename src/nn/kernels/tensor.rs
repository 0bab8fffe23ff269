//! Moving matrices to and from a device.

use burn::prelude::*;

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
    let data = matrix.flatten::<1>(0, 1).try_into_data();
    Ok(data.map_err(DeviceError::from_failure)?.iter().collect())
}
