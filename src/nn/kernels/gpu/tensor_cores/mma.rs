//! One `mma.sync`: a 16 × 8 tile of sums, of which a lane has rows g and g + 8 of columns 2t and 2t + 1, where g is its
//! [`group`] and t its [`member`]. Operands are passed as the bits of their registers.

use cubecl::cmma::MmaDefinition;
use cubecl::prelude::*;
use half::f16;

pub const WARP: usize = 32;

pub type Pair = Vector<f32, Const<2>>;
type Halves = Vector<f16, Const<2>>;

const MAX_HALF: f32 = 65_504.0;

#[cube]
pub fn group() -> usize {
    UNIT_POS as usize % WARP / 4
}

#[cube]
pub fn member() -> usize {
    UNIT_POS as usize % 4
}

/// `low` and `high` as two f16 in one register. They saturate, since an infinity would turn the sums into NaN.
#[cube]
#[allow(clippy::manual_clamp)] // This takes a NaN to a bound, and `clamp` would keep it.
pub fn halves(low: f32, high: f32) -> u32 {
    let mut pair = Pair::empty();
    pair[0] = f32::min(f32::max(low, -MAX_HALF), MAX_HALF);
    pair[1] = f32::min(f32::max(high, -MAX_HALF), MAX_HALF);
    u32::reinterpret(Halves::cast_from(pair))
}

/// Adds 16 terms in f16 to the tile at `sums[at..at + 4]`. `left` is terms 2t and 2t + 1 of row g and of row g + 8, and
/// then the same 8 terms further. `right` is those terms of column g.
#[cube]
pub fn add_f16(left: (u32, u32, u32, u32), right: (u32, u32), sums: &mut Array<f32>, at: usize) {
    add::<f16, Const<2>>(left, right, sums, at, 16usize);
}

/// The same for 8 terms in TF32, of which a lane has t and t + 4. The last 13 bits of a factor are ignored.
#[cube]
pub fn add_tf32(left: (u32, u32, u32, u32), right: (u32, u32), sums: &mut Array<f32>, at: usize) {
    add::<tf32, Const<1>>(left, right, sums, at, 8usize);
}

#[cube]
fn add<F: Scalar, N: Size>(
    left: (u32, u32, u32, u32),
    right: (u32, u32),
    sums: &mut Array<f32>,
    at: usize,
    #[comptime] terms: usize,
) {
    let mut rows = Array::<Vector<F, N>>::new(4usize);
    rows[0] = Vector::<F, N>::reinterpret(left.0);
    rows[1] = Vector::<F, N>::reinterpret(left.1);
    rows[2] = Vector::<F, N>::reinterpret(left.2);
    rows[3] = Vector::<F, N>::reinterpret(left.3);
    let mut column = Array::<Vector<F, N>>::new(2usize);
    column[0] = Vector::<F, N>::reinterpret(right.0);
    column[1] = Vector::<F, N>::reinterpret(right.1);
    let mut tile = Array::<Pair>::new(2usize);
    #[unroll]
    for row in 0..2usize {
        let mut pair = Pair::empty();
        pair[0] = sums[at + 2 * row];
        pair[1] = sums[at + 2 * row + 1];
        tile[row] = pair;
    }
    MmaDefinition::<F, F, f32>::new(16usize, 8usize, terms)
        .execute_inplace(&rows, &column, &mut tile);
    #[unroll]
    for row in 0..2usize {
        let pair = tile[row];
        sums[at + 2 * row] = pair[0];
        sums[at + 2 * row + 1] = pair[1];
    }
}
