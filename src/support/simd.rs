//! Helpers for auto-vectorised loops, with the SIMD instruction set chosen at run time.
//!
//! The loops use no fused multiply-add and fix the order of every sum, so each instruction set gives the same bits.

/// How many values are compared at once: one for each bit of a `u32`.
pub const LANES: usize = 32;

/// Runs `kernel` compiled for the widest SIMD registers of this processor. Only what is inlined into it gains, so mark
/// the closure and the functions under it `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(kernel: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(kernel)
}

/// A bit for each of the `values` that is at most `limit`.
#[inline(always)]
pub fn at_most(values: &[f32; LANES], limit: f32) -> u32 {
    // The compiler does not find the instruction that gathers a comparison into bits.
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        let mut mask = 0;
        for (group, &eight) in values.as_chunks::<8>().0.iter().enumerate() {
            let passed = simd.cmp_le_f32x8(pulp::cast(eight), simd.splat_f32x8(limit));
            mask |= (simd.avx._mm256_movemask_ps(pulp::cast(passed)) as u32) << (8 * group);
        }
        return mask;
    }
    portable_at_most(values, limit)
}

#[inline(always)]
fn portable_at_most(values: &[f32; LANES], limit: f32) -> u32 {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_comparisons_set_the_bit_of_each_lane() {
        let mut values = std::array::from_fn(|lane| lane as f32);
        values[1] = f32::NAN;
        for lane in 0..LANES {
            let expected = first_lanes(lane + 1) & !0b10;
            assert_eq!(at_most(&values, lane as f32), expected);
            assert_eq!(portable_at_most(&values, lane as f32), expected);
        }
    }
}
