//! The runs of one model on the test scenes of a split, as one run with one confusion matrix.

use indexmap::IndexMap;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_128;

use super::summary::{Attempt, Summary};

use crate::experiment::in_order;
use crate::experiment::store::{Measurement, Run, RunKey, SceneSummary};
use crate::metrics::Confusion;
use crate::support::collections::distinct;

impl Summary {
    /// The same with one block for all the test scenes of each split, if there is a split.
    pub(super) fn pooled(&self) -> Option<Self> {
        self.blocks
            .iter()
            .find(|block| block.scene.split.is_some())?;
        let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
        for (index, attempt) in self.attempts().enumerate() {
            let run = &attempt.run;
            let model = run
                .scene
                .split
                .as_ref()
                .map(|split| (split, run.row, run.key.seed));
            groups.entry(model.ok_or(index)).or_default().push(attempt);
        }
        let attempts = groups.values().map(|parts| pool(parts));
        Some(Self::of(self.manifest.clone(), attempts))
    }
}

/// The classes of `scenes` together.
pub(super) fn joint_classes(scenes: &[&SceneSummary]) -> Vec<String> {
    let listed = scenes.iter().flat_map(|scene| &scene.listed_classes);
    in_order(listed, scenes.iter().flat_map(|scene| &scene.classes))
}

/// The sum of the confusion matrices of `runs`, over these `classes`.
pub(super) fn joint_confusion<'a>(
    runs: impl IntoIterator<Item = (&'a Run, &'a Measurement)>,
    classes: &[String],
) -> Confusion {
    let mut sum = Confusion::count(classes.len(), []);
    for (run, measurement) in runs {
        let number = |name| classes.iter().position(|class| class == name);
        sum.add(
            &measurement.confusion,
            run.scene.classes.iter().filter_map(number),
        );
    }
    sum
}

/// It has a score only if all `parts` have one.
fn pool(parts: &[&Attempt]) -> Attempt {
    let loaded = parts.iter().find(|part| !part.run.key.scene.is_empty());
    let first = *loaded.unwrap_or(&parts[0]);
    let Some(split) = &first.run.scene.split else {
        return first.clone();
    };
    let scenes = parts.iter().map(|part| &part.run.scene).collect_vec();
    let joined = |of: fn(&SceneSummary) -> &Option<String>| {
        let texts = distinct(scenes.iter().filter_map(|scene| of(scene).as_ref())).join("; ");
        (!texts.is_empty()).then_some(texts)
    };
    let scene = SceneSummary {
        name: split.name.clone(),
        is_simulated: scenes.iter().any(|scene| scene.is_simulated),
        is_tuning: scenes.iter().any(|scene| scene.is_tuning),
        credit: joined(|scene| &scene.credit),
        stand_in: joined(|scene| &scene.stand_in),
        note: joined(|scene| &scene.note),
        missing: scenes.iter().find_map(|scene| scene.missing.clone()),
        points: scenes.iter().map(|scene| scene.points).sum(),
        classes: joint_classes(&scenes),
        ..first.run.scene.clone()
    };
    let finished = parts
        .iter()
        .map(|part| Ok((&part.run, part.result.as_ref().map_err(String::clone)?)));
    let finished =
        finished
            .try_collect()
            .and_then(|runs: Vec<_>| match runs.len() == split.test_scenes {
                true => Ok(runs),
                false => {
                    Err("not run: on some test scenes it is the same as another row".to_owned())
                }
            });
    let result = finished.map(|runs| {
        let (_, first) = runs[0];
        let predicting: f64 = runs.iter().map(|(_, part)| part.seconds).sum();
        Measurement {
            seconds: predicting + first.fit_seconds.unwrap_or(0.0),
            confusion: joint_confusion(runs, &scene.classes),
            in_view: None,
            rounds: Vec::new(),
            ..first.clone()
        }
    });
    let hash = match parts {
        [only] => only.run.key.scene.clone(),
        _ => format!(
            "{:032x}",
            xxh3_128(
                parts
                    .iter()
                    .map(|part| &part.run.key.scene)
                    .join(" ")
                    .as_bytes()
            )
        ),
    };
    let key = RunKey {
        scene: hash,
        ..first.run.key.clone()
    };
    Attempt {
        run: Run {
            key,
            scene,
            ..first.run.clone()
        },
        result,
    }
}
