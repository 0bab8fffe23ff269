//! Rigid transformations.

use std::fmt;

use glam::{DAffine3, DMat3, DVec3};

/// A rotation followed by a translation.
#[derive(Clone, Copy, PartialEq)]
pub struct Pose(DAffine3);

impl Pose {
    /// From the rows of the matrix `[R | t]`.
    pub fn from_rows(rows: [[f64; 4]; 3]) -> Self {
        let columns = [0, 1, 2, 3].map(|column| rows.map(|row| row[column]));
        Self(DAffine3::from_cols_array_2d(&columns))
    }

    /// A translation by `offset`.
    pub fn translation(offset: impl Into<DVec3>) -> Self {
        Self(DAffine3::from_translation(offset.into()))
    }

    /// A rotation by `angle` radians about the unit vector `axis`.
    pub fn rotation(axis: [f64; 3], angle: f64) -> Self {
        // Rodrigues' formula. `DMat3::from_axis_angle` rounds differently, which could change stored results.
        let (axis, (sin, cos)) = (DVec3::from(axis), angle.sin_cos());
        let column = |i: usize| {
            cos * DVec3::AXES[i] + sin * axis.cross(DVec3::AXES[i]) + (1.0 - cos) * axis * axis[i]
        };
        DMat3::from_cols(column(0), column(1), column(2)).into()
    }

    /// Transforms `point`.
    #[inline]
    pub fn apply<P: Into<DVec3> + From<DVec3>>(&self, point: P) -> P {
        self.0.transform_point3(point.into()).into()
    }

    /// This transformation and then `next`: the product `next · self`.
    #[must_use]
    pub fn then(&self, next: &Self) -> Self {
        Self(next.0 * self.0)
    }

    /// The inverse, which takes the rotation to be orthonormal.
    #[must_use]
    pub fn inverse(&self) -> Self {
        Self::translation(-self.0.translation).then(&self.0.matrix3.transpose().into())
    }

    /// Whether it is finite and preserves lengths, to the digits that files give.
    pub fn is_rigid(&self) -> bool {
        let round_trip = self.then(&self.inverse());
        round_trip.0.abs_diff_eq(DAffine3::IDENTITY, 1e-3)
    }
}

impl From<DMat3> for Pose {
    fn from(rotation: DMat3) -> Self {
        Self(DAffine3::from_mat3(rotation))
    }
}

/// Prints the rows of `[R | t]`. A scene's hash covers this text, so it must not follow the library's format.
impl fmt::Debug for Pose {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = [0, 1, 2].map(|row| self.0.to_cols_array_2d().map(|column| column[row]));
        write!(formatter, "Pose({rows:?})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn poses_compose_in_order_and_invert() {
        let rotation = Pose::from_rows([[0., -1., 0., 0.], [1., 0., 0., 0.], [0., 0., 1., 0.]]);
        let both = rotation.then(&Pose::translation([10.0, 0.0, 1.0]));
        assert_eq!(both.apply([1.0, 2.0, 3.0]), [8.0, 1.0, 4.0]);
        assert_eq!(both.inverse().apply([8.0, 1.0, 4.0]), [1.0, 2.0, 3.0]);
        assert!(both.is_rigid());
        assert!(!Pose::from_rows([[1.0; 4]; 3]).is_rigid());
        assert!(!Pose::translation([f64::NAN; 3]).is_rigid());
    }
}
