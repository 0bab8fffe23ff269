//! Running an encoder on a device.

use rayon::prelude::*;

use super::encoder::{Encoder, Layout};
use super::features::{FeatureMap, Features, Grid, preprocess};
use crate::cloud::Image;
use crate::nn::DeviceError;
use crate::nn::kernels::fused::Fused;
use crate::nn::kernels::layers::Layers;

/// An encoder on some device. [`Device::extractor`](crate::nn::Device::extractor) makes one.
pub trait Extractor: Send + Sync {
    /// The features of each of the `images`.
    fn features(&self, images: &[Image]) -> Result<Vec<Features>, DeviceError>;
}

/// An [`Extractor`] on the back end `F`.
pub struct DeviceEncoder<F: Fused> {
    layout: Layout,
    filters: Vec<<F::Layers as Layers>::Filter>,
    device: F::Device,
}

impl<F: Fused> DeviceEncoder<F> {
    pub fn new(encoder: &Encoder, device: &F::Device) -> Result<Self, DeviceError> {
        let load = |filter| F::Layers::load(filter, device);
        Ok(Self {
            layout: encoder.layout.clone(),
            filters: F::guarded(|| Ok(encoder.filters.iter().map(load).collect()))?,
            device: device.clone(),
        })
    }

    fn encode(&self, image: &Image) -> Result<Features, DeviceError> {
        let (input_size, values) = preprocess(image);
        let input = F::Layers::upload(input_size, values, &self.device);
        let mut maps = Vec::new();
        self.layout
            .forward::<F::Layers>(&self.filters, input, |map| {
                maps.push(F::Layers::download(map).map(|(size, values)| FeatureMap {
                    grid: Grid::new(size, input_size[0], self.layout.is_strided),
                    values,
                }));
            });
        maps.into_iter().collect()
    }
}

impl<F: Fused> Extractor for DeviceEncoder<F> {
    fn features(&self, images: &[Image]) -> Result<Vec<Features>, DeviceError> {
        if F::RUNS_ON_CALLER {
            images.par_iter().map(|image| self.encode(image)).collect()
        } else {
            F::guarded(|| images.iter().map(|image| self.encode(image)).collect())
        }
    }
}
