//! A trained network, and its safetensors file.

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::decoder::{Decoder, Dense};
use super::encoder::Encoder;
use super::weights::floats;

/// The key of the checksum in the file's metadata.
const CHECKSUM: &str = "checksum";

/// An encoder with the decoder that was trained on it.
#[derive(Debug, Clone)]
pub struct Fcn {
    /// The encoder, if training changed it.
    pub tuned: Option<Encoder>,
    /// The decoder.
    pub decoder: Decoder,
}

impl Fcn {
    /// The bytes of its file, which holds the encoder only if training changed it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let decoder = &self.decoder;
        let mut tensors = vec![
            ("means".to_owned(), &decoder.means, 1),
            ("scales".to_owned(), &decoder.scales, 1),
        ];
        for (index, layer) in decoder.layers.iter().enumerate() {
            tensors.push((format!("decoder.{index}"), &layer.values, layer.outputs));
        }
        let filters = self.tuned.iter().flat_map(|encoder| &encoder.filters);
        for (index, filter) in filters.enumerate() {
            tensors.push((format!("encoder.{index}.weight"), &filter.weights, 1));
            tensors.push((format!("encoder.{index}.bias"), &filter.bias, 1));
        }
        let views = tensors.into_iter().map(|(name, values, columns)| {
            let shape = vec![values.len() / columns, columns];
            let view = TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values));
            (name, view.expect("the shape is that of the values"))
        });
        let views = Vec::from_iter(views);
        let metadata = [(CHECKSUM.to_owned(), checksum(&views))].into();
        safetensors::serialize(views, Some(metadata)).expect("the tensors are valid")
    }

    /// Reads [`Fcn::to_bytes`] of a network that was trained from the encoder `start`, if that was changed.
    /// A damaged file gives none.
    pub fn from_bytes(bytes: &[u8], start: Option<&Encoder>) -> Option<Self> {
        let tensors = SafeTensors::deserialize(bytes).ok()?;
        let (_, header) = SafeTensors::read_metadata(bytes).ok()?;
        (*header.metadata().as_ref()?.get(CHECKSUM)? == checksum(&tensors.tensors()))
            .then_some(())?;
        let mut inputs = *tensors.tensor("means").ok()?.shape().first()?;
        let mut decoder = Decoder {
            means: floats(&tensors, "means", &[inputs, 1])?,
            scales: floats(&tensors, "scales", &[inputs, 1])?,
            layers: Vec::new(),
        };
        for name in (0..).map(|index| format!("decoder.{index}")) {
            let Ok(tensor) = tensors.tensor(&name) else {
                break;
            };
            let outputs = *tensor.shape().last()?;
            let values = floats(&tensors, &name, &[inputs + 1, outputs])?;
            decoder.layers.push(Dense { values, outputs });
            inputs = outputs;
        }
        let mut tuned = start.cloned();
        let filters = tuned.iter_mut().flat_map(|encoder| &mut encoder.filters);
        for (index, filter) in filters.enumerate() {
            for (part, values) in [("weight", &mut filter.weights), ("bias", &mut filter.bias)] {
                let name = format!("encoder.{index}.{part}");
                *values = floats(&tensors, &name, &[values.len(), 1])?;
            }
        }
        (!decoder.layers.is_empty()).then_some(Self { tuned, decoder })
    }
}

/// It does not depend on the order of the `tensors`, which the format does not keep.
fn checksum(tensors: &[(String, TensorView)]) -> String {
    let hash = |(name, tensor): &(String, TensorView)| {
        xxh3_64_with_seed(tensor.data(), xxh3_64(name.as_bytes()))
    };
    let sum = tensors.iter().map(hash).fold(0, u64::wrapping_add);
    format!("{sum:016x}")
}
