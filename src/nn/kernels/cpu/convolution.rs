//! The layers of an image encoder, on channels-last feature maps.

use burn_flex::FlexDevice;
use rayon::prelude::*;

use super::buffer::Buffer;
use super::map::Map;
use super::matmul::{Epilogue, multiply_block};
use super::sparse::{self, BLOCK, Sparse, WidePanels};
use super::tile::{Panels, View};
use super::winograd;
use crate::cloud::pixels_of;
use crate::nn::DeviceError;
use crate::nn::kernels::layers::{Activation, Filter, Layers, Window};
use crate::support::simd::vectorised;

/// The windows that one task multiplies. With fewer, fetching large filters would take longer than using them.
const TASK_WINDOWS: usize = 64;

/// The values that one task adds.
const TASK_VALUES: usize = 1 << 15;

pub struct Packed {
    weights: Weights,
    bias: Vec<f32>,
}

enum Weights {
    Winograd(Vec<Panels>),
    /// A row for each channel of each cell of the window.
    Direct(Window, Panels),
    /// The same rows, for a map that has many zeros.
    Sparse(Window, WidePanels),
}

pub struct CpuLayers;

impl Layers for CpuLayers {
    type Device = FlexDevice;
    type Map = Map;
    type Filter = Packed;

    fn load(filter: &Filter, _: &FlexDevice) -> Packed {
        let (inputs, cells) = (filter.inputs, filter.window.side.pow(2));
        let matrix = View::new(&filter.weights, cells * inputs).transposed();
        let by_cell = |term: usize| term % cells * inputs + term / cells;
        let weights = if winograd::supports(filter) {
            Weights::Winograd(winograd::transform(filter))
        } else if inputs.is_multiple_of(BLOCK) && WidePanels::fit(matrix) {
            Weights::Sparse(
                filter.window,
                WidePanels::arrange(matrix, by_cell).unpooled(),
            )
        } else {
            Weights::Direct(
                filter.window,
                Panels::arrange(matrix, 2, by_cell).unpooled(),
            )
        };
        Packed {
            weights,
            bias: filter.bias.clone(),
        }
    }

    fn upload(size: [usize; 2], values: Vec<f32>, _: &FlexDevice) -> Map {
        let mut copy = Map::dirty(size, values.len() / (size[0] * size[1]));
        copy.values.copy_from_slice(&values);
        copy
    }

    fn download(map: &Map) -> Result<([usize; 2], Vec<f32>), DeviceError> {
        Ok((map.size, map.values.to_vec()))
    }

    fn convolve(map: &Map, filter: &Packed, activation: Activation) -> Map {
        let epilogue = Epilogue::bias(&filter.bias, activation != Activation::None);
        let out = match &filter.weights {
            Weights::Winograd(weights) => {
                return winograd::convolve(map, weights, &filter.bias, activation);
            }
            Weights::Direct(window, weights) => direct(map, *window, weights, epilogue),
            Weights::Sparse(window, weights) => without_zeros(map, *window, weights, epilogue),
        };
        match activation {
            Activation::ReluAndPool => Self::pool(&out, Window::POOL_2X2),
            _ => out,
        }
    }

    fn pool(map: &Map, window: Window) -> Map {
        let mut out = Map::dirty(map.size.map(|side| side / window.stride), map.channels);
        let tasks = out.values.par_chunks_mut(TASK_WINDOWS * map.channels);
        tasks.enumerate().for_each(|(task, out)| {
            vectorised(
                #[inline(always)]
                || {
                    out.fill(f32::MIN);
                    let corners = map.corners(window, task * TASK_WINDOWS);
                    for (max, [left, top]) in out.chunks_exact_mut(map.channels).zip(corners) {
                        for row in top..top + window.side {
                            for cell in map.run(window, [left, row]).1.chunks_exact(max.len()) {
                                for (max, &value) in max.iter_mut().zip(cell) {
                                    *max = if value > *max { value } else { *max };
                                }
                            }
                        }
                    }
                },
            )
        });
        out
    }

    fn add_relu(mut map: Map, other: &Map) -> Map {
        let tasks = map.values.par_chunks_mut(TASK_VALUES);
        tasks
            .zip(other.values.par_chunks(TASK_VALUES))
            .for_each(|(values, others)| {
                for (value, other) in values.iter_mut().zip(others) {
                    *value = (*value + other).max(0.0);
                }
            });
        map
    }
}

/// A convolution by im2col: each window is copied into one row of a matrix.
fn direct(map: &Map, window: Window, weights: &Panels, epilogue: Epilogue) -> Map {
    let (outputs, run) = (weights.columns, window.side * map.channels);
    let terms = window.side * run;
    let mut out = Map::dirty(map.size.map(|side| side / window.stride), outputs);
    let tasks = out.values.par_chunks_mut(TASK_WINDOWS * outputs);
    tasks.enumerate().for_each(|(task, out)| {
        let mut windows = Buffer::zeroed(out.len() / outputs * terms);
        let corners = map.corners(window, task * TASK_WINDOWS);
        for (copy, [left, top]) in windows.chunks_exact_mut(terms).zip(corners) {
            for row in 0..window.side {
                let (padding, values) = map.run(window, [left, top + row]);
                copy[row * run + padding..][..values.len()].copy_from_slice(values);
            }
        }
        multiply_block(
            View::new(&windows, terms),
            &weights.borrowed(),
            epilogue,
            out,
        );
    });
    out
}

/// A convolution that reads each cell where it is, and skips its zeros and the padding.
fn without_zeros(map: &Map, window: Window, weights: &WidePanels, epilogue: Epilogue) -> Map {
    let mut out = Map::dirty(map.size.map(|side| side / window.stride), weights.columns());
    let corners = Vec::from_iter(map.corners(window, 0).take(out.size[0] * out.size[1]));
    let blocks_of = |cell| (0..map.channels / BLOCK).map(move |block| (cell, block));
    let blocks = Vec::from_iter(pixels_of([window.side; 2]).flat_map(blocks_of));
    let source = |row: usize, block: usize| {
        let ([left, top], ([x, y], block)) = (corners[row], blocks[block]);
        Some(map.cell([left + x, top + y], window.padding())?.start / BLOCK + block)
    };
    sparse::multiply(
        &Sparse::new(&map.values),
        source,
        weights,
        epilogue,
        &mut out.values,
    );
    out
}
