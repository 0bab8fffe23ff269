//! The layers of an image encoder, on maps whose channels are next to each other in memory.

use burn_flex::FlexDevice;
use rayon::prelude::*;

use super::Cpu;
use super::buffer::Buffer;
use super::product::{Finish, multiply_block};
use super::tile::{Panels, View};
use super::winograd;
use crate::cloud::{Pixel, pixels_of};
use crate::nn::DeviceError;
use crate::nn::fcn::{After, FeatureMap, Filter, Layers, Window};

/// The windows that one task multiplies. With fewer, fetching large filters would take longer than using them.
const TASK_WINDOWS: usize = 64;

/// Values by row, column and channel.
pub struct Map {
    pub values: Buffer,
    pub size: [usize; 2],
    pub channels: usize,
}

impl Map {
    pub fn dirty(size: [usize; 2], channels: usize) -> Self {
        Self {
            values: Buffer::dirty(size[0] * size[1] * channels),
            size,
            channels,
        }
    }

    /// The channels of the cell that is `padding` up and to the left of `padded`, if there is one.
    #[inline(always)]
    pub fn cell(&self, padded: Pixel, padding: usize) -> Option<std::ops::Range<usize>> {
        let (column, row) = (
            padded[0].checked_sub(padding)?,
            padded[1].checked_sub(padding)?,
        );
        let start = (row * self.size[0] + column) * self.channels;
        (column < self.size[0] && row < self.size[1]).then_some(start..start + self.channels)
    }

    /// The cells under `window` for the output of this index, row by row.
    fn under(&self, window: Window, index: usize) -> impl Iterator<Item = Option<&[f32]>> {
        let (width, values) = (self.size[0] / window.stride, &self.values[..]);
        let [left, top] = [index % width, index / width].map(|at| at * window.stride);
        pixels_of([window.side; 2])
            .map(move |[x, y]| Some(&values[self.cell([left + x, top + y], window.padding())?]))
    }
}

pub struct Packed {
    weights: Weights,
    bias: Vec<f32>,
}

enum Weights {
    Winograd(Vec<Panels>),
    /// A row for each channel of each cell of the window.
    Direct(Window, Panels),
}

impl Layers for Cpu {
    type Device = FlexDevice;
    type Map = Map;
    type Filter = Packed;

    fn load(filter: &Filter, _: &FlexDevice) -> Packed {
        let weights = if winograd::suits(filter) {
            Weights::Winograd(winograd::transform(filter))
        } else {
            let cells = filter.window.side.pow(2);
            let terms = cells * filter.inputs;
            let mut by_cell = vec![0.0; filter.weights.len()];
            by_cell
                .par_chunks_mut(terms)
                .zip(filter.weights.par_chunks(terms))
                .for_each(|(out, weights)| {
                    View::new(weights, cells).transposed().copy_columns(
                        0..filter.inputs,
                        out,
                        filter.inputs,
                    );
                });
            Weights::Direct(
                filter.window,
                Panels::pack(View::new(&by_cell, terms).transposed()),
            )
        };
        Packed {
            weights,
            bias: filter.bias.clone(),
        }
    }

    fn upload(map: FeatureMap, _: &FlexDevice) -> Map {
        let mut copy = Map::dirty(map.size(), map.channels());
        copy.values.copy_from_slice(&map.values);
        copy
    }

    fn download(map: &Map) -> Result<([usize; 2], Vec<f32>), DeviceError> {
        Ok((map.size, map.values.to_vec()))
    }

    fn convolve(map: &Map, filter: &Packed, after: After) -> Map {
        let (window, panels) = match &filter.weights {
            Weights::Winograd(weights) => {
                return winograd::convolve(map, weights, &filter.bias, after);
            }
            Weights::Direct(window, panels) => (*window, panels.borrowed()),
        };
        let (outputs, terms) = (filter.bias.len(), window.side.pow(2) * map.channels);
        let finish = Finish {
            bias: Some(&filter.bias),
            rectify: after != After::Nothing,
        };
        let mut out = Map::dirty(map.size.map(|side| side / window.stride), outputs);
        out.values
            .par_chunks_mut(TASK_WINDOWS * outputs)
            .enumerate()
            .for_each(|(task, out)| {
                let mut windows = Buffer::dirty(out.len() / outputs * terms);
                for (index, copy) in (task * TASK_WINDOWS..).zip(windows.chunks_mut(terms)) {
                    let mut copies = copy.chunks_mut(map.channels);
                    map.under(window, index)
                        .for_each(|cell| match (cell, copies.next()) {
                            (Some(cell), Some(copy)) => copy.copy_from_slice(cell),
                            (_, copy) => copy.unwrap_or_default().fill(0.0),
                        });
                }
                multiply_block(View::new(&windows, terms), &panels, finish, out);
            });
        match after {
            After::RectifyAndHalve => Self::pool(&out, Window::HALVING),
            _ => out,
        }
    }

    fn pool(map: &Map, window: Window) -> Map {
        let mut out = Map::dirty(map.size.map(|side| side / window.stride), map.channels);
        let cells = out
            .values
            .par_chunks_mut(map.channels)
            .with_min_len(TASK_WINDOWS);
        cells.enumerate().for_each(|(index, most)| {
            most.fill(f32::MIN);
            for cell in map.under(window, index).flatten() {
                most.iter_mut()
                    .zip(cell)
                    .for_each(|(most, value)| *most = most.max(*value));
            }
        });
        out
    }

    fn add_and_rectify(mut map: Map, other: &Map) -> Map {
        for (value, other) in map.values.iter_mut().zip(other.values.iter()) {
            *value = (*value + other).max(0.0);
        }
        map
    }
}
