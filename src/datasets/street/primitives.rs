//! The geometric primitives of which the street is built, and their intersection with rays.

use glam::{DMat3, DVec3};

/// A half line, whose direction has unit length.
pub(super) struct Ray {
    pub origin: DVec3,
    pub direction: DVec3,
}

/// How a primitive fills its axis-aligned bounding box.
#[derive(Debug, Clone, Copy)]
pub(super) enum Form {
    Cuboid,
    /// Upright.
    Cylinder,
    Ellipsoid,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Primitive {
    pub form: Form,
    pub centre: DVec3,
    pub half_size: DVec3,
}

impl Primitive {
    pub fn new(form: Form, centre: impl Into<DVec3>, half_size: impl Into<DVec3>) -> Self {
        Self {
            form,
            centre: centre.into(),
            half_size: half_size.into(),
        }
    }

    /// The distances at which `ray` enters and leaves the primitive, if it does so ahead of its origin.
    pub fn intersect(&self, ray: &Ray) -> Option<(f64, f64)> {
        // In these coordinates the primitive has unit size and lies at the origin.
        let start = (ray.origin - self.centre) / self.half_size;
        let step = ray.direction / self.half_size;
        let terms = DMat3::from_rows(step * step, start * step, start * start);
        let (x, y, z) = (terms.x_axis, terms.y_axis, terms.z_axis);
        let overlap = |a: (f64, f64), b: (f64, f64)| (a.0.max(b.0), a.1.min(b.1));
        let (enter, leave) = match self.form {
            Form::Cuboid => overlap(overlap(inside(x)?, inside(y)?), inside(z)?),
            Form::Cylinder => overlap(inside(x + y)?, inside(z)?),
            Form::Ellipsoid => inside(x + y + z)?,
        };
        (0.0 < enter && enter <= leave).then_some((enter, leave))
    }

    /// Whether its bounding box touches the plane through `point` with this `normal`.
    pub fn may_touch_plane(&self, point: DVec3, normal: DVec3) -> bool {
        (self.centre.dot(normal) - point.dot(normal)).abs() <= self.half_size.dot(normal.abs())
    }
}

/// The range of t in which a t² + 2 b t + c ≤ 1, given (a, b, c): where a line is inside a slab, a disc or a sphere.
fn inside(coefficients: DVec3) -> Option<(f64, f64)> {
    let [a, b, c] = (coefficients - DVec3::Z).to_array();
    if a == 0.0 {
        return (c <= 0.0).then_some((f64::NEG_INFINITY, f64::INFINITY));
    }
    let discriminant = b * b - a * c;
    let root = (discriminant >= 0.0).then(|| discriminant.sqrt())?;
    Some(((-b - root) / a, (-b + root) / a))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rays_intersect_each_form_where_they_should() {
        let intersect = |form, y, z| {
            let (origin, direction) = (DVec3::new(0.0, y, z), DVec3::X);
            let primitive = Primitive::new(form, [8.0, 0.0, 0.0], [2.0, 1.0, 4.0]);
            primitive.intersect(&Ray { origin, direction })
        };
        for form in [Form::Cuboid, Form::Cylinder, Form::Ellipsoid] {
            assert_eq!(intersect(form, 0.0, 0.0), Some((6.0, 10.0)));
            assert_eq!(intersect(form, 0.0, 4.1), None);
        }
        assert_eq!(intersect(Form::Cuboid, 0.9, 3.9), Some((6.0, 10.0)));
        assert!(intersect(Form::Cylinder, 0.9, 3.9).unwrap().0 > 7.0);
        assert_eq!(intersect(Form::Ellipsoid, 0.9, 3.9), None);
    }
}
