//! The kernels that give each thread one value.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::tensors::{GpuMatrix, cubes_for, line_dim};
use crate::nn::kernels::fused::NORM_EPSILON;

/// Adds `other` to `sum`.
pub fn add<R: CubeRuntime>(sum: &GpuMatrix<R>, other: &GpuMatrix<R>) {
    let count = cubes_for(sum.count());
    add_kernel::launch(sum.client(), count, line_dim(), sum.array(), other.array());
}

#[cube(launch)]
fn add_kernel(sum: &mut Array<f32>, other: &Array<f32>) {
    if ABSOLUTE_POS < sum.len() {
        sum[ABSOLUTE_POS] += other[ABSOLUTE_POS];
    }
}

/// Overwrites `target` with as many values of `source`.
pub fn copy<R: CubeRuntime>(source: &GpuMatrix<R>, target: &GpuMatrix<R>) {
    let count = cubes_for(target.count());
    copy_kernel::launch(
        target.client(),
        count,
        line_dim(),
        source.array(),
        target.array(),
    );
}

#[cube(launch)]
fn copy_kernel(source: &Array<f32>, target: &mut Array<f32>) {
    if ABSOLUTE_POS < target.len() {
        target[ABSOLUTE_POS] = source[ABSOLUTE_POS];
    }
}

/// `layer` as weights and a bias, with its batch norm folded into them.
pub fn fold<R: CubeRuntime>(layer: &GpuMatrix<R>, statistics: &GpuMatrix<R>) -> GpuMatrix<R> {
    let folded = layer.empty(layer.rows - 1, layer.columns);
    fold_kernel::launch(
        layer.client(),
        cubes_for(folded.count()),
        line_dim(),
        layer.array(),
        statistics.array(),
        folded.array(),
        layer.columns,
    );
    folded
}

#[cube(launch)]
fn fold_kernel(
    layer: &Array<f32>,
    statistics: &Array<f32>,
    folded: &mut Array<f32>,
    columns: usize,
) {
    if ABSOLUTE_POS < folded.len() {
        let (column, weights) = (ABSOLUTE_POS % columns, folded.len() - columns);
        let gain = layer[weights + column] / f32::sqrt(statistics[columns + column] + NORM_EPSILON);
        let bias = layer[weights + columns + column] - statistics[column] * gain;
        folded[ABSOLUTE_POS] = select(ABSOLUTE_POS < weights, layer[ABSOLUTE_POS] * gain, bias);
    }
}
