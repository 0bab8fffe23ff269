//! A layer with batch norm, ReLU and perhaps dropout, in training.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::affine;
use super::matmul::Epilogue;
use super::norm::{self, Norm, ROWS_PER_THREAD, Sums, cubes_for_bands, no_sums, thread_row};
use super::stack::{DROPOUT, Place, Site, Step, point_count, setting};
use super::tensors::{GpuMatrix, ball, uniform};
use crate::nn::kernels::batch::BATCH_SIZE;
use crate::nn::kernels::noise::KEEP_PROBABILITY;

/// What the backward pass needs.
pub struct Hidden<R: CubeRuntime> {
    input: GpuMatrix<R>,
    product: GpuMatrix<R>,
    norms: GpuMatrix<R>,
    /// The position of the seed of its dropout among the settings, or 0.
    seed_at: usize,
}

impl<R: CubeRuntime> Hidden<R> {
    /// `dropout` numbers the layer among those that have it.
    pub fn forward(
        step: &Step<R>,
        place: &Place,
        input: GpuMatrix<R>,
        dropout: Option<usize>,
    ) -> (GpuMatrix<R>, Self) {
        let product = affine::forward(step, place, &input, Epilogue::None);
        let (client, columns) = (input.client(), place.outputs);
        let count = || cubes_for_bands(columns, place.slots, step.networks);
        let bands = bands(step, place).inspect(|bands| {
            let (table, site) = (step.table(), step.site(place));
            let (product, bands) = (product.array(), bands.array());
            moments_kernel::launch(
                client,
                count(),
                norm::cube_dim(),
                product,
                table,
                bands,
                site,
            );
        });
        let [output, norms] =
            [product.rows, 2 * step.networks].map(|rows| input.empty(rows, columns));
        let seed_at = dropout.map_or(0, |number| DROPOUT + number);
        activate_kernel::launch(
            client,
            count(),
            norm::cube_dim(),
            product.array(),
            bands.as_ref().unwrap_or(&product).array(),
            step.table(),
            step.state.array(),
            norms.array(),
            output.array(),
            step.site(place),
            seed_at,
            bands.is_some(),
        );
        (
            output,
            Self {
                input,
                product,
                norms,
                seed_at,
            },
        )
    }

    /// Writes the gradient of the layer, and returns that of the product, for [`affine::input_gradient`].
    pub fn backward(self, step: &Step<R>, place: &Place, gradient: &GpuMatrix<R>) -> GpuMatrix<R> {
        let count = || cubes_for_bands(place.outputs, place.slots, step.networks);
        let bands = bands(step, place).inspect(|bands| {
            gradient_sums_kernel::launch(
                gradient.client(),
                count(),
                norm::cube_dim(),
                self.product.array(),
                gradient.array(),
                self.norms.array(),
                step.table(),
                step.state.array(),
                bands.array(),
                step.site(place),
                self.seed_at,
            );
        });
        into_product_gradient_kernel::launch(
            gradient.client(),
            count(),
            norm::cube_dim(),
            self.product.array(),
            gradient.array(),
            self.norms.array(),
            bands.as_ref().unwrap_or(gradient).array(),
            step.table(),
            step.state.array(),
            step.gradients.array(),
            step.site(place),
            self.seed_at,
            bands.is_some(),
        );
        affine::weight_gradient(step, place, &self.input, &self.product, Epilogue::None);
        self.product
    }
}

/// Room for the sums of each band, unless there is only one.
fn bands<R: CubeRuntime>(step: &Step<R>, place: &Place) -> Option<GpuMatrix<R>> {
    let rows = 2 * step.networks * place.slots;
    (place.slots > 1).then(|| step.state.empty(rows, place.outputs))
}

/// Whether a point is in `row`, or else padding.
#[cube]
fn is_real(table: &Array<u32>, site: &Site, row: usize) -> bool {
    row % site.slots < ball(table, row / site.slots).size
}

#[cube]
fn real_rows(table: &Array<u32>, site: &Site) -> f32 {
    let points = point_count(table, CUBE_POS_Z as usize);
    select(site.slots == 1, comptime!(BATCH_SIZE as f32), points)
}

/// This thread's value in `row`.
#[cube]
fn unit(site: &Site, row: usize) -> usize {
    row * site.columns + ABSOLUTE_POS_X as usize
}

#[cube]
fn first_row(site: &Site) -> usize {
    CUBE_POS_Z as usize * BATCH_SIZE * site.slots
}

/// What dropout, or being padding, multiplies this thread's value in `row` by.
#[cube]
fn factor(table: &Array<u32>, site: &Site, seed_at: usize, row: usize) -> f32 {
    let mut factor = select(is_real(table, site, row), 1.0f32, 0.0f32);
    if seed_at != 0 {
        let seed = setting(table, CUBE_POS_Z as usize, seed_at);
        let is_kept = uniform(seed, unit(site, row - first_row(site))) < KEEP_PROBABILITY;
        factor = select(is_kept, comptime!(1.0 / KEEP_PROBABILITY), 0.0f32);
    }
    factor
}

/// Sums this thread's values and their squares, measured from the first row so that a large mean costs no precision.
#[cube]
fn add_moments(product: &Array<f32>, table: &Array<u32>, site: &Site, sums: &mut Sums) {
    let origin = product[unit(site, first_row(site))];
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let row = thread_row(step);
        let value = select(
            is_real(table, site, row),
            product[unit(site, row)] - origin,
            0.0f32,
        );
        sums.first += value;
        sums.second += value * value;
    }
}

#[cube(launch)]
fn moments_kernel(product: &Array<f32>, table: &Array<u32>, bands: &mut Array<f32>, site: &Site) {
    let mut sums = no_sums();
    add_moments(product, table, site, &mut sums);
    norm::write_band(bands, site.columns, &sums);
}

#[cube(launch)]
fn activate_kernel(
    product: &Array<f32>,
    bands: &Array<f32>,
    table: &Array<u32>,
    state: &mut Array<f32>,
    norms: &mut Array<f32>,
    output: &mut Array<f32>,
    site: &Site,
    seed_at: usize,
    #[comptime] has_bands: bool,
) {
    let mut sums = no_sums();
    if has_bands {
        norm::add_bands(bands, site.columns, &mut sums);
    } else {
        add_moments(product, table, site, &mut sums);
    }
    let (origin, rows) = (product[unit(site, first_row(site))], real_rows(table, site));
    let norm = norm::forward(&sums, origin, rows, table, state, norms, site);
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let row = thread_row(step);
        let value = f32::max(norm::normalised(&norm, product[unit(site, row)]), 0.0);
        output[unit(site, row)] = value * factor(table, site, seed_at, row);
    }
}

/// This thread's products, and the gradients of their normalised values. It is cheaper to find again which units are
/// active than to read the output.
#[derive(CubeType)]
struct Column {
    values: Array<f32>,
    gradients: Array<f32>,
}

#[cube]
fn read_column(
    product: &Array<f32>,
    gradient: &Array<f32>,
    table: &Array<u32>,
    norm: &Norm,
    site: &Site,
    seed_at: usize,
) -> Column {
    let mut values = Array::<f32>::new(ROWS_PER_THREAD);
    let mut gradients = Array::<f32>::new(ROWS_PER_THREAD);
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let row = thread_row(step);
        let value = product[unit(site, row)];
        let passed = gradient[unit(site, row)] * factor(table, site, seed_at, row);
        values[step] = value;
        gradients[step] = select(norm::normalised(norm, value) > 0.0, passed, 0.0f32);
    }
    Column { values, gradients }
}

#[cube]
fn add_gradients(column: &Column, norm: &Norm, sums: &mut Sums) {
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        norm::add_gradient(norm, column.values[step], column.gradients[step], sums);
    }
}

#[cube(launch)]
fn gradient_sums_kernel(
    product: &Array<f32>,
    gradient: &Array<f32>,
    norms: &Array<f32>,
    table: &Array<u32>,
    state: &Array<f32>,
    bands: &mut Array<f32>,
    site: &Site,
    seed_at: usize,
) {
    let norm = norm::stored(norms, state, site);
    let column = read_column(product, gradient, table, &norm, site, seed_at);
    let mut sums = no_sums();
    add_gradients(&column, &norm, &mut sums);
    norm::write_band(bands, site.columns, &sums);
}

/// Replaces `product` by its gradient.
#[cube(launch)]
fn into_product_gradient_kernel(
    product: &mut Array<f32>,
    gradient: &Array<f32>,
    norms: &Array<f32>,
    bands: &Array<f32>,
    table: &Array<u32>,
    state: &Array<f32>,
    gradients: &mut Array<f32>,
    site: &Site,
    seed_at: usize,
    #[comptime] has_bands: bool,
) {
    let norm = norm::stored(norms, state, site);
    let column = read_column(product, gradient, table, &norm, site, seed_at);
    let mut sums = no_sums();
    if has_bands {
        norm::add_bands(bands, site.columns, &mut sums);
    } else {
        add_gradients(&column, &norm, &mut sums);
    }
    let through = norm::backward(&norm, &sums, real_rows(table, site), gradients, site);
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let row = thread_row(step);
        let value = norm.gain * column.gradients[step]
            - through.offset
            - (column.values[step] - norm.mean) * through.slope;
        product[unit(site, row)] = select(is_real(table, site, row), value, 0.0f32);
    }
}
