//! Pretrained weights from Hugging Face.

use std::path::PathBuf;
use std::{env, fs};

use indicatif::MultiProgress;

use super::{Cache, Cause, Download, FetchError, http};
use crate::methods::HubModel;
use crate::support::files::FileError;
use crate::support::progress::Progress;

const ENDPOINT: &str = "https://huggingface.co";
const FILE: &str = "model.safetensors";

impl Cache {
    /// Where the weights of `model` are once they are whole and checked.
    pub(in crate::datasets) fn weights(&self, model: &HubModel) -> PathBuf {
        self.0.join("weights").join(model.name).join(FILE)
    }

    /// Downloads them, unless another process does so first.
    pub(in crate::datasets) fn fetch_weights(
        &self,
        model: &HubModel,
        tell: fn(&str),
    ) -> Result<(), FetchError> {
        let (_lock, path) = (self.lock()?, self.weights(model));
        if path.is_file() {
            return Ok(());
        }
        let endpoint = env::var("HF_ENDPOINT")
            .ok()
            .filter(|endpoint| !endpoint.is_empty());
        let endpoint = endpoint
            .as_deref()
            .unwrap_or(ENDPOINT)
            .trim_end_matches('/');
        let download = Download {
            url: format!("{endpoint}/{}/resolve/main/{FILE}", model.name),
            bytes: None,
            sha256: Some(model.sha256.to_owned()),
            only: None,
        };
        let fetch = || {
            let folder = path.with_file_name("");
            fs::create_dir_all(&folder).map_err(FileError::writing(&folder))?;
            tell(&format!("downloading {}", download.url));
            let progress = Progress::on(&MultiProgress::new(), model.name.to_owned());
            http::download(&download, &path, &progress)
                .map_err(|cause| Cause::Http(download.url.clone(), cause))
        };
        fetch().map_err(FetchError)
    }
}
