//! Training the whole network, one view an update, with burn's automatic differentiation.

use burn::backend::Autodiff;
use burn::prelude::*;
use burn::tensor::activation::{log_softmax, relu};
use burn::tensor::backend::AutodiffBackend;

use super::encoder::Layout;
use super::features::Grid;
use super::layers::{BurnFilter, BurnLayers};
use super::{Decoder, Encoder, Fcn, FeatureMap, Layers, Schedule};
use crate::cloud::{Class, Image, Pixel};
use crate::nn::DeviceError;
use crate::nn::fused::{
    ADAM_EPSILON, DeviceOf, Fused, MEAN_DECAY, SQUARE_DECAY, matrix, read, unbiased,
};

/// The images of one view, and some of its pixels with their classes.
#[derive(Debug, Clone)]
pub struct TrainingView {
    /// All of one size.
    pub images: Vec<Image>,
    /// At least one.
    pub pixels: Vec<(Pixel, Class)>,
}

/// Trains `encoder` and `decoder` further, on the `lesson` for the number of each update.
pub fn finetune<F: Fused>(
    encoder: &Encoder,
    decoder: &Decoder,
    schedule: Schedule,
    lesson: &dyn Fn(usize) -> TrainingView,
    device: &DeviceOf<F>,
) -> Result<Fcn, DeviceError> {
    F::guarded(|| {
        let (mut encoder, mut decoder) = (encoder.clone(), decoder.clone());
        let start = |values: &mut Vec<f32>| Trained::<Autodiff<F::Backend>>::new(values, device);
        let mut trained: Vec<_> = tensors(&mut encoder, &mut decoder).map(start).collect();
        for update in 0..schedule.updates {
            let gradients = loss(&encoder, &decoder, &trained, &lesson(update), device).backward();
            for tensor in &mut trained {
                tensor.adam(&gradients, unbiased(schedule.rate, update + 1));
            }
        }
        for (values, tensor) in tensors(&mut encoder, &mut decoder).zip(trained) {
            *values = read(tensor.values.inner())?;
            if !values.iter().all(|value| value.is_finite()) {
                let cause = "training diverged: lower `learning_rate`";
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
struct Trained<B: AutodiffBackend> {
    values: Tensor<B, 2>,
    mean: Tensor<B::InnerBackend, 2>,
    square: Tensor<B::InnerBackend, 2>,
}

impl<B: AutodiffBackend> Trained<B> {
    fn new(values: &[f32], device: &B::Device) -> Self {
        let values = matrix::<B::InnerBackend>(values.to_vec(), 1, device);
        Self {
            mean: values.zeros_like(),
            square: values.zeros_like(),
            values: Tensor::from_inner(values).require_grad(),
        }
    }

    fn adam(&mut self, gradients: &B::Gradients, rate: f32) {
        let Some(gradient) = self.values.grad(gradients) else {
            return;
        };
        self.mean = self.mean.clone() * MEAN_DECAY + gradient.clone() * (1.0 - MEAN_DECAY);
        self.square =
            self.square.clone() * SQUARE_DECAY + gradient.clone() * gradient * (1.0 - SQUARE_DECAY);
        let step = self.mean.clone() * rate / (self.square.clone().sqrt() + ADAM_EPSILON);
        self.values = Tensor::from_inner(self.values.clone().inner() - step).require_grad();
    }
}

/// The mean cross-entropy of `lesson`. The encoder and the decoder give the shapes, and `trained` the values.
fn loss<B: AutodiffBackend>(
    encoder: &Encoder,
    decoder: &Decoder,
    trained: &[Trained<B>],
    lesson: &TrainingView,
    device: &B::Device,
) -> Tensor<B, 1> {
    let (of_filters, of_layers) = trained.split_at(2 * encoder.filters.len());
    let filters = encoder
        .filters
        .iter()
        .zip(of_filters.chunks(2))
        .map(|(filter, pair)| {
            let (outputs, side) = (filter.bias.len(), filter.window.side);
            BurnFilter {
                window: filter.window,
                weights: pair[0]
                    .values
                    .clone()
                    .reshape([outputs, filter.inputs, side, side]),
                bias: pair[1].values.clone().reshape([outputs]),
            }
        });
    let row = |values: &[f32]| matrix::<B>(values.to_vec(), values.len(), device);
    let features = features(&encoder.layout, &Vec::from_iter(filters), lesson, device);
    let mut values = (features - row(&decoder.means)) * row(&decoder.scales);
    for (index, (layer, tensor)) in decoder.layers.iter().zip(of_layers).enumerate() {
        let inputs = values.dims()[1];
        let layer = tensor.values.clone().reshape([inputs + 1, layer.outputs]);
        let rectified = if index == 0 { values } else { relu(values) };
        values = rectified.matmul(layer.clone().narrow(0, 0, inputs)) + layer.narrow(0, inputs, 1);
    }
    let is_true = |&(_, truth): &(Pixel, Class)| {
        (0..decoder.classes()).map(move |class| f32::from(class == usize::from(truth)))
    };
    let truth = matrix::<B>(
        lesson.pixels.iter().flat_map(is_true).collect(),
        decoder.classes(),
        device,
    );
    (log_softmax(values, 1) * truth).sum() / -(lesson.pixels.len() as f32)
}

/// A row of features for each pixel of `lesson`.
fn features<B: Backend>(
    layout: &Layout,
    filters: &[BurnFilter<B>],
    lesson: &TrainingView,
    device: &B::Device,
) -> Tensor<B, 2> {
    let mut parts = Vec::new();
    for image in &lesson.images {
        let input = FeatureMap::of(image);
        let width = input.size()[0];
        layout.follow::<BurnLayers<B>>(filters, BurnLayers::upload(input, device), |map| {
            let (size, cells) = BurnLayers::cells(map);
            let (grid, [_, channels]) = (Grid::new(size, width, layout.is_strided), cells.dims());
            let around = lesson
                .pixels
                .iter()
                .flat_map(|&(pixel, _)| grid.around(pixel));
            let (places, weights): (Vec<_>, Vec<_>) =
                around.map(|(cell, weight)| (cell as i32, weight)).unzip();
            let places = Tensor::<B, 1, Int>::from_ints(&places[..], device);
            let weighted = cells.select(0, places) * matrix::<B>(weights, 1, device);
            let sums = weighted
                .reshape([lesson.pixels.len(), 4, channels])
                .sum_dim(1);
            parts.push(sums.reshape([lesson.pixels.len(), channels]));
        });
    }
    Tensor::cat(parts, 1)
}
