//! Matrix products, of one network or of each in a stack.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::tensors::{GpuMatrix, THREADS, cubes, line_dim};
use super::tile::{Operand, TILE_ROWS, Tiling, corner, tile};

/// Split-K: a sum over many rows is cut into parts of this many, so that it keeps many cubes busy.
const PART_TERMS: usize = 256;

pub fn parts_for(terms: usize) -> usize {
    terms.div_ceil(PART_TERMS)
}

/// The operations fused onto a product before it is stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Epilogue {
    None,
    /// The row after the weights is added.
    Bias,
    BiasAndRelu,
}

/// A matrix for each network: they start at `first`, and are `stride` values apart.
pub struct Factor<'a, R: CubeRuntime> {
    pub matrix: &'a GpuMatrix<R>,
    pub first: usize,
    pub stride: usize,
}

impl<'a, R: CubeRuntime> Factor<'a, R> {
    /// For a single network.
    pub fn whole(matrix: &'a GpuMatrix<R>) -> Self {
        Self {
            matrix,
            first: 0,
            stride: 0,
        }
    }

    pub fn span(&self) -> SpanLaunch<R> {
        SpanLaunch::new(self.first, self.stride)
    }
}

/// Where a [`Factor`] is, as a kernel takes it.
#[derive(CubeLaunch, CubeType)]
pub struct Span {
    first: usize,
    stride: usize,
}

#[cube]
pub fn start_of(span: &Span, network: usize) -> usize {
    span.first + network * span.stride
}

/// The shape of a product. Each entry is summed in the same order however many networks there are.
pub struct Product {
    pub networks: usize,
    /// Rows, terms and columns.
    pub sizes: [usize; 3],
    /// The left factor is stored transposed, with this many columns. If the product has a row more, that row has the
    /// sum of each column of the right factor.
    pub left_transposed: Option<usize>,
    pub right_transposed: bool,
    /// The sum is left in [`parts_for`] parts, this many values apart.
    pub part_stride: Option<usize>,
    pub epilogue: Epilogue,
}

impl Product {
    pub fn new(networks: usize, sizes: [usize; 3]) -> Self {
        Self {
            networks,
            sizes,
            left_transposed: None,
            right_transposed: false,
            part_stride: None,
            epilogue: Epilogue::None,
        }
    }

    pub fn launch<R: CubeRuntime>(&self, left: Factor<R>, right: Factor<R>, out: Factor<R>) {
        let [rows, terms, columns] = self.sizes;
        let part_terms = self.part_stride.map_or(terms, |_| PART_TERMS);
        let depth = self.networks * terms.div_ceil(part_terms);
        let tiling = Tiling {
            left_transposed: self.left_transposed.is_some(),
            right_transposed: self.right_transposed,
            ..Tiling::fitting(rows, columns, depth)
        };
        product_kernel::launch(
            out.matrix.client(),
            cubes(
                columns.div_ceil(tiling.columns()),
                rows.div_ceil(TILE_ROWS),
                depth,
            ),
            tiling.cube_dim(),
            left.matrix.array(),
            right.matrix.array(),
            out.matrix.array(),
            left.span(),
            right.span(),
            out.span(),
            rows,
            self.left_transposed.unwrap_or(rows),
            terms,
            columns,
            part_terms,
            self.part_stride.unwrap_or(0),
            u32::from(self.epilogue >= Epilogue::Bias),
            u32::from(self.epilogue == Epilogue::BiasAndRelu),
            tiling,
        );
    }
}

/// For each of the `networks`, the sum of its rows of `parts`.
pub fn sum_parts<R: CubeRuntime>(parts: &GpuMatrix<R>, networks: usize) -> GpuMatrix<R> {
    let total = parts.empty(networks, parts.columns);
    sum_parts_kernel::launch(
        parts.client(),
        cubes(parts.columns.div_ceil(THREADS), networks, 1),
        line_dim(),
        parts.array(),
        total.array(),
        parts.rows / networks,
        parts.columns,
    );
    total
}

#[cube(launch)]
fn product_kernel(
    left: &Array<f32>,
    right: &Array<f32>,
    out: &mut Array<f32>,
    left_span: &Span,
    right_span: &Span,
    out_span: &Span,
    rows: usize,
    left_lines: usize,
    terms: usize,
    columns: usize,
    part_terms: usize,
    part_stride: usize,
    has_bias: u32,
    has_relu: u32,
    #[comptime] tiling: Tiling,
) {
    let parts = terms.div_ceil(part_terms);
    let (network, part) = (CUBE_POS_Z as usize / parts, CUBE_POS_Z as usize % parts);
    let first_row = CUBE_POS_Y as usize * TILE_ROWS;
    let first_column = CUBE_POS_X as usize * comptime!(tiling.columns());
    let first_term = part * part_terms;
    let end_term = usize::min(first_term + part_terms, terms);
    let left_operand = Operand {
        start: start_of(left_span, network),
        first_line: first_row,
        end_line: left_lines,
        end_term,
        stride: if tiling.left_transposed {
            left_lines
        } else {
            terms
        },
    };
    let right_operand = Operand {
        start: start_of(right_span, network),
        first_line: first_column,
        end_line: columns,
        end_term,
        stride: if tiling.right_transposed {
            terms
        } else {
            columns
        },
    };
    let sums = tile(
        left,
        &left_operand,
        right,
        &right_operand,
        first_term,
        tiling,
    );

    let start = start_of(out_span, network) + part * part_stride;
    let (row, column) = corner(tiling);
    #[unroll]
    for down in 0..tiling.thread_rows {
        #[unroll]
        for across in 0..tiling.thread_columns {
            let (row, column) = (first_row + row + down, first_column + column + across);
            if row < rows && column < columns {
                let mut value = sums[down * tiling.thread_columns + across];
                if has_bias != 0 {
                    value += right[right_operand.start + terms * columns + column];
                }
                out[start + row * columns + column] =
                    select(has_relu != 0, f32::max(value, 0.0), value);
            }
        }
    }
}

#[cube(launch)]
fn sum_parts_kernel(values: &Array<f32>, total: &mut Array<f32>, parts: usize, columns: usize) {
    let (column, network) = (ABSOLUTE_POS_X as usize, CUBE_POS_Y as usize);
    if column < columns {
        let mut sum = 0.0f32;
        for part in network * parts..(network + 1) * parts {
            sum += values[part * columns + column];
        }
        total[network * columns + column] = sum;
    }
}
