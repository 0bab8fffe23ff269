//! Region growing over the neighbours of a [`Surface`]. Each variant uses only the `chosen` points.

use rayon::prelude::*;

use super::clusters::components;
use super::fit::{abs_dot, offset};
use super::{Fit, Groups, Surface, distance};

/// A plane is first fitted again when it has this many points, and then whenever it has doubled.
const FIRST_REFIT: usize = 24;

impl Surface {
    /// Regions in which neighbours' normals differ by at most `angle` degrees.
    pub fn smooth_regions(&self, chosen: &[u32], gap: f32, angle: f32) -> Groups {
        self.grow(chosen, gap, self.normals_within(angle))
    }

    /// Regions in which neighbours' `colours` are at most `contrast` apart.
    pub fn colour_regions(
        &self,
        chosen: &[u32],
        gap: f32,
        colours: &[[f32; 3]],
        contrast: f32,
    ) -> Groups {
        self.grow(chosen, gap, |a, b| {
            distance(colours[a as usize], colours[b as usize]) <= contrast
        })
    }

    /// Smooth regions that each stay within one cube of the given side.
    pub fn supervoxels(&self, chosen: &[u32], gap: f32, angle: f32, side: f32) -> Groups {
        let cube = |point| self.position(point).map(|x| (x / side).floor());
        let is_smooth = self.normals_within(angle);
        self.grow(chosen, gap, |a, b| cube(a) == cube(b) && is_smooth(a, b))
    }

    /// Chains in which each step keeps within `angle` degrees of the axes at both of its ends.
    pub fn lines(&self, chosen: &[u32], gap: f32, angle: f32) -> Groups {
        let min_cos = min_cosine(angle);
        self.grow(chosen, gap, |a, b| {
            let (from, to) = (self.position(a), self.position(b));
            let follows = |end| {
                abs_dot(self.patch(end).axis, offset(from, to)) >= min_cos * distance(from, to)
            };
            follows(a) && follows(b)
        })
    }

    /// Planes of at least `min_size` points, grown from the flattest points first.
    ///
    /// A point joins if it is within `tolerance` of the plane and its normal is within `angle` degrees of the plane's.
    pub fn planes(
        &self,
        chosen: &[u32],
        gap: f32,
        angle: f32,
        tolerance: f32,
        min_size: usize,
    ) -> Groups {
        let flatness = |&point: &u32| (self.patch(point).curvature.to_bits(), point);
        let mut seeds: Vec<_> = chosen.par_iter().map(flatness).collect();
        seeds.par_sort_unstable();
        let mut is_free = vec![false; self.points().len()];
        for &point in chosen {
            is_free[point as usize] = true;
        }
        let mut may_seed = is_free.clone();
        let (min_cos, mut planes) = (min_cosine(angle), Groups::new());
        for (_, seed) in seeds {
            if !may_seed[seed as usize] {
                continue;
            }
            let members = self.grow_plane(seed, &mut is_free, |plane, from, to| {
                abs_dot(plane.normal, self.patch(to).normal) >= min_cos
                    && plane.distance_to_plane(self.position(to)) <= tolerance
                    && self.is_within(from, to, gap)
            });
            // The points of a plane that is too small may join another, but would only seed the same one again.
            for &member in &members {
                may_seed[member as usize] = false;
                is_free[member as usize] = members.len() < min_size;
            }
            if members.len() >= min_size {
                planes.push(members);
            }
        }
        planes
    }

    /// Whether two points are at most `gap` apart.
    pub fn is_within(&self, a: u32, b: u32, gap: f32) -> bool {
        distance(self.position(a), self.position(b)) <= gap
    }

    fn grow_plane(
        &self,
        seed: u32,
        is_free: &mut [bool],
        joins: impl Fn(&Fit, u32, u32) -> bool,
    ) -> Vec<u32> {
        let mut plane = Fit {
            centroid: self.position(seed),
            normal: self.patch(seed).normal,
            ..Fit::default()
        };
        let (mut members, mut next, mut refit_at) = (vec![seed], 0, FIRST_REFIT);
        is_free[seed as usize] = false;
        while let Some(&from) = members.get(next) {
            for &to in self.neighbours(from) {
                if is_free[to as usize] && joins(&plane, from, to) {
                    is_free[to as usize] = false;
                    members.push(to);
                }
            }
            if members.len() >= refit_at {
                plane = Fit::of(members.iter().map(|&member| self.position(member)));
                refit_at *= 2;
            }
            next += 1;
        }
        members
    }

    fn normals_within(&self, angle: f32) -> impl Fn(u32, u32) -> bool + Sync {
        let min_cos = min_cosine(angle);
        move |a, b| abs_dot(self.patch(a).normal, self.patch(b).normal) >= min_cos
    }

    fn grow(&self, chosen: &[u32], gap: f32, connects: impl Fn(u32, u32) -> bool + Sync) -> Groups {
        let neighbours = |point| self.neighbours(point);
        let is_edge = |a, b| self.is_within(a, b, gap) && connects(a, b);
        components(self.points().len(), chosen, neighbours, is_edge)
    }
}

fn min_cosine(angle: f32) -> f32 {
    angle.min(90.0).to_radians().cos()
}
