//! Seeded random numbers that do not depend on the platform or the number of threads.

use rand::SeedableRng;

/// The generator behind every random choice.
pub type Generator = rand_xoshiro::Xoshiro256PlusPlus;

/// An independent generator for one `purpose`, such as `"label draw"`, and one `index` within it, such as a tree.
pub fn generator(seed: u64, purpose: &str, index: u64) -> Generator {
    let named = purpose
        .bytes()
        .fold(mix(seed), |state, byte| mix(state ^ u64::from(byte)));
    Generator::seed_from_u64(mix(named ^ index))
}

/// One step of SplitMix64: every input bit reaches every output bit.
pub fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}
