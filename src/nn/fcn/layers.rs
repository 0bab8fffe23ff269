//! The layers of an encoder, and their definition in burn's own operations, which any device can run.

use std::marker::PhantomData;

use burn::prelude::*;
use burn::tensor::activation::relu;
use burn::tensor::module::{conv2d, max_pool2d};
use burn::tensor::ops::ConvOptions;
use rayon::prelude::*;

use super::encoder::Layout;
use super::features::Grid;
use super::{After, Encoder, FeatureMap, Features, Filter, Window};
use crate::cloud::Image;
use crate::nn::DeviceError;
use crate::nn::fused::{DeviceOf, Fused, matrix, read};

/// One implementation of the layers. [`BurnLayers`] defines them, and the others must agree.
pub trait Layers {
    type Device: Clone + Send + Sync;
    type Map;
    type Filter: Send + Sync;

    fn load(filter: &Filter, device: &Self::Device) -> Self::Filter;
    fn upload(map: FeatureMap, device: &Self::Device) -> Self::Map;
    /// The columns and rows of a map, and its values by row, column and channel.
    fn download(map: &Self::Map) -> Result<([usize; 2], Vec<f32>), DeviceError>;

    fn convolve(map: &Self::Map, filter: &Self::Filter, after: After) -> Self::Map;
    /// The maximum in each window.
    fn pool(map: &Self::Map, window: Window) -> Self::Map;
    fn add_and_rectify(map: Self::Map, other: &Self::Map) -> Self::Map;
}

/// An encoder on some device. [`Device::extractor`](crate::nn::Device::extractor) makes one.
pub trait Extractor: Send + Sync {
    /// The features of each of the `images`.
    fn features(&self, images: &[Image]) -> Result<Vec<Features>, DeviceError>;
}

/// An [`Extractor`] made of the layers `L`, on the device of `F`.
pub struct Loaded<L: Layers, F> {
    layout: Layout,
    filters: Vec<L::Filter>,
    device: L::Device,
    fused: PhantomData<fn() -> F>,
}

impl<F: Fused, L: Layers<Device = DeviceOf<F>>> Loaded<L, F> {
    pub fn new(encoder: &Encoder, device: &L::Device) -> Result<Self, DeviceError> {
        F::guarded(|| {
            Ok(Self {
                layout: encoder.layout.clone(),
                filters: Vec::from_iter(
                    encoder.filters.iter().map(|filter| L::load(filter, device)),
                ),
                device: device.clone(),
                fused: PhantomData,
            })
        })
    }

    fn of_one(&self, image: &Image) -> Result<Features, DeviceError> {
        let input = FeatureMap::of(image);
        let (width, mut maps) = (input.size()[0], Vec::new());
        let input = L::upload(input, &self.device);
        self.layout
            .follow::<L>(&self.filters, input, |map| maps.push(L::download(map)));
        let place = |(size, values)| FeatureMap {
            grid: Grid::new(size, width, self.layout.is_strided),
            values,
        };
        maps.into_iter().map(|map| map.map(place)).collect()
    }
}

impl<F: Fused, L: Layers<Device = DeviceOf<F>>> Extractor for Loaded<L, F> {
    fn features(&self, images: &[Image]) -> Result<Vec<Features>, DeviceError> {
        if F::RUNS_ON_CALLER {
            images.par_iter().map(|image| self.of_one(image)).collect()
        } else {
            F::guarded(|| images.iter().map(|image| self.of_one(image)).collect())
        }
    }
}

/// An [`Extractor`] made of burn's own operations.
#[cfg(any(test, feature = "cuda", feature = "wgpu"))]
pub type OnBurn<F> = Loaded<BurnLayers<<F as Fused>::Backend>, F>;

/// The layers on the back end `B`, with maps by image, channel, row and column.
pub struct BurnLayers<B>(PhantomData<B>);

pub struct BurnFilter<B: Backend> {
    pub window: Window,
    pub weights: Tensor<B, 4>,
    pub bias: Tensor<B, 1>,
}

impl<B: Backend> BurnLayers<B> {
    /// A row for each cell of `map`.
    pub(super) fn cells(map: &Tensor<B, 4>) -> ([usize; 2], Tensor<B, 2>) {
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
        let (outputs, side) = (filter.bias.len(), filter.window.side);
        BurnFilter {
            window: filter.window,
            weights: matrix::<B>(filter.weights.clone(), 1, device).reshape([
                outputs,
                filter.inputs,
                side,
                side,
            ]),
            bias: matrix::<B>(filter.bias.clone(), 1, device).reshape([outputs]),
        }
    }

    fn upload(map: FeatureMap, device: &B::Device) -> Tensor<B, 4> {
        let ([columns, rows], channels) = (map.size(), map.channels());
        let cells = matrix::<B>(map.values, channels, device);
        cells.transpose().reshape([1, channels, rows, columns])
    }

    fn download(map: &Tensor<B, 4>) -> Result<([usize; 2], Vec<f32>), DeviceError> {
        let (size, cells) = Self::cells(map);
        Ok((size, read(cells)?))
    }

    fn convolve(map: &Tensor<B, 4>, filter: &BurnFilter<B>, after: After) -> Tensor<B, 4> {
        let BurnFilter {
            window,
            weights,
            bias,
        } = filter;
        let options = ConvOptions::new([window.stride; 2], [window.padding(); 2], [1; 2], 1);
        let sums = conv2d(map.clone(), weights.clone(), Some(bias.clone()), options);
        match after {
            After::Nothing => sums,
            After::Rectify => relu(sums),
            After::RectifyAndHalve => Self::pool(&relu(sums), Window::HALVING),
        }
    }

    fn pool(map: &Tensor<B, 4>, window: Window) -> Tensor<B, 4> {
        max_pool2d(
            map.clone(),
            [window.side; 2],
            [window.stride; 2],
            [window.padding(); 2],
            [1; 2],
            false,
        )
    }

    fn add_and_rectify(map: Tensor<B, 4>, other: &Tensor<B, 4>) -> Tensor<B, 4> {
        relu(map + other.clone())
    }
}
