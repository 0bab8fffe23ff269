//! The one thread that trains all networks of a device.

use std::collections::VecDeque;
use std::iter::zip;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use burn_cubecl::CubeRuntime;

use super::stack::{MAX_NETWORKS, Shape, Stack, State};
use crate::nn::DeviceError;
use crate::nn::kernels::fused::Fused;
use crate::nn::kernels::gpu::stack::Update;
use crate::nn::kernels::gpu::tensors::{Gpu, GpuMatrix, largest_buffer, wait_for};

/// Roughly what a run holds on the device: its network and the activations of a prediction, and its cloud and balls.
const BYTES_PER_RUN: usize = 600 << 20;
const BYTES_PER_POINT: usize = 140;

/// One epoch of one network. It ends when `updates` closes.
pub(super) struct Request<R: CubeRuntime> {
    pub shape: Shape,
    pub state: State<R>,
    pub updates: Receiver<Update>,
    /// Gets the network's row of the stack, and its accuracy in each update.
    pub reply: Sender<Reply<R>>,
}

type Reply<R> = Result<(GpuMatrix<R>, Vec<f32>), DeviceError>;

/// Takes requests to the training thread, which ends with the last clone of it.
#[derive(Debug, Clone)]
pub struct Queue<R: CubeRuntime> {
    pub(super) requests: Sender<Request<R>>,
    /// The device that it trains on.
    pub device: R::Device,
}

impl<R: CubeRuntime> Queue<R> {
    /// Starts the thread.
    pub fn new(device: R::Device) -> Self {
        let (requests, received) = channel();
        let own = device.clone();
        thread::spawn(move || serve(&received, &own));
        Self { requests, device }
    }

    /// How many runs on a cloud of this many `points` the device surely has room for. Its largest buffer is the only
    /// measure of its memory that every runtime gives; CUDA's is a quarter of it.
    pub fn room_for_runs(&self, points: usize) -> usize {
        let per_run = BYTES_PER_RUN + BYTES_PER_POINT * points;
        (largest_buffer::<R>(&self.device) / per_run).min(MAX_NETWORKS)
    }
}

fn serve<R: CubeRuntime>(requests: &Receiver<Request<R>>, device: &R::Device) {
    let mut groups: Vec<Group<R>> = Vec::new();
    while let Ok(first) = groups.is_empty().then(|| requests.recv()).transpose() {
        for request in first.into_iter().chain(requests.try_iter()) {
            match groups.iter_mut().find(|group| group.shape == request.shape) {
                Some(group) => group.waiting.push_back(request),
                None => groups.push(Group::new(request)),
            }
        }
        groups.retain_mut(|group| match Gpu::<R>::guarded(|| group.advance(device)) {
            Ok(()) => !(group.members.is_empty() && group.waiting.is_empty()),
            Err(error) => {
                let members = group.members.iter().map(|(request, _)| request);
                for request in members.chain(&group.waiting) {
                    request.reply.send(Err(error.clone())).ok();
                }
                false
            }
        });
    }
}

/// The requests of one shape.
struct Group<R: CubeRuntime> {
    shape: Shape,
    /// Made with the first update, where a failure of the device is caught.
    stack: Option<Stack<R>>,
    /// In the order of the stack, each with its accuracies so far.
    members: Vec<(Request<R>, Vec<f32>)>,
    waiting: VecDeque<Request<R>>,
}

impl<R: CubeRuntime> Group<R> {
    fn new(request: Request<R>) -> Self {
        Self {
            shape: request.shape.clone(),
            stack: None,
            members: Vec::new(),
            waiting: VecDeque::from([request]),
        }
    }

    /// Admits those that wait, dismisses those whose epoch is over, and makes one update of the rest.
    fn advance(&mut self, device: &R::Device) -> Result<(), DeviceError> {
        let Self {
            shape,
            stack,
            members,
            waiting,
        } = self;
        let stack = stack.get_or_insert_with(|| Stack::new(shape.clone(), device));
        while !waiting.is_empty() && members.len() < shape.capacity::<R>(device) {
            members.extend(waiting.pop_front().map(|request| (request, Vec::new())));
            stack.join(&members[members.len() - 1].0.state);
        }

        let mut updates = Vec::from_iter(
            members
                .iter()
                .map(|(request, _)| request.updates.recv().ok()),
        );
        if stack.must_be_read() || updates.iter().any(Option::is_none) {
            for ((_, accuracies), new) in zip(&mut *members, stack.read_accuracies()?) {
                accuracies.extend(new);
            }
        }
        while let Some(finished) = updates.iter().rposition(Option::is_none) {
            let row = stack.leave(finished);
            // Its run reads the row from another thread, and so on another stream.
            wait_for::<R>(device)?;
            updates.swap_remove(finished);
            let (request, accuracies) = members.swap_remove(finished);
            request.reply.send(Ok((row, accuracies))).ok();
        }
        if !updates.is_empty() {
            stack.step(&Vec::from_iter(updates.into_iter().flatten()));
        }
        Ok(())
    }
}
