//! Results that are computed once and used by many runs.

use std::any::Any;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

/// Results by type and key. Clones share them, and they are freed with the last clone.
#[derive(Debug, Clone, Default)]
pub struct Cache(Arc<Mutex<Vec<Arc<dyn Any + Send + Sync>>>>);

struct Entry<K, T> {
    key: K,
    /// Locked while it is computed, so that concurrent runs wait for it instead of repeating it.
    value: Mutex<Option<T>>,
}

impl Cache {
    /// The value for `key`, from `compute` if there is none yet. A failure is not cached.
    pub fn get_or_compute<K, T, Error>(
        &self,
        key: K,
        compute: impl FnOnce(&K) -> Result<T, Error>,
    ) -> Result<T, Error>
    where
        K: PartialEq + Send + Sync + 'static,
        T: Clone + Send + 'static,
    {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut typed = entries
            .iter()
            .filter_map(|entry| entry.clone().downcast::<Entry<K, T>>().ok());
        let entry = typed.find(|entry| entry.key == key).unwrap_or_else(|| {
            let entry = Arc::new(Entry {
                key,
                value: Mutex::new(None),
            });
            entries.push(entry.clone());
            entry
        });
        drop(entries);
        // A run that panicked while computing left the value empty, so it is safe to go on.
        let mut value = entry.value.lock().unwrap_or_else(PoisonError::into_inner);
        match &mut *value {
            Some(value) => Ok(value.clone()),
            empty => Ok(empty.insert(compute(&entry.key)?).clone()),
        }
    }
}

/// A large input with the hash of its content. It is cheap to clone and to compare, so it can be part of a cache key.
#[derive(Debug)]
pub struct Hashed<T> {
    hash: String,
    value: Arc<T>,
}

impl<T> Hashed<T> {
    /// `hash` must cover all of `value`.
    pub fn new(hash: String, value: T) -> Self {
        Self {
            hash,
            value: Arc::new(value),
        }
    }

    /// The hash of its content.
    pub fn hash(&self) -> &str {
        &self.hash
    }
}

impl<T> Clone for Hashed<T> {
    fn clone(&self) -> Self {
        Self {
            hash: self.hash.clone(),
            value: self.value.clone(),
        }
    }
}

impl<T> PartialEq for Hashed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

impl<T> Deref for Hashed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
