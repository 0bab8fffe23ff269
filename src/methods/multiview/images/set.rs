//! The image sets of `datasets.toml`, and what their readers share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Deserialize;

use crate::cloud::{Class, LabelledImage};
use crate::formats::archive::has_extension;
use crate::formats::{FormatError, toml};
use crate::support::files::walk;

#[derive(Deserialize)]
pub struct BuiltIn {
    pub kitti: ImageSet,
    pub camvid: ImageSet,
}

#[derive(Deserialize)]
pub struct ImageSet {
    /// Within the data folder.
    pub folder: PathBuf,
    #[serde(default)]
    pub sequences: Vec<String>,
    pub classes: Codes,
}

/// Names that scenes have for a class, each with its codes in the masks.
#[derive(Deserialize)]
pub struct Codes(IndexMap<String, Vec<u32>>);

impl BuiltIn {
    pub fn read() -> Self {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct File {
            training_images: BuiltIn,
        }
        let file = toml::parse::<File>(include_str!("../../../../datasets.toml"), "datasets.toml");
        file.expect("the built-in catalogue parses").training_images
    }
}

impl Codes {
    /// The class of each code that one of `classes` has. Where two have a code, the one listed first wins.
    pub fn among(&self, classes: &[String]) -> HashMap<u32, Class> {
        let mut by_code = HashMap::new();
        for (name, codes) in self.0.iter().rev() {
            if let Some(class) = classes.iter().position(|class| class == name) {
                by_code.extend(codes.iter().map(|&code| (code, class as Class)));
            }
        }
        by_code
    }
}

/// Reads at most `max` of the `frames`, evenly spaced, since neighbouring frames of a video are nearly the same.
pub fn read_evenly<T: Sync>(
    frames: &[T],
    max: usize,
    read: impl Fn(&T) -> Result<LabelledImage, FormatError> + Sync,
) -> Result<Vec<LabelledImage>, FormatError> {
    let count = max.min(frames.len());
    let images = (0..count)
        .into_par_iter()
        .map(|index| read(&frames[index * frames.len() / count]));
    // Collected in order, so that the same fault is named each time.
    images.collect::<Vec<_>>().into_iter().collect()
}

/// The files in `folder` that have one of the `extensions`, in order of name.
pub fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, FormatError> {
    let mut files = walk(folder, 1)?;
    files.retain(|file| extensions.iter().any(|wanted| has_extension(file, wanted)));
    Ok(files)
}
