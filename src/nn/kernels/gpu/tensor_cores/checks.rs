//! Compares the kernels for tensor cores with those in f32, on small integers, which no format rounds.

use burn_cubecl::CubeRuntime;
use itertools::iproduct;
use rand::Rng;

use super::tower::{self, Packed};
use crate::nn::DeviceError;
use crate::nn::kernels::batch::indices;
use crate::nn::kernels::gpu::maxima::{self, EXTREME, FINDINGS, SQUARES, SUM};
use crate::nn::kernels::gpu::product::{Epilogue, Factor, Product};
use crate::nn::kernels::gpu::tensors::{BallRows, GpuMatrix};
use crate::nn::kernels::tensor::{matrix, read};
use crate::support::random::generator;

/// What tensor cores give, and what f32 gives, for each case.
pub fn cases<R: CubeRuntime>(device: &R::Device) -> Result<Vec<[Vec<f32>; 2]>, DeviceError> {
    let mut all = products::<R>(device)?;
    all.push(findings::<R>(device)?);
    Ok(all)
}

fn integers(count: usize) -> Vec<f32> {
    let mut random = generator(0, "trial integers", count as u64);
    Vec::from_iter((0..count).map(|_| random.random_range(-3..=3) as f32))
}

/// Each way to store the factors, with sizes that end within a tile.
fn products<R: CubeRuntime>(device: &R::Device) -> Result<Vec<[Vec<f32>; 2]>, DeviceError> {
    let random = |count| GpuMatrix::<R>::of(&matrix(integers(count), 1, device));
    let shapes = [(3, [68, 36, 100]), (2, [132, 516, 36])];
    let case = |((networks, sizes), form): ((usize, [usize; 3]), u8)| {
        let [rows, terms, columns] = sizes;
        let plain = Product::new(networks, sizes);
        let product = match form {
            0 => Product {
                epilogue: Epilogue::BiasAndRelu,
                ..plain
            },
            1 => Product {
                right_transposed: true,
                ..plain
            },
            _ => Product {
                sizes: [rows + 1, terms, columns],
                left_transposed: Some(rows),
                part_stride: Some((rows + 1) * columns),
                ..plain
            },
        };
        let inputs = [rows * terms, (terms + 1) * columns].map(|count| random(networks * count));
        let outputs =
            [(); 2].map(|()| inputs[0].empty(product.depth() * product.sizes[0], columns));
        let each = |matrix| Factor::shared_by(matrix, networks);
        let [left, right] = inputs.each_ref().map(each);
        super::matmul::launch(&product, &left, &right, &each(&outputs[0]));
        product.launch_tiled(&left, &right, &each(&outputs[1]));
        Ok([read(outputs[0].matrix())?, read(outputs[1].matrix())?])
    };
    iproduct!(shapes, 0..3).map(case).collect()
}

/// The max pool in training, on balls of every size. Ties leave the slots open, and the gradients check those.
fn findings<R: CubeRuntime>(device: &R::Device) -> Result<[Vec<f32>; 2], DeviceError> {
    let (networks, slots, [terms, columns]) = (2, 70, [64, 128]);
    let sizes = Vec::from_iter((0..networks).flat_map(|_| 1..=slots));
    let mut points = integers(sizes.len() * slots * terms);
    for (ball, size) in points.chunks_mut(slots * terms).zip(&sizes) {
        ball[size * terms..].fill(0.0);
    }
    let table = Vec::from_iter(sizes.iter().flat_map(|&size| [0, size as u32]));
    let rows = BallRows {
        table: &indices(&table, device),
        networks,
        balls: slots,
        slots,
        trains: true,
    };
    let input = GpuMatrix::<R>::of(&matrix(points, terms, device));
    let layers = GpuMatrix::of(&matrix(
        integers(networks * (terms + 1) * columns),
        columns,
        device,
    ));
    let weights = Factor::shared_by(&layers, networks);
    let packed = Packed::new(&weights, [terms, columns], networks, true);
    let without_slots = |findings: GpuMatrix<R>| -> Result<_, DeviceError> {
        let values = read(findings.matrix())?;
        let rows = values.chunks(columns).enumerate();
        let kept = rows.filter(|(row, _)| [EXTREME, SUM, SQUARES].contains(&(row % FINDINGS)));
        // This drops the slot from the last bits of an extreme.
        Ok(kept
            .flat_map(|(_, row)| row.iter().map(|value| value.round()))
            .collect())
    };
    Ok([
        without_slots(tower::launch(&input, None, &packed, &rows))?,
        without_slots(maxima::launch(&input, weights, columns, &rows))?,
    ])
}
