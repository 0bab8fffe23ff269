//! Networks of one shape in one buffer, which can join and leave between any two updates.

use std::iter::zip;

use burn_cubecl::CubeRuntime;
use itertools::izip;

use super::pass::Pass;
use crate::nn::DeviceError;
use crate::nn::kernels::batch::BATCH_SIZE;
use crate::nn::kernels::gpu::elementwise::copy;
use crate::nn::kernels::gpu::pooled::gradient_parts;
use crate::nn::kernels::gpu::product::parts_for;
use crate::nn::kernels::gpu::stack::{Layout, Step, Update};
use crate::nn::kernels::gpu::tensors::{Gpu, GpuMatrix, THREADS, largest_buffer};
use crate::nn::kernels::gpu::training::{Adam, cross_entropy_backward};
use crate::nn::kernels::tensor::{matrix, read};
use crate::nn::pointnet::architecture::Stage;
use crate::nn::pointnet::trainee::Trainee;

/// The most networks in a stack.
pub const MAX_NETWORKS: usize = 16;
/// The updates whose accuracies can wait on the device.
const MAX_UNREAD: usize = 256;

/// What the networks of a stack have in common.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Shape {
    stages: Vec<Stage>,
    layout: Layout,
    /// The rows of each ball.
    slots: usize,
}

impl Shape {
    pub fn of<R: CubeRuntime>(trainee: &Trainee<Gpu<R>>) -> Self {
        let (network, slots) = (&trainee.network, trainee.loader.balls.capacity());
        let (mut layout, mut on_points, mut pooled) = (Layout::default(), Vec::new(), Vec::new());
        layers_on_points(&network.stages, &mut on_points, &mut pooled);
        for (index, (layer, statistics)) in zip(&network.layers, &network.statistics).enumerate() {
            let slots = if on_points.contains(&index) { slots } else { 1 };
            let parts = if pooled.contains(&index) {
                gradient_parts(layer.dims())
            } else {
                parts_for(slots * BATCH_SIZE)
            };
            layout.push(layer.dims(), statistics.is_some(), slots, parts);
        }
        Self {
            stages: network.stages.clone(),
            layout,
            slots,
        }
    }

    /// How many such networks keep each of a stack's buffers within what the device can bind.
    pub fn capacity<R: CubeRuntime>(&self, device: &R::Device) -> usize {
        let Layout {
            places,
            state_width,
            gradient_width,
        } = &self.layout;
        let activations = places
            .iter()
            .map(|place| BATCH_SIZE * place.slots * place.outputs);
        let widest = activations.fold(*state_width.max(gradient_width), usize::max);
        (largest_buffer::<R>(device) / (widest * size_of::<f32>())).clamp(1, MAX_NETWORKS)
    }
}

/// Lists the layers whose output has a row for each point: the hidden ones before a max pool. Lists the `pooled` ones too.
fn layers_on_points(stages: &[Stage], layers: &mut Vec<usize>, pooled: &mut Vec<usize>) {
    for stage in stages {
        match stage {
            Stage::Hidden { layer } => layers.push(*layer),
            Stage::Transform { net, .. } => layers_on_points(net, layers, pooled),
            Stage::Pooled { layer } => return pooled.push(*layer),
            Stage::Colour | Stage::Dense { .. } | Stage::Output { .. } => {}
        }
    }
}

/// All that training changes in one network: each matrix with its position in a row of the stack.
pub(super) struct State<R: CubeRuntime>(Vec<(usize, GpuMatrix<R>)>);

impl<R: CubeRuntime> State<R> {
    pub fn of(trainee: &Trainee<Gpu<R>>, shape: &Shape) -> Self {
        let (network, mut all) = (&trainee.network, Vec::new());
        for (place, layer, moments, statistics) in izip!(
            &shape.layout.places,
            &network.layers,
            &trainee.moments,
            &network.statistics
        ) {
            all.extend([(place.values, layer), (place.moments, moments)]);
            all.extend(
                statistics
                    .as_ref()
                    .map(|statistics| (place.statistics, statistics)),
            );
        }
        Self(Vec::from_iter(
            all.into_iter()
                .map(|(at, matrix)| (at, GpuMatrix::of(matrix))),
        ))
    }
}

/// Gives `trainee` the `row` with which it left a stack.
pub(super) fn restore<R: CubeRuntime>(
    trainee: &mut Trainee<Gpu<R>>,
    shape: &Shape,
    row: &GpuMatrix<R>,
) {
    let network = &mut trainee.network;
    for (place, layer, moments, statistics) in izip!(
        &shape.layout.places,
        &mut network.layers,
        &mut trainee.moments,
        &mut network.statistics
    ) {
        *layer = row.part(place.values, layer.dims()).matrix();
        *moments = row.part(place.moments, moments.dims()).matrix();
        if let Some(statistics) = statistics {
            *statistics = row.part(place.statistics, statistics.dims()).matrix();
        }
    }
}

pub(super) struct Stack<R: CubeRuntime> {
    shape: Shape,
    adam: Adam<R>,
    /// The first rows are the networks.
    state: GpuMatrix<R>,
    networks: usize,
    accuracies: GpuMatrix<R>,
    /// How many networks were in each update whose accuracies are still on the device.
    unread: Vec<usize>,
}

impl<R: CubeRuntime> Stack<R> {
    pub fn new(shape: Shape, device: &R::Device) -> Self {
        let zeros = vec![0.0; MAX_UNREAD * MAX_NETWORKS];
        let accuracies = GpuMatrix::of(&matrix(zeros, MAX_NETWORKS, device));
        Self {
            adam: Adam::new(&shape.layout, device),
            state: accuracies.empty(1, shape.layout.state_width),
            shape,
            networks: 0,
            accuracies,
            unread: Vec::new(),
        }
    }

    /// Appends a network. There must be fewer than [`Shape::capacity`].
    pub fn join(&mut self, network: &State<R>) {
        if self.networks == self.state.rows {
            let rows = self
                .shape
                .capacity::<R>(self.state.device())
                .min(2 * self.networks);
            let larger = self.state.empty(rows, self.state.columns);
            (0..self.networks).for_each(|row| copy(&self.state.row(row), &larger.row(row)));
            self.state = larger;
        }
        let row = self.state.row(self.networks);
        for (at, matrix) in &network.0 {
            copy(matrix, &row.part(*at, [matrix.rows, matrix.columns]));
        }
        self.networks += 1;
    }

    /// Removes a network, and returns its row. The last takes its place, so the accuracies must have been read.
    pub fn leave(&mut self, network: usize) -> GpuMatrix<R> {
        let copy_of = |network| {
            let row = self.state.empty(1, self.state.columns);
            copy(&self.state.row(network), &row);
            row
        };
        let row = copy_of(network);
        self.networks -= 1;
        if network < self.networks {
            // Not every device lets one launch both read and write a buffer through two bindings.
            copy(&copy_of(self.networks), &self.state.row(network));
        }
        row
    }

    /// Makes some steps, each with an update for every network.
    pub fn train(&mut self, steps: &[Vec<Update>]) {
        let points = self.upload(steps, |update| Some(&update.points));
        let colours = self.upload(steps, |update| update.colours.as_deref());
        let mut colours = colours.into_iter().flatten();
        for (updates, points) in zip(steps, points.into_iter().flatten()) {
            self.step(updates, points, colours.next());
        }
    }

    /// A matrix for each step, if the updates have these `rows`. It is one upload, as a large one waits for the device.
    fn upload(
        &self,
        steps: &[Vec<Update>],
        rows: impl Fn(&Update) -> Option<&[f32]>,
    ) -> Option<Vec<GpuMatrix<R>>> {
        let count = self.networks * rows(&steps[0][0])?.len();
        let stride = count.next_multiple_of(THREADS);
        let mut values = Vec::with_capacity(steps.len() * stride);
        for updates in steps {
            for update in updates {
                values.extend_from_slice(rows(update)?);
            }
            values.resize(values.len().next_multiple_of(stride), 0.0);
        }
        let all = GpuMatrix::of(&matrix(values, stride, self.state.device()));
        let part = |step| all.part(step * stride, [count / 3, 3]);
        Some((0..steps.len()).map(part).collect())
    }

    fn step(&mut self, updates: &[Update], points: GpuMatrix<R>, colours: Option<GpuMatrix<R>>) {
        let Shape {
            stages,
            layout,
            slots,
        } = &self.shape;
        let step = Step::new(&self.state, layout, *slots, updates);
        let mut pass = Pass {
            step: &step,
            places: &layout.places,
            colours,
            dropouts: 0,
        };
        let (scores, backward) = pass.forward(stages, points, false);
        backward(cross_entropy_backward(
            &step,
            &scores,
            &self.accuracies,
            self.unread.len(),
        ));
        self.adam.apply(&step);
        self.unread.push(updates.len());
    }

    /// Whether the accuracies must be read before this many more `steps`.
    pub fn must_be_read(&self, steps: usize) -> bool {
        self.unread.len() + steps > MAX_UNREAD
    }

    /// Waits for the updates since the last call, and returns the accuracies of each network in them.
    pub fn read_accuracies(&mut self) -> Result<Vec<Vec<f32>>, DeviceError> {
        let (values, mut all) = (
            read(self.accuracies.matrix())?,
            vec![Vec::new(); self.networks],
        );
        for (row, networks) in zip(values.chunks(MAX_NETWORKS), self.unread.drain(..)) {
            zip(&mut all, &row[..networks]).for_each(|(own, &accuracy)| own.push(accuracy));
        }
        Ok(all)
    }
}
