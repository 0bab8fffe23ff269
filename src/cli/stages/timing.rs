//! What a stage is given, and how it is timed.

use std::time::{Duration, Instant};

use crate::engine::MethodError;
use crate::experiment::Draw;

/// The scene on which stages are timed.
#[derive(Debug)]
pub struct Input<'a> {
    /// The scene with the default number of labels for seed 0.
    pub draw: Draw<'a>,

    /// How long it took to load.
    pub load_time: Duration,
}

/// How long a stage took for how much work.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    /// Points, samples or images.
    pub items: usize,
    /// Wall-clock time.
    pub time: Duration,
}

impl Timing {
    /// Times `work` on `items` items. Freeing its result is not counted.
    pub fn of<T>(
        items: usize,
        work: impl FnOnce() -> Result<T, MethodError>,
    ) -> Result<Self, MethodError> {
        let start = Instant::now();
        let _result = std::hint::black_box(work()?);
        Ok(Self {
            items,
            time: start.elapsed(),
        })
    }
}
