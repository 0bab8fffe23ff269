//! Eigenvalues and eigenvectors of a symmetric 3 × 3 matrix, by Jacobi rotations.
//!
//! Kept because it is twice as fast as `nalgebra::SymmetricEigen`: 190 ns against 370 ns per local covariance.

use glam::DVec3;

/// Rotations converge quadratically, and four sweeps are usually enough.
const MAX_SWEEPS: usize = 16;

/// A symmetric matrix, such as a covariance, as xx, yy, zz, xy, xz, yz.
pub type Symmetric = [f64; 6];

/// The principal axes of a [`Symmetric`] matrix.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Eigen {
    /// The eigenvalues, largest first.
    pub values: [f64; 3],
    /// A unit vector for each value. They are orthogonal even where values repeat.
    pub vectors: [DVec3; 3],
}

impl Eigen {
    /// Decomposes a matrix.
    pub fn of(matrix: Symmetric) -> Self {
        Self::of_each(&[matrix])[0]
    }

    /// Decomposes `N` matrices in SIMD lanes. Each gets the same bits as it would alone.
    #[inline(always)]
    pub fn of_each<const N: usize>(matrices: &[Symmetric; N]) -> [Self; N] {
        // Each element off the diagonal is indexed by the axis that it does not involve.
        let (mut values, mut off, mut negligible) = ([[0.0; N]; 3], [[0.0; N]; 3], [0.0; N]);
        for (lane, &[xx, yy, zz, xy, xz, yz]) in matrices.iter().enumerate() {
            (values[0][lane], values[1][lane], values[2][lane]) = (xx, yy, zz);
            (off[0][lane], off[1][lane], off[2][lane]) = (yz, xz, xy);
            negligible[lane] = f64::EPSILON * (xx.abs() + yy.abs() + zz.abs());
        }
        let mut vectors = DVec3::AXES.map(|axis| axis.to_array().map(|value| [value; N]));
        for _ in 0..MAX_SWEEPS {
            for (p, q, other) in [(0, 1, 2), (0, 2, 1), (1, 2, 0)] {
                let elements = std::mem::replace(&mut off[other], [0.0; N]);
                if (0..N).fold(true, |all, lane| {
                    all & (elements[lane].abs() <= negligible[lane])
                }) {
                    continue;
                }
                let (mut at_p, mut at_q, mut tan, mut cos) =
                    (values[p], values[q], [0.0; N], [0.0; N]);
                for (lane, &element) in elements.iter().enumerate() {
                    let half_gap = 0.5 * (at_q[lane] - at_p[lane]);
                    let radius = (half_gap * half_gap + element * element).sqrt();
                    let tangent = element / (half_gap + radius.copysign(half_gap));
                    tan[lane] = if element.abs() <= negligible[lane] {
                        0.0
                    } else {
                        tangent
                    };
                    cos[lane] = 1.0 / (1.0 + tan[lane] * tan[lane]).sqrt();
                    at_p[lane] -= tan[lane] * element;
                    at_q[lane] += tan[lane] * element;
                }
                (values[p], values[q]) = (at_p, at_q);
                (off[q], off[p]) = rotated(off[q], off[p], &tan, &cos);
                for axis in [0, 1, 2] {
                    (vectors[p][axis], vectors[q][axis]) =
                        rotated(vectors[p][axis], vectors[q][axis], &tan, &cos);
                }
            }
            if off
                .as_flattened()
                .iter()
                .fold(true, |all, &element| all & (element == 0.0))
            {
                break;
            }
        }
        std::array::from_fn(|lane| {
            let value = |axis: usize| values[axis][lane];
            // A stable sort of three, without a branch.
            let beats = |later: usize, earlier: usize| {
                usize::from(value(later).total_cmp(&value(earlier)).is_gt())
            };
            let mut order = [0; 3];
            order[1 - beats(1, 0) + beats(2, 1)] = 1;
            order[2 - beats(2, 0) - beats(2, 1)] = 2;
            Self {
                values: order.map(value),
                vectors: order
                    .map(|axis| DVec3::from(vectors[axis].each_ref().map(|lanes| lanes[lane]))),
            }
        })
    }
}

/// Turns each pair of `a` and `b` by the angle with this tangent and cosine.
#[inline(always)]
fn rotated<const N: usize>(
    mut a: [f64; N],
    mut b: [f64; N],
    tan: &[f64; N],
    cos: &[f64; N],
) -> ([f64; N], [f64; N]) {
    for lane in 0..N {
        (a[lane], b[lane]) = (
            cos[lane] * (a[lane] - tan[lane] * b[lane]),
            cos[lane] * (b[lane] + tan[lane] * a[lane]),
        );
    }
    (a, b)
}

#[cfg(test)]
mod tests {
    use glam::DMat3;
    use rand::Rng;

    use super::*;
    use crate::support::random::generator;

    #[test]
    fn orthonormal_vectors_satisfy_the_definition() {
        let mut random = generator(0, "eigen test", 0);

        for case in 0..2000 {
            // Small whole numbers give repeated and zero eigenvalues.
            let matrix = [(); 6].map(|()| match case % 2 {
                0 => f64::from(random.random_range(-1..=1)),
                _ => random.random_range(-1.0..1.0),
            });
            let [xx, yy, zz, xy, xz, yz] = matrix;
            let Eigen { values, vectors } = Eigen::of(matrix);
            let beside = Eigen::of_each(&[[1.0, 2.0, 3.0, 0.4, 0.5, 0.6], matrix, [0.0; 6]]);
            assert_eq!(beside[1], Eigen { values, vectors });
            assert!(values[0] >= values[1] && values[1] >= values[2]);
            let full = DMat3::from_cols_array(&[xx, xy, xz, xy, yy, yz, xz, yz, zz]);
            let basis = DMat3::from_cols(vectors[0], vectors[1], vectors[2]);
            assert!((full * basis).abs_diff_eq(basis * DMat3::from_diagonal(values.into()), 1e-13));
            assert!((basis.transpose() * basis).abs_diff_eq(DMat3::IDENTITY, 1e-13));
        }
    }
}
