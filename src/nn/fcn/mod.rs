//! The fully convolutional network that segments images (Long, Shelhamer and Darrell, 2015).
//!
//! An [`Encoder`] turns an image into maps of features at several scales. A [`Decoder`] reads those at a pixel, and
//! scores its classes.

mod decoder;
mod encoder;
mod features;
mod finetune;
mod layers;
mod learning;
mod saved;
#[cfg(test)]
mod tests;
mod weights;

pub use decoder::{Decoder, Scorer};
pub(super) use encoder::{After, Filter, Window};
pub use encoder::{Encoder, EncoderKind, Skips};
pub use features::{FeatureMap, Features};
pub use finetune::TrainingView;
pub(super) use finetune::finetune;
pub use layers::Extractor;
#[cfg(any(test, feature = "cuda", feature = "wgpu"))]
pub(super) use layers::OnBurn;
pub(super) use layers::{Layers, Loaded};
pub use learning::{Examples, Schedule};

/// An encoder with the decoder that was trained on it.
#[derive(Debug, Clone)]
pub struct Fcn {
    /// The encoder, if training changed it.
    pub tuned: Option<Encoder>,
    /// The decoder.
    pub decoder: Decoder,
}
