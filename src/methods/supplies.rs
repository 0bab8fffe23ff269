//! What a method may ask for from outside its scene. None of it comes from the scene's own truth.

use std::path::PathBuf;

use super::{MethodError, Params};
use crate::cloud::{Class, Image};

/// Training images, pretrained weights, and a place for trained models.
pub trait Supplies: Send + Sync {
    /// Whether the scene is simulated.
    fn is_simulated(&self) -> bool;

    /// The sets of images that are like the scene's own photographs, joined by `+`, if any are known.
    fn images_alike(&self) -> Option<&'static str>;

    /// Up to `most` images of the `set` of this name or folder, with masks of those `classes` that it has.
    fn annotated_images(
        &self,
        set: &str,
        classes: &[String],
        most: usize,
    ) -> Result<Vec<Annotated>, MethodError>;

    /// The safetensors file of `model`, which is downloaded if that is needed and allowed.
    fn pretrained(&self, model: &HubModel) -> Result<PathBuf, MethodError>;

    /// Where trained models are kept between commands, if anywhere.
    fn model_folder(&self) -> Option<PathBuf>;
}

/// A training image.
#[derive(Debug, Clone)]
pub struct Annotated {
    /// The picture.
    pub image: Image,
    /// The class of each pixel that has one, in an image of the same size.
    pub mask: Image<Option<Class>>,
}

/// A model on Hugging Face.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HubModel {
    /// As `owner/name`.
    pub name: &'static str,
    /// The SHA-256 of its `model.safetensors`.
    pub sha256: &'static str,
    /// Its XXH3-128, which is quick enough to check at every use.
    pub xxh3: u128,
}

/// What [`Method::prepare`](super::Method::prepare) found for one scene.
#[derive(Debug, Clone)]
pub struct Prepared {
    /// The parameters, with each `auto` replaced by what it stands for there.
    pub params: Params,
    /// The hash of the supplies that a run will read.
    pub hash: Option<String>,
}

/// The supplies of a context that was given none.
pub(super) struct NoSupplies;

impl Supplies for NoSupplies {
    fn is_simulated(&self) -> bool {
        false
    }

    fn images_alike(&self) -> Option<&'static str> {
        None
    }

    fn annotated_images(
        &self,
        set: &str,
        _: &[String],
        _: usize,
    ) -> Result<Vec<Annotated>, MethodError> {
        Err(unsupplied(set))
    }

    fn pretrained(&self, model: &HubModel) -> Result<PathBuf, MethodError> {
        Err(unsupplied(model.name))
    }

    fn model_folder(&self) -> Option<PathBuf> {
        None
    }
}

fn unsupplied(name: &str) -> MethodError {
    MethodError::Absent(format!(
        "`{name}` needs a context with `Context::supplied_by`"
    ))
}
