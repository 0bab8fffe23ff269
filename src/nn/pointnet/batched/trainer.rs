//! Training through the queue.

use std::sync::mpsc::{channel, sync_channel};

use burn_cubecl::CubeRuntime;

use super::feed::Feed;
use super::queue::{CHUNK_UPDATES, Queue, Request};
use super::stack::{Shape, State, restore};
use crate::nn::DeviceError;
use crate::nn::kernels::batch::{BATCH_SIZE, Example};
use crate::nn::kernels::fused::Fused;
use crate::nn::kernels::gpu::tensors::{Gpu, wait_for};
use crate::nn::pointnet::architecture::NetworkSpec;
use crate::nn::pointnet::trainee::{Trainee, Trainer};

/// The chunks of updates that a run makes ahead of the device.
const AHEAD: usize = 2;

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
            let mut update = |examples: &[_; _]| self.feed.update(trainee, examples);
            batches
                .chunks(CHUNK_UPDATES)
                .map(|chunk| chunk.iter().map(&mut update).collect())
                .try_for_each(move |chunk| feed.send(chunk))
                .ok();
            let (row, accuracies) = replies.recv().map_err(DeviceError::from_failure)??;
            restore(trainee, &shape, &row);
            Ok(accuracies)
        })
    }
}
