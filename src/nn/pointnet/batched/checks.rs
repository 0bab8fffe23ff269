//! Checks that a network learns the same beside another, and counts what an update costs.

use std::sync::Arc;

use burn_cubecl::CubeRuntime;

use super::feed::Feed;
use super::queue::Queue;
use super::stack::{Shape, Stack, State, restore};
use super::trainer::Batched;
use crate::algorithms::geometry::{BallSize, Balls};
use crate::nn::DeviceError;
use crate::nn::kernels::batch::{BATCH_SIZE, Example};
use crate::nn::kernels::fused::Fused;
use crate::nn::kernels::gpu::tensor_cores;
use crate::nn::kernels::gpu::tensors::{Gpu, cost_of};
use crate::nn::pointnet::agreement::{Agreement, Outcome, Probe, UpdateCost, relative_error};
use crate::nn::pointnet::architecture::{Architecture, NetworkSpec, ORTHOGONALITY};
use crate::nn::pointnet::trainee::{Trainee, Trainer};

/// Compares `probe` on the device with the `reference`, in f32 and on any tensor cores, and as one of two networks with
/// itself alone.
pub fn agreements<R: CubeRuntime>(
    queue: &Queue<R>,
    probe: &Probe,
    reference: &Outcome,
) -> Result<Vec<Agreement>, DeviceError> {
    let alone = probe.run(&queue.device, &Batched::new(queue, &probe.spec()))?;
    let as_second = || probe.run::<Gpu<R>>(&queue.device, &Second(probe.spec()));
    let batched = as_second()?.compare_whole("batched run", &alone, 0.0);
    if !tensor_cores::are_usable(&R::client(&queue.device)) {
        return Ok([alone.compare(reference), vec![batched]].concat());
    }
    let mut agreements = tensor_cores::disabled(as_second)?.compare(reference);
    let cases = Gpu::<R>::guarded(|| tensor_cores::checks::cases::<R>(&queue.device))?;
    let errors = cases
        .iter()
        .map(|[ours, exact]| relative_error(ours, exact));
    agreements.push(batched);
    agreements.push(Agreement::worst("tensor cores on integers", errors, 0.0));
    agreements.extend(alone.compare_rounded(reference));
    Ok(agreements)
}

/// Trains a network on the calling thread, behind one that has other weights, settings and batches.
struct Second<'a>(NetworkSpec<'a>);

impl<R: CubeRuntime> Trainer<Gpu<R>> for Second<'_> {
    fn train(
        &self,
        trainee: &mut Trainee<Gpu<R>>,
        batches: &[[Example; BATCH_SIZE]],
    ) -> Result<Vec<f32>, DeviceError> {
        let (shape, feed, device) = (
            Shape::of(trainee),
            Feed::new(&self.0),
            &trainee.loader.device,
        );
        let spec = NetworkSpec {
            seed: self.0.seed + 1,
            orthogonality: 0.0,
            ..self.0
        };
        let (mut other, mut stack) = (
            Trainee::new(&spec, device),
            Stack::new(shape.clone(), device),
        );
        // It is then at another point of Adam's schedule.
        other.next_update();
        stack.join(&State::of(&other, &shape));
        stack.join(&State::of(trainee, &shape));
        for examples in batches {
            let others = examples.map(|example| Example {
                point: example.point + 1,
                ..example
            });
            stack.train(&[vec![
                feed.update(&mut other, &others),
                feed.update(trainee, examples),
            ]]);
        }
        let accuracies = stack.read_accuracies()?.swap_remove(1);
        stack.leave(0);
        restore(trainee, &shape, &stack.leave(0));
        Ok(accuracies)
    }
}

/// Counts one update of this many `networks`, on full balls of the default size without colour.
pub fn update_cost<R: CubeRuntime>(
    queue: &Queue<R>,
    architecture: Architecture,
    networks: usize,
) -> Result<UpdateCost, DeviceError> {
    let spec = NetworkSpec {
        architecture,
        balls: &Arc::new(Balls::sample(&[[0.0; 3]; BallSize::DEFAULT.points], 1.0, 0)),
        colours: None,
        classes: 5,
        orthogonality: ORTHOGONALITY,
        seed: 0,
    };
    Gpu::<R>::guarded(|| {
        let (mut trainee, feed) = (
            Trainee::<Gpu<R>>::new(&spec, &queue.device),
            Feed::new(&spec),
        );
        let shape = Shape::of(&trainee);
        let (mut stack, mut updates) = (Stack::new(shape.clone(), &queue.device), Vec::new());
        for _ in 0..networks.min(shape.capacity::<R>(&queue.device)) {
            stack.join(&State::of(&trainee, &shape));
            updates.push(feed.update(&mut trainee, &[Example { point: 0, class: 0 }; BATCH_SIZE]));
        }
        let networks = updates.len();
        let [launches, bytes] = cost_of(|| stack.train(&[updates]));
        stack.read_accuracies()?;
        Ok(UpdateCost {
            networks,
            launches,
            bytes,
        })
    })
}
