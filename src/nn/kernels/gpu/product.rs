//! The description of a matrix product, of one network or of each in a stack, which every kernel for it takes.

use burn_cubecl::CubeRuntime;
use cubecl::prelude::*;

use super::tensors::GpuMatrix;
use super::tile::Operand;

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
    /// Each of the `networks` has an equal share of `matrix`.
    pub fn shared_by(matrix: &'a GpuMatrix<R>, networks: usize) -> Self {
        Self {
            matrix,
            first: 0,
            stride: matrix.count() / networks,
        }
    }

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

    /// The length of a stored row of the left factor, and of the right.
    pub fn strides(&self) -> [usize; 2] {
        let [_, terms, columns] = self.sizes;
        [
            self.left_transposed.unwrap_or(terms),
            if self.right_transposed {
                terms
            } else {
                columns
            },
        ]
    }

    fn part_terms(&self) -> usize {
        self.part_stride.map_or(self.sizes[1], |_| PART_TERMS)
    }

    /// The matrices that it writes: one for each part of each network.
    pub fn depth(&self) -> usize {
        self.networks * self.sizes[1].div_ceil(self.part_terms())
    }

    pub fn arguments<R: CubeRuntime>(
        &self,
        left: &Factor<R>,
        right: &Factor<R>,
        out: &Factor<R>,
    ) -> ArgumentsLaunch<R> {
        let ([rows, terms, columns], [left_stride, right_stride]) = (self.sizes, self.strides());
        ArgumentsLaunch::new(
            left.span(),
            right.span(),
            out.span(),
            rows,
            terms,
            columns,
            self.left_transposed.unwrap_or(rows),
            left_stride,
            right_stride,
            self.part_terms(),
            self.part_stride.unwrap_or(0),
            u32::from(self.epilogue >= Epilogue::Bias),
            u32::from(self.epilogue == Epilogue::BiasAndRelu),
        )
    }
}

/// A [`Product`] and its factors, as a kernel takes them.
#[derive(CubeLaunch, CubeType)]
pub struct Arguments {
    pub left: Span,
    pub right: Span,
    pub out: Span,
    pub rows: usize,
    pub terms: usize,
    pub columns: usize,
    left_lines: usize,
    left_stride: usize,
    right_stride: usize,
    part_terms: usize,
    part_stride: usize,
    pub has_bias: u32,
    pub has_relu: u32,
}

/// The tile of one cube.
#[derive(CubeType)]
pub struct Job {
    pub left: Operand,
    pub right: Operand,
    pub first_term: usize,
    /// Where the bias starts among the right factors, and the whole product in the output.
    pub bias: usize,
    pub out: usize,
}

#[cube]
pub fn job_of(
    arguments: &Arguments,
    #[comptime] tile_rows: usize,
    #[comptime] tile_columns: usize,
) -> Job {
    let parts = arguments.terms.div_ceil(arguments.part_terms);
    let (network, part) = (CUBE_POS_Z as usize / parts, CUBE_POS_Z as usize % parts);
    let first_term = part * arguments.part_terms;
    let end_term = usize::min(first_term + arguments.part_terms, arguments.terms);
    Job {
        left: Operand {
            start: start_of(&arguments.left, network),
            first_line: CUBE_POS_Y as usize * tile_rows,
            end_line: arguments.left_lines,
            end_term,
            stride: arguments.left_stride,
        },
        right: Operand {
            start: start_of(&arguments.right, network),
            first_line: CUBE_POS_X as usize * tile_columns,
            end_line: arguments.columns,
            end_term,
            stride: arguments.right_stride,
        },
        first_term,
        bias: start_of(&arguments.right, network) + arguments.terms * arguments.columns,
        out: start_of(&arguments.out, network) + part * arguments.part_stride,
    }
}
