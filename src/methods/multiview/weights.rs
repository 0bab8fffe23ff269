//! The encoder's pretrained weights: the user's file, or a download from Hugging Face.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::config::WeightSource;
use crate::engine::{Hashed, MethodError, Resources};
use crate::nn::fcn::{Encoder, EncoderKind, Skips};
use crate::support::download::{Download, download};
use crate::support::files::{FileError, lock};

const ENDPOINT: &str = "https://huggingface.co";
const FILE: &str = "model.safetensors";

/// A model on Hugging Face.
struct HubModel {
    name: &'static str,
    sha256: &'static str,
    /// XXH3-128, which is quick enough to check at every use.
    xxh3: &'static str,
}

const VGG16: HubModel = HubModel {
    name: "timm/vgg16.tv_in1k",
    sha256: "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    xxh3: "02f0a64f0161a9b6c572ac9a28c6ec79",
};
const RESNET18: HubModel = HubModel {
    name: "timm/resnet18.a1_in1k",
    sha256: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    xxh3: "c88f7db97616cc1657366aba3bc62f0d",
};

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
        let file = self.weights.as_ref().map(|weights| weights.as_path());
        Ok(Encoder::new(self.encoder, self.skips, file)?)
    }
}

impl HubModel {
    /// Its file in the cache, downloaded if that is needed and allowed.
    fn file(&self, resources: &Resources) -> Result<PathBuf, MethodError> {
        let explain = |why: &str| {
            format!(
                "the weights `{}` {why}. Give the folder of their model.safetensors with --set weights=DIR, or use --set encoder=small",
                self.name
            )
        };
        let absent = || MethodError::Absent(explain("are not in the cache, and downloads are off"));
        let cache = resources.cache_dir.as_ref().ok_or_else(absent)?;
        let path = cache.join("weights").join(self.name).join(FILE);
        if path.is_file() {
            return Ok(path);
        }
        let tell = resources.on_download.ok_or_else(absent)?;
        let _lock = lock(&cache.join("downloads/lock"))?;
        // Another process may have fetched it while this one waited.
        if !path.is_file() {
            let endpoint = env::var("HF_ENDPOINT")
                .ok()
                .filter(|endpoint| !endpoint.is_empty());
            let endpoint = endpoint
                .as_deref()
                .unwrap_or(ENDPOINT)
                .trim_end_matches('/');
            let url = format!("{endpoint}/{}/resolve/main/{FILE}", self.name);
            let wanted = Download {
                url: &url,
                bytes: None,
                sha256: Some(self.sha256),
            };
            download(wanted, &path, tell).map_err(|cause| {
                MethodError::failed(explain(&format!("could not be fetched: {cause}")))
            })?;
        }
        Ok(path)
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
