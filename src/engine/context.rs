//! What a run gives its method besides the task.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::cache::Cache;
use super::error::MethodError;
use super::output::{Artifact, Output};
use super::task::Task;
use crate::cloud::{Class, Cloud, Point};
use crate::nn::Device;
use crate::support::progress::Progress;

/// The seed, the device, the progress bar and the caches of a run. Use one context for one task.
///
/// It is not `Sync`, because waiting for a cached result inside a parallel loop could deadlock. Take the seed or the
/// progress bar from it before such a loop.
#[derive(Clone)]
pub struct Context<'a> {
    pub(crate) seed: u64,
    pub(crate) device: Device,
    pub(crate) progress: Progress,
    /// Shared by the runs on one cloud.
    pub(crate) scene_cache: Cache,
    /// Shared by those that also have the same seed and labelled points.
    pub(crate) draw_cache: Cache,
    /// Called after each round. An error ends the run.
    pub(crate) on_round: &'a dyn Fn(Round) -> Result<(), MethodError>,
    pub(crate) on_note: &'a dyn Fn(&str),
    /// Gets the position and the likelier class of a label that a method doubts while it fits a model.
    pub(crate) on_suspect: &'a dyn Fn(Point, Class),
    pub(crate) wants_artifacts: bool,
    /// Classes that only the points which are labelled with them may have.
    pub(crate) closed_classes: Vec<Class>,
    pub(crate) clock: RefCell<Clock>,
}

/// The state of a run after one round, for a method that labels the cloud gradually.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    /// The label of each point that has one so far. A label that was reported must not change.
    pub accepted: &'a [Option<Class>],
    /// Named facts about this round. Each is a column of `rounds.csv`, and is marked on the curves where it is true.
    pub flags: &'a [(&'a str, bool)],
    /// The result if the run stopped here. It is called only for a traced run.
    pub if_stopped: &'a dyn Fn() -> Result<Output, MethodError>,
}

/// The time of each computation, by a unique number, so that one which is used twice counts once.
type Costs = HashMap<u64, Duration>;

/// The accounting of the innermost timed computation.
#[derive(Clone, Default)]
pub(crate) struct Clock {
    /// Of the cached results that it has used.
    costs: Costs,
    /// The time spent computing or awaiting those, and in untimed work.
    excluded: Duration,
}

impl Context<'_> {
    /// A context on the CPU that draws no progress bar and shares no cache.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            device: Device::cpu(),
            progress: Progress::default(),
            scene_cache: Cache::default(),
            draw_cache: Cache::default(),
            on_round: &|_| Ok(()),
            on_note: &|_| (),
            on_suspect: &|_, _| (),
            wants_artifacts: false,
            closed_classes: Vec::new(),
            clock: RefCell::default(),
        }
    }

    /// A context for another seed or other labelled points on the same cloud.
    #[must_use]
    pub fn for_draw(&self, seed: u64) -> Self {
        Self {
            seed,
            draw_cache: Cache::default(),
            ..self.clone()
        }
    }

    /// The same with another device for networks.
    #[must_use]
    pub fn on(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// The seed of every random choice in this run.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Where networks run.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The progress bar of this run.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Tells the user of `label` or `suggest` something in one line, such as a size that the method chose.
    pub fn note(&self, line: &str) {
        (self.on_note)(line);
    }

    /// Reports a finished round. The time that this takes is not the method's.
    pub fn report(&self, round: Round) -> Result<(), MethodError> {
        self.untimed(|| (self.on_round)(round))
    }

    /// The files that `make` gives, or none unless the user asked for them. Its time is not the method's.
    pub fn artifacts(
        &self,
        make: impl FnOnce() -> Result<Vec<Artifact>, MethodError>,
    ) -> Result<Vec<Artifact>, MethodError> {
        if self.wants_artifacts {
            self.untimed(make)
        } else {
            Ok(Vec::new())
        }
    }

    /// The result of `compute`, which is called once per `key` for all runs on `cloud`. It must not use the seed.
    ///
    /// A closure that captures anything does not compile, so a parameter can reach it only through the key:
    ///
    /// ```compile_fail,E0080
    /// # let (context, cloud) = (pointbench::Context::new(0), pointbench::Cloud::default());
    /// let radius = 2.0;
    /// context.cached(&cloud, (), move |(), _, _| Ok(radius));
    /// ```
    pub fn cached<K, T, F>(&self, cloud: &Cloud, key: K, compute: F) -> Result<Arc<T>, MethodError>
    where
        K: PartialEq + Send + Sync + 'static,
        T: Send + Sync + 'static,
        F: FnOnce(&K, &Cloud, &Context) -> Result<T, MethodError> + 'static,
    {
        self.fetch(&self.scene_cache, cloud, key, compute)
    }

    /// Like [`Context::cached`], for a result that also depends on the seed or the labelled points. It is freed after
    /// the last run that has them.
    pub fn cached_for_draw<K, T, F>(
        &self,
        task: &Task,
        key: K,
        compute: F,
    ) -> Result<Arc<T>, MethodError>
    where
        K: PartialEq + Send + Sync + 'static,
        T: Send + Sync + 'static,
        F: FnOnce(&K, &Task, &Context) -> Result<T, MethodError> + 'static,
    {
        self.fetch(&self.draw_cache, task, key, compute)
    }

    /// Calls `work`, and tells how long it would have taken with empty caches.
    pub(super) fn timed<T>(&self, work: impl FnOnce() -> T) -> (T, Duration) {
        let (result, costs) = self.with_costs(work);
        (result, costs.values().sum())
    }

    fn fetch<Input, K, T, F>(
        &self,
        cache: &Cache,
        input: &Input,
        key: K,
        compute: F,
    ) -> Result<Arc<T>, MethodError>
    where
        K: PartialEq + Send + Sync + 'static,
        T: Send + Sync + 'static,
        F: FnOnce(&K, &Input, &Context) -> Result<T, MethodError> + 'static,
    {
        const {
            assert!(
                size_of::<F>() == 0,
                "put what the closure captures into its key"
            )
        };
        let (value, costs) = self.untimed(|| {
            cache.get_or_compute((TypeId::of::<F>(), key), |(_, key)| {
                let (value, costs) = self.with_costs(|| compute(key, input, self));
                value.map(|value| (Arc::new(value), costs))
            })
        })?;
        self.clock.borrow_mut().costs.extend(costs);
        Ok(value)
    }

    fn untimed<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let (result, _) = self.with_costs(work);
        self.clock.borrow_mut().excluded += start.elapsed();
        result
    }

    fn with_costs<T>(&self, work: impl FnOnce() -> T) -> (T, Costs) {
        static COMPUTATIONS: AtomicU64 = AtomicU64::new(0);
        let (outer, start) = (self.clock.take(), Instant::now());
        let result = work();
        let Clock {
            mut costs,
            excluded,
        } = self.clock.replace(outer);
        let own = start.elapsed().saturating_sub(excluded);
        costs.insert(COMPUTATIONS.fetch_add(1, Ordering::Relaxed), own);
        (result, costs)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::thread;

    use super::*;

    const PAUSE: Duration = Duration::from_millis(40);

    fn slowly<T>(value: T) -> Result<T, MethodError> {
        thread::sleep(PAUSE);
        Ok(value)
    }

    fn neighbours(context: &Context) -> u8 {
        *context
            .cached(&Cloud::default(), (), |(), _, _| slowly(1))
            .unwrap()
    }

    fn features(context: &Context) -> u8 {
        *context
            .cached(&Cloud::default(), (), |(), _, context| {
                slowly(neighbours(context) + 1)
            })
            .unwrap()
    }

    #[test]
    fn nested_results_are_charged_once_to_every_run() {
        let (first, start) = (Context::new(0), Instant::now());
        let (sum, cost) = first.timed(|| features(&first) + neighbours(&first) + features(&first));
        assert_eq!(sum, 5);
        assert!(2 * PAUSE <= cost && cost <= start.elapsed());

        let second = first.for_draw(1);
        assert!(second.timed(|| features(&second)).1 >= 2 * PAUSE);
    }

    #[test]
    fn rounds_and_artifacts_cost_the_run_nothing() {
        let context = Context {
            on_round: &|round| (round.if_stopped)().map(drop),
            wants_artifacts: true,
            ..Context::new(0)
        };
        let round = Round {
            accepted: &[None],
            flags: &[],
            if_stopped: &|| slowly([0].into_iter().collect()),
        };
        let start = Instant::now();
        let (_, cost) =
            context.timed(|| (context.report(round), context.artifacts(|| slowly(vec![]))));
        assert!(cost + 2 * PAUSE <= start.elapsed());
        assert_eq!(
            Context::new(0)
                .artifacts(|| panic!("nobody asked"))
                .unwrap(),
            []
        );
    }

    #[test]
    fn concurrent_runs_compute_once() {
        let (cache, calls) = (Cache::default(), AtomicUsize::new(0));
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    cache.get_or_compute((), |()| slowly(calls.fetch_add(1, Ordering::SeqCst)))
                });
            }
        });
        assert_eq!(calls.into_inner(), 1);
    }

    #[test]
    fn failures_other_keys_and_other_draws_are_not_reused() {
        let cloud = &Cloud::default();
        let task = Task {
            cloud,
            classes: &[],
            labelled: &[],
            suggested: 0,
        };
        let compute = |key: &u64, _: &Cloud, context: &Context| match context.seed() {
            0 => Err(MethodError::failed("no")),
            seed => Ok(seed * key),
        };
        let first = Context::new(0);
        assert!(first.cached(cloud, 1, compute).is_err());
        let values = [(1, 1), (2, 1), (2, 3)]
            .map(|(seed, key)| *first.for_draw(seed).cached(cloud, key, compute).unwrap());
        assert_eq!(values, [1, 1, 6]);
        for seed in [1, 2] {
            let own = first
                .for_draw(seed)
                .cached_for_draw(&task, (), |(), _, context| Ok(context.seed()));
            assert_eq!(*own.unwrap(), seed);
        }
    }
}
