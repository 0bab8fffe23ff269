//! The solids of which the street is built, and where a ray passes through them.

pub(super) type Vector = [f64; 3];

/// A half line, whose direction has unit length.
pub(super) struct Ray {
    pub from: Vector,
    pub direction: Vector,
}

/// How a solid fills its axis-aligned bounding box.
#[derive(Debug, Clone, Copy)]
pub(super) enum Form {
    Cuboid,
    /// Upright.
    Cylinder,
    Ellipsoid,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    pub form: Form,
    pub centre: Vector,
    pub half_size: Vector,
}

impl Shape {
    /// The distances at which `ray` enters and leaves the solid, if it does so ahead of its start.
    pub fn crossing(&self, ray: &Ray) -> Option<(f64, f64)> {
        // In these coordinates the solid is a unit one at the origin.
        let from: Vector =
            std::array::from_fn(|axis| (ray.from[axis] - self.centre[axis]) / self.half_size[axis]);
        let step: Vector = std::array::from_fn(|axis| ray.direction[axis] / self.half_size[axis]);
        let within =
            |axes: std::ops::Range<usize>| within_unit_ball(&from[axes.clone()], &step[axes]);
        let overlap = |a: (f64, f64), b: (f64, f64)| (a.0.max(b.0), a.1.min(b.1));
        let (enter, leave) = match self.form {
            Form::Cuboid => overlap(overlap(within(0..1)?, within(1..2)?), within(2..3)?),
            Form::Cylinder => overlap(within(0..2)?, within(2..3)?),
            Form::Ellipsoid => within(0..3)?,
        };
        (0.0 < enter && enter <= leave).then_some((enter, leave))
    }

    /// Whether its bounding box touches the plane through `point` with this `normal`.
    pub fn may_touch_plane(&self, point: Vector, normal: Vector) -> bool {
        (dot(&self.centre, &normal) - dot(&point, &normal)).abs()
            <= dot(&self.half_size, &normal.map(f64::abs))
    }
}

/// The stretch of a line that lies in the unit ball of its dimension: an interval, a disc or a sphere.
fn within_unit_ball(from: &[f64], step: &[f64]) -> Option<(f64, f64)> {
    let (a, half_b, c) = (dot(step, step), dot(from, step), dot(from, from) - 1.0);
    if a == 0.0 {
        return (c <= 0.0).then_some((f64::NEG_INFINITY, f64::INFINITY));
    }
    let discriminant = half_b * half_b - a * c;
    (discriminant >= 0.0).then(|| {
        (
            (-half_b - discriminant.sqrt()) / a,
            (-half_b + discriminant.sqrt()) / a,
        )
    })
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rays_cross_each_form_where_they_should() {
        let crossing = |form, y, z| {
            let shape = Shape {
                form,
                centre: [8.0, 0.0, 0.0],
                half_size: [2.0, 1.0, 4.0],
            };
            shape.crossing(&Ray {
                from: [0.0, y, z],
                direction: [1.0, 0.0, 0.0],
            })
        };
        for form in [Form::Cuboid, Form::Cylinder, Form::Ellipsoid] {
            assert_eq!(crossing(form, 0.0, 0.0), Some((6.0, 10.0)));
            assert_eq!(crossing(form, 0.0, 4.1), None);
        }
        assert_eq!(crossing(Form::Cuboid, 0.9, 3.9), Some((6.0, 10.0)));
        assert!(crossing(Form::Cylinder, 0.9, 3.9).unwrap().0 > 7.0);
        assert_eq!(crossing(Form::Ellipsoid, 0.9, 3.9), None);
    }
}
