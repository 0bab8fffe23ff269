//! An experiment's runs, gathered into a block for each scene and a row for each method and its settings.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::published::{self, Published};
use super::text::key_values;
use crate::datasets::UNLABELLED;
use crate::experiment::store::{
    Manifest, Measurement, Outcome, RoundScores, Run, SceneSummary, Settings, Store, StoreError,
};

pub(super) struct Summary {
    pub manifest: Manifest,
    pub blocks: Vec<Block>,
}

pub(super) struct Block {
    pub scene: SceneSummary,
    pub rows: Vec<Row>,
}

/// The draws of one method with one set of values. There is at least one.
pub(super) struct Row {
    pub draws: Vec<Attempt>,
}

#[derive(Clone)]
pub(super) struct Attempt {
    pub run: Run,
    /// The measurement, or the reason why there is none.
    pub result: Result<Measurement, String>,
}

/// A score over the draws that finished.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Spread {
    pub mean: f64,
    /// The sample standard deviation, which one draw does not have.
    pub deviation: Option<f64>,
}

impl Summary {
    pub fn read(store: &Store, experiment: &str) -> Result<Self, StoreError> {
        let manifest = store.manifest_to_report(experiment)?;
        let mut attempts = Vec::new();
        for run in manifest.runs.iter().cloned() {
            let result = match (&run.obstacle, store.run(&run.key)) {
                (Some(obstacle), _) => Err(obstacle.clone()),
                (_, Ok(Some((Outcome::Finished(measurement), _)))) => Ok(measurement),
                (_, Ok(Some((Outcome::Failed(reason), _)))) => Err(format!("failed: {reason}")),
                (_, Ok(None)) => Err("not run".to_owned()),
                (_, Err(StoreError::Unusable(_))) => {
                    Err("not run: its stored result is damaged".to_owned())
                }
                (_, Err(error)) => return Err(error),
            };
            attempts.push(Attempt { run, result });
        }
        Ok(Self::of(manifest, attempts))
    }

    pub fn of(manifest: Manifest, attempts: impl IntoIterator<Item = Attempt>) -> Self {
        let mut scenes: IndexMap<_, IndexMap<_, Vec<_>>> = IndexMap::new();
        for attempt in attempts {
            let Run { key, scene, .. } = &attempt.run;
            let row = (key.method.clone(), key.params.clone(), key.device.clone());
            let rows = scenes.entry(scene.clone()).or_default();
            rows.entry(row).or_default().push(attempt);
        }
        let block = |(scene, rows): (_, IndexMap<_, _>)| Block {
            scene,
            rows: rows.into_values().map(|draws| Row { draws }).collect(),
        };
        Self {
            manifest,
            blocks: scenes.into_iter().map(block).collect(),
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.blocks.iter().flat_map(|block| &block.rows)
    }

    /// What tells `block` from the others that have scores, apart from the key `except`, if there are any.
    pub fn distinction(&self, block: &Block, except: &str) -> Option<String> {
        let scored = self
            .blocks
            .iter()
            .filter(|other| other.scored().next().is_some());
        let (scene, others) = (&block.scene, scored.map(|other| &other.scene).collect_vec());
        let differs = |(key, value): &(&String, &String)| {
            let mut namesakes = others.iter().filter(|other| other.name == scene.name);
            *key != except && namesakes.any(|other| other.params.get(*key) != Some(value))
        };
        let values = scene
            .params
            .iter()
            .filter(differs)
            .map(|(_, value)| format!("-{value}"))
            .join("");
        let is_another = |other: &&SceneSummary| {
            let has_more = |key: &String| key != except && !scene.params.contains_key(key);
            other.name != scene.name || other.params.keys().any(has_more)
        };
        (!values.is_empty() || others.iter().any(is_another))
            .then(|| format!("{}{values}", scene.name))
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.rows().flat_map(|row| &row.draws)
    }
}

impl Block {
    /// The scene's name, its size, and whether it is simulated, missing or a stand-in.
    pub fn heading(&self) -> String {
        self.heading_without("")
    }

    /// The heading that it shares with the blocks that differ from it only in `key`.
    pub fn heading_without(&self, key: &str) -> String {
        let scene = &self.scene;
        if scene.missing.is_some() {
            return format!("{} (data not present)", scene.name);
        }
        let params = key_values(scene.params.iter().filter(|(name, _)| *name != key));
        // A simulated scene has its size among its keys.
        let has_size = !scene.is_simulated && key != UNLABELLED;
        let size = has_size.then(|| format!("{} points", scene.points));
        let split = scene.split.as_ref().map(|split| {
            let simulated = if split.is_train_simulated {
                " (simulated)"
            } else {
                ""
            };
            let train = match (&split.train[..], split.train_scenes) {
                ([name], 1) => format!("trained on {name}{simulated}"),
                (_, count) => format!("trained on {count} scenes{simulated}"),
            };
            match split.test_scenes {
                count @ 2.. if split.name == scene.name => format!("{train}, {count} test scenes"),
                _ => train,
            }
        });
        let remarks = [
            self.kind(),
            Some(&params),
            split.as_deref(),
            size.as_deref(),
        ]
        .into_iter()
        .flatten();
        match remarks.filter(|remark| !remark.is_empty()).join(", ") {
            remarks if remarks.is_empty() => scene.name.clone(),
            remarks => format!("{} ({remarks})", scene.name),
        }
    }

    /// `simulated` or `stand-in`, if it is either.
    pub fn kind(&self) -> Option<&'static str> {
        let stand_in = self.scene.stand_in.as_ref().map(|_| "stand-in");
        self.scene.is_simulated.then_some("simulated").or(stand_in)
    }

    /// What a picture with its scores must say, even without a caption.
    pub fn mark(&self) -> Option<String> {
        Some(format!("{} ({} scene)", self.scene.name, self.kind()?))
    }

    /// The row with the highest mean F.
    pub fn best(&self) -> Option<&Row> {
        let mean_f = |row: &Row| row.mean_f().map_or(0.0, |f| f.mean);
        self.scored().max_by(|a, b| mean_f(a).total_cmp(&mean_f(b)))
    }

    /// The rows that have a finished draw.
    pub fn scored(&self) -> impl Iterator<Item = &Row> {
        self.rows
            .iter()
            .filter(|row| row.finished().next().is_some())
    }

    /// How much of the scene had a label after `round`, in per cent.
    pub fn share(&self, round: &RoundScores) -> f64 {
        100.0 * round.labelled as f64 / self.scene.points as f64
    }
}

impl Row {
    /// Any of its runs, for what they have in common.
    pub fn run(&self) -> &Run {
        &self.draws[0].run
    }

    /// The values to show beside the method. Those of the scene are in the block's heading.
    pub fn settings(&self) -> String {
        self.without_scene(&self.run().shown)
    }

    /// The values that are neither defaults nor the scene's.
    pub fn changes(&self) -> String {
        self.without_scene(&self.run().changed)
    }

    fn without_scene(&self, settings: &Settings) -> String {
        let scene = &self.run().scene.params;
        key_values(
            settings
                .iter()
                .filter(|(key, _)| !scene.contains_key(*key) && *key != UNLABELLED),
        )
    }

    /// What the experiment calls it, or else its method.
    pub fn name(&self) -> &str {
        self.run().name.as_ref().unwrap_or(&self.run().key.method)
    }

    /// Its method, after its name if it has one.
    pub fn title(&self) -> String {
        let method = &self.run().key.method;
        let named = |name| format!("{name} ({method})");
        self.run().name.as_ref().map_or(method.clone(), named)
    }

    /// Its title with its settings.
    pub fn label(&self) -> String {
        let label = format!("{} {}", self.title(), self.settings());
        label.trim_end().to_owned()
    }

    /// Why it has no score, in a word or two.
    pub fn absence(&self) -> &str {
        let mut kinds = self
            .problems()
            .into_iter()
            .filter_map(|problem| problem.split(':').next());
        kinds.find(|&kind| kind != "not run").unwrap_or("not run")
    }

    pub fn finished_runs(&self) -> impl Iterator<Item = (&Run, &Measurement)> {
        self.draws
            .iter()
            .filter_map(|draw| Some((&draw.run, draw.result.as_ref().ok()?)))
    }

    pub fn finished(&self) -> impl Iterator<Item = &Measurement> {
        self.finished_runs().map(|(_, measurement)| measurement)
    }

    pub fn has_rounds(&self) -> bool {
        self.finished().any(|draw| !draw.rounds.is_empty())
    }

    /// Whether its method is among those to be `traced`, and all its finished draws were.
    pub fn is_traced(&self, traced: &[String]) -> bool {
        traced.contains(&self.run().key.method)
            && self.has_rounds()
            && self.finished().all(Measurement::is_traced)
    }

    /// The distinct builds of its draws.
    pub fn builds(&self) -> String {
        let builds: IndexSet<_> = self.draws.iter().map(|draw| &draw.run.key.build).collect();
        builds.iter().join(" ")
    }

    /// The most runs that were timed at once with any of its draws.
    pub fn max_concurrent_runs(&self) -> Option<usize> {
        self.finished().map(|draw| draw.concurrent_runs).max()
    }

    /// The distinct reasons why draws have no scores.
    pub fn problems(&self) -> IndexSet<&str> {
        self.draws
            .iter()
            .filter_map(|draw| Some(draw.result.as_ref().err()?.as_str()))
            .collect()
    }

    pub fn published(&self) -> Option<Published> {
        published::matching(self.run())
    }

    pub fn spread(&self, score: impl Fn(&Measurement) -> f64) -> Option<Spread> {
        Spread::of(&self.finished().map(score).collect::<Vec<_>>())
    }

    pub fn mean_f(&self) -> Option<Spread> {
        self.spread(|draw| draw.confusion.mean_f())
    }

    pub fn mean_f_in_view(&self) -> Option<Spread> {
        let scores = self.finished().filter_map(Measurement::mean_f_in_view);
        Spread::of(&scores.collect_vec())
    }

    /// A test scene may have no points of a class of its training scenes.
    pub fn has_class(&self, class: usize) -> bool {
        self.finished()
            .any(|draw| draw.confusion.support(class) > 0)
    }

    pub fn class_f(&self, class: usize) -> Option<Spread> {
        self.spread(|draw| draw.confusion.class(class).f)
            .filter(|_| self.has_class(class))
    }

    /// Our mean F minus the paper's.
    pub fn difference(&self) -> Option<f64> {
        Some(self.mean_f()?.mean - self.published()?.figures.mean_f)
    }
}

impl Spread {
    /// The mean ± one standard deviation, clamped to 0–100.
    pub fn band(self) -> [f64; 2] {
        [-1.0, 1.0].map(|side| (self.mean + side * self.deviation.unwrap_or(0.0)).clamp(0.0, 100.0))
    }

    pub fn of(values: &[f64]) -> Option<Self> {
        let count = values.len() as f64;
        let mean = (count > 0.0).then(|| values.iter().sum::<f64>() / count)?;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Some(Self {
            mean,
            deviation: (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()),
        })
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.1}", self.mean)?;
        self.deviation
            .map_or(Ok(()), |deviation| write!(formatter, " ± {deviation:.1}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deviation_is_the_samples_and_needs_two_draws() {
        assert_eq!(Spread::of(&[]), None);
        assert_eq!(Spread::of(&[7.0]).unwrap().to_string(), "7.0");
        assert_eq!(
            Spread::of(&[1.0, 3.0, 5.0]).unwrap().to_string(),
            "3.0 ± 2.0"
        );
    }
}
