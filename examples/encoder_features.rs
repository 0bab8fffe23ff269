//! Writes an encoder's maps of one image into a folder, for `scripts/torch_encoder.py` to compare with PyTorch's.
//! Without a folder, it prints how many times a second it encodes that image.
//!
//!     encoder_features vgg16|vgg16-fc|resnet18 WEIGHTS IMAGE [FOLDER]

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs};

use pointbench::internals::formats::image;
use pointbench::internals::nn::fcn::{Encoder, EncoderKind, Skips};
use pointbench::internals::nn::{Device, DeviceChoice};

const USAGE: &str = "usage: encoder_features vgg16|vgg16-fc|resnet18 WEIGHTS IMAGE [FOLDER]";
const MIN_TIME: Duration = Duration::from_secs(3);

/// As in the `pointbench` program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [name, weights, picture, folder @ ..] = &arguments[..] else {
        return Err(USAGE.into());
    };
    let (kind, skips) = match name.as_str() {
        "vgg16" => (EncoderKind::Vgg16, Skips::Fine),
        "vgg16-fc" => (EncoderKind::Vgg16, Skips::Fcn8s),
        "resnet18" => (EncoderKind::Resnet18, Skips::Fine),
        _ => return Err(USAGE.into()),
    };
    let encoder = Encoder::new(kind, skips, Some((Path::new(weights), &fs::read(weights)?)))?;
    let images = [image::decode(&image::open(Path::new(picture))?.0)?];
    let extractor = Device::open(DeviceChoice::Auto)?.extractor(&encoder)?;
    let features = extractor.features(&images)?;
    let Some(folder) = folder.first() else {
        let (start, mut count) = (Instant::now(), 0.0);
        while start.elapsed() < MIN_TIME {
            extractor.features(&images)?;
            count += 1.0;
        }
        println!("{}", count / start.elapsed().as_secs_f64());
        return Ok(());
    };
    for (index, map) in features[0].iter().enumerate() {
        fs::write(
            Path::new(folder).join(format!("{index}.f32")),
            bytemuck::cast_slice(&map.values),
        )?;
    }
    Ok(())
}
