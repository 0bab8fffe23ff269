//! The entropy of a covariance's normalised eigenvalues, without branches or library calls so that it vectorises.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::Symmetric;

const THIRD: f64 = 1.0 / 3.0;
/// Stands in for zero under a logarithm or a division.
const TINY: f64 = 1e-100;

/// −Σ e ln e over the eigenvalues e scaled to sum to 1 (Weinmann et al., 2015). It is infinite for a covariance of
/// zero, which has no shape.
#[inline(always)]
pub(super) fn eigenentropy([xx, yy, zz, xy, xz, yz]: Symmetric) -> f64 {
    let trace = xx + yy + zz;
    let scale = 1.0 / trace;
    let (xx, yy, zz) = (xx * scale - THIRD, yy * scale - THIRD, zz * scale - THIRD);
    let (xy, xz, yz) = (xy * scale, xz * scale, yz * scale);

    // The trigonometric solution of the cubic: the eigenvalues are 1/3 + 2 spread cos(θ + 2πi/3).
    let squares = xx * xx + yy * yy + zz * zz + 2.0 * (xy * xy + xz * xz + yz * yz);
    let spread = (squares * (1.0 / 6.0) + TINY).sqrt();
    let determinant =
        xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz);
    let cos_triple = determinant / (2.0 * spread * spread * spread);
    let cos = cos_of_third(cos_triple.abs().min(1.0));
    let isolated = (spread * cos).copysign(determinant);
    let half_gap = spread * (3.0 * (1.0 - cos * cos)).max(0.0).sqrt();

    let sum = x_ln_x(THIRD + 2.0 * isolated)
        + x_ln_x(THIRD - isolated + half_gap)
        + x_ln_x(THIRD - isolated - half_gap);
    if trace > 0.0 { -sum } else { f64::INFINITY }
}

/// cos θ from cos 3θ in [0, 1]: Newton's method on 4c³ − 3c, from a parabola that is exact at both ends.
#[inline(always)]
fn cos_of_third(triple: f64) -> f64 {
    let at_zero = 0.75_f64.sqrt();
    let mut cos = 1.0 - (1.0 - triple) * (1.0 - at_zero - 0.0256 * triple);
    for _ in 0..2 {
        cos = (8.0 * cos * cos * cos + triple) / (12.0 * cos * cos - 3.0);
    }
    cos
}

/// x ln x, good to 1e-12.
#[inline(always)]
fn x_ln_x(x: f64) -> f64 {
    const FRACTION_BITS: u32 = 52;
    const WHOLE: f64 = (1_u64 << FRACTION_BITS) as f64;
    // x = 2^exponent × mantissa, with the mantissa between √½ and √2.
    let x = x.max(TINY);
    let biased = (x.to_bits() + (1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> FRACTION_BITS;
    let exponent = f64::from_bits(WHOLE.to_bits() | biased) - (WHOLE + 1023.0);
    let mantissa = f64::from_bits(x.to_bits() + 1.0_f64.to_bits() - (biased << FRACTION_BITS));
    // ln mantissa = 2 artanh s.
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let mut series = 0.0;
    for odd in [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * (s * s) + 2.0 / odd;
    }
    x * (exponent * LN_2 + s * series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_shapes_have_known_entropies() {
        let mixed = LN_2 / 2.0 + 3.0_f64.ln() / 3.0 + 6.0_f64.ln() / 6.0;
        for (matrix, expected) in [
            ([1.0, 4.0, 9.0, 2.0, 3.0, 6.0], 0.0),
            ([1.0, 1.0, 2.0, 1.0, 0.0, 0.0], LN_2),
            ([7.0, 7.0, 7.0, 0.0, 0.0, 0.0], 3.0_f64.ln()),
            ([2.0, 2.0, 2.0, 1.0, 0.0, 0.0], mixed),
        ] {
            assert!((eigenentropy(matrix) - expected).abs() < 1e-6, "{matrix:?}");
        }
        assert_eq!(eigenentropy([0.0; 6]), f64::INFINITY);
    }

    #[test]
    fn approximations_match_the_standard_library() {
        for x in (1..=1000).map(|step| f64::from(step) / 1000.0) {
            let (cos, cube) = ((x.acos() / 3.0).cos(), x.powi(3));
            assert!((cos_of_third(x) - cos).abs() < 1e-11, "{x}");
            assert!((x_ln_x(cube) - cube * cube.ln()).abs() < 1e-12, "{x}");
        }
    }
}
