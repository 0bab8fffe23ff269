//! Work that is done once for many runs, and what each of them is charged for it.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::MethodError;

/// Results kept by type and key. Clones hold the same results, which are freed with the last clone.
#[derive(Clone, Default)]
pub struct SharedWork {
    slots: Arc<Mutex<HashMap<(TypeId, String), Slot>>>,
}

/// Locked while its value is computed, so that concurrent runs wait for it instead of repeating it.
type Slot = Arc<Mutex<Option<(Arc<dyn Any + Send + Sync>, Bill)>>>;

impl SharedWork {
    /// The value for `key` and the bill for it, from `compute` if there is none yet. A failure is not kept.
    pub(super) fn get_or_compute<T: Send + Sync + 'static>(
        &self,
        key: &str,
        compute: impl FnOnce() -> Result<(T, Bill), MethodError>,
    ) -> Result<(Arc<T>, Bill), MethodError> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = Arc::clone(
            slots
                .entry((TypeId::of::<T>(), key.to_owned()))
                .or_default(),
        );
        drop(slots);
        // A run that panicked while computing left the slot empty, so it is safe to go on.
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let (value, bill) = match &mut *slot {
            Some(entry) => entry,
            empty => {
                let (value, bill) = compute()?;
                empty.insert((Arc::new(value), bill))
            }
        };
        let value = Arc::clone(value)
            .downcast()
            .expect("the type is part of the key");
        Ok((value, bill.clone()))
    }
}

/// The time that each piece of work took. A piece counts once, however many ways lead to it.
#[derive(Clone, Default)]
pub(super) struct Bill(HashMap<u64, Duration>);

impl Bill {
    pub(super) fn add_piece(&mut self, cost: Duration) {
        static PIECES: AtomicU64 = AtomicU64::new(0);
        self.0.insert(PIECES.fetch_add(1, Ordering::Relaxed), cost);
    }

    pub(super) fn include(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(super) fn total(&self) -> Duration {
        self.0.values().sum()
    }
}
