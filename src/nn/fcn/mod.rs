//! The fully convolutional network that segments images (Long, Shelhamer and Darrell, 2015).
//!
//! An [`Encoder`] turns an image into feature maps at several scales. A [`Decoder`] reads those at a pixel, and
//! scores its classes.

mod decoder;
mod encoder;
mod extractor;
mod features;
mod finetune;
mod model;
#[cfg(test)]
mod tests;
mod training;
mod weights;

pub use decoder::Decoder;
pub use encoder::{Encoder, EncoderKind, Skips};
pub(super) use extractor::DeviceEncoder;
pub use extractor::Extractor;
pub use features::{Features, KeptFeatures};
pub use finetune::TrainingView;
pub(super) use finetune::finetune;
pub use model::Fcn;
pub use training::{Examples, Schedule};
