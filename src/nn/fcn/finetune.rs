//! Fine-tuning the whole network, one view per update, with burn's automatic differentiation.

use std::iter::zip;

use burn::backend::Autodiff;
use burn::prelude::*;
use burn::tensor::activation::{log_softmax, relu};
use burn::tensor::backend::AutodiffBackend;

use super::decoder::Decoder;
use super::encoder::{Encoder, Layout};
use super::features::{Grid, preprocess};
use super::model::Fcn;
use super::training::Schedule;
use crate::cloud::{Class, Image, Pixel};
use crate::nn::DeviceError;
use crate::nn::kernels::adam::{self, bias_corrected};
use crate::nn::kernels::fused::Fused;
use crate::nn::kernels::layers::{BurnFilter, BurnLayers, Layers};
use crate::nn::kernels::tensor::{matrix, read};

/// The images of one view, and some of its pixels with their classes.
#[derive(Debug, Clone)]
pub struct TrainingView {
    /// All of one size.
    pub images: Vec<Image>,
    /// At least one.
    pub pixels: Vec<(Pixel, Class)>,
}

/// Fine-tunes `encoder` and `decoder`. `view` gives the training view of each update, by its number.
pub fn finetune<F: Fused>(
    encoder: &Encoder,
    decoder: &Decoder,
    schedule: Schedule,
    view: &dyn Fn(usize) -> TrainingView,
    device: &F::Device,
) -> Result<Fcn, DeviceError> {
    F::guarded(|| {
        let (mut encoder, mut decoder) = (encoder.clone(), decoder.clone());
        let start = |values: &mut Vec<f32>| Parameter::<Autodiff<F>>::new(values, device);
        let mut parameters: Vec<_> = tensors(&mut encoder, &mut decoder).map(start).collect();
        for update in 0..schedule.updates {
            let gradients = loss(&encoder, &decoder, &parameters, &view(update), device).backward();
            for tensor in &mut parameters {
                tensor.adam(&gradients, bias_corrected(schedule.rate, update + 1));
            }
        }
        for (values, tensor) in tensors(&mut encoder, &mut decoder).zip(parameters) {
            *values = read(tensor.values.inner())?;
            if !values.iter().all(|value| value.is_finite()) {
                let cause = "training diverged: lower `finetune_rate`";
                return Err(DeviceError::Failed(cause.to_owned()));
            }
        }
        Ok(Fcn {
            tuned: Some(encoder),
            decoder,
        })
    })
}

/// All that is trained: the weights and the bias of each filter, and then the decoder's layers.
fn tensors<'a>(
    encoder: &'a mut Encoder,
    decoder: &'a mut Decoder,
) -> impl Iterator<Item = &'a mut Vec<f32>> {
    let filters = encoder.filters.iter_mut();
    let filters = filters.flat_map(|filter| [&mut filter.weights, &mut filter.bias]);
    filters.chain(decoder.layers.iter_mut().map(|layer| &mut layer.values))
}

/// A column of values with Adam's state.
struct Parameter<B: AutodiffBackend> {
    values: Tensor<B, 2>,
    moments: [Tensor<B::InnerBackend, 2>; 2],
}

impl<B: AutodiffBackend> Parameter<B> {
    fn new(values: &[f32], device: &B::Device) -> Self {
        let values = matrix::<B::InnerBackend>(values.to_vec(), 1, device);
        Self {
            moments: [values.zeros_like(), values.zeros_like()],
            values: Tensor::from_inner(values).require_grad(),
        }
    }

    fn adam(&mut self, gradients: &B::Gradients, rate: f32) {
        let Some(gradient) = self.values.grad(gradients) else {
            return;
        };
        let step = adam::step(&mut self.moments, gradient, rate);
        self.values = Tensor::from_inner(self.values.clone().inner() - step).require_grad();
    }
}

/// The mean cross-entropy of `view`. The encoder and the decoder give the shapes, and `parameters` the values.
fn loss<B: AutodiffBackend>(
    encoder: &Encoder,
    decoder: &Decoder,
    parameters: &[Parameter<B>],
    view: &TrainingView,
    device: &B::Device,
) -> Tensor<B, 1> {
    let (of_filters, of_layers) = parameters.split_at(2 * encoder.filters.len());
    let filters = zip(&encoder.filters, of_filters.chunks(2)).map(|(filter, pair)| {
        BurnFilter::new(filter, pair[0].values.clone(), pair[1].values.clone())
    });
    let row = |values: &[f32]| matrix::<B>(values.to_vec(), values.len(), device);
    let features = features(&encoder.layout, &Vec::from_iter(filters), view, device);
    let mut values = (features - row(&decoder.means)) * row(&decoder.scales);
    for (index, (layer, tensor)) in decoder.layers.iter().zip(of_layers).enumerate() {
        let inputs = values.dims()[1];
        let layer = tensor.values.clone().reshape([inputs + 1, layer.outputs]);
        let input = if index == 0 { values } else { relu(values) };
        values = input.matmul(layer.clone().narrow(0, 0, inputs)) + layer.narrow(0, inputs, 1);
    }
    let one_hot = |&(_, truth): &(Pixel, Class)| {
        (0..decoder.classes()).map(move |class| f32::from(class == usize::from(truth)))
    };
    let truth = view.pixels.iter().flat_map(one_hot).collect();
    let truth = matrix::<B>(truth, decoder.classes(), device);
    (log_softmax(values, 1) * truth).sum() / -(view.pixels.len() as f32)
}

/// A row of features for each pixel of `view`.
fn features<B: Backend>(
    layout: &Layout,
    filters: &[BurnFilter<B>],
    view: &TrainingView,
    device: &B::Device,
) -> Tensor<B, 2> {
    let mut parts = Vec::new();
    for image in &view.images {
        let (size @ [width, _], values) = preprocess(image);
        layout.forward::<BurnLayers<B>>(filters, BurnLayers::upload(size, values, device), |map| {
            let (size, cells) = BurnLayers::cells(map);
            let (grid, [_, channels]) = (Grid::new(size, width, layout.is_strided), cells.dims());
            let around = view
                .pixels
                .iter()
                .flat_map(|&(pixel, _)| grid.around(pixel));
            let (indices, weights): (Vec<_>, Vec<_>) =
                around.map(|(cell, weight)| (cell as i32, weight)).unzip();
            let indices = Tensor::<B, 1, Int>::from_ints(&indices[..], device);
            let weighted = cells.select(0, indices) * matrix::<B>(weights, 1, device);
            let sums = weighted
                .reshape([view.pixels.len(), 4, channels])
                .sum_dim(1);
            parts.push(sums.reshape([view.pixels.len(), channels]));
        });
    }
    Tensor::cat(parts, 1)
}
