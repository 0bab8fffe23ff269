//! Training and prediction on full balls of random points, augmentation and gathering included.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rand::Rng;

use super::Timing;
use crate::algorithms::geometry::Balls;
use crate::cloud::{Class, Point};
use crate::engine::MethodError;
use crate::nn::{
    Architecture, BATCH_SIZE, Classifier, Device, DeviceError, Example, NetworkSpec, ORTHOGONALITY,
};
use crate::support::random::generator;

const POINTS: u32 = 8192;
const CLASSES: usize = 5;

/// Calls are repeated until they have taken this long.
const MIN_TIME: Duration = Duration::from_secs(3);

/// The updates, and the points to predict, in one call. For CUDA they are an epoch of the paper and a scene; for the
/// rest, few enough for a software renderer.
fn call_sizes(device: &Device) -> [usize; 2] {
    if device.kind() == "cuda" {
        [391, 1 << 19]
    } else {
        [25, POINTS as usize]
    }
}

pub(super) fn train(architecture: Architecture, device: &Device) -> Result<Timing, MethodError> {
    let mut classifier = classifier(architecture, device)?;
    let ([updates, _], mut random) = (call_sizes(device), generator(0, "bench batches", 0));
    let mut example = |_| Example {
        point: random.random_range(0..POINTS),
        class: random.random_range(0..CLASSES as Class),
    };
    let batches: Vec<[Example; BATCH_SIZE]> = (0..updates)
        .map(|_| std::array::from_fn(&mut example))
        .collect();
    repeatedly(updates * BATCH_SIZE, || classifier.train(&batches))
}

/// The samples of all networks, from the first start to the last end.
pub(super) fn train_batched(
    architecture: Architecture,
    device: &Device,
) -> Result<Timing, MethodError> {
    let run = || train(architecture, device).map(|timing| (timing, Instant::now()));
    let runs = device.batched_runs(POINTS as usize);
    let runs: Vec<_> = thread::scope(|scope| {
        let threads = Vec::from_iter((0..runs).map(|_| scope.spawn(run)));
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .collect::<Result<_, _>>()
    })?;
    let start = runs.iter().map(|&(timing, end)| end - timing.time).min();
    let end = runs.iter().map(|&(_, end)| end).max();
    Ok(Timing {
        items: runs.iter().map(|(timing, _)| timing.items).sum(),
        time: end
            .zip(start)
            .map_or(Duration::ZERO, |(end, start)| end - start),
    })
}

pub(super) fn predict(architecture: Architecture, device: &Device) -> Result<Timing, MethodError> {
    let classifier = classifier(architecture, device)?;
    let [_, count] = call_sizes(device);
    let points: Vec<u32> = (0..POINTS).cycle().take(count).collect();
    repeatedly(points.len(), || classifier.predict(&points))
}

fn classifier(
    architecture: Architecture,
    device: &Device,
) -> Result<Box<dyn Classifier>, MethodError> {
    let mut random = generator(0, "bench cloud", 0);
    // So dense that every ball is full, even in a corner.
    let cloud: Vec<Point> = (0..POINTS)
        .map(|_| [(); 3].map(|()| random.random_range(0.0..3.5)))
        .collect();
    let spec = NetworkSpec {
        architecture,
        balls: &Arc::new(Balls::sample(&cloud, 1.0, 0)),
        colours: None,
        classes: CLASSES,
        orthogonality: ORTHOGONALITY,
        seed: 0,
    };
    device.classifier(&spec).map_err(MethodError::failed)
}

/// Leaves out the first call, in which a GPU compiles its kernels.
pub(super) fn repeatedly<T>(
    samples: usize,
    mut call: impl FnMut() -> Result<T, DeviceError>,
) -> Result<Timing, MethodError> {
    call()?;
    let (start, mut items) = (Instant::now(), 0);
    while start.elapsed() < MIN_TIME {
        call()?;
        items += samples;
    }
    Ok(Timing {
        items,
        time: start.elapsed(),
    })
}
