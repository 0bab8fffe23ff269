//! Where an encoder's weights come from: a safetensors file, or a fixed seed.

use std::path::Path;

use rand::Rng;
use safetensors::{Dtype, SafeTensors};

use crate::formats::FormatError;
use crate::nn::kernels::layers::{Filter, Window};
use crate::support::random::generator;

/// What PyTorch's batch norm adds to a variance.
const NORM_EPSILON: f32 = 1e-5;

pub(super) struct Weights<'a>(Option<(&'a Path, SafeTensors<'a>)>);

impl<'a> Weights<'a> {
    /// The weights of a `file`, given as its path and its bytes, or else random ones.
    pub fn new(file: Option<(&'a Path, &'a [u8])>) -> Result<Self, FormatError> {
        let Some((path, bytes)) = file else {
            return Ok(Self(None));
        };
        let tensors = SafeTensors::deserialize(bytes).map_err(|cause| {
            FormatError::content(path, format!("not a whole safetensors file: {cause}"))
        })?;
        Ok(Self(Some((path, tensors))))
    }

    /// The convolution called `name`, with its own bias or with the batch `norm` after it folded in.
    pub fn filter(
        &self,
        name: &str,
        norm: Option<&str>,
        window: Window,
        [inputs, outputs]: [usize; 2],
    ) -> Result<Filter, FormatError> {
        let terms = inputs * window.side * window.side;
        let filter = |weights, bias| Filter {
            window,
            inputs,
            weights,
            bias,
        };
        let Some((path, tensors)) = &self.0 else {
            // He's initialisation.
            let (mut random, bound) = (generator(0, name, 0), (6.0 / terms as f32).sqrt());
            let weights = (0..outputs * terms).map(|_| random.random_range(-bound..bound));
            return Ok(filter(weights.collect(), vec![0.0; outputs]));
        };
        let tensor = |name: String, shape: &[usize]| {
            floats(tensors, &name, shape).ok_or_else(|| {
                let cause = format!("it has no finite 32-bit tensor `{name}` of shape {shape:?}");
                FormatError::content(path, cause)
            })
        };
        let shape = [outputs, inputs, window.side, window.side];
        let mut weights = tensor(format!("{name}.weight"), &shape)?;
        let Some(norm) = norm else {
            return Ok(filter(weights, tensor(format!("{name}.bias"), &[outputs])?));
        };
        let [scales, shifts, means, variances] = ["weight", "bias", "running_mean", "running_var"]
            .map(|part| tensor(format!("{norm}.{part}"), &[outputs]));
        let (scales, mut bias, means, variances) = (scales?, shifts?, means?, variances?);
        for (output, weights) in weights.chunks_mut(terms).enumerate() {
            let scale = scales[output] / (variances[output] + NORM_EPSILON).sqrt();
            weights.iter_mut().for_each(|weight| *weight *= scale);
            bias[output] -= scale * means[output];
        }
        Ok(filter(weights, bias))
    }
}

/// The tensor called `name`, if it has this `shape` and finite 32-bit floats.
pub(super) fn floats(tensors: &SafeTensors, name: &str, shape: &[usize]) -> Option<Vec<f32>> {
    let tensor = tensors.tensor(name).ok()?;
    (tensor.dtype() == Dtype::F32 && tensor.shape() == shape).then_some(())?;
    let words = tensor.data().as_chunks().0.iter();
    let values: Vec<_> = words.map(|&word| f32::from_le_bytes(word)).collect();
    let is_finite = values.iter().all(|value| value.is_finite());
    is_finite.then_some(values)
}
