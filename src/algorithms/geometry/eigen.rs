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
    pub fn of([xx, yy, zz, xy, xz, yz]: Symmetric) -> Self {
        let mut values = [xx, yy, zz];
        // Each element off the diagonal is indexed by the axis that it does not involve.
        let mut off = [yz, xz, xy];
        let mut vectors = DVec3::AXES;
        let negligible = f64::EPSILON * (xx.abs() + yy.abs() + zz.abs());
        for _ in 0..MAX_SWEEPS {
            for (p, q, other) in [(0, 1, 2), (0, 2, 1), (1, 2, 0)] {
                let element = std::mem::take(&mut off[other]);
                if element.abs() <= negligible {
                    continue;
                }
                let half_gap = 0.5 * (values[q] - values[p]);
                let radius = (half_gap * half_gap + element * element).sqrt();
                let tan = element / (half_gap + radius.copysign(half_gap));
                let cos = 1.0 / (1.0 + tan * tan).sqrt();
                values[p] -= tan * element;
                values[q] += tan * element;
                (off[q], off[p]) = (cos * (off[q] - tan * off[p]), cos * (off[p] + tan * off[q]));
                let (a, b) = (vectors[p], vectors[q]);
                (vectors[p], vectors[q]) = (cos * (a - tan * b), cos * (b + tan * a));
            }
            if off == [0.0; 3] {
                break;
            }
        }
        let mut order = [0, 1, 2];
        order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        Self {
            values: order.map(|axis| values[axis]),
            vectors: order.map(|axis| vectors[axis]),
        }
    }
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
            assert!(values[0] >= values[1] && values[1] >= values[2]);
            let full = DMat3::from_cols_array(&[xx, xy, xz, xy, yy, yz, xz, yz, zz]);
            let basis = DMat3::from_cols(vectors[0], vectors[1], vectors[2]);
            assert!((full * basis).abs_diff_eq(basis * DMat3::from_diagonal(values.into()), 1e-13));
            assert!((basis.transpose() * basis).abs_diff_eq(DMat3::IDENTITY, 1e-13));
        }
    }
}
