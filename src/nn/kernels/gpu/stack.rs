//! How several networks of one shape lie side by side on the device, so that each launch serves them all.
//!
//! The state and the gradients have a row for each network. An activation has the rows of one network after those of
//! another, and the same number for each ball: the rows that a small ball does not fill are zero.

use burn::tensor::{Int, Tensor};
use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::product::Factor;
use super::tensors::{BallRows, Gpu, GpuMatrix, THREADS, index_array};
use crate::nn::kernels::batch::{BATCH_SIZE, entry_size, indices};

/// Where a layer is in a network's row of the state, and in its row of the gradients.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub inputs: usize,
    pub outputs: usize,
    /// The values of the layer, with its scale and shift or its bias.
    pub count: usize,
    /// The rows that each ball has in its output.
    pub slots: usize,
    pub values: usize,
    pub moments: usize,
    pub statistics: usize,
    pub gradient: usize,
    /// The gradient of the weights is left in this many parts, which the optimiser adds up.
    pub parts: usize,
}

/// The places of all layers. Networks with the same layout can train together.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Layout {
    pub places: Vec<Place>,
    pub state_width: usize,
    pub gradient_width: usize,
}

impl Layout {
    /// Appends a layer of this shape, whose output has `slots` rows for each ball, and whose gradient has `parts`.
    pub fn push(
        &mut self,
        [rows, outputs]: [usize; 2],
        has_batch_norm: bool,
        slots: usize,
        parts: usize,
    ) {
        let count = rows * outputs;
        // A matrix that starts on such a boundary can be bound without a copy.
        let mut reserve = |count: usize| {
            let first = self.state_width;
            self.state_width += count.next_multiple_of(THREADS);
            first
        };
        let place = Place {
            inputs: rows - 1 - usize::from(has_batch_norm),
            outputs,
            count,
            slots,
            values: reserve(count),
            moments: reserve(2 * count),
            statistics: reserve(2 * outputs),
            gradient: self.gradient_width,
            parts,
        };
        self.gradient_width += (parts * count).next_multiple_of(4);
        self.places.push(place);
    }
}

/// What one network learns from in one update.
pub struct Update {
    /// The rows of its balls, and of their colours.
    pub points: Vec<f32>,
    pub colours: Option<Vec<f32>>,
    /// An [`entry`](crate::nn::kernels::batch::entry) for each ball.
    pub balls: Vec<[u32; 2]>,
    /// With the correction of Adam's bias.
    pub rate: f32,
    pub momentum: f32,
    pub orthogonality: f32,
    /// A seed for each layer with dropout.
    pub dropout: [u32; DROPOUT_LAYERS],
}

/// The most layers with dropout that a network has.
pub const DROPOUT_LAYERS: usize = 2;

// The positions of a network's settings, which follow the balls in the table.
const POINTS: usize = 0;
pub const RATE: usize = 1;
pub const MOMENTUM: usize = 2;
pub const ORTHOGONALITY: usize = 3;
pub const DROPOUT: usize = 4;
const SETTINGS: usize = DROPOUT + DROPOUT_LAYERS;

/// One update of every network in a stack.
pub struct Step<'a, R: CubeRuntime> {
    pub networks: usize,
    /// The rows of each ball.
    pub slots: usize,
    pub state: &'a GpuMatrix<R>,
    pub gradients: GpuMatrix<R>,
    /// The balls of all networks, and then the settings of each, last network first.
    table: Tensor<Gpu<R>, 1, Int>,
}

impl<'a, R: CubeRuntime> Step<'a, R> {
    pub fn new(state: &'a GpuMatrix<R>, layout: &Layout, slots: usize, updates: &[Update]) -> Self {
        let balls = updates.iter().flat_map(|update| &update.balls);
        let mut table = Vec::from_iter(balls.flatten().copied());
        for update in updates.iter().rev() {
            table.push(update.balls.iter().copied().map(entry_size).sum::<usize>() as u32);
            table.extend([update.rate, update.momentum, update.orthogonality].map(f32::to_bits));
            table.extend(update.dropout);
        }
        Self {
            networks: updates.len(),
            slots,
            state,
            gradients: state.empty(updates.len(), layout.gradient_width),
            table: indices(&table, state.device()),
        }
    }

    pub fn table(&self) -> ArrayArg<R> {
        index_array(&self.table)
    }

    pub fn ball_rows(&self) -> BallRows<'_, R> {
        BallRows {
            table: &self.table,
            networks: self.networks,
            balls: BATCH_SIZE,
            slots: self.slots,
            trains: true,
        }
    }

    /// Each network's share of an activation.
    pub fn each<'b>(&self, matrix: &'b GpuMatrix<R>) -> Factor<'b, R> {
        Factor::shared_by(matrix, self.networks)
    }

    pub fn weights(&self, place: &Place) -> Factor<'_, R> {
        Factor {
            matrix: self.state,
            first: place.values,
            stride: self.state.columns,
        }
    }

    pub fn weight_gradients(&self, place: &Place) -> Factor<'_, R> {
        Factor {
            first: place.gradient,
            ..self.each(&self.gradients)
        }
    }

    pub fn site(&self, place: &Place) -> SiteLaunch<R> {
        SiteLaunch::new(
            place.inputs,
            place.outputs / 4,
            place.slots,
            self.state.columns / 4,
            place.values / 4,
            place.statistics / 4,
            self.gradients.columns / 4,
            place.gradient / 4,
        )
    }
}

/// The [`Place`] of a layer with batch norm, as a kernel takes it. All but `inputs` and `slots` count vectors of four.
#[derive(CubeLaunch, CubeType)]
pub struct Site {
    pub inputs: usize,
    pub columns: usize,
    pub slots: usize,
    pub state_width: usize,
    pub values: usize,
    pub statistics: usize,
    pub gradient_width: usize,
    pub gradient: usize,
}

#[cube]
pub fn setting(table: &Array<u32>, network: usize, position: usize) -> u32 {
    table[table.len() - (network + 1) * SETTINGS + position]
}

#[cube]
pub fn real_setting(table: &Array<u32>, network: usize, position: usize) -> f32 {
    f32::reinterpret(setting(table, network, position))
}

/// The points in all balls of a network's batch.
#[cube]
pub fn point_count(table: &Array<u32>, network: usize) -> f32 {
    setting(table, network, POINTS) as f32
}
