//! Weights from Hugging Face. It honours the environment variables of that site's own client.

use std::env;
use std::path::PathBuf;

use crate::engine::{MethodError, Resources};
use crate::support::download::{Download, download};
use crate::support::files::lock;

const ENDPOINT: &str = "https://huggingface.co";
pub const FILE: &str = "model.safetensors";

/// A model on Hugging Face.
pub struct HubModel {
    name: &'static str,
    /// The commit of its repository.
    revision: &'static str,
    sha256: &'static str,
    /// XXH3-128, which is quick enough to check at every use.
    pub xxh3: &'static str,
}

pub const VGG16: HubModel = HubModel {
    name: "timm/vgg16.tv_in1k",
    revision: "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    sha256: "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    xxh3: "02f0a64f0161a9b6c572ac9a28c6ec79",
};
pub const RESNET18: HubModel = HubModel {
    name: "timm/resnet18.a1_in1k",
    revision: "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    sha256: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    xxh3: "c88f7db97616cc1657366aba3bc62f0d",
};

impl HubModel {
    /// Its file in Hugging Face's cache or in ours, downloaded if that is needed and allowed.
    pub fn file(&self, resources: &Resources) -> Result<PathBuf, MethodError> {
        let Self {
            name,
            revision,
            sha256,
            ..
        } = *self;
        let explain = |why: &str| {
            format!(
                "the weights `{name}` {why}. Give the folder of their model.safetensors with --set weights=DIR, or use --set encoder=small"
            )
        };
        let absent = || MethodError::Absent(explain("are not in the cache, and downloads are off"));
        let chosen_hub = variable("HF_HUB_CACHE")
            .map(PathBuf::from)
            .or_else(|| Some(PathBuf::from(variable("HF_HOME")?).join("hub")));
        let repository =
            chosen_hub.map(|hub| hub.join(format!("models--{}", name.replace('/', "--"))));
        let blob = repository
            .as_ref()
            .map(|folder| folder.join("blobs").join(sha256));
        let snapshot = repository.map(|folder| folder.join("snapshots").join(revision).join(FILE));
        let own = resources
            .cache_dir
            .as_ref()
            .map(|cache| cache.join("weights").join(name).join(FILE));
        if let Some(file) = [&blob, &snapshot, &own]
            .into_iter()
            .flatten()
            .find(|file| file.is_file())
        {
            return Ok(file.clone());
        }
        let is_offline = variable("HF_HUB_OFFLINE")
            .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()));
        let tell = resources
            .on_download
            .filter(|_| !is_offline)
            .ok_or_else(absent)?;
        let path = snapshot.or(own).ok_or_else(absent)?;
        let _lock = lock(&path.with_added_extension("lock"))?;
        // Another process may have fetched it while this one waited.
        if !path.is_file() {
            let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| ENDPOINT.to_owned());
            let url = format!(
                "{}/{name}/resolve/{revision}/{FILE}",
                endpoint.trim_end_matches('/')
            );
            let token = variable("HF_TOKEN");
            let wanted = Download {
                url: &url,
                bytes: None,
                sha256: Some(sha256),
                token: token.as_deref().map(str::trim),
            };
            download(wanted, &path, tell).map_err(|cause| {
                MethodError::failed(explain(&format!("could not be fetched: {cause}")))
            })?;
        }
        Ok(path)
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
