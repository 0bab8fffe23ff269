//! Does the runs of a plan that the store lacks.

use std::collections::{HashMap, HashSet};
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::thread;

use indexmap::IndexMap;
use indicatif::{HumanDuration, MultiProgress};
use itertools::Itertools;

use super::measure::{Inputs, measure};
use super::plan::{Job, Plan};
use super::reuse::{describe, expected_time, reason_to_run};
use super::scenes::{Loaded, SceneLoader};
use crate::engine::{Cache, Context, MethodError, Model};
use crate::experiment::store::{Labelled, Outcome, Run, RunKey, Store, StoreError};
use crate::support::progress::Progress;

/// Runs plans into a store.
pub struct Runner<'a> {
    /// Where runs are looked up and saved.
    pub store: &'a Store,
    /// How many runs of methods that use the device go at once, or more if they are all batched. All others go one at a time.
    pub concurrent_runs: usize,
    /// Told at the start what is reused, and why the rest is not. Told also of each model that is fitted.
    pub on_start: &'a (dyn Fn(&str) + Sync),
    /// Called as each run ends, with the progress bars out of the way.
    pub on_outcome: &'a (dyn Fn(&Run, &Outcome) + Sync),
}

/// What became of the runs of a plan.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RunCounts {
    /// Found in the store.
    pub reused: usize,
    /// Done now.
    pub finished: usize,
    /// Ended in an error or a panic.
    pub failed: usize,
    /// Left to other shards.
    pub elsewhere: usize,
}

/// A run that is waiting. A cache lives as long as a run that can use it.
struct Queued<'a> {
    run: Run,
    job: Job<'a>,
    scene_cache: Cache,
    draw_cache: Cache,
}

/// The state of one call of [`Runner::run`].
struct RunnerState<'a> {
    runner: &'a Runner<'a>,
    loader: &'a SceneLoader<'a>,
    /// Why a model could not be fitted, by its path in the store.
    unfitted: HashMap<PathBuf, String>,
    screen: MultiProgress,
    overall: Progress,
    counts: Mutex<RunCounts>,
}

impl Runner<'_> {
    /// Does the missing runs. A run that fails is stored as such and the rest go on; only the store can stop them.
    pub fn run(&self, mut plan: Plan) -> Result<RunCounts, StoreError> {
        plan.request_own_artifacts(self.store);

        self.store.index_runs_of(plan.name())?;
        self.store.save_manifest(plan.name(), &plan.manifest())?;
        let screen = MultiProgress::new();
        let overall = Progress::on(&screen, plan.name().to_owned());
        let (mut counts, mut missing) = (RunCounts::default(), Vec::new());

        let (mut reasons, name) = (Vec::new(), plan.name().to_owned());
        for (run, job) in plan.runs {
            let Some(job) = job else {
                counts.elsewhere += usize::from(run.has_skipped_scene());
                // A shard that does not load this scene learns the status from here.
                if run.is_not_applicable() {
                    self.store.set_latest(&run)?;
                }
                continue;
            };
            match reason_to_run(self.store, &run, &job) {
                None => {
                    counts.reused += 1;
                    self.store.set_latest(&run)?;
                }
                Some(_) if job.is_for_another_shard => counts.elsewhere += 1,
                Some(reason) => {
                    reasons.push(reason);
                    missing.push((run, job));
                }
            }
        }
        screen.suspend(|| (self.on_start)(&describe(&name, counts.reused, reasons.iter())));
        if let Some(time) = expected_time(&missing).map(HumanDuration) {
            screen.suspend(|| {
                (self.on_start)(&format!(
                    "{name}: expected to take roughly {time} on this CPU"
                ))
            });
        }
        overall.start("of the runs", missing.len());
        let counts = Mutex::new(counts);
        let mut state = RunnerState {
            runner: self,
            loader: &plan.loader,
            unfitted: HashMap::new(),
            screen,
            overall,
            counts,
        };

        // All models come first, so that each test scene is loaded once and its cached results serve them all.
        state.fit_models(&missing)?;
        for queue in queues_by_scene(missing) {
            let Queued { run, job, .. } = &queue[0];
            let scene = plan.loader.load_again(&job.scene, &run.key.scene);
            let (together, alone): (Vec<_>, _) = queue
                .into_iter()
                .partition(|queued| self.concurrent_runs > 1 && queued.job.entry.uses_device);
            alone
                .into_iter()
                .try_for_each(|queued| state.perform(queued, &scene, 1))?;
            state.perform_together(together, &scene)?;
        }
        // The report loads the scenes that it draws.
        plan.loader.clear();
        Ok(state
            .counts
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner))
    }
}

/// Orders the runs by scene and then by draw, so that each cache is freed as early as it can be.
fn queues_by_scene<'a>(runs: Vec<(Run, Job<'a>)>) -> Vec<Vec<Queued<'a>>> {
    let mut scenes: IndexMap<_, IndexMap<_, Vec<_>>> = IndexMap::new();
    for (run, job) in runs {
        let draws = scenes.entry(run.key.scene.clone()).or_default();
        draws
            .entry((run.key.seed, format!("{:?}", job.draw)))
            .or_default()
            .push((run, job));
    }
    let queue = |draws: IndexMap<_, Vec<_>>| {
        let (scene_cache, mut queue) = (Cache::default(), Vec::new());
        for runs in draws.into_values() {
            let draw_cache = Cache::default();
            queue.extend(runs.into_iter().map(|(run, job)| Queued {
                run,
                job,
                scene_cache: scene_cache.clone(),
                draw_cache: draw_cache.clone(),
            }));
        }
        queue
    };
    scenes.into_values().map(queue).collect()
}

impl RunnerState<'_> {
    /// Fits the models of `runs` that the store lacks.
    fn fit_models(&mut self, runs: &[(Run, Job)]) -> Result<(), StoreError> {
        let store = self.runner.store;
        let fitted = runs
            .iter()
            .filter_map(|(run, job)| Some((run, job, job.model_scenes()?)));
        let mut seen = HashSet::new();
        for (run, job, scenes) in fitted {
            if !seen.insert(store.model_path(run)) || store.model(run).is_some() {
                continue;
            }
            let (RunKey { method, seed, .. }, labels) = (&run.key, scenes.labels(&job.draw));
            let split = run
                .scene
                .split
                .iter()
                .flat_map(|split| &split.train)
                .join(", ");
            let line =
                format!("{method}, seed {seed}: fitting to {labels} labelled points of {split}");
            self.screen.suspend(|| (self.runner.on_start)(&line));
            match scenes.fit(&job.method, &job.draw, self.loader, &self.context(run, job)) {
                Ok((model, time)) => store.save_model(run, &model, time.as_secs_f64())?,
                Err(failure) => drop(
                    self.unfitted
                        .insert(store.model_path(run), failure.to_string()),
                ),
            }
        }
        Ok(())
    }

    fn model(&self, run: &Run) -> Result<(Model, f64), MethodError> {
        let store = self.runner.store;
        store.model(run).ok_or_else(|| {
            MethodError::failed(match self.unfitted.get(&store.model_path(run)) {
                Some(failure) => format!("in training, {failure}"),
                None => "its model is no longer in the store".to_owned(),
            })
        })
    }

    fn context(&self, run: &Run, job: &Job) -> Context<'static> {
        Context {
            device: job.device.clone(),
            progress: Progress::on(
                &self.screen,
                format!("{}, seed {}", run.key.method, run.key.seed),
            ),
            ..Context::new(run.key.seed)
        }
    }

    /// On plain threads: a thread of the pool that waited for a cached result could hold up its computation.
    fn perform_together(
        &self,
        queue: Vec<Queued>,
        scene: &Result<Loaded, String>,
    ) -> Result<(), StoreError> {
        let room = |Queued { job, .. }: &Queued| match scene {
            Ok(scene) if job.entry.is_batched => {
                job.device.batched_runs(scene.0.cloud().points.len())
            }
            _ => 0,
        };
        let batched = queue.iter().map(room).min().unwrap_or(0);
        let workers = self.runner.concurrent_runs.max(batched).min(queue.len());
        let queue = Mutex::new(queue.into_iter());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work =
            || std::iter::from_fn(next).try_for_each(|queued| self.perform(queued, scene, workers));
        thread::scope(|scope| {
            let workers: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })
    }

    fn perform(
        &self,
        queued: Queued,
        scene: &Result<Loaded, String>,
        concurrent_runs: usize,
    ) -> Result<(), StoreError> {
        let Queued {
            run,
            job,
            scene_cache,
            draw_cache,
        } = queued;
        let context = Context {
            scene_cache,
            draw_cache,
            ..self.context(&run, &job)
        };
        let store = self.runner.store;
        let measured = scene
            .as_ref()
            .map_err(|cause| MethodError::failed(cause.clone()))
            .and_then(|loaded| {
                let inputs = Inputs {
                    scene: &loaded.0,
                    classes: &run.scene.classes,
                    model: job.model_scenes().map(|_| self.model(&run)).transpose()?,
                    folders: self.loader.folders,
                    concurrent_runs,
                };
                measure(&job, inputs, context)
            });
        let (outcome, labelled) = match measured {
            Ok((measurement, labelled)) => (Outcome::Finished(measurement), labelled),
            Err(failure) => (Outcome::Failed(failure.to_string()), Labelled::default()),
        };
        // A finished run is done again only to trace it, and a failure then must not cost its scores.
        let is_news = matches!(outcome, Outcome::Finished(_)) || store.finished(&run.key).is_none();
        let saved = is_news.then(|| store.save_run(&run.key, &outcome, &labelled));
        // The user hears of the outcome even if the disk has no room for it.
        self.screen
            .suspend(|| (self.runner.on_outcome)(&run, &outcome));
        saved.transpose()?;
        let has_earlier_result = || {
            store
                .latest(&run)
                .is_some_and(|latest| store.finished(&latest.key).is_some())
        };
        if matches!(outcome, Outcome::Finished(_)) || !has_earlier_result() {
            store.set_latest(&run)?;
        }
        self.overall.advance(1);
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        match outcome {
            Outcome::Finished(_) => counts.finished += 1,
            Outcome::Failed(_) => counts.failed += 1,
        }
        Ok(())
    }
}
