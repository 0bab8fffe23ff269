//! The scenes that can be named, from `datasets.toml` and a user's own files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Dataset, DatasetError};
use crate::formats::toml;
use crate::support::names::UnknownName;

/// Scenes by name.
#[derive(Debug, Clone)]
pub struct Catalogue {
    entries: IndexMap<String, Arc<Dataset>>,
}

impl Catalogue {
    /// The scenes that come with pointbench.
    pub fn built_in() -> Self {
        let file = "datasets.toml";
        #[derive(Deserialize)]
        struct BuiltIn {
            #[serde(rename = "training-images")]
            _images: IgnoredAny,
            #[serde(flatten)]
            entries: IndexMap<String, Dataset>,
        }
        let BuiltIn { entries, .. } = toml::parse(include_str!("../../datasets.toml"), file)
            .expect("the built-in catalogue parses");
        Self {
            entries: IndexMap::new(),
        }
        .with_entries(entries, file, None)
        .expect("the built-in catalogue is valid")
    }

    /// Those, and the scenes of the catalogues at `paths`.
    pub fn with_files(paths: &[PathBuf]) -> Result<Self, DatasetError> {
        paths.iter().try_fold(Self::built_in(), |catalogue, path| {
            catalogue.with_file(path)
        })
    }

    /// Adds the scenes of the catalogue at `path`. None may take a name that is in use.
    pub fn with_file(self, path: &Path) -> Result<Self, DatasetError> {
        let home = path.parent().filter(|folder| folder != &Path::new(""));
        self.with_entries(
            toml::read(path)?,
            &path.display().to_string(),
            home.or(Some(Path::new("."))),
        )
    }

    fn with_entries(
        mut self,
        entries: IndexMap<String, Dataset>,
        file: &str,
        home: Option<&Path>,
    ) -> Result<Self, DatasetError> {
        for (name, mut entry) in entries {
            let refuse = |cause| DatasetError::Entry {
                file: file.to_owned(),
                scene: name.clone(),
                cause,
            };
            // Published figures are matched by name, so a name must always mean the same points.
            if self.entries.contains_key(&name) || self.get(&name).is_ok() {
                return Err(refuse("that name is taken; choose another".to_owned()));
            }
            (entry.name, entry.home) = (name.clone(), home.map(Path::to_owned));
            entry.check().map_err(|fault| refuse(fault.to_string()))?;
            self.entries.insert(name, Arc::new(entry));
        }
        Ok(self)
    }

    /// The scene called `name`, which has an entry of its own or belongs to a family.
    pub fn get(&self, name: &str) -> Result<Arc<Dataset>, UnknownName> {
        let own = self.iter().find(|dataset| dataset.name == name).cloned();
        own.or_else(|| {
            self.families()
                .find_map(|family| family.member(name))
                .map(Arc::new)
        })
        .ok_or_else(|| {
            UnknownName::new(
                "dataset",
                name,
                self.entries.values().flat_map(|entry| entry.names()),
            )
        })
    }

    /// Every scene that has an entry of its own, in the order of the files.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Dataset>> {
        self.entries
            .values()
            .filter(|entry| entry.family_prefix().is_none())
    }

    /// The entries whose names end in `*`. Each stands for many scenes.
    pub fn families(&self) -> impl Iterator<Item = &Arc<Dataset>> {
        self.entries
            .values()
            .filter(|entry| entry.family_prefix().is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_gives_each_member_its_own_addresses() {
        let catalogue = Catalogue::built_in();
        let scan = catalogue.get("semantic3d-sg27-9").unwrap();
        assert!(
            scan.downloads[0]
                .url
                .ends_with("training1/sg27_station9_intensity_rgb.7z")
        );
        assert_eq!(
            scan.downloads[1].only.as_deref(),
            Some("sg27_station9_intensity_rgb.labels")
        );
        assert_eq!(scan.defaults()["labels"], "30");
        let misspelt = catalogue
            .get("semantic3d-bildstien1")
            .unwrap_err()
            .to_string();
        assert!(
            misspelt.contains("nearest is `semantic3d-bildstein1`"),
            "{misspelt}"
        );
        assert!(catalogue.get("s3dis-area*").is_err());
    }
}
