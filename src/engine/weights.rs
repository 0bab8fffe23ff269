//! What a method has learned: named arrays of numbers, and nothing that could be run.

use std::collections::BTreeMap;

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use super::error::MethodError;

/// A type of number that [`Weights`] can hold.
pub trait Element: Pod {
    #[doc(hidden)]
    const TYPE: Dtype;
}

impl Element for f32 {
    const TYPE: Dtype = Dtype::F32;
}

impl Element for u32 {
    const TYPE: Dtype = Dtype::U32;
}

impl Element for u8 {
    const TYPE: Dtype = Dtype::U8;
}

/// Named arrays of one dimension.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Weights(BTreeMap<String, (Dtype, Vec<u8>)>);

impl Weights {
    /// Adds an array, in place of any that has its name.
    pub fn insert<T: Element>(&mut self, name: &str, values: &[T]) {
        self.0
            .insert(name.to_owned(), (T::TYPE, cast_slice(values).to_vec()));
    }

    /// Whether there is an array called `name`.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The array called `name`.
    pub fn get<T: Element>(&self, name: &str) -> Result<Vec<T>, MethodError> {
        match self.0.get(name) {
            Some((element, bytes)) if *element == T::TYPE => Ok(pod_collect_to_vec(bytes)),
            _ => Err(Self::invalid(name)),
        }
    }

    /// The error for an array that is missing or makes no sense.
    pub fn invalid(name: &str) -> MethodError {
        MethodError::failed(format!("the model has no valid `{name}`; train it again"))
    }

    pub(super) fn to_safetensors(&self) -> Result<Vec<u8>, SafeTensorError> {
        let mut views = Vec::new();
        for (name, (element, bytes)) in &self.0 {
            let length = 8 * bytes.len() / element.bitsize();
            views.push((name, TensorView::new(*element, vec![length], bytes)?));
        }
        safetensors::serialize(views, None)
    }

    pub(super) fn from_safetensors(bytes: &[u8]) -> Result<Self, SafeTensorError> {
        let arrays = SafeTensors::deserialize(bytes)?.tensors().into_iter();
        Ok(Self(
            arrays
                .map(|(name, view)| (name, (view.dtype(), view.data().to_vec())))
                .collect(),
        ))
    }
}
