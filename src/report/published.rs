//! The figures that papers print, from `published.toml`. They are only ever displayed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::formats::toml;
use crate::store::{Run, Settings};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    table: Vec<Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    source: String,
    dataset: String,
    may_differ: Vec<String>,
    row: Vec<Figures>,
}

/// One printed row.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Figures {
    method: String,
    settings: Settings,
    pub overall_accuracy: f64,
    pub mean_f: f64,
    /// By class name.
    pub f: BTreeMap<String, f64>,
}

#[derive(Clone, Copy)]
pub(super) struct Published {
    pub source: &'static str,
    pub figures: &'static Figures,
}

static FILE: LazyLock<File> = LazyLock::new(|| {
    toml::parse(include_str!("../../published.toml"), "published.toml")
        .expect("the built-in figures parse")
});

/// The figures of a paper that did the same as `run`, on the same scene.
pub(super) fn beside(run: &Run) -> Option<Published> {
    FILE.table
        .iter()
        .filter(|table| table.dataset == run.scene.name)
        .find_map(|table| {
            let figures = table.row.iter().find(|row| {
                row.method == run.key.method
                    && row
                        .settings
                        .iter()
                        .all(|(key, value)| run.key.params.get(key) == Some(value))
                    && run
                        .changed
                        .keys()
                        .all(|key| row.settings.contains_key(key) || table.may_differ.contains(key))
            })?;
            Some(Published {
                source: &table.source,
                figures,
            })
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{RunKey, SceneSummary};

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
            params: Settings::new(),
            is_simulated: false,
            stand_in: None,
            missing: None,
            credit: None,
            points: 0,
            classes: vec![],
        };
        beside(&Run {
            key,
            scene,
            changed: settings(changed),
            shown: Settings::new(),
            caveat: None,
        })
        .is_some()
    }

    #[test]
    fn figures_stand_only_beside_their_own_scene_and_protocol() {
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
    fn each_printed_mean_agrees_with_its_classes() {
        for row in FILE.table.iter().flat_map(|table| &table.row) {
            let mean = row.f.values().sum::<f64>() / row.f.len() as f64;
            assert!((mean - row.mean_f).abs() < 0.1, "{}", row.method);
        }
    }
}
