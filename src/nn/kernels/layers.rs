//! The layers of an encoder, and their definition in burn's own operations, which any device can run.

use std::marker::PhantomData;

use burn::prelude::*;
use burn::tensor::activation::relu;
use burn::tensor::module::{conv2d, max_pool2d};
use burn::tensor::ops::ConvOptions;

use super::tensor::{matrix, read};
use crate::nn::DeviceError;

/// The window of a convolution or of a pooling. It is padded to be centred if its side is odd.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub side: usize,
    pub stride: usize,
}

impl Window {
    pub const POOL_2X2: Self = Self { side: 2, stride: 2 };

    pub const fn new(side: usize, stride: usize) -> Self {
        Self { side, stride }
    }

    pub const fn padding(self) -> usize {
        (self.side - 1) / 2
    }
}

/// The weights of a convolution.
#[derive(Debug, Clone)]
pub struct Filter {
    pub window: Window,
    pub inputs: usize,
    /// By output, input, row and column, as PyTorch has them.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

/// What is fused onto the end of a convolution.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    None,
    Relu,
    /// ReLU, and then a 2×2 max pool.
    ReluAndPool,
}

impl Activation {
    /// The factor by which it shrinks a map.
    pub fn stride(self) -> usize {
        if self == Self::ReluAndPool { 2 } else { 1 }
    }
}

/// One implementation of the layers. [`BurnLayers`] defines them, and the others must agree.
pub trait Layers {
    type Device: Clone + Send + Sync;
    type Map;
    type Filter: Send + Sync;

    fn load(filter: &Filter, device: &Self::Device) -> Self::Filter;
    /// A map of this `size`, from its `values` by row, column and channel.
    fn upload(size: [usize; 2], values: Vec<f32>, device: &Self::Device) -> Self::Map;
    /// The columns and rows of a map, and its values by row, column and channel.
    fn download(map: &Self::Map) -> Result<([usize; 2], Vec<f32>), DeviceError>;

    fn convolve(map: &Self::Map, filter: &Self::Filter, activation: Activation) -> Self::Map;
    /// The maximum in each window.
    fn pool(map: &Self::Map, window: Window) -> Self::Map;
    fn add_relu(map: Self::Map, other: &Self::Map) -> Self::Map;
}

/// The layers on the back end `B`, with maps by image, channel, row and column.
pub struct BurnLayers<B>(PhantomData<B>);

pub struct BurnFilter<B: Backend> {
    window: Window,
    weights: Tensor<B, 4>,
    bias: Tensor<B, 1>,
}

impl<B: Backend> BurnFilter<B> {
    /// A filter of the same shape as `filter`, from a column of `weights` and a column of `bias`.
    pub fn new(filter: &Filter, weights: Tensor<B, 2>, bias: Tensor<B, 2>) -> Self {
        let (outputs, side) = (filter.bias.len(), filter.window.side);
        Self {
            window: filter.window,
            weights: weights.reshape([outputs, filter.inputs, side, side]),
            bias: bias.reshape([outputs]),
        }
    }
}

impl<B: Backend> BurnLayers<B> {
    /// A row for each cell of `map`.
    pub fn cells(map: &Tensor<B, 4>) -> ([usize; 2], Tensor<B, 2>) {
        let [_, channels, rows, columns] = map.dims();
        let cells = map.clone().reshape([channels, rows * columns]).transpose();
        ([columns, rows], cells)
    }
}

impl<B: Backend> Layers for BurnLayers<B> {
    type Device = B::Device;
    type Map = Tensor<B, 4>;
    type Filter = BurnFilter<B>;

    fn load(filter: &Filter, device: &B::Device) -> BurnFilter<B> {
        let upload = |values: &[f32]| matrix(values.to_vec(), 1, device);
        BurnFilter::new(filter, upload(&filter.weights), upload(&filter.bias))
    }

    fn upload([columns, rows]: [usize; 2], values: Vec<f32>, device: &B::Device) -> Tensor<B, 4> {
        let channels = values.len() / (columns * rows);
        let cells = matrix::<B>(values, channels, device);
        cells.transpose().reshape([1, channels, rows, columns])
    }

    fn download(map: &Tensor<B, 4>) -> Result<([usize; 2], Vec<f32>), DeviceError> {
        let (size, cells) = Self::cells(map);
        Ok((size, read(cells)?))
    }

    fn convolve(
        map: &Tensor<B, 4>,
        filter: &BurnFilter<B>,
        activation: Activation,
    ) -> Tensor<B, 4> {
        let (window, bias) = (filter.window, Some(filter.bias.clone()));
        let options = ConvOptions::new([window.stride; 2], [window.padding(); 2], [1; 2], 1);
        let sums = conv2d(map.clone(), filter.weights.clone(), bias, options);
        match activation {
            Activation::None => sums,
            Activation::Relu => relu(sums),
            Activation::ReluAndPool => Self::pool(&relu(sums), Window::POOL_2X2),
        }
    }

    fn pool(map: &Tensor<B, 4>, window: Window) -> Tensor<B, 4> {
        let (side, stride, padding) = ([window.side; 2], [window.stride; 2], [window.padding(); 2]);
        max_pool2d(map.clone(), side, stride, padding, [1; 2], false)
    }

    fn add_relu(map: Tensor<B, 4>, other: &Tensor<B, 4>) -> Tensor<B, 4> {
        relu(map + other.clone())
    }
}
