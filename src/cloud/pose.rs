//! Rigid motions.

use std::array::from_fn;

/// A rotation followed by a translation, as the three rows of the matrix `[R | t]`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pose(pub [[f64; 4]; 3]);

impl Pose {
    /// The motion that only shifts by `offset`.
    pub fn translation([x, y, z]: [f64; 3]) -> Self {
        Self([[1.0, 0.0, 0.0, x], [0.0, 1.0, 0.0, y], [0.0, 0.0, 1.0, z]])
    }

    /// The turn by `angle` radians about the unit vector `axis` (Rodrigues' formula).
    pub fn rotation(axis @ [x, y, z]: [f64; 3], angle: f64) -> Self {
        let (sin, cos) = angle.sin_cos();
        let fixed = [
            [cos, -sin * z, sin * y],
            [sin * z, cos, -sin * x],
            [-sin * y, sin * x, cos],
        ];
        Self(from_fn(|row| {
            let [a, b, c] =
                from_fn(|column| fixed[row][column] + (1.0 - cos) * axis[row] * axis[column]);
            [a, b, c, 0.0]
        }))
    }

    /// Where `point` goes.
    pub fn apply(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        self.0.map(|[a, b, c, shift]| a * x + b * y + c * z + shift)
    }

    /// This motion and then `next`: the product `next · self`.
    #[must_use]
    pub fn then(&self, next: &Self) -> Self {
        Self(next.0.map(|row| {
            let mut product = from_fn(|column| (0..3).map(|k| row[k] * self.0[k][column]).sum());
            product[3] += row[3];
            product
        }))
    }

    /// The motion that undoes this one.
    #[must_use]
    pub fn inverse(&self) -> Self {
        let [a, b, c] = self.0;
        let turn_back = Self(from_fn(|axis| [a[axis], b[axis], c[axis], 0.0]));
        Self::translation([-a[3], -b[3], -c[3]]).then(&turn_back)
    }

    /// Whether it is finite and keeps lengths, to the digits that files give.
    pub fn is_rigid(&self) -> bool {
        let (there_and_back, rest) = (self.then(&self.inverse()), Self::translation([0.0; 3]));
        let mut pairs = (there_and_back.0.as_flattened().iter()).zip(rest.0.as_flattened());
        pairs.all(|(found, wanted)| (found - wanted).abs() < 1e-3)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn motions_compose_in_order_and_can_be_undone() {
        let turn = Pose([[0., -1., 0., 0.], [1., 0., 0., 0.], [0., 0., 1., 0.]]);
        let both = turn.then(&Pose::translation([10.0, 0.0, 1.0]));
        assert_eq!(both.apply([1.0, 2.0, 3.0]), [8.0, 1.0, 4.0]);
        assert_eq!(both.inverse().apply([8.0, 1.0, 4.0]), [1.0, 2.0, 3.0]);
        assert!(both.is_rigid());
        assert!(!Pose([[1.0; 4]; 3]).is_rigid());
        assert!(!Pose::translation([f64::NAN; 3]).is_rigid());
    }
}
