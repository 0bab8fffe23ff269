//! The scenes that can be named, from `datasets.toml` and a user's own files.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::{DatasetError, Scene, kitti, oakland, s3dis, semantic3d, street};
use crate::formats::toml;
use crate::methods::{Parameter, Params, SceneDefaults};
use crate::names::UnknownName;

/// Scenes by name.
#[derive(Debug, Clone)]
pub struct Catalogue {
    datasets: IndexMap<String, Dataset>,
}

/// A scene's entry in the catalogue.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dataset {
    /// Its name on the command line and in tables.
    #[serde(skip)]
    pub name: String,
    /// One line that says what it is.
    #[serde(default)]
    pub about: String,
    /// Who made and labelled it.
    pub credit: Option<String>,
    /// How to get its files, and on what terms.
    pub obtain: Option<String>,
    radius: f64,
    source: Source,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Source {
    Oakland(oakland::Source),
    S3dis(s3dis::Source),
    Semantic3d(semantic3d::Source),
    Semantickitti(kitti::Source),
    Street,
}

impl Catalogue {
    /// The scenes that come with pointbench.
    pub fn built_in() -> Self {
        let file = "datasets.toml";
        let entries = toml::parse(include_str!("../../datasets.toml"), file)
            .expect("the built-in catalogue parses");
        Self {
            datasets: IndexMap::new(),
        }
        .with_entries(entries, file)
        .expect("the built-in catalogue is valid")
    }

    /// Adds the scenes of the catalogue at `path`. None may take a name that is in use.
    pub fn with_file(self, path: &Path) -> Result<Self, DatasetError> {
        self.with_entries(toml::read(path)?, &path.display().to_string())
    }

    fn with_entries(
        mut self,
        entries: IndexMap<String, Dataset>,
        file: &str,
    ) -> Result<Self, DatasetError> {
        for (name, entry) in entries {
            let refuse = |cause| DatasetError::Entry {
                file: file.to_owned(),
                scene: name.clone(),
                cause,
            };
            // Published figures are matched by name, so a name must always mean the same points.
            if self.datasets.contains_key(&name) {
                return Err(refuse("that name is taken; choose another".to_owned()));
            }
            Parameter::RADIUS
                .parse(&entry.radius.to_string())
                .map_err(|error| refuse(error.to_string()))?;
            if let Source::Oakland(source) = &entry.source {
                source.check().map_err(|error| refuse(error.to_string()))?;
            }
            self.datasets
                .insert(name.clone(), Dataset { name, ..entry });
        }
        Ok(self)
    }

    /// The entry called `name`.
    pub fn get(&self, name: &str) -> Result<&Dataset, UnknownName> {
        self.datasets
            .get(name)
            .ok_or_else(|| UnknownName::new("dataset", name, self.datasets.keys()))
    }

    /// Every entry, in the order of the files.
    pub fn iter(&self) -> impl Iterator<Item = &Dataset> {
        self.datasets.values()
    }
}

impl Dataset {
    /// The defaults that it gives to methods.
    pub fn defaults(&self) -> SceneDefaults {
        SceneDefaults {
            radius: self.radius,
        }
    }

    /// Whether its points are computed instead of measured.
    pub fn is_simulated(&self) -> bool {
        matches!(self.source, Source::Street)
    }

    /// The parameters that shape the scene itself.
    pub fn parameters(&self) -> Vec<Parameter> {
        match self.source {
            Source::Street => vec![street::POINTS, street::SEED],
            _ => vec![],
        }
    }

    /// Reads the scene from `data_dir`, or simulates it. `params` must cover [`Dataset::parameters`].
    pub fn load(&self, data_dir: &Path, params: &Params) -> Result<Scene, DatasetError> {
        match &self.source {
            Source::Oakland(source) => source.load(self, data_dir),
            Source::S3dis(source) => source.load(self, data_dir),
            Source::Semantic3d(source) => source.load(self, data_dir),
            Source::Semantickitti(source) => source.load(self, data_dir),
            Source::Street => {
                let (points, seed) = (
                    params.integer(street::POINTS)?,
                    params.integer(street::SEED)?,
                );
                street::simulate(&self.name, points, seed as u64)
            }
        }
    }

    /// Returns `path` if there is something there.
    pub(super) fn require(&self, path: PathBuf) -> Result<PathBuf, DatasetError> {
        if path.exists() {
            Ok(path)
        } else {
            Err(self.lacks(path.display().to_string()))
        }
    }

    /// The error for a `missing` file or folder, with the remedy.
    pub(super) fn lacks(&self, missing: String) -> DatasetError {
        let remedy = format!(
            "Pass the data folder with --data-dir. {}",
            self.obtain.as_deref().unwrap_or_default()
        );
        DatasetError::Missing {
            scene: self.name.clone(),
            missing,
            remedy: remedy.trim_end().to_owned(),
        }
    }
}
