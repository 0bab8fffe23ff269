//! Random choices as functions of a seed and a position, so that every device and thread makes the same ones.

use std::f32::consts::TAU;

use rand_distr::{Distribution, StandardNormal};

use crate::cloud::Point;
use crate::support::random::generator;

/// The probability that dropout keeps a unit.
pub const KEEP_PROBABILITY: f32 = 0.7;

/// How many values the jitter of a coordinate is drawn from.
pub const JITTER_VALUES: usize = 1 << 16;

const JITTER_DEVIATION: f32 = 0.01;
const JITTER_LIMIT: f32 = 0.05;

/// The finaliser of MurmurHash3. The GPU has the same function in CubeCL.
pub fn hash(seed: u32, position: usize) -> u32 {
    let mut value = seed ^ (position as u32).wrapping_mul(0x9e37_79b1);
    value = (value ^ (value >> 16)).wrapping_mul(0x85eb_ca6b);
    value = (value ^ (value >> 13)).wrapping_mul(0xc2b2_ae35);
    value ^ (value >> 16)
}

fn uniform(seed: u32, position: usize) -> f32 {
    (hash(seed, position) >> 8) as f32 / 16_777_216.0
}

/// What dropout multiplies the unit at `position` by.
pub fn dropout_factor(seed: u32, position: usize) -> f32 {
    if uniform(seed, position) < KEEP_PROBABILITY {
        1.0 / KEEP_PROBABILITY
    } else {
        0.0
    }
}

/// Clipped normal values. Looking one up costs far less than drawing it.
pub fn jitter_values() -> Vec<f32> {
    StandardNormal
        .sample_iter(generator(0, "jitter", 0))
        .map(|value: f32| (value * JITTER_DEVIATION).clamp(-JITTER_LIMIT, JITTER_LIMIT))
        .take(JITTER_VALUES)
        .collect()
}

/// The augmentation of one batch: each ball is rotated about z, and each coordinate is jittered.
#[derive(Debug, Clone, Copy)]
pub struct Augmentation {
    /// The seed of the angles.
    pub rotation: u32,
    /// The seed of the jitter.
    pub jitter: u32,
}

impl Augmentation {
    /// The sine and cosine of the rotation of `ball`.
    pub fn sin_cos(self, ball: usize) -> (f32, f32) {
        (TAU * uniform(self.rotation, ball)).sin_cos()
    }

    /// The jitter of the point in `row`, looked up in [`jitter_values`].
    pub fn shift(self, values: &[f32], row: usize) -> Point {
        let along = |axis| values[hash(self.jitter, 3 * row + axis) as usize % JITTER_VALUES];
        [along(0), along(1), along(2)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropout_preserves_the_mean() {
        let mean = (0..100_000)
            .map(|unit| dropout_factor(5, unit))
            .sum::<f32>()
            / 100_000.0;
        assert!((mean - 1.0).abs() < 0.01, "{mean}");
    }

    #[test]
    fn jitter_and_angles_have_the_published_spread() {
        let values = jitter_values();
        let augmentation = Augmentation {
            rotation: 1,
            jitter: 2,
        };
        let shifts: Vec<f32> = (0..10_000)
            .flat_map(|row| augmentation.shift(&values, row))
            .collect();
        let deviation = (shifts.iter().map(|shift| shift * shift).sum::<f32>() / 30_000.0).sqrt();
        assert!((deviation - 0.01).abs() < 2e-4, "{deviation}");

        let mut quadrants = [0; 4];
        for (sin, cos) in (0..4000).map(|ball| augmentation.sin_cos(ball)) {
            quadrants[2 * usize::from(sin > 0.0) + usize::from(cos > 0.0)] += 1;
        }
        assert!(
            quadrants.iter().all(|count| (900..1100).contains(count)),
            "{quadrants:?}"
        );
    }
}
