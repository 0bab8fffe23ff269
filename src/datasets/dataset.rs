//! One entry of a catalogue.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::download::Download;
use super::error::{DatasetError, EntryError};
use super::scene::Scene;
use super::sources::Source;
use super::street::StreetConfig;
use super::unlabelled::{SceneConfig, UNLABELLED, Unlabelled};
use crate::engine::{Origin, Parameter, Params, Radius, Settings, Value};

/// A scene's entry in the catalogue, or that of a family of scenes, whose name ends in `*`.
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
    /// If it takes the place of a paper's scene, what a reader of its scores must know.
    pub stand_in: Option<String>,
    /// Whether defaults were chosen on it.
    #[serde(default)]
    pub tuning: bool,
    radius: f64,
    /// The default number of labelled points per class.
    labels: Option<usize>,
    /// The default of the key `unlabelled`.
    unlabelled: Option<Unlabelled>,
    /// Values that `--preset paper` sets on this scene, where the paper has others than elsewhere.
    #[serde(default)]
    pub paper: Settings,
    pub(super) source: Source,
    #[serde(default)]
    pub(super) downloads: Vec<Download>,
    /// For a family: the endings that its name can have, and what `*` stands for in each. None allows any.
    members: Option<IndexMap<String, String>>,
    /// The folder of the user's catalogue that has it.
    #[serde(skip)]
    pub(super) home: Option<PathBuf>,
}

impl Dataset {
    /// The defaults that it gives to methods and to the draw.
    pub fn defaults(&self) -> Settings {
        let labels = self
            .labels
            .map(|labels| ("labels".to_owned(), labels.to_string()));
        let unlabelled = self
            .unlabelled
            .map(|value| (UNLABELLED.to_owned(), value.text()));
        labels
            .into_iter()
            .chain(unlabelled)
            .chain([("radius".to_owned(), self.radius.to_string())])
            .collect()
    }

    /// Where its points come from.
    pub fn origin(&self) -> Origin {
        match &self.source {
            Source::Street => Origin::Simulated,
            Source::Semantickitti(source) => {
                Origin::Kitti(source.folder.file_name().unwrap_or_default().into())
            }
            _ => Origin::Other,
        }
    }

    /// Whether its points are computed instead of measured.
    pub fn is_simulated(&self) -> bool {
        matches!(self.source, Source::Street)
    }

    /// Whether the catalogue has addresses for its files.
    pub fn can_be_fetched(&self) -> bool {
        !self.downloads.is_empty()
    }

    /// The parameters that shape the scene itself.
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut parameters = Parameter::all_of::<SceneConfig>();
        if self.is_simulated() {
            parameters.extend(Parameter::all_of::<StreetConfig>());
        }
        parameters
    }

    /// The values of [`Dataset::parameters`]: those in `params`, and its own defaults for the rest.
    pub fn own_params(&self, params: &Params) -> Params {
        let own = self.parameters();
        let given = params.settings(|parameter, _| own.contains(parameter));
        let params = Params::defaults(&own, &self.defaults()).with(given);
        params.expect("these values were checked for the same parameters")
    }

    /// Reads the scene from `data_dir`, or simulates it. A key of [`Dataset::parameters`] that `params` lacks has its default.
    pub fn load(&self, data_dir: &Path, params: &Params) -> Result<Scene, DatasetError> {
        self.source
            .load(&self.name, data_dir, &self.own_params(params))
            .map_err(|error| match error {
                DatasetError::NotFound(missing) => self.lacks(missing),
                other => other,
            })
    }

    /// Files that are there but faulty count, so that loading names the fault.
    pub(super) fn is_in(&self, data_dir: &Path) -> bool {
        !matches!(self.source.locate(data_dir), Err(DatasetError::NotFound(_)))
    }

    pub(super) fn check(&self) -> Result<(), EntryError> {
        Params::of(&Radius::default()).with([("radius", self.radius.to_string())])?;
        if self.labels == Some(0) {
            return Err(EntryError::NoLabels);
        }
        self.source.check(self.can_be_fetched())?;
        self.downloads.iter().try_for_each(Download::check)?;
        let has_wildcard = self.source.clone().member_keys().concat().contains('*');
        match self.family_prefix() {
            Some(_) if !has_wildcard => Err(EntryError::Family),
            None if self.members.is_some() => Err(EntryError::Members),
            _ => Ok(()),
        }
    }

    /// What the names of a family start with.
    pub(super) fn family_prefix(&self) -> Option<&str> {
        self.name.strip_suffix('*')
    }

    /// The names of a family's scenes where it lists them, and otherwise its own.
    pub(super) fn names(&self) -> Vec<String> {
        match &self.members {
            Some(members) => members
                .keys()
                .map(|ending| self.name.replace('*', ending))
                .collect(),
            None => vec![self.name.clone()],
        }
    }

    /// The names that the scenes of this family in `data_dir` may have.
    pub(super) fn candidates(&self, data_dir: &Path) -> Vec<String> {
        let name = |ending: String| self.name.replace('*', &ending);
        match self.members {
            Some(_) => self.names(),
            None => self
                .source
                .endings(data_dir)
                .into_iter()
                .map(name)
                .collect(),
        }
    }

    /// A missing scene like this one, which stands for a `pattern` that nothing in the data folder matches.
    pub(super) fn unmatched(&self, pattern: &str) -> Self {
        Self {
            name: pattern.to_owned(),
            source: Source::Nothing,
            downloads: Vec::new(),
            ..self.clone()
        }
    }

    /// The scene of this family that is called `name`.
    pub(super) fn member(&self, name: &str) -> Option<Self> {
        let ending = name.strip_prefix(self.family_prefix()?)?;
        // The ending of a user's own file may be any name that stays in its folder.
        let is_own_file = matches!(self.source, Source::Cloud(_)) && !self.can_be_fetched();
        let is_plain = |c: char| match is_own_file {
            true => !"/\\:*".contains(c) && !ending.starts_with('.'),
            false => c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_',
        };
        let value = match &self.members {
            Some(members) => members.get(ending)?,
            None => {
                Some(ending).filter(|ending| !ending.is_empty() && ending.chars().all(is_plain))?
            }
        };
        let mut member = Self {
            name: name.to_owned(),
            members: None,
            ..self.clone()
        };
        let of_downloads = (member.downloads.iter_mut())
            .flat_map(|download| [Some(&mut download.url), download.only.as_mut()]);
        let texts = (member.source.member_keys().iter_mut().map(Some))
            .chain([member.obtain.as_mut()])
            .chain(of_downloads);
        texts
            .flatten()
            .for_each(|text| *text = text.replace('*', value));
        Some(member)
    }

    /// The error for a `missing` file or folder.
    fn lacks(&self, missing: String) -> DatasetError {
        let fetch = format!(
            "Without --data-dir or POINTBENCH_OFFLINE, `pointbench data fetch {}` downloads it. ",
            self.name
        );
        DatasetError::Missing {
            scene: self.name.clone(),
            missing,
            remedy: if self.can_be_fetched() {
                fetch + &self.remedy()
            } else {
                self.remedy()
            },
        }
    }

    /// How to get the files by hand.
    pub(super) fn remedy(&self) -> String {
        let obtain = self.obtain.as_deref().unwrap_or_default();
        format!("{obtain} The data folder is ./data, or the one given with --data-dir.")
            .trim_start()
            .to_owned()
    }
}
