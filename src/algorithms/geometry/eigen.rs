//! Eigenvalues and eigenvectors of a symmetric 3 × 3 matrix, by Jacobi rotations.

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
    pub vectors: [[f64; 3]; 3],
}

impl Eigen {
    /// Decomposes a matrix.
    pub fn of([xx, yy, zz, xy, xz, yz]: Symmetric) -> Self {
        let mut values = [xx, yy, zz];
        // Each element off the diagonal is filed under the axis that it does not involve.
        let mut off = [yz, xz, xy];
        let mut vectors = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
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
                let rotate = |a: f64, b: f64| (cos * (a - tan * b), cos * (b + tan * a));
                values[p] -= tan * element;
                values[q] += tan * element;
                (off[q], off[p]) = rotate(off[q], off[p]);
                let turned = [0, 1, 2].map(|axis| rotate(vectors[p][axis], vectors[q][axis]));
                (vectors[p], vectors[q]) = (turned.map(|pair| pair.0), turned.map(|pair| pair.1));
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
    use rand::Rng;

    use super::*;
    use crate::support::random::generator;

    #[test]
    fn orthonormal_vectors_satisfy_the_definition() {
        let mut random = generator(0, "eigen test", 0);
        let dot = |a: [f64; 3], b: [f64; 3]| (0..3).map(|i| a[i] * b[i]).sum::<f64>();
        for case in 0..2000 {
            // Small whole numbers give repeated and zero eigenvalues.
            let matrix = [(); 6].map(|()| match case % 2 {
                0 => f64::from(random.random_range(-1..=1)),
                _ => random.random_range(-1.0..1.0),
            });
            let [xx, yy, zz, xy, xz, yz] = matrix;
            let Eigen { values, vectors } = Eigen::of(matrix);
            assert!(values[0] >= values[1] && values[1] >= values[2]);
            for i in 0..3 {
                for (j, row) in [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]
                    .into_iter()
                    .enumerate()
                {
                    assert!((dot(row, vectors[i]) - values[i] * vectors[i][j]).abs() < 1e-13);
                    assert!((dot(vectors[i], vectors[j]) - f64::from(i == j)).abs() < 1e-13);
                }
            }
        }
    }
}
