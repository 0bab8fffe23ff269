//! The figures that papers print, from `published.toml`. They are only ever displayed.

use std::fmt;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::experiment::store::{Run, Settings};
use crate::formats::toml;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    table: Vec<Table>,
    elsewhere: Vec<Elsewhere>,
}

/// A method's figures on a scene that is not in the catalogue.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Elsewhere {
    pub source: String,
    pub method: String,
    /// Precision, recall, F and IoU.
    pub classes: IndexMap<String, [f64; 4]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    pub source: String,
    dataset: String,
    #[serde(default)]
    settings: Settings,
    may_differ: Vec<String>,
    classes: Vec<String>,
    row: Vec<Figures>,
}

/// One printed row.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Figures {
    method: String,
    #[serde(default)]
    settings: Settings,
    pub overall_accuracy: f64,
    pub mean_f: f64,
    /// In the order of the table's classes.
    f: Vec<PrintedF>,
    /// An inconsistency in the printed figures.
    pub note: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum PrintedF {
    Defined(f64),
    /// The paper's mark for the reason.
    Undefined(String),
}

#[derive(Clone, Copy)]
pub(super) struct Published {
    pub table: &'static Table,
    pub figures: &'static Figures,
}

static FILE: LazyLock<File> = LazyLock::new(|| {
    toml::parse(include_str!("../../published.toml"), "published.toml")
        .expect("the built-in figures parse")
});

/// The figures of a paper that did the same as `run`, on the same scene.
pub(super) fn matching(run: &Run) -> Option<Published> {
    all().find(|Published { table, figures }| {
        let stated = || table.settings.iter().chain(&figures.settings);
        let is_allowed =
            |changed| stated().any(|(key, _)| key == changed) || table.may_differ.contains(changed);
        table.dataset == run.scene.name
            && run.scene.split.is_none()
            && figures.method == run.key.method
            && stated().all(|(key, value)| run.key.params.get(key) == Some(value))
            && run.changed.keys().all(is_allowed)
    })
}

pub(super) fn elsewhere() -> impl Iterator<Item = &'static Elsewhere> {
    FILE.elsewhere.iter()
}

fn all() -> impl Iterator<Item = Published> {
    let rows = |table: &'static Table| {
        table
            .row
            .iter()
            .map(move |figures| Published { table, figures })
    };
    FILE.table.iter().flat_map(rows)
}

impl Published {
    pub fn f(self, class: &str) -> Option<&'static PrintedF> {
        let column = self.table.classes.iter().position(|name| name == class)?;
        self.figures.f.get(column)
    }
}

impl PrintedF {
    pub fn value(&self) -> f64 {
        match self {
            Self::Defined(f) => *f,
            Self::Undefined(_) => 0.0,
        }
    }
}

impl fmt::Display for PrintedF {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Defined(f) => write!(formatter, "{f:.1}"),
            Self::Undefined(mark) => write!(formatter, "- {mark}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::store::{RunKey, SceneSummary};

    fn has_figures(dataset: &str, changed: &[(&str, &str)]) -> bool {
        let settings = |pairs: &[(&str, &str)]| {
            pairs
                .iter()
                .map(|&(key, value)| (key.into(), value.into()))
                .collect()
        };
        let params = settings(&[&[("labels", "15"), ("radius", "1")], changed].concat());
        let key = RunKey {
            scene: String::new(),
            method: "pseudo".into(),
            params,
            seed: 0,
            device: "cpu".into(),
            build: String::new(),
        };
        let scene = SceneSummary {
            name: dataset.into(),
            ..SceneSummary::default()
        };
        matching(&Run {
            key,
            scene,
            implied: Settings::new(),
            changed: settings(changed),
            shown: Settings::new(),
            name: None,
            row: 0,
            labels: None,
            ignores_labels: false,
            caveat: None,
            obstacle: None,
        })
        .is_some()
    }

    #[test]
    fn figures_match_only_their_own_scene_and_protocol() {
        assert!(has_figures("oakland-urban", &[]));
        assert!(has_figures(
            "oakland-urban",
            &[("network", "paper"), ("epoch", "25000")]
        ));
        assert!(!has_figures("oakland-tuning", &[]));
        assert!(!has_figures("oakland-urban", &[("labels", "30")]));
        assert!(!has_figures("oakland-urban", &[("radius", "2")]));
        assert!(!has_figures("oakland-urban", &[("threshold", "0.5")]));
    }

    #[test]
    fn each_printed_mean_agrees_with_its_classes_or_has_a_note() {
        for Published { table, figures } in all() {
            assert_eq!(figures.f.len(), table.classes.len());
            let mean = figures.f.iter().map(PrintedF::value).sum::<f64>() / figures.f.len() as f64;
            let agrees = (mean - figures.mean_f).abs() < 0.1;
            assert_eq!(agrees, figures.note.is_none(), "{}", table.source);
        }
    }
}
