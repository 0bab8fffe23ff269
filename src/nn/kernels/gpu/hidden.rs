//! A layer with batch norm, ReLU and perhaps dropout, in training.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::affine;
use super::norm::{self, Norm, ROWS_PER_THREAD, Sums, cubes_for_bands, no_sums, thread_row};
use super::product::Epilogue;
use super::stack::{DROPOUT, Place, Site, Step, point_count, setting};
use super::tensors::{GpuMatrix, Quad, ball, uniform};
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

/// `values`, or zeros if `row` is padding.
#[cube]
fn unless_padding(table: &Array<u32>, site: &Site, row: usize, values: Quad) -> Quad {
    select(is_real(table, site, row), values, Quad::new(0.0f32))
}

/// This thread's `values` in `row`, after dropout.
#[cube]
fn dropped(table: &Array<u32>, site: &Site, seed_at: usize, row: usize, values: Quad) -> Quad {
    let mut result = unless_padding(table, site, row, values);
    if seed_at != 0 {
        let seed = setting(table, CUBE_POS_Z as usize, seed_at);
        #[unroll]
        for entry in 0..4usize {
            let is_kept =
                uniform(seed, 4 * unit(site, row - first_row(site)) + entry) < KEEP_PROBABILITY;
            result[entry] =
                values[entry] * select(is_kept, comptime!(1.0 / KEEP_PROBABILITY), 0.0f32);
        }
    }
    result
}

/// This thread's values. They are read first, so that they arrive while the statistics are summed.
#[cube]
fn read_rows(matrix: &Array<Quad>, site: &Site) -> Array<Quad> {
    let mut values = Array::<Quad>::new(ROWS_PER_THREAD);
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        values[step] = matrix[unit(site, thread_row(step))];
    }
    values
}

/// Sums this thread's values and their squares, measured from the first row so that a large mean costs no precision.
#[cube]
fn add_moments(product: &Array<Quad>, table: &Array<u32>, site: &Site, sums: &mut Sums) {
    let origin = product[unit(site, first_row(site))];
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let row = thread_row(step);
        let value = unless_padding(table, site, row, product[unit(site, row)] - origin);
        sums.first += value;
        sums.second += value * value;
    }
}

#[cube(launch)]
fn moments_kernel(product: &Array<Quad>, table: &Array<u32>, bands: &mut Array<Quad>, site: &Site) {
    let mut sums = no_sums();
    add_moments(product, table, site, &mut sums);
    norm::write_band(bands, site.columns, &sums);
}

#[cube(launch)]
fn activate_kernel(
    product: &Array<Quad>,
    bands: &Array<Quad>,
    table: &Array<u32>,
    state: &mut Array<Quad>,
    norms: &mut Array<Quad>,
    output: &mut Array<Quad>,
    site: &Site,
    seed_at: usize,
    #[comptime] has_bands: bool,
) {
    let (values, mut sums) = (read_rows(product, site), no_sums());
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
        let value = norm::relu(norm::normalised(&norm, values[step]));
        output[unit(site, row)] = dropped(table, site, seed_at, row, value);
    }
}

/// This thread's products, and the gradients of their normalised values. It is cheaper to find again which units are
/// active than to read the output.
#[derive(CubeType)]
struct Column {
    values: Array<Quad>,
    gradients: Array<Quad>,
}

#[cube]
fn read_column(
    product: &Array<Quad>,
    gradient: &Array<Quad>,
    table: &Array<u32>,
    norm: &Norm,
    site: &Site,
    seed_at: usize,
) -> Column {
    let (values, mut gradients) = (read_rows(product, site), read_rows(gradient, site));
    #[unroll]
    for step in 0..ROWS_PER_THREAD {
        let passed = dropped(table, site, seed_at, thread_row(step), gradients[step]);
        gradients[step] = norm::through_relu(norm, values[step], passed);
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
    product: &Array<Quad>,
    gradient: &Array<Quad>,
    norms: &Array<Quad>,
    table: &Array<u32>,
    state: &Array<Quad>,
    bands: &mut Array<Quad>,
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
    product: &mut Array<Quad>,
    gradient: &Array<Quad>,
    norms: &Array<Quad>,
    bands: &Array<Quad>,
    table: &Array<u32>,
    state: &Array<Quad>,
    gradients: &mut Array<Quad>,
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
        product[unit(site, row)] = unless_padding(table, site, row, value);
    }
}
