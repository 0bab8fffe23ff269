//! What a run gives its method besides the task.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::shared::Bill;
use super::supplies::NoSupplies;
use super::{MethodError, Observer, Round, SharedWork, Supplies};
use crate::nn::Device;
use crate::support::progress::Progress;

/// The seed, the device, the progress bar, the observer and the shared work of one run.
///
/// It is not `Sync`, because waiting for shared work inside a parallel loop could deadlock. Take the seed or the
/// progress bar from it before such a loop.
pub struct Context {
    seed: u64,
    device: Device,
    progress: Progress,
    observer: Option<Arc<dyn Observer>>,
    supplies: Arc<dyn Supplies>,
    scene_work: SharedWork,
    draw_work: SharedWork,
    account: RefCell<Account>,
}

/// The shared work that the innermost timed piece of work has asked for.
#[derive(Default)]
struct Account {
    bill: Bill,
    /// Time spent computing it or waiting for it, which the bill replaces, and time spent being observed.
    waited: Duration,
}

impl Context {
    /// A context that draws no progress bar and shares work with no other.
    pub fn new(seed: u64, device: Device) -> Self {
        Self {
            seed,
            device,
            progress: Progress::default(),
            observer: None,
            supplies: Arc::new(NoSupplies),
            scene_work: SharedWork::default(),
            draw_work: SharedWork::default(),
            account: RefCell::default(),
        }
    }

    /// Shares `scene_work` with runs on the same cloud, and `draw_work` with those that also have the same seed and
    /// labelled points.
    #[must_use]
    pub fn sharing(self, scene_work: SharedWork, draw_work: SharedWork) -> Self {
        Self {
            scene_work,
            draw_work,
            ..self
        }
    }

    /// A context for other labelled points on the same cloud. It has no observer.
    pub(crate) fn for_another_draw(&self) -> Self {
        Self::new(self.seed, self.device.clone())
            .supplied_by(Arc::clone(&self.supplies))
            .sharing(self.scene_work.clone(), SharedWork::default())
            .showing(self.progress.clone())
    }

    /// Reports progress to `progress`.
    #[must_use]
    pub fn showing(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Shows each round to `observer`.
    #[must_use]
    pub fn observed_by(self, observer: Arc<dyn Observer>) -> Self {
        Self {
            observer: Some(observer),
            ..self
        }
    }

    /// Lets the method draw on `supplies`.
    #[must_use]
    pub fn supplied_by(self, supplies: Arc<dyn Supplies>) -> Self {
        Self { supplies, ..self }
    }

    /// Training images and pretrained weights. There are none unless [`Context::supplied_by`] gave them.
    pub fn supplies(&self) -> &dyn Supplies {
        &*self.supplies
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

    /// Shows `round` to the observer, if there is one. The time that this takes is not the method's.
    pub fn report(&self, round: Round) -> Result<(), MethodError> {
        let Some(observer) = &self.observer else {
            return Ok(());
        };
        let start = Instant::now();
        let (result, _) = self.billed(|| observer.observe(round));
        self.account.borrow_mut().waited += start.elapsed();
        result
    }

    /// The result of `compute`, which is called once for all runs on this cloud.
    ///
    /// It must depend on the cloud and `key` alone, so put every parameter that it reads into the key. It may ask
    /// for other shared work.
    pub fn shared<T: Send + Sync + 'static>(
        &self,
        key: &str,
        compute: impl FnOnce() -> Result<T, MethodError>,
    ) -> Result<Arc<T>, MethodError> {
        self.fetch(&self.scene_work, key, compute)
    }

    /// Like [`Context::shared`], for work that also depends on the seed or the labelled points. It is freed after
    /// the last run that has them.
    pub fn shared_for_draw<T: Send + Sync + 'static>(
        &self,
        key: &str,
        compute: impl FnOnce() -> Result<T, MethodError>,
    ) -> Result<Arc<T>, MethodError> {
        self.fetch(&self.draw_work, key, compute)
    }

    /// Calls `work`, and tells how long it would have taken with nothing computed for it beforehand.
    pub fn cost_alone<T>(&self, work: impl FnOnce() -> T) -> (T, Duration) {
        let (result, bill) = self.billed(work);
        (result, bill.total())
    }

    fn fetch<T: Send + Sync + 'static>(
        &self,
        work: &SharedWork,
        key: &str,
        compute: impl FnOnce() -> Result<T, MethodError>,
    ) -> Result<Arc<T>, MethodError> {
        let start = Instant::now();
        let (value, bill) = work.get_or_compute(key, || {
            let (value, bill) = self.billed(compute);
            Ok((value?, bill))
        })?;
        let mut account = self.account.borrow_mut();
        account.bill.include(bill);
        account.waited += start.elapsed();
        Ok(value)
    }

    fn billed<T>(&self, work: impl FnOnce() -> T) -> (T, Bill) {
        let outer = self.account.take();
        let start = Instant::now();
        let result = work();
        let Account { mut bill, waited } = self.account.replace(outer);
        bill.add_piece(start.elapsed().saturating_sub(waited));
        (result, bill)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;

    use super::*;

    const PAUSE: Duration = Duration::from_millis(40);

    fn context_on(scene_work: &SharedWork) -> Context {
        Context::new(0, Device::cpu()).sharing(scene_work.clone(), SharedWork::default())
    }

    fn slowly<T>(value: T) -> Result<T, MethodError> {
        thread::sleep(PAUSE);
        Ok(value)
    }

    #[test]
    fn nested_work_is_charged_once_to_every_run() {
        let neighbours = |context: &Context| *context.shared("neighbours", || slowly(1)).unwrap();
        let features = |context: &Context| {
            *context
                .shared("features", || slowly(neighbours(context) + 1))
                .unwrap()
        };
        let work = SharedWork::default();

        let first = context_on(&work);
        let start = Instant::now();
        let (sum, cost) =
            first.cost_alone(|| features(&first) + neighbours(&first) + features(&first));
        assert_eq!(sum, 5);
        assert!(2 * PAUSE <= cost && cost <= start.elapsed());

        let second = context_on(&work);
        assert!(second.cost_alone(|| features(&second)).1 >= 2 * PAUSE);
    }

    #[test]
    fn being_observed_costs_the_run_nothing() {
        struct Curious;
        impl Observer for Curious {
            fn observe(&self, round: Round) -> Result<(), MethodError> {
                (round.if_stopped)().map(drop)
            }
        }
        let context = Context::new(0, Device::cpu()).observed_by(Arc::new(Curious));
        let round = Round {
            accepted: &[None],
            dropped_k_dist: false,
            if_stopped: &|| slowly([0].into_iter().collect()),
        };
        let start = Instant::now();
        let ((), cost) = context.cost_alone(|| context.report(round).unwrap());
        assert!(cost + PAUSE <= start.elapsed());
    }

    #[test]
    fn concurrent_runs_compute_once() {
        let (work, calls) = (SharedWork::default(), AtomicUsize::new(0));
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    context_on(&work)
                        .shared("key", || slowly(calls.fetch_add(1, Ordering::SeqCst)))
                        .unwrap()
                });
            }
        });
        assert_eq!(calls.into_inner(), 1);
    }

    #[test]
    fn failures_other_types_and_other_draws_are_not_reused() {
        let work = SharedWork::default();
        let (first, second) = (context_on(&work), context_on(&work));
        assert!(
            first
                .shared::<u8>("key", || Err(MethodError::failed("no")))
                .is_err()
        );
        assert_eq!(*first.shared("key", || Ok(1_u8)).unwrap(), 1);
        assert_eq!(*first.shared("key", || Ok(2_u16)).unwrap(), 2);
        assert_eq!(*first.shared_for_draw("key", || Ok(3_u8)).unwrap(), 3);
        assert_eq!(*second.shared_for_draw("key", || Ok(4_u8)).unwrap(), 4);
    }
}
