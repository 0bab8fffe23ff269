//! Helpers for auto-vectorised loops, with the SIMD instruction set chosen at run time.
//!
//! The loops use no fused multiply-add and fix the order of every sum, so each instruction set gives the same bits.

/// How many values are compared at once: one for each bit of a `u32`.
pub const LANES: usize = 32;
/// The most values that [`sort_few`] is quick for.
pub const FEW: usize = 64;
/// The values that [`sort_few`] ranks at once.
const BLOCK: usize = 16;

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

/// Moves the `values` whose bit is set in `mask` to the start of `kept`, and counts them. The rest of `kept` is scratch.
#[inline(always)]
pub fn compress(values: &[u64; LANES], mask: u32, kept: &mut [u64]) -> usize {
    // The compiler does not find this instruction either.
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V4::try_new() {
        let mut count = 0;
        for (&eight, bits) in values.as_chunks::<8>().0.iter().zip(mask.to_le_bytes()) {
            let packed = simd
                .avx512f
                ._mm512_maskz_compress_epi64(bits, pulp::cast(eight));
            kept[count..][..8].copy_from_slice(&pulp::cast::<_, [u64; 8]>(packed));
            count += bits.count_ones() as usize;
        }
        return count;
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        let mut count = 0;
        for (group, &four) in values.as_chunks::<4>().0.iter().enumerate() {
            let bits = (mask >> (4 * group)) as usize % 16;
            let packed = simd
                .avx2
                ._mm256_permutevar8x32_epi32(pulp::cast(four), pulp::cast(PERMUTATIONS[bits]));
            kept[count..][..4].copy_from_slice(&pulp::cast::<_, [u64; 4]>(packed));
            count += bits.count_ones() as usize;
        }
        return count;
    }
    portable_compress(values, mask, kept)
}

/// AVX2 cannot compress. For each mask of four values, this has the halves of those that are kept.
#[cfg(target_arch = "x86_64")]
const PERMUTATIONS: [[u32; 8]; 16] = {
    let (mut table, mut at) = ([[0; 8]; 16], 0);
    while at < 16 * 8 {
        let (mask, half) = (at / 8, at % 8);
        if mask >> (half / 2) & 1 == 1 {
            let earlier = (mask as u32 % (1 << (half / 2))).count_ones() as usize;
            table[mask][2 * earlier + half % 2] = half as u32;
        }
        at += 1;
    }
    table
};

#[inline(always)]
fn portable_compress(values: &[u64; LANES], mask: u32, kept: &mut [u64]) -> usize {
    let count = mask.count_ones() as usize;
    for (slot, lane) in kept[..count].iter_mut().zip(lanes_of(mask)) {
        *slot = values[lane];
    }
    count
}

/// The lanes whose bit is set in `mask`, in ascending order.
#[inline(always)]
pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    (0..mask.count_ones()).map(move |_| {
        let lane = mask.trailing_zeros() as usize % LANES;
        mask &= mask - 1;
        lane
    })
}

/// Sorts `values`. A few are placed by counting the lower ones, which has no branch to mispredict.
#[inline(always)]
pub fn sort_few(values: &mut [u64]) {
    if values.len() > FEW {
        return values.sort_unstable();
    }
    let mut sorted = [0; FEW];
    for block in values.chunks(BLOCK) {
        let own = std::array::from_fn(|lane| block.get(lane).copied().unwrap_or(0));
        for (&value, rank) in block.iter().zip(count_lower(&own, values)) {
            sorted[rank as usize % FEW] = value;
        }
    }
    // Equal values took one place, and left zeros after it.
    let mut max = 0;
    for (value, &found) in values.iter_mut().zip(&sorted) {
        max = found.max(max);
        *value = max;
    }
}

/// For each of its `own` values, how many of the `others` are lower.
#[inline(always)]
fn count_lower(own: &[u64; BLOCK], others: &[u64]) -> [u64; BLOCK] {
    // The compiler would vectorise the loop over the others, which takes several times as long.
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        let own: [pulp::u64x4; BLOCK / 4] = pulp::cast(*own);
        let mut counts = [simd.splat_u64x4(0); BLOCK / 4];
        for &other in others {
            for (count, &own) in counts.iter_mut().zip(&own) {
                let minus_one = simd.cmp_lt_u64x4(simd.splat_u64x4(other), own);
                *count = simd.wrapping_sub_u64x4(*count, pulp::cast(minus_one));
            }
        }
        return pulp::cast(counts);
    }
    portable_count_lower(own, others)
}

#[inline(always)]
fn portable_count_lower(own: &[u64; BLOCK], others: &[u64]) -> [u64; BLOCK] {
    own.map(|own| others.iter().filter(|&&other| other < own).count() as u64)
}

/// A bit for each of the first `count` lanes, of which there is at least one.
#[inline(always)]
pub fn first_lanes(count: usize) -> u32 {
    u32::MAX >> LANES.saturating_sub(count)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::random::mix;

    #[test]
    fn both_compressions_keep_the_marked_values_in_order() {
        let values = std::array::from_fn(|lane| lane as u64);
        for mask in (0..50).map(|seed| mix(seed) as u32).chain([0, u32::MAX]) {
            let expected = Vec::from_iter((0..32).filter(|lane| mask >> lane & 1 == 1));
            for compress in [compress, portable_compress] {
                let mut kept = [0; LANES];
                let count = compress(&values, mask, &mut kept);
                assert_eq!(kept[..count], expected);
            }
        }
    }

    #[test]
    fn a_few_values_sort_as_usual_even_if_they_repeat() {
        for count in 0..FEW as u64 + 2 {
            let mut values = Vec::from_iter((0..count).map(|at| (mix(at ^ count) % 40) << 58));
            let mut expected = values.clone();
            expected.sort();
            let own = std::array::from_fn(|lane| (lane as u64) << 60);
            assert_eq!(
                count_lower(&own, &values),
                portable_count_lower(&own, &values)
            );
            sort_few(&mut values);
            assert_eq!(values, expected);
        }
    }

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
