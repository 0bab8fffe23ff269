//! Writes an encoder's maps of one image, for `scripts/torch_encoder.py` to compare with PyTorch's.
//!
//!     encoder_features vgg16|vgg16-fc|resnet18 WEIGHTS IMAGE FOLDER

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use pointbench::internals::formats::image;
use pointbench::internals::nn::fcn::{Encoder, EncoderKind, Skips};
use pointbench::internals::nn::{Device, DeviceChoice};

const USAGE: &str = "usage: encoder_features vgg16|vgg16-fc|resnet18 WEIGHTS IMAGE FOLDER";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [name, weights, picture, folder] = &arguments[..] else {
        return Err(USAGE.into());
    };
    let (kind, skips) = match name.as_str() {
        "vgg16" => (EncoderKind::Vgg16, Skips::Fine),
        "vgg16-fc" => (EncoderKind::Vgg16, Skips::Fcn8s),
        "resnet18" => (EncoderKind::Resnet18, Skips::Fine),
        _ => return Err(USAGE.into()),
    };
    let encoder = Encoder::new(kind, skips, Some((Path::new(weights), &fs::read(weights)?)))?;
    let picture = image::decode(&image::open(Path::new(picture))?.0)?;
    let features = Device::open(DeviceChoice::Auto)?
        .extractor(&encoder)?
        .features(&[picture])?;
    for (index, map) in features[0].iter().enumerate() {
        fs::write(
            Path::new(folder).join(format!("{index}.f32")),
            bytemuck::cast_slice(&map.values),
        )?;
    }
    Ok(())
}
