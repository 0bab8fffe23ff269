//! The image encoders, on one image of noise that is as large as those of KITTI.

use rand::Rng;

use super::Timing;
use super::networks::repeatedly;
use crate::cloud::Image;
use crate::engine::{Context, MethodError};
use crate::nn::fcn::{Encoder, EncoderKind, Skips};
use crate::support::random::generator;

const SIZE: [usize; 2] = [1248, 384];

/// Random weights save the download. They leave fewer zeros to skip than trained ones, so `fc6` and `fc7` take longer.
pub(super) fn encode(
    kind: EncoderKind,
    skips: Skips,
    context: &Context,
) -> Result<Timing, MethodError> {
    let encoder = Encoder::new(kind, skips, None)?;
    let extractor = context.device().extractor(&encoder)?;
    let mut random = generator(0, "bench image", 0);
    let images = [Image::from_fn(SIZE, |_| random.random())];
    repeatedly(1, || extractor.features(&images))
}
