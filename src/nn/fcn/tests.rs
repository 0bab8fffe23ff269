//! Checks the tuned layers against burn's own, the gradients against finite differences, and training on a texture.

use burn_flex::FlexDevice;
use rand::Rng;

use super::decoder::{Dense, relu};
use super::features::{FeatureMap, Grid};
use super::training::gradients;
use super::*;
use crate::cloud::{Class, Image, Pixel, pixels_of};
use crate::nn::Device;
use crate::nn::kernels::reference::Reference;
use crate::nn::prediction::softmax;
use crate::support::progress::Progress;
use crate::support::random::generator;

const SCHEDULE: Schedule = Schedule {
    updates: 100,
    rate: 0.001,
    seed: 0,
};

fn noise(size: [usize; 2]) -> Image {
    let mut random = generator(0, "test image", 0);
    Image::from_fn(size, |_| random.random())
}

fn features(encoder: &Encoder, image: &Image) -> Features {
    encode(&*Device::cpu().extractor(encoder).unwrap(), image)
}

fn encode(extractor: &dyn Extractor, image: &Image) -> Features {
    let images = std::slice::from_ref(image);
    extractor.features(images).unwrap().remove(0)
}

/// Stripes on the left, and even grey of the same mean on the right, so that one pixel cannot tell them apart.
fn stripes() -> TrainingView {
    let grey = |[x, y]: Pixel| {
        if x < 48 {
            [60, 120, 180, 120][y % 4]
        } else {
            120
        }
    };
    let image = Image::from_fn([96, 32], |pixel| [grey(pixel); 3]);
    let pixels = pixels_of(image.size)
        .filter(|[x, _]| !(40..56).contains(x))
        .step_by(7);
    TrainingView {
        pixels: pixels
            .map(|pixel| (pixel, Class::from(pixel[0] >= 48)))
            .collect(),
        images: vec![image],
    }
}

fn mean_loss(encoder: &Encoder, decoder: &Decoder, view: &TrainingView) -> f32 {
    let (pixels, classes): (Vec<Pixel>, Vec<Class>) = view.pixels.iter().copied().unzip();
    let probabilities = decoder
        .scorer(&features(encoder, &view.images[0]))
        .probabilities(&pixels);
    let losses = probabilities
        .chunks(2)
        .zip(classes)
        .map(|(row, class)| -row[usize::from(class)].ln());
    losses.sum::<f32>() / pixels.len() as f32
}

fn trained(skips: Skips, hidden: Option<usize>, updates: usize) -> (Encoder, Decoder) {
    let encoder = Encoder::new(EncoderKind::Small, skips, None).unwrap();
    let view = stripes();
    let mut examples = Examples::default();
    examples.add(&features(&encoder, &view.images[0]), &view.pixels);
    let schedule = Schedule {
        updates,
        ..SCHEDULE
    };
    let decoder = examples.train(2, hidden, schedule, &Progress::default());
    (encoder, decoder)
}

#[test]
fn the_tuned_encoders_agree_with_burns_own_layers() {
    for kind in [
        EncoderKind::Small,
        EncoderKind::Resnet18,
        EncoderKind::Vgg16,
    ] {
        // The coarse maps have 6 × 2 and 3 × 1 cells, which cut Winograd's tiles.
        let encoder = Encoder::new(kind, Skips::Fine, None).unwrap();
        let image = noise([90, 30]);
        let on_burn = DeviceEncoder::<Reference>::new(&encoder, &FlexDevice).unwrap();
        let expected = encode(&on_burn, &image);
        let found = features(&encoder, &image);
        assert_eq!(
            Vec::from_iter(found.iter().map(|map| map.size()[0])),
            [96, 24, 12, 6, 3]
        );
        for (found, expected) in found.iter().zip(&expected) {
            let largest = expected.values.iter().copied().fold(0.0, f32::max);
            let mut pairs = found.values.iter().zip(&expected.values);
            assert_eq!(found.channels(), expected.channels());
            assert!(
                largest > 0.0 && pairs.all(|(one, other)| (one - other).abs() < 1e-4 * largest),
                "{kind:?}"
            );
        }
    }
}

#[test]
fn maps_are_interpolated_between_the_middles_of_their_cells() {
    let at = |is_strided, column| {
        let map = FeatureMap {
            grid: Grid::new([2, 1], 16, is_strided),
            values: vec![0.0, 8.0],
        };
        let mut sum = [0.0];
        map.add_at([column, 0], &mut sum);
        sum[0]
    };
    assert_eq!(
        [0, 4, 11, 15].map(|column| at(false, column)),
        [0.0, 0.5, 7.5, 8.0]
    );
    assert_eq!([0, 4, 11].map(|column| at(true, column)), [0.0, 4.0, 8.0]);
}

#[test]
fn the_decoders_gradient_matches_finite_differences() {
    let mut random = generator(0, "test layers", 0);
    let mut values = |count| Vec::from_iter((0..count).map(|_| random.random_range(-1.0..1.0)));
    let layers = [(3, 5), (5, 2)].map(|(inputs, outputs)| Dense {
        values: values((inputs + 1) * outputs),
        outputs,
    });
    let (inputs, truth) = (values(2 * 3), [1, 0]);
    let loss = |layers: &[Dense]| {
        let mut hidden = layers[0].apply(&inputs);
        relu(&mut hidden);
        let mut scores = layers[1].apply(&hidden);
        scores.chunks_mut(2).for_each(softmax);
        -(scores[1].ln() + scores[2].ln()) / 2.0
    };
    for (layer, gradient) in gradients(&layers, inputs.clone(), &truth)
        .into_iter()
        .enumerate()
    {
        for (index, found) in gradient.into_iter().enumerate() {
            let [below, above] = [-1e-3, 1e-3].map(|step| {
                let mut moved = layers.clone();
                moved[layer].values[index] += step;
                loss(&moved)
            });
            assert!(
                (found - (above - below) / 2e-3).abs() < 1e-3,
                "layer {layer}, value {index}"
            );
        }
    }
}

#[test]
fn both_decoders_learn_a_texture() {
    for (skips, hidden) in [(Skips::Fcn8s, None), (Skips::Fine, Some(32))] {
        let (encoder, decoder) = trained(skips, hidden, SCHEDULE.updates);
        assert!(mean_loss(&encoder, &decoder, &stripes()) < 0.1, "{skips:?}");
    }
}

#[test]
fn fine_tuning_improves_the_encoder_and_survives_its_file() {
    let (encoder, decoder) = trained(Skips::Fine, Some(32), 1);
    let schedule = Schedule {
        updates: 8,
        ..SCHEDULE
    };
    let network = Device::cpu()
        .finetune(&encoder, &decoder, schedule, &|_| stripes())
        .unwrap();
    let bytes = network.to_bytes();
    let read = Fcn::from_bytes(&bytes, Some(&encoder)).unwrap();
    assert_eq!(read.decoder, network.decoder);
    assert!(Fcn::from_bytes(&bytes[..bytes.len() - 1], Some(&encoder)).is_none());

    let loss = |encoder, decoder| mean_loss(encoder, decoder, &stripes());
    let tuned = read.tuned.as_ref().unwrap();
    assert!(loss(tuned, &read.decoder) < loss(&encoder, &read.decoder));
    assert!(loss(tuned, &read.decoder) < 0.5 * loss(&encoder, &decoder));
}
