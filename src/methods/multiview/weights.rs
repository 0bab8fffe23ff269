//! The encoder's pretrained weights, and their hash.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::config::WeightSource;
use super::hub::{FILE, RESNET18, VGG16};
use crate::engine::{Hashed, MethodError, Resources};
use crate::formats::FormatError;
use crate::nn::fcn::{Encoder, EncoderKind, Skips};
use crate::support::files::FileError;

/// The network before training.
#[derive(Clone, PartialEq)]
pub struct Network {
    pub encoder: EncoderKind,
    pub skips: Skips,
    /// None for the encoder that has random weights.
    pub weights: Option<Hashed<PathBuf>>,
}

impl Network {
    /// Finds, checks and hashes the weights. They are too large to hold until the run.
    pub fn find(
        encoder: EncoderKind,
        skips: Skips,
        source: &WeightSource,
        resources: &Resources,
    ) -> Result<Self, MethodError> {
        let mut network = Self {
            encoder,
            skips,
            weights: None,
        };
        let model = match encoder {
            EncoderKind::Vgg16 => VGG16,
            EncoderKind::Resnet18 => RESNET18,
            EncoderKind::Small => return Ok(network),
        };
        let path = match source {
            WeightSource::Hub => model.file(resources)?,
            WeightSource::Local(folder) if folder.is_dir() => folder.join(FILE),
            WeightSource::Local(file) => file.clone(),
        };
        let weights = resources
            .inputs
            .get_or_compute(path, |path| hash_file(path))?;
        if *source == WeightSource::Hub && weights.hash() != model.xxh3 {
            let cause = format!(
                "{} is damaged: delete it, and it will be downloaded again",
                weights.display()
            );
            return Err(MethodError::failed(cause));
        }
        network.weights = Some(weights);
        // A download has passed its checksum, but a user's file may hold anything.
        if *source != WeightSource::Hub {
            network.load()?;
        }
        Ok(network)
    }

    pub fn load(&self) -> Result<Encoder, MethodError> {
        let Some(path) = &self.weights else {
            return Ok(Encoder::new(self.encoder, self.skips, None)?);
        };
        let bytes = fs::read(&**path).map_err(FileError::reading(path))?;
        if format!("{:032x}", xxh3_128(&bytes)) != path.hash() {
            return Err(FormatError::content(path, "it changed after the command started").into());
        }
        Ok(Encoder::new(
            self.encoder,
            self.skips,
            Some((path, &bytes)),
        )?)
    }
}

fn hash_file(path: &Path) -> Result<Hashed<PathBuf>, FileError> {
    let mut file = File::open(path).map_err(FileError::reading(path))?;
    let (mut hash, mut buffer) = (Xxh3::new(), vec![0; 1 << 18]);
    while let count @ 1.. = file.read(&mut buffer).map_err(FileError::reading(path))? {
        hash.update(&buffer[..count]);
    }
    Ok(Hashed::new(
        format!("{:032x}", hash.digest128()),
        path.to_owned(),
    ))
}
