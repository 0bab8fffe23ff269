//! Helpers for loops that the compiler turns into vector instructions, chosen at run time.
//!
//! The loops use no fused multiply-add and fix the order of every sum, so each instruction set gives the same bits.

/// How many values are compared at once: one for each bit of a `u32`.
pub const LANES: usize = 32;

/// Runs `kernel` compiled for the widest vectors of this processor. Only what is inlined into it gains, so mark
/// the closure and the functions under it `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(kernel: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(kernel)
}

/// A bit for each of the `values` that is at most `limit`.
#[inline(always)]
pub fn at_most(values: &[f32; LANES], limit: f32) -> u32 {
    let mut mask = 0;
    for (lane, &value) in values.iter().enumerate() {
        mask |= u32::from(value <= limit) << lane;
    }
    mask
}

/// A bit for each of the first `count` lanes, of which there is at least one.
#[inline(always)]
pub fn first_lanes(count: usize) -> u32 {
    u32::MAX >> LANES.saturating_sub(count)
}
