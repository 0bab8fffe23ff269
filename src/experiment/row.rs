//! The runs of one row on one scene: their keys, and what keeps them from being done.

use std::sync::Arc;

use super::ExperimentError;
use super::draw::Draw;
use super::grid::Cell;
use super::plan::{Job, uses_labels};
use super::protocol::DrawConfig;
use super::scenes::{Loaded, SceneSource};
use super::store::{Run, RunKey, SceneSummary};
use super::training::TrainingScenes;
use crate::cloud::MAX_CLASSES;
use crate::datasets::{DatasetError, Scene};
use crate::engine::{MethodError, Parameter, Prepared, Resources, SceneInfo};
use crate::nn::Device;

/// The key under which a run has the hash of its training scenes.
pub const TRAINING_SCENES: &str = "training_scenes";
const RAW_POINTS: &str = "methods see a random sample of the points, and each raw point is scored with the label of the nearest sampled one";

/// The scene that a row is scored on, and those that it is trained on, if any.
pub(super) type Found = Result<(Loaded, Option<Arc<TrainingScenes>>), Unloaded>;

/// Why a scene was not loaded.
#[derive(Clone)]
pub(super) enum Unloaded {
    /// Only other shards run it.
    Skipped,
    Unusable {
        /// What is wrong and what to do, for the user.
        problem: String,
        /// The same without this machine's paths, for a report.
        reason: String,
        /// Otherwise it is missing.
        is_damaged: bool,
    },
}

impl Unloaded {
    pub fn new(source: &SceneSource, error: &DatasetError) -> Self {
        let scene = &source.dataset.name;
        let damage = || {
            format!(
                "scene `{scene}`: its files cannot be used. `pointbench data verify {scene}` says why."
            )
        };
        Self::Unusable {
            problem: if error.is_absence() {
                error.to_string()
            } else {
                format!("scene `{scene}`: {error}")
            },
            reason: error.absence().unwrap_or_else(damage),
            is_damaged: !error.is_absence(),
        }
    }
}

pub(super) struct Row<'a> {
    pub runs: Vec<(Run, Option<Job<'a>>)>,
    /// What is missing or damaged, and how to get it.
    pub problem: Option<String>,
    pub has_damaged_scene: bool,
}

impl<'a> Row<'a> {
    /// `program` is the build of a method that has no fingerprint.
    pub fn new(
        cell: &Cell<'a>,
        found: &Found,
        resources: &Resources,
        device: &Device,
        program: &str,
    ) -> Result<Self, ExperimentError> {
        let Cell {
            dataset,
            method,
            params,
            ..
        } = cell;
        let draw: DrawConfig = params.config();
        if draw.has_suggestions() && (!draw.labels.is_per_class() || cell.training.is_some()) {
            return Err(ExperimentError::Suggestions);
        }
        let mut summary = SceneSummary {
            name: dataset.name.clone(),
            params: cell.source().id().1,
            is_simulated: dataset.is_simulated(),
            credit: dataset.credit.clone(),
            is_tuning: dataset.tuning,
            stand_in: dataset.stand_in.clone(),
            split: cell.training.as_ref().map(|(split, _)| split.clone()),
            ..SceneSummary::default()
        };
        let (mut hash, mut problem, mut labels, mut training) = (String::new(), None, None, None);
        let prepared = match found {
            Err(Unloaded::Skipped) => Err("not run: it is left to another shard".to_owned()),
            Err(Unloaded::Unusable {
                problem: text,
                reason,
                ..
            }) => {
                (problem, summary.missing) = (Some(text.clone()), Some(reason.clone()));
                Err(format!("not run: {reason}"))
            }
            Ok((loaded, scenes)) => {
                (hash, training) = (loaded.1.clone(), scenes.as_ref());
                let training = scenes.as_deref();
                labels = check_labels(loaded, training, &draw)?;
                describe(&mut summary, &loaded.0, training)?;
                match prepare(cell, &loaded.0, training, resources) {
                    Err(MethodError::Unsuitable(reason)) => {
                        Err(format!("not applicable: {reason}"))
                    }
                    Err(MethodError::Absent(reason)) => {
                        problem = Some(format!("method `{}`: {reason}", method.name));
                        Err(format!("not run: {reason}"))
                    }
                    other => Ok(other?),
                }
            }
        };
        let (obstacle, prepared) = (prepared.as_ref().err(), prepared.as_ref().ok());

        let defaults = dataset.defaults();
        let changed = params.settings(|parameter, value| value != parameter.default_on(&defaults));
        let params = prepared.map_or(params, |(prepared, _)| &prepared.params);

        let implied = params.settings(|parameter, _| {
            parameter.is_added_later && !changed.contains_key(&parameter.name)
        });
        let mut key_params = params.settings(|parameter, _| !implied.contains_key(&parameter.name));
        let declared = prepared.map(|(prepared, _)| &prepared.declared);
        key_params.extend(
            declared
                .into_iter()
                .flat_map(|declared| declared.hashes.clone()),
        );
        key_params.extend(training.map(|scenes| (TRAINING_SCENES.to_owned(), scenes.hash.clone())));
        let shown = params.settings(
            |Parameter {
                 name,
                 is_always_shown,
                 ..
             },
             _| {
                *is_always_shown || changed.contains_key(name) || cell.swept.contains(name)
            },
        );

        let device = method.device(device);
        let run = |seed| Run {
            key: RunKey {
                scene: hash.clone(),
                method: method.name.clone(),
                params: key_params.clone(),
                seed,
                device: device.kind().to_owned(),
                build: method.fingerprint.unwrap_or(program).to_owned(),
            },
            scene: summary.clone(),
            implied: implied.clone(),
            changed: changed.clone(),
            shown: shown.clone(),
            name: cell.name.clone(),
            row: cell.row,
            labels,
            ignores_labels: declared.is_some_and(|declared| declared.ignores_labels),
            caveat: declared.and_then(|declared| Some(declared.caveat?.to_owned())),
            obstacle: obstacle.cloned(),
        };
        let job = |(prepared, info): &(Arc<Prepared>, SceneInfo), is_own: bool| Job {
            scene: cell.source(),
            training: training.cloned(),
            draw,
            entry: method,
            method: prepared.clone(),
            info: info.clone(),
            device: device.clone(),
            is_traced: false,
            is_for_another_shard: !is_own,
            artifacts: Vec::new(),
        };
        let seeds = (0..).zip(&cell.is_own);
        Ok(Self {
            runs: seeds
                .map(|(seed, &is_own)| (run(seed), prepared.map(|prepared| job(prepared, is_own))))
                .collect(),
            problem,
            has_damaged_scene: matches!(
                found,
                Err(Unloaded::Unusable {
                    is_damaged: true,
                    ..
                })
            ),
        })
    }
}

/// Checks that the draw leaves points to score. Returns its size, unless that is plain from a number per class.
fn check_labels(
    loaded: &Loaded,
    training: Option<&TrainingScenes>,
    draw: &DrawConfig,
) -> Result<Option<usize>, ExperimentError> {
    let (scene, hash) = &**loaded;
    let Some(training) = training else {
        Draw::check(scene, draw.labels)?;
        let size = draw.labels.quotas(&scene.class_sizes()).iter().sum();
        return Ok((!draw.labels.is_per_class()).then_some(size));
    };
    match training.find(hash) {
        Some(twin) => Err(ExperimentError::Overlap {
            train: twin.clone(),
            test: scene.name().to_owned(),
        }),
        None => Ok(Some(training.labels(draw))),
    }
}

/// Adds what only the loaded `scene` can tell.
fn describe(
    summary: &mut SceneSummary,
    scene: &Scene,
    training: Option<&TrainingScenes>,
) -> Result<(), ExperimentError> {
    summary.points = scene.truth().len();
    summary.listed_classes = scene.listed_classes().to_vec();
    summary.classes = training.map_or(scene.classes().to_vec(), |training| {
        training.classes_with(scene)
    });
    summary.note = match training {
        Some(_) if scene.is_sample => Some(RAW_POINTS.to_owned()),
        _ => scene.note.clone(),
    };
    match summary.classes.len() {
        ..=MAX_CLASSES => Ok(()),
        _ => Err(ExperimentError::Classes(summary.name.clone())),
    }
}

fn prepare(
    cell: &Cell,
    scene: &Scene,
    training: Option<&TrainingScenes>,
    resources: &Resources,
) -> Result<(Arc<Prepared>, SceneInfo), MethodError> {
    let info = SceneInfo {
        has_photographs: !scene.cloud().cameras.is_empty(),
        origin: cell.dataset.origin(),
        ..SceneInfo::new(training.map_or(scene.classes(), |training| &training.classes))
    };
    let prepared = cell.method.prepare(&cell.params, info.clone(), resources)?;
    if training.is_some() && uses_labels(cell.method, &prepared) && !cell.method.has_model {
        let reason = "it has no model to carry to another scene";
        return Err(MethodError::Unsuitable(reason.to_owned()));
    }
    prepared.check(scene.cloud())?;
    Ok((Arc::new(prepared), info))
}
