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

/// The updates of a network that are sent to the queue, and uploaded, at once.
pub(super) const CHUNK_UPDATES: usize = 8;

/// One epoch of one network. It ends when `updates` closes.
pub(super) struct Request<R: CubeRuntime> {
    pub shape: Shape,
    pub state: State<R>,
    pub updates: Receiver<Vec<Update>>,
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
                let members = group.members.iter().map(|member| &member.request);
                for request in members.chain(&group.waiting) {
                    request.reply.send(Err(error.clone())).ok();
                }
                false
            }
        });
    }
}

/// A request whose network is in a stack.
struct Member<R: CubeRuntime> {
    request: Request<R>,
    pending: VecDeque<Update>,
    accuracies: Vec<f32>,
}

impl<R: CubeRuntime> Member<R> {
    /// Waits for a chunk of updates, and returns how many are pending. They are fewer only as its epoch ends.
    fn receive(&mut self) -> usize {
        if self.pending.len() < CHUNK_UPDATES {
            self.pending
                .extend(self.request.updates.recv().unwrap_or_default());
        }
        self.pending.len()
    }
}

/// The requests of one shape.
struct Group<R: CubeRuntime> {
    shape: Shape,
    /// Made with the first update, where a failure of the device is caught.
    stack: Option<Stack<R>>,
    /// In the order of the stack.
    members: Vec<Member<R>>,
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

    /// Admits those that wait, and then dismisses those whose epoch is over, or else makes a chunk of updates.
    fn advance(&mut self, device: &R::Device) -> Result<(), DeviceError> {
        let Self {
            shape,
            stack,
            members,
            waiting,
        } = self;
        let stack = stack.get_or_insert_with(|| Stack::new(shape.clone(), device));
        while members.len() < shape.capacity::<R>(device)
            && let Some(request) = waiting.pop_front()
        {
            members.push(Member {
                request,
                pending: VecDeque::new(),
                accuracies: Vec::new(),
            });
            stack.join(&members[members.len() - 1].request.state);
        }

        let pending = members.iter_mut().map(Member::receive);
        let steps = pending.fold(CHUNK_UPDATES, usize::min);
        if steps == 0 || stack.must_be_read(steps) {
            for (member, new) in zip(&mut *members, stack.read_accuracies()?) {
                member.accuracies.extend(new);
            }
        }
        while let Some(finished) = members.iter().rposition(|member| member.pending.is_empty()) {
            let row = stack.leave(finished);
            // Its run reads the row from another thread, and so on another stream.
            wait_for::<R>(device)?;
            let member = members.swap_remove(finished);
            member.request.reply.send(Ok((row, member.accuracies))).ok();
        }
        if steps > 0 {
            let next = |member: &mut Member<R>| member.pending.pop_front();
            let step = |_| members.iter_mut().filter_map(next).collect();
            stack.train(&Vec::from_iter((0..steps).map(step)));
        }
        Ok(())
    }
}
