//! Experiment files.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use super::ExperimentError;
use crate::formats;
use crate::methods::external::CommandSpec;
use crate::support::names::{UnknownName, wildcard};

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../experiments/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "demo",
    "yao-table1",
    "yao-table2",
    "yao-table3",
    "yao-table4",
    "yao-table5",
    "yao-table6",
    "yao-table7",
    "yao-figures",
    "ponciano",
    "knowledge",
    "multiscale",
    "ablation",
    "suggest",
    "robustness",
    "transfer",
    "s3dis-area5",
    "s3dis-6fold",
    "semantic3d-held-out",
    "matrix"
];

/// Stands for every built-in experiment whose name starts with it.
const WHOLE_PAPER: &str = "yao";

/// What to run: scenes × methods × values of parameters × seeds.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Experiment {
    /// The name of its results folder.
    #[serde(skip)]
    pub(super) name: String,
    /// What errors call it.
    #[serde(skip)]
    pub(super) origin: String,
    /// The folder of its file.
    #[serde(skip)]
    pub(super) folder: PathBuf,
    pub(super) title: Option<String>,
    /// The scenes that are scored.
    #[serde(default)]
    pub(super) datasets: Vec<String>,
    /// Unless empty, labels are drawn on these scenes instead, and a model labels the scored ones.
    #[serde(default)]
    pub(super) train: Vec<String>,
    /// Further pairs of training and test scenes.
    #[serde(default)]
    pub(super) split: Vec<Split>,
    /// None stands for every registered method.
    pub(super) methods: Option<Vec<String>>,
    #[serde(default = "default_seeds")]
    pub(super) seeds: u64,
    /// Whether the report draws each row's labels on its scene.
    #[serde(default = "default_renders")]
    pub(super) renders: bool,
    /// Whether the tables give the precision, recall and IoU of each class as well.
    #[serde(default)]
    pub(super) per_class: bool,
    /// Whether the report starts with one table and one heat map of all methods on all scenes.
    #[serde(default)]
    pub(super) matrix: bool,
    /// Those of the methods' artifacts that are saved beside the tables.
    #[serde(default)]
    pub(super) keep: Vec<String>,
    /// The methods whose rounds are evaluated in full.
    #[serde(default)]
    pub(super) trace: Vec<String>,
    /// For the draw, the scene and every method that has the key.
    #[serde(default)]
    pub(super) set: IndexMap<String, Values>,
    /// For one method, by its name.
    #[serde(default)]
    pub(super) method: IndexMap<String, IndexMap<String, Values>>,
    /// What tables and plots call the rows of a method, by its name.
    #[serde(default)]
    pub(super) names: IndexMap<String, String>,
    /// Methods that are programs, by name.
    #[serde(default)]
    pub(super) command: IndexMap<String, CommandSpec>,
    /// Further rows, for changing one thing at a time.
    #[serde(default)]
    pub(super) variant: Vec<Variant>,
}

/// Training scenes, and the test scenes over which their models are scored.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Split {
    /// What tables call its test scenes together.
    pub name: Option<String>,
    pub train: Vec<String>,
    pub datasets: Vec<String>,
    /// These win over the experiment's `[set]`.
    #[serde(default)]
    pub set: IndexMap<String, Values>,
}

/// Rows of the experiment's methods, with values that win over the file's others.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Variant {
    /// None stands for each of them.
    pub method: Option<String>,
    /// What tables and plots call its rows.
    pub name: Option<String>,
    /// Those of the experiment's scenes that get the rows. None stands for all.
    pub datasets: Option<Vec<String>>,
    pub set: IndexMap<String, Values>,
}

impl Variant {
    pub fn applies_to(&self, scene: &str, method: &str) -> bool {
        let is_named = |name: &String| name == scene || wildcard(name, scene).is_some();
        self.method.as_ref().is_none_or(|own| own == method)
            && self
                .datasets
                .as_ref()
                .is_none_or(|names| names.iter().any(is_named))
    }
}

fn default_seeds() -> u64 {
    5
}

fn default_renders() -> bool {
    true
}

/// One value, or several to sweep, as the text that `--set` would take.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Values(pub Vec<String>);

impl TryFrom<toml::Value> for Values {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let values = match value {
            toml::Value::Array(values) if !values.is_empty() => values,
            single => vec![single],
        };
        let text = |value| match value {
            toml::Value::String(text) => Ok(text),
            toml::Value::Integer(integer) => Ok(integer.to_string()),
            toml::Value::Float(number) => Ok(number.to_string()),
            toml::Value::Boolean(flag) => Ok(flag.to_string()),
            _ => Err("expected a number or a word, or a list of at least one to sweep"),
        };
        values
            .into_iter()
            .map(text)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl Experiment {
    /// Its own scenes as a split, and then the further ones.
    pub(super) fn splits(&self) -> impl Iterator<Item = Split> {
        let own = Split {
            name: None,
            train: self.train.clone(),
            datasets: self.datasets.clone(),
            set: IndexMap::new(),
        };
        [own].into_iter().chain(self.split.clone())
    }

    /// The names of the experiments that come with pointbench.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name).chain([WHOLE_PAPER])
    }

    /// Like [`Experiment::find`] for each of `names`, where `yao` stands for all of that paper's experiments.
    pub fn find_all(names: &[PathBuf]) -> Result<Vec<Self>, ExperimentError> {
        let members = |given| -> Vec<&Path> {
            if given != Path::new(WHOLE_PAPER) {
                return vec![given];
            }
            let names = BUILT_IN.iter().map(|(name, _)| *name);
            names
                .filter(|name| name.starts_with(WHOLE_PAPER))
                .map(Path::new)
                .collect()
        };
        names
            .iter()
            .map(PathBuf::as_path)
            .flat_map(members)
            .map(Self::find)
            .collect()
    }

    /// The built-in experiment of this name, or else the file at this path.
    pub fn find(name_or_path: &Path) -> Result<Self, ExperimentError> {
        let given = name_or_path.display().to_string();
        if let Some((name, text)) = BUILT_IN.iter().find(|(name, _)| *name == given) {
            let origin = format!("experiment `{name}`");
            let experiment = formats::toml::parse(text, &origin)?;
            return Ok(Self {
                name: given,
                origin,
                ..experiment
            });
        }
        let name = name_or_path
            .file_stem()
            .unwrap_or_default()
            .display()
            .to_string();
        if name == given && !name_or_path.is_file() {
            return Err(ExperimentError::NotFound(UnknownName::new(
                "experiment",
                &given,
                Self::built_in_names(),
            )));
        }
        let experiment = formats::toml::read(name_or_path)?;
        if name.starts_with('.') {
            return Err(ExperimentError::Name(name));
        }
        Ok(Self {
            name,
            origin: given,
            folder: name_or_path.with_file_name(""),
            ..experiment
        })
    }
}
