//! A smooth height field through scattered points: a plane plus multilevel B-splines.

use std::collections::HashMap;

use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::algorithms::geometry::Fit;
use crate::cloud::Point;

/// Iterations towards the least-squares fit of a level. Stopping early keeps it smooth where there are no points.
const SWEEPS: usize = 24;
/// Added to the weight of each control point, so that a few points cannot bend the surface.
const DAMPING: f32 = 1.0;

pub struct Spline {
    centroid: Vec3,
    /// The upward normal of the plane.
    normal: Vec3,
    levels: Vec<Lattice>,
}

/// The control points of one level. Only those near a point exist, so the extent of a scene costs nothing.
struct Lattice {
    spacing: f32,
    index_of: HashMap<[i64; 2], usize>,
    values: Vec<f32>,
}

impl Spline {
    /// Fits `points`, with control points `spacing` apart on the first of the `levels`, and half as far on each next one.
    pub fn fit(points: &[Point], spacing: f32, levels: i32) -> Self {
        let plane = Fit::of(points.iter().copied());
        let normal = Vec3::from(plane.normal) * plane.normal[2].signum();
        let mut spline = Self {
            centroid: plane.centroid.into(),
            // Points along one line leave the plane undefined.
            normal: if normal.z > 0.5 { normal } else { Vec3::Z },
            levels: Vec::new(),
        };
        let mut residuals: Vec<_> = points.iter().map(|&p| spline.residual(p)).collect();
        for level in 0..levels {
            let lattice = Lattice::fit(points, &mut residuals, spacing / 2_f32.powi(level));
            spline.levels.push(lattice);
        }
        spline
    }

    pub fn height(&self, at: Vec2) -> f32 {
        let plane = self.centroid.z - self.normal.xy().dot(at - self.centroid.xy()) / self.normal.z;
        plane
            + self
                .levels
                .iter()
                .map(|level| level.height(at))
                .sum::<f32>()
    }

    /// How far `point` is above the surface.
    pub fn residual(&self, [x, y, z]: Point) -> f32 {
        z - self.height(Vec2::new(x, y))
    }

    /// By central differences over `run`.
    pub fn gradient(&self, at: Vec2, run: f32) -> Vec2 {
        let rise =
            |axis: Vec2| self.height(at + run / 2.0 * axis) - self.height(at - run / 2.0 * axis);
        Vec2::from(Vec2::AXES.map(rise)) / run
    }
}

impl Lattice {
    /// Fits the `residuals` at `points`, and subtracts the result from them.
    fn fit(points: &[Point], residuals: &mut [f32], spacing: f32) -> Self {
        let mut index_of = HashMap::new();
        let stencil = |&[x, y, _]: &Point| {
            basis(Vec2::new(x, y) / spacing).map(|(node, weight)| {
                let next = index_of.len();
                (*index_of.entry(node).or_insert(next), weight)
            })
        };
        let stencils: Vec<_> = points.iter().map(stencil).collect();
        let mut totals = vec![DAMPING; index_of.len()];
        for &(node, weight) in stencils.as_flattened() {
            totals[node] += weight;
        }
        let mut values = vec![0.0; totals.len()];
        for _ in 0..SWEEPS {
            let mut changes = vec![0.0; totals.len()];
            for (stencil, residual) in stencils.iter().zip(&*residuals) {
                for &(node, weight) in stencil {
                    changes[node] += weight * residual / totals[node];
                }
            }
            for (stencil, residual) in stencils.iter().zip(&mut *residuals) {
                *residual -= stencil
                    .iter()
                    .map(|&(node, weight)| weight * changes[node])
                    .sum::<f32>();
            }
            values
                .iter_mut()
                .zip(changes)
                .for_each(|(value, change)| *value += change);
        }
        Self {
            spacing,
            index_of,
            values,
        }
    }

    fn height(&self, at: Vec2) -> f32 {
        let term = |(node, weight)| Some(weight * self.values[*self.index_of.get(&node)?]);
        basis(at / self.spacing).into_iter().filter_map(term).sum()
    }
}

/// The 4 × 4 control points around `at`, which is in units of their spacing, with their cubic B-spline weights.
fn basis(at: Vec2) -> [([i64; 2], f32); 16] {
    let cubic = |t: f32| {
        let inner = |t: f32| (3.0 * t - 6.0) * t * t + 4.0;
        [(1.0 - t).powi(3), inner(t), inner(1.0 - t), t.powi(3)].map(|weight| weight / 6.0)
    };
    let [along_x, along_y] = (at - at.floor()).to_array().map(cubic);
    let [x, y] = at.floor().to_array().map(|cell| i64::from(cell as i32));
    std::array::from_fn(|node| {
        let (i, j) = (node / 4, node % 4);
        ([x + i as i64, y + j as i64], along_x[i] * along_y[j])
    })
}
