//! A trained method that outlives its scene, and its file. docs/models.md has the format.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::density::density;
use super::error::MethodError;
use super::parameter::Settings;
use super::weights::Weights;
use crate::cloud::{Channel, Cloud, MAX_CLASSES};
use crate::support::checksum::{Envelope, Mismatch};
use crate::support::files::{FileError, write_atomically};

const ENVELOPE: Envelope = Envelope {
    kind: "pointbench-model",
    format: 1,
};
const MAX_BYTES: u64 = 4 << 30;
/// Of the line of JSON.
const MAX_HEADER_BYTES: usize = 1 << 20;
/// A model refuses a cloud that is this many times denser or sparser than all that it was trained on.
const MAX_DENSITY_RATIO: f32 = 8.0;

/// What [`Method::fit`](crate::Method::fit) returns.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fitted {
    /// All that [`Method::predict`](crate::Method::predict) needs.
    pub weights: Weights,
    /// The channels without which it cannot predict.
    pub channels: Vec<Channel>,
    /// How far around a point it looks, in metres. A tile is read with this much of its neighbours.
    pub margin: f32,
}

/// The result of [`fit`](crate::fit).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// The name of its method.
    pub method: String,
    /// The method's keys.
    pub settings: Settings,
    /// The name of each class.
    pub classes: Vec<String>,
    /// The code of each class in LAS and PLY. It is empty until the caller of `fit` sets it.
    pub codes: Vec<u32>,
    /// As [`Fitted::channels`].
    pub channels: Vec<Channel>,
    /// The lowest and highest density of the training clouds, in points per square metre of surface, unless all were
    /// too small to tell.
    pub densities: Option<[f32; 2]>,
    /// As [`Fitted::margin`].
    pub margin: f32,
    /// As [`Fitted::weights`].
    #[serde(skip)]
    pub weights: Weights,
}

/// Why a model cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// The operating system refused.
    #[error(transparent)]
    File(#[from] FileError),
    /// The file is something else.
    #[error("{} is not a model: give a file that `pointbench train` wrote", .0.display())]
    NotAModel(PathBuf),
    /// The file has a format version that this release does not know.
    #[error("{} is a model of format {format}, and this release reads format {}: upgrade pointbench", .path.display(), ENVELOPE.format)]
    Format {
        /// The file.
        path: PathBuf,
        /// Its format version.
        format: u32,
    },
    /// The file is a model, but cannot be used for the reason given.
    #[error("the model {} is damaged: {cause}", .path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
}

impl Model {
    /// Writes it by atomic rename.
    pub fn write(&self, path: &Path) -> Result<(), ModelError> {
        let damaged = |cause: String| ModelError::Damaged {
            path: path.to_owned(),
            cause,
        };
        self.validate().map_err(damaged)?;
        let header = serde_json::to_vec(self).map_err(|error| damaged(error.to_string()))?;
        let weights = self
            .weights
            .to_safetensors()
            .map_err(|error| damaged(error.to_string()))?;
        check_header_size(&header).map_err(damaged)?;
        let bytes = ENVELOPE.seal(&[header, vec![b'\n'], weights].concat());
        check_size(bytes.len() as u64).map_err(damaged)?;
        Ok(write_atomically(path, &bytes)?)
    }

    /// Reads it, and checks its format version and its checksum.
    pub fn read(path: &Path) -> Result<Self, ModelError> {
        let damaged = |cause: String| ModelError::Damaged {
            path: path.to_owned(),
            cause,
        };
        let refuse = |mismatch| match mismatch {
            Mismatch::Kind => ModelError::NotAModel(path.to_owned()),
            Mismatch::Format(format) => ModelError::Format {
                path: path.to_owned(),
                format,
            },
            Mismatch::Checksum => damaged(
                "its checksum does not match, so it was cut off or changed; copy or train it again"
                    .to_owned(),
            ),
        };
        let (file, mut bytes) = (
            File::open(path).map_err(FileError::reading(path))?,
            Vec::new(),
        );
        // A cloud that was given by mistake is refused before it is read.
        (&file)
            .take(64)
            .read_to_end(&mut bytes)
            .map_err(FileError::reading(path))?;
        ENVELOPE.check_start(&bytes).map_err(refuse)?;
        check_size(file.metadata().map_err(FileError::reading(path))?.len()).map_err(damaged)?;
        file.take(MAX_BYTES)
            .read_to_end(&mut bytes)
            .map_err(FileError::reading(path))?;
        Self::parse(ENVELOPE.open(&bytes).map_err(refuse)?).map_err(damaged)
    }

    fn parse(content: &[u8]) -> Result<Self, String> {
        let mut parts = content.splitn(2, |&byte| byte == b'\n');
        let mut next = || parts.next().unwrap_or_default();
        let header = next();
        check_header_size(header)?;
        let mut model: Self = serde_json::from_slice(header).map_err(|error| error.to_string())?;
        model.weights = Weights::from_safetensors(next()).map_err(|error| error.to_string())?;
        model.validate().map(|()| model)
    }

    fn validate(&self) -> Result<(), String> {
        let (classes, codes) = (self.classes.len(), self.codes.len());
        if !(1..=MAX_CLASSES).contains(&classes) || ![0, classes].contains(&codes) {
            Err(format!("it has {classes} classes and {codes} codes"))
        } else if BTreeSet::from_iter(&self.classes).len() < classes {
            Err("two of its classes have the same name".to_owned())
        } else if !(0.0..f32::INFINITY).contains(&self.margin) {
            Err(format!("its margin is {}", self.margin))
        } else {
            Ok(())
        }
    }

    pub(super) fn check_channels(&self, cloud: &Cloud) -> Result<(), MethodError> {
        match self.channels.iter().find(|&&channel| !cloud.has(channel)) {
            Some(channel) => Err(MethodError::Unsuitable(format!(
                "the model needs {channel}, which the cloud does not have; train a model without it"
            ))),
            None => Ok(()),
        }
    }

    /// Refuses a cloud that is far denser or sparser than those that it was trained on.
    pub fn check_density(&self, cloud: &Cloud) -> Result<(), MethodError> {
        let Some(([low, high], found)) = self.densities.zip(density(&cloud.points)) else {
            return Ok(());
        };
        let (trained, remedy) = if found < low / MAX_DENSITY_RATIO {
            (
                low,
                "train on a cloud like this one, or thin the training cloud",
            )
        } else if found > high * MAX_DENSITY_RATIO {
            (high, "train on a cloud like this one, or thin this one")
        } else {
            return Ok(());
        };
        let rounded = |density: f32| format!("{density:.1e}").parse().unwrap_or(density);
        Err(MethodError::Unsuitable(format!(
            "the cloud has a density of about {} points per square metre, and the model was trained on {}; check its units, {remedy}",
            rounded(found),
            rounded(trained)
        )))
    }
}

fn check_size(bytes: u64) -> Result<(), String> {
    let cause = || format!("it is larger than the limit of {} GiB", MAX_BYTES >> 30);
    (bytes <= MAX_BYTES).then_some(()).ok_or_else(cause)
}

fn check_header_size(header: &[u8]) -> Result<(), String> {
    let limit = MAX_HEADER_BYTES >> 20;
    let cause = || format!("its settings and classes are longer than the limit of {limit} MiB");
    (header.len() <= MAX_HEADER_BYTES)
        .then_some(())
        .ok_or_else(cause)
}
