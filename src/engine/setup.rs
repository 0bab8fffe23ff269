//! What a method is told, and what it declares, before any run starts.

use std::ffi::OsString;
use std::path::PathBuf;

use super::cache::Cache;
use super::context::Context;
use super::error::MethodError;
use super::parameter::Settings;
use crate::cloud::{Cloud, LabelledImage};

/// The argument of [`Method::prepare`](crate::Method::prepare).
pub struct Setup<'a> {
    /// The scene. Its points may not have been read yet.
    pub scene: SceneInfo,
    pub(crate) resources: &'a Resources,
    /// The values of the method's keys as text, for a method that takes keys which its config lacks.
    pub(crate) settings: Settings,
    pub(super) declared: Declared,
}

type ChoiceFn = Box<dyn Fn(&Cloud, &Context) -> Result<Option<String>, MethodError> + Send + Sync>;

/// What a method has declared about itself.
#[derive(Default)]
pub struct Declared {
    /// The hashes of the files that it reads.
    pub hashes: Settings,
    /// The note under its row.
    pub caveat: Option<&'static str>,
    /// Whether it makes no use of the labelled points.
    pub ignores_labels: bool,
    pub(super) choice: Option<(&'static str, ChoiceFn)>,
    pub(super) needs_colour: bool,
    pub(super) needs_z_up: bool,
    /// The scale at which it works, if it needs metres.
    pub(super) radius: Option<f32>,
}

impl Setup<'_> {
    /// Makes the hash of an input file part of the key of a stored run, so that an edit runs the method again.
    pub fn hash_input(&mut self, key: &str, hash: &str) {
        self.declared.hashes.insert(key.to_owned(), hash.to_owned());
    }

    /// Puts a note under the method's row, such as that a seed does not fix its labels.
    pub fn caveat(&mut self, text: &'static str) {
        self.declared.caveat = Some(text);
    }

    /// Says that the method makes no use of the labelled points with these settings, so renders do not mark them.
    pub fn ignore_labels(&mut self) {
        self.declared.ignores_labels = true;
    }

    /// For a method that names its own classes: the cloud may `choose` a value of `key`, which gives other classes.
    /// See [`Prepared::setting_for`](crate::Prepared::setting_for).
    pub fn choose_from_cloud(
        &mut self,
        key: &'static str,
        choose: impl Fn(&Cloud, &Context) -> Result<Option<String>, MethodError> + Send + Sync + 'static,
    ) {
        self.declared.choice = Some((key, Box::new(choose)));
    }

    /// Makes the method "not applicable" on a cloud without colour.
    pub fn require_colour(&mut self) {
        self.declared.needs_colour = true;
    }

    /// Makes the method refuse a cloud that plainly does not have z up.
    pub fn require_z_up(&mut self) {
        self.declared.needs_z_up = true;
    }

    /// Makes the method refuse a cloud that is plainly not in metres, given that it works at the scale of `radius`.
    pub fn require_metres(&mut self, radius: f64) {
        self.declared.radius = Some(radius as f32);
    }
}

/// What is known of a scene without its points.
#[derive(Debug, Clone, Default)]
pub struct SceneInfo {
    /// The name of each class. It is empty if a user gave no labelled points, and the method then fills it.
    pub classes: Vec<String>,
    /// Whether the cloud comes with cameras.
    pub has_photographs: bool,
    /// Where its points come from.
    pub origin: Origin,
}

impl SceneInfo {
    /// A scene with these classes and no photographs.
    pub fn new(classes: impl IntoIterator<Item = impl ToString>) -> Self {
        Self {
            classes: classes.into_iter().map(|name| name.to_string()).collect(),
            ..Self::default()
        }
    }
}

/// Where a scene comes from, so that a method can choose training data that is like it but not part of it.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Origin {
    /// The simulator.
    Simulated,
    /// The sequence of SemanticKITTI that has this folder name.
    Kitti(OsString),
    /// Any other source.
    #[default]
    Other,
}

/// Makes a number of images, with masks of the named classes.
type Simulator = fn(&[String], usize) -> Vec<LabelledImage>;

/// Where methods may read and write besides their scene. The default has no cache and downloads nothing.
#[derive(Debug, Clone, Default)]
pub struct Resources {
    /// The user's data folder.
    pub data_dir: PathBuf,
    /// The folder that keeps downloads and trained models between commands.
    pub cache_dir: Option<PathBuf>,
    /// Told of each download. None forbids them.
    pub on_download: Option<fn(&str)>,
    /// The interpreter of a Python method if `POINTBENCH_PYTHON` names none, in place of `python3`.
    pub(crate) python: Option<PathBuf>,
    /// The source of simulated training data.
    pub(crate) simulator: Option<Simulator>,
    /// Inputs that have been read already, for all the runs of one command.
    pub(crate) inputs: Cache,
}
