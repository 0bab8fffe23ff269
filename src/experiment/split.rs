//! Which scenes an experiment trains on, and which it is scored on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::ExperimentError;
use super::spec::{Experiment, Split};
use super::store::SplitSummary;
use crate::datasets::{Catalogue, DataFolders, Dataset};

type Datasets = Vec<Arc<Dataset>>;

/// The scenes of one [`Split`]. Without training scenes, labels are drawn on each scored scene itself.
pub(super) struct SplitScenes {
    pub split: Split,
    pub train: Datasets,
    pub test: Datasets,
}

impl SplitScenes {
    /// Those of `experiment`, with the scenes that `--dataset` has `chosen`, if any.
    pub fn all(
        experiment: &Experiment,
        chosen: &[String],
        catalogue: &Catalogue,
        folders: &DataFolders,
    ) -> Result<Vec<Self>, ExperimentError> {
        // A pattern walks a folder, and the folds of a cross-validation repeat theirs.
        let mut known = HashMap::new();
        let mut select = |names: &[String], origin: &str| {
            let mut scenes = Datasets::new();
            for name in names {
                if !known.contains_key(name) {
                    let found = folders.select(catalogue, name);
                    known.insert(
                        name.clone(),
                        found.map_err(|cause| ExperimentError::unknown(origin, cause))?,
                    );
                }
                scenes.extend_from_slice(&known[name]);
            }
            let mut seen = HashSet::new();
            scenes.retain(|scene| seen.insert(scene.name.clone()));
            Ok::<_, ExperimentError>(scenes)
        };
        let (origin, chosen) = (&experiment.origin, select(chosen, "--dataset")?);
        let mut all = Vec::new();
        for mut split in experiment.splits() {
            let test = match (&chosen[..], &experiment.split[..]) {
                ([], _) => select(&split.datasets, origin)?,
                (_, []) => chosen.clone(),
                _ => {
                    let own = select(&split.datasets, origin)?.into_iter();
                    own.filter(|scene| chosen.iter().any(|other| other.name == scene.name))
                        .collect()
                }
            };
            if !chosen.is_empty() {
                (split.name, split.datasets) = (None, names(&test));
            }
            let train = select(&split.train, origin)?;
            check_apart(&train, &test, folders)?;
            all.push(Self { split, train, test });
        }
        let tested = all
            .iter()
            .flat_map(|split| names(&split.test))
            .collect_vec();
        match chosen.iter().find(|scene| !tested.contains(&scene.name)) {
            Some(scene) => Err(ExperimentError::NotInSplit(
                scene.name.clone(),
                origin.clone(),
            )),
            None => Ok(all),
        }
    }

    /// What reports say about it, if it has training scenes.
    pub fn summary(&self) -> Option<SplitSummary> {
        let Self { split, train, test } = self;
        (!train.is_empty()).then(|| SplitSummary {
            name: split
                .name
                .clone()
                .unwrap_or_else(|| split.datasets.join("+")),
            train: split.train.clone(),
            train_scenes: train.len(),
            test_scenes: test.len(),
            is_train_simulated: train.iter().any(|scene| scene.is_simulated()),
        })
    }
}

fn names(scenes: &Datasets) -> Vec<String> {
    scenes.iter().map(|scene| scene.name.clone()).collect()
}

/// No scene, and no file, may be both trained on and scored.
fn check_apart(
    train: &Datasets,
    test: &Datasets,
    folders: &DataFolders,
) -> Result<(), ExperimentError> {
    let files = |scene: &Dataset| {
        let files = folders.files(scene).into_iter();
        HashSet::<_>::from_iter(files.filter_map(|file| file.canonicalize().ok()))
    };
    let trained = train
        .iter()
        .map(|scene| (scene, files(scene)))
        .collect_vec();
    for scene in test.iter().filter(|_| !train.is_empty()) {
        let own = files(scene);
        let overlaps = |(other, files): &&(&Arc<Dataset>, _)| {
            other.name == scene.name || !own.is_disjoint(files)
        };
        if let Some((other, _)) = trained.iter().find(overlaps) {
            return Err(ExperimentError::Overlap {
                train: other.name.clone(),
                test: scene.name.clone(),
            });
        }
    }
    Ok(())
}
