//! The layers of an image encoder, on channels-last feature maps.

use burn_flex::FlexDevice;
use rayon::prelude::*;

use super::buffer::Buffer;
use super::map::Map;
use super::matmul::{Epilogue, multiply_block};
use super::tile::{Panels, View};
use super::winograd;
use crate::nn::DeviceError;
use crate::nn::kernels::layers::{Activation, Filter, Layers, Window};

/// The windows that one task multiplies. With fewer, fetching large filters would take longer than using them.
const TASK_WINDOWS: usize = 64;

pub struct Packed {
    weights: Weights,
    bias: Vec<f32>,
}

enum Weights {
    Winograd(Vec<Panels>),
    /// A row for each channel of each cell of the window.
    Direct(Window, Panels),
}

pub struct CpuLayers;

impl Layers for CpuLayers {
    type Device = FlexDevice;
    type Map = Map;
    type Filter = Packed;

    fn load(filter: &Filter, _: &FlexDevice) -> Packed {
        let weights = if winograd::supports(filter) {
            Weights::Winograd(winograd::transform(filter))
        } else {
            let cells = filter.window.side.pow(2);
            let terms = cells * filter.inputs;
            let mut by_cell = vec![0.0; filter.weights.len()];
            let outputs = (
                by_cell.par_chunks_mut(terms),
                filter.weights.par_chunks(terms),
            );
            outputs.into_par_iter().for_each(|(out, weights)| {
                let weights = View::new(weights, cells).transposed();
                weights.copy_columns(0..filter.inputs, out, filter.inputs);
            });
            let panels = Panels::pack(View::new(&by_cell, terms).transposed());
            Weights::Direct(filter.window, panels)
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
        let (window, panels) = match &filter.weights {
            Weights::Winograd(weights) => {
                return winograd::convolve(map, weights, &filter.bias, activation);
            }
            Weights::Direct(window, panels) => (*window, panels.borrowed()),
        };
        let (outputs, terms) = (filter.bias.len(), window.side.pow(2) * map.channels);
        let epilogue = Epilogue::bias(&filter.bias, activation != Activation::None);
        let mut out = Map::dirty(map.size.map(|side| side / window.stride), outputs);
        let tasks = out.values.par_chunks_mut(TASK_WINDOWS * outputs);
        tasks.enumerate().for_each(|(task, out)| {
            // im2col: each window becomes one row.
            let mut windows = Buffer::dirty(out.len() / outputs * terms);
            for (index, copy) in (task * TASK_WINDOWS..).zip(windows.chunks_mut(terms)) {
                let mut copies = copy.chunks_mut(map.channels);
                map.under(window, index)
                    .for_each(|cell| match (cell, copies.next()) {
                        (Some(cell), Some(copy)) => copy.copy_from_slice(cell),
                        (_, copy) => copy.unwrap_or_default().fill(0.0),
                    });
            }
            multiply_block(View::new(&windows, terms), &panels, epilogue, out);
        });
        match activation {
            Activation::ReluAndPool => Self::pool(&out, Window::POOL_2X2),
            _ => out,
        }
    }

    fn pool(map: &Map, window: Window) -> Map {
        let mut out = Map::dirty(map.size.map(|side| side / window.stride), map.channels);
        let cells = out.values.par_chunks_mut(map.channels).enumerate();
        cells.with_min_len(TASK_WINDOWS).for_each(|(index, max)| {
            max.fill(f32::MIN);
            for cell in map.under(window, index).flatten() {
                max.iter_mut()
                    .zip(cell)
                    .for_each(|(max, value)| *max = max.max(*value));
            }
        });
        out
    }

    fn add_relu(mut map: Map, other: &Map) -> Map {
        for (value, other) in map.values.iter_mut().zip(other.values.iter()) {
            *value = (*value + other).max(0.0);
        }
        map
    }
}
