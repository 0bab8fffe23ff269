//! Region growing over the neighbours of a [`Surface`]. Each variant uses only the `chosen` points.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::clusters::components;
use super::fit::{abs_dot, offset};
use super::{Fit, Groups, Surface, distance};
use crate::support::collections::par_sort;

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
        let flatness =
            |point: u32| u64::from(self.patch(point).curvature.to_bits()) << 32 | u64::from(point);
        // A plane cannot cross a gap, so each thread has its own connected points and writes only their flags.
        let flags = || Vec::from_iter(self.points().iter().map(|_| AtomicBool::new(false)));
        let (is_free, is_tried, min_cos) = (flags(), flags(), min_cosine(angle));
        let planes_in = |points: Vec<u32>| {
            points
                .iter()
                .for_each(|&point| is_free[point as usize].store(true, Relaxed));
            let mut seeds = Vec::from_iter(points.into_iter().map(flatness));
            par_sort(&mut seeds);
            let mut planes = Groups::new();
            for seed in seeds.into_iter().map(|key| key as u32) {
                if is_tried[seed as usize].load(Relaxed) {
                    continue;
                }
                let members = self.grow_plane(seed, &is_free, |plane, from, to| {
                    abs_dot(plane.normal, self.patch(to).normal) >= min_cos
                        && plane.distance_to_plane(self.position(to)) <= tolerance
                        && self.is_within(from, to, gap)
                });
                // The points of a plane that is too small may join another, but would only seed the same one again.
                for &member in &members {
                    is_tried[member as usize].store(true, Relaxed);
                    is_free[member as usize].store(members.len() < min_size, Relaxed);
                }
                if members.len() >= min_size {
                    planes.push(members);
                }
            }
            planes
        };
        let mut connected = self.grow(chosen, gap, |_, _| true);
        connected.retain(|points| points.len() >= min_size);
        let connected = connected.into_par_iter().with_max_len(1);
        let mut planes: Groups = connected.flat_map_iter(planes_in).collect();
        planes.sort_by_cached_key(|members| flatness(members[0]));
        planes
    }

    /// Whether two points are at most `gap` apart.
    pub fn is_within(&self, a: u32, b: u32, gap: f32) -> bool {
        distance(self.position(a), self.position(b)) <= gap
    }

    fn grow_plane(
        &self,
        seed: u32,
        is_free: &[AtomicBool],
        joins: impl Fn(&Fit, u32, u32) -> bool,
    ) -> Vec<u32> {
        let mut plane = Fit {
            centroid: self.position(seed),
            normal: self.patch(seed).normal,
            ..Fit::default()
        };
        let (mut members, mut next, mut refit_at) = (vec![seed], 0, FIRST_REFIT);
        is_free[seed as usize].store(false, Relaxed);
        while let Some(&from) = members.get(next) {
            for &to in self.neighbours(from) {
                if is_free[to as usize].load(Relaxed) && joins(&plane, from, to) {
                    is_free[to as usize].store(false, Relaxed);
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
