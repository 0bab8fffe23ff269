//! Training through the queue, and checking that a network learns the same beside another.

use std::cell::Cell;
use std::sync::mpsc::{channel, sync_channel};

use burn_cubecl::CubeRuntime;

use super::feed::Feed;
use super::queue::{Queue, Request};
use super::stack::{Shape, Stack, State, restore};
use crate::nn::DeviceError;
use crate::nn::kernels::batch::{BATCH_SIZE, Example};
use crate::nn::kernels::fused::Fused;
use crate::nn::kernels::gpu::tensors::{Gpu, cost_of, wait_for};
use crate::nn::pointnet::agreement::{Check, Outcome, Probe, StepCost};
use crate::nn::pointnet::architecture::NetworkSpec;
use crate::nn::pointnet::trainee::{Trainee, Trainer};

/// The updates that a run makes ahead of the device.
const AHEAD: usize = 16;

/// Trains a network together with those of other runs.
pub struct Batched<R: CubeRuntime> {
    queue: Queue<R>,
    feed: Feed,
}

impl<R: CubeRuntime> Batched<R> {
    /// For the network of `spec`.
    pub fn new(queue: &Queue<R>, spec: &NetworkSpec) -> Self {
        Self {
            queue: queue.clone(),
            feed: Feed::new(spec),
        }
    }
}

impl<R: CubeRuntime> Trainer<Gpu<R>> for Batched<R> {
    fn train(
        &self,
        trainee: &mut Trainee<Gpu<R>>,
        batches: &[[Example; BATCH_SIZE]],
    ) -> Result<Vec<f32>, DeviceError> {
        Gpu::<R>::guarded(|| {
            let ((feed, updates), (reply, replies)) = (sync_channel(AHEAD), channel());
            let shape = Shape::of(trainee);
            let request = Request {
                state: State::of(trainee, &shape),
                shape: shape.clone(),
                updates,
                reply,
            };
            // The queue reads the network from another thread, and so on another stream.
            wait_for::<R>(&self.queue.device)?;
            // If the queue fails, it closes these channels and gives the reason in its reply.
            self.queue.requests.send(request).ok();
            let mut updates = batches
                .iter()
                .map(|examples| self.feed.update(trainee, examples));
            updates.try_for_each(move |update| feed.send(update)).ok();
            let (row, accuracies) = replies.recv().map_err(DeviceError::from_failure)??;
            restore(trainee, &shape, &row);
            Ok(accuracies)
        })
    }
}

/// Trains a network on the calling thread, behind one that has other weights and another batch.
struct Second<'a> {
    spec: NetworkSpec<'a>,
    cost: Cell<Option<StepCost>>,
}

impl<R: CubeRuntime> Trainer<Gpu<R>> for Second<'_> {
    fn train(
        &self,
        trainee: &mut Trainee<Gpu<R>>,
        batches: &[[Example; BATCH_SIZE]],
    ) -> Result<Vec<f32>, DeviceError> {
        let (shape, feed, device) = (
            Shape::of(trainee),
            Feed::new(&self.spec),
            &trainee.loader.device,
        );
        let other_spec = NetworkSpec {
            seed: self.spec.seed + 1,
            orthogonality: 0.0,
            ..self.spec
        };
        let (mut other, mut stack) = (
            Trainee::new(&other_spec, device),
            Stack::new(shape.clone(), device),
        );
        stack.join(&State::of(&other, &shape));
        stack.join(&State::of(trainee, &shape));
        for examples in batches {
            let others = examples.map(|example| Example {
                point: example.point + 1,
                ..example
            });
            let updates = [
                feed.update(&mut other, &others),
                feed.update(trainee, examples),
            ];
            let [launches, bytes] = cost_of(|| stack.step(&updates));
            self.cost.set(Some(StepCost {
                launches,
                bytes_per_network: bytes / updates.len(),
            }));
        }
        let accuracies = stack.read_accuracies()?.swap_remove(1);
        stack.leave(0);
        restore(trainee, &shape, &stack.leave(0));
        Ok(accuracies)
    }
}

/// Compares `probe` on the device with the `reference`, and in a batch of two networks with itself alone.
pub fn check<R: CubeRuntime>(
    queue: &Queue<R>,
    probe: &Probe,
    reference: &Outcome,
) -> Result<Check, DeviceError> {
    let spec = probe.spec();
    let alone = probe.run(&queue.device, &Batched::new(queue, &spec))?;
    let second = Second {
        spec,
        cost: Cell::default(),
    };
    let batched = probe.run::<Gpu<R>>(&queue.device, &second)?;
    let mut agreements = alone.compare(reference);
    agreements.push(batched.compare_whole("batched run", &alone));
    Ok(Check {
        agreements,
        step_cost: second.cost.get(),
    })
}
