//! The stored runs of an experiment, as scenes to view.

use std::path::Path;
use std::sync::Arc;

use super::detail::NO_CLASS;
use super::view::{Labels, Layer, Layered, Scores, Source, at_once, view};
use super::{Listener, ViewerError};
use crate::cloud::Cloud;
use crate::datasets::Scene;
use crate::engine::Cache;
use crate::experiment::store::{Labelled, Store};
use crate::report::{FinishedRun, FinishedScene, Scenes, finished_scenes};

/// A step of the slider is one byte.
const MAX_STEPS: usize = 255;

struct Results<'a> {
    store: &'a Store,
    finished: &'a [FinishedScene],
    scenes: Scenes<'a>,
}

/// The first layer is the truth, and the others are the runs.
struct Runs<'a> {
    store: &'a Store,
    scene: Scene,
    runs: &'a [FinishedRun],
    layers: Vec<Layer>,
    labels: Cache,
}

/// Shows the runs in a folder of `results`, or in that of one experiment, until the process ends.
pub fn view_runs(results: &Path, scenes: Scenes, listener: Listener) -> Result<(), ViewerError> {
    let (store, experiments) = Store::find(results)?;
    let (mut finished, mut headings) = (Vec::new(), Vec::new());
    for experiment in &experiments {
        for scene in finished_scenes(&store, experiment)? {
            headings.push(match experiments.len() {
                1 => scene.heading.clone(),
                _ => format!("{experiment}: {}", scene.heading),
            });
            finished.push(scene);
        }
    }
    let title = results.display().to_string();
    if finished.is_empty() {
        return Err(ViewerError::NoRuns(title));
    }
    let source = Results {
        store: &store,
        finished: &finished,
        scenes,
    };
    view(&title, &headings, source, listener)
}

impl<'a> Source for Results<'a> {
    type Scene = Runs<'a>;

    fn load(&self, scene: usize) -> Result<Runs<'a>, ViewerError> {
        let runs = &self.finished.get(scene).ok_or(ViewerError::NotFound)?.runs;
        let scene = self.scenes.load(&runs[0].run)?;
        let layer = |FinishedRun {
                         label,
                         run,
                         measurement,
                     }: &FinishedRun| {
            let given = run
                .given(&scene, measurement)
                .ok()
                .filter(|_| !run.ignores_labels)
                .into_iter()
                .flatten();
            let (rounds, stride) = (
                &measurement.rounds,
                rounds_per_step(measurement.rounds.len()),
            );
            let steps = rounds.chunks(stride).zip((0..).step_by(stride));
            Layer {
                name: label.clone(),
                is_truth: false,
                seed: Some(run.key.seed.to_string()),
                scores: Some(Scores::new(&measurement.confusion)),
                given: given
                    .filter_map(|point| Some((scene.cloud().points[point], scene.truth()[point]?)))
                    .collect(),
                rounds: steps
                    .map(|(step, before)| [before + step.len(), step[step.len() - 1].labelled])
                    .collect(),
            }
        };
        let truth = Layer {
            name: "Truth".to_owned(),
            is_truth: true,
            ..Layer::default()
        };
        let mut layers = Vec::from_iter([truth].into_iter().chain(runs.iter().map(layer)));
        for (layer, FinishedRun { run, .. }) in layers[1..].iter_mut().zip(runs) {
            // Earlier versions kept the round of each point only for traced runs.
            if !layer.rounds.is_empty()
                && self
                    .store
                    .run(&run.key)?
                    .is_none_or(|run| run.1.waited.is_empty())
            {
                layer.rounds.clear();
            }
        }
        Ok(Runs {
            store: self.store,
            scene,
            runs,
            layers,
            labels: Cache::default(),
        })
    }
}

fn rounds_per_step(rounds: usize) -> usize {
    rounds.div_ceil(MAX_STEPS).max(1)
}

impl Layered for Runs<'_> {
    fn cloud(&self) -> &Cloud {
        self.scene.cloud()
    }

    fn classes(&self) -> &[String] {
        self.scene.classes()
    }

    fn layers(&self) -> &[Layer] {
        &self.layers
    }

    fn labels(&self, layer: usize) -> Result<Arc<Labels>, ViewerError> {
        self.labels.get_or_compute(layer, |layer| {
            let Some(FinishedRun {
                run, measurement, ..
            }) = layer.checked_sub(1).map(|run| &self.runs[run])
            else {
                return Ok(at_once(self.scene.truth().iter().copied()));
            };
            let stored = self
                .store
                .run(&run.key)?
                .filter(|run| run.1.labels.len() == self.scene.truth().len());
            let Labelled { labels, waited } = stored.ok_or(ViewerError::NotFound)?.1;
            let stride = rounds_per_step(measurement.rounds.len());
            let step = |point| {
                waited.get(point).map_or(0, |&rounds: &u16| {
                    (usize::from(rounds) / stride).min(MAX_STEPS) as u8
                })
            };
            let both =
                |(point, label): (usize, Option<u8>)| [label.unwrap_or(NO_CLASS), step(point)];
            Ok(Arc::new(labels.into_iter().enumerate().map(both).collect()))
        })
    }
}
