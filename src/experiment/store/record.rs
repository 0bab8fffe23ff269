//! What the store holds: planned runs, and how they ended.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::Settings;
use crate::experiment::Preset;
use crate::metrics::Confusion;

/// Everything on which the labels of a run depend. A stored run is reused only if all of it matches.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RunKey {
    /// The hash of the scene's content.
    pub scene: String,
    /// The method's name.
    pub method: String,
    /// The resolved value of every parameter of the method, the draw and the scene, but for [`Run::implied`].
    pub params: Settings,
    /// The seed of the draw and of the method.
    pub seed: u64,
    /// The kind of device.
    pub device: String,
    /// The fingerprint of the method's code.
    pub build: String,
}

/// A planned run, with all that a report says about it besides its result.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Run {
    /// What identifies it.
    pub key: RunKey,
    /// Where it runs.
    pub scene: SceneSummary,
    /// The keys of the protocol that its key leaves out, because they are at their defaults.
    #[serde(default)]
    pub implied: Settings,
    /// The parameters that are not at their defaults.
    pub changed: Settings,
    /// Those, the ones that are swept, and the ones that are always shown.
    pub shown: Settings,
    /// What the experiment calls its row, if it names it.
    #[serde(default)]
    pub name: Option<String>,
    /// The place of its row among those of its scene, which is the same for all test scenes of a split.
    #[serde(default)]
    pub row: usize,
    /// How many points are labelled, unless that is a number for each class of its scene.
    #[serde(default)]
    pub labels: Option<usize>,
    /// Whether the method makes no use of the labelled points.
    #[serde(default)]
    pub ignores_labels: bool,
    /// What the method wants a reader to know.
    pub caveat: Option<String>,
    /// Its status, if it cannot be done: `not applicable` or `not run`, a colon, and the reason.
    pub obstacle: Option<String>,
}

/// A scene, as reports describe it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SceneSummary {
    /// Its name in the catalogue.
    pub name: String,
    /// The parameters that shaped it.
    pub params: Settings,
    /// Whether its points are computed instead of measured.
    pub is_simulated: bool,
    /// Who made and labelled it.
    pub credit: Option<String>,
    /// If it takes the place of a paper's scene, what a reader of its scores must know.
    pub stand_in: Option<String>,
    /// Whether defaults were chosen on it.
    #[serde(default)]
    pub is_tuning: bool,
    /// If its files can come in several forms, which one was read.
    #[serde(default)]
    pub note: Option<String>,
    /// If its files are missing or damaged, what to do. Without an earlier result it then has no points, classes or hash.
    pub missing: Option<String>,
    /// How many points it has.
    pub points: usize,
    /// Its class names. A test scene also has those of its training scenes.
    pub classes: Vec<String>,
    /// The classes that the catalogue lists for it.
    #[serde(default)]
    pub listed_classes: Vec<String>,
    /// The split of which it is a test scene, if it is one.
    #[serde(default)]
    pub split: Option<SplitSummary>,
}

/// Training and test scenes, as reports describe them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SplitSummary {
    /// What tables call the test scenes together.
    pub name: String,
    /// The training scenes as the experiment names them, with any patterns.
    pub train: Vec<String>,
    /// How many scenes those are.
    pub train_scenes: usize,
    /// How many test scenes there are.
    pub test_scenes: usize,
    /// Whether a training scene is simulated.
    pub is_train_simulated: bool,
}

/// The runs that make up an experiment's tables, in the order of their rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The heading of the tables.
    pub title: String,
    /// The build that planned the runs, in version 0.1.0, which had one for all methods.
    #[serde(default)]
    pub build: String,
    /// The fingerprint of each method when the runs were planned.
    #[serde(default)]
    pub builds: BTreeMap<String, String>,
    /// The preset of the command. Version 0.1.0 had none.
    #[serde(default)]
    pub preset: Option<Preset>,
    /// Whether the report draws each row's labels on its scene.
    pub has_renders: bool,
    /// Whether it gives the precision, recall and IoU of each class.
    pub has_class_tables: bool,
    /// Whether it starts with one table and one heat map of all methods on all scenes.
    #[serde(default)]
    pub has_matrix: bool,
    /// The methods whose stages and cut-off curve the report draws.
    pub traced: Vec<String>,
    /// The runs, done or not.
    pub runs: Vec<Run>,
}

impl Manifest {
    /// Whether `run` was made by other code than that which planned it.
    pub fn is_from_another_build(&self, run: &Run) -> bool {
        *self.builds.get(&run.key.method).unwrap_or(&self.build) != run.key.build
    }
}

/// How a run ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// With labels.
    Finished(Measurement),
    /// With this error or panic.
    Failed(String),
}

/// The result of a finished run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// Its labels against the truth, without the drawn points.
    pub confusion: Confusion,
    /// The same over the points that fall inside some image, if the scene has cameras.
    pub in_view: Option<Confusion>,
    /// The rounds that the method reported.
    pub rounds: Vec<RoundScores>,
    /// The labelled points, if the method chose them. A random draw follows from its seed.
    pub suggested_draw: Option<Vec<usize>>,
    /// What the method took, with the whole cost of the shared work that it used.
    pub seconds: f64,
    /// What fitting its model took before that, if it has one.
    #[serde(default)]
    pub fit_seconds: Option<f64>,
    /// The name of the device.
    pub device_name: String,
    /// The size of the thread pool.
    pub threads: usize,
    /// How many runs were going at once.
    pub concurrent_runs: usize,
    /// The version of pointbench.
    pub version: String,
}

impl Measurement {
    /// The mean F over the points in view, if the scene has cameras.
    pub fn mean_f_in_view(&self) -> Option<f64> {
        self.in_view.as_ref().map(Confusion::mean_f)
    }

    /// Whether every round has the score of stopping there.
    pub fn is_traced(&self) -> bool {
        self.rounds.iter().all(|round| round.if_stopped.is_some())
    }
}

/// The scores after one round of a method that labels its scene gradually.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RoundScores {
    /// How many points had a label, the drawn ones included.
    pub labelled: usize,
    /// The labels accepted so far against the truth.
    pub accepted: Confusion,
    /// The result of stopping here, if the run was traced.
    pub if_stopped: Option<Confusion>,
    /// The method's own facts about the round.
    #[serde(flatten)]
    pub flags: BTreeMap<String, bool>,
}
