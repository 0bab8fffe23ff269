//! Virtual cameras, placed greedily to cover the points that have been seen least.

use std::f64::consts::TAU;
use std::ops::Range;

use glam::{DVec3, Vec3};
use rand::Rng;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;

use super::{Blocks, DepthBuffer, Lens, ProjectedPoint};
use crate::cloud::{Image, Point, Viewpoint};
use crate::support::random::{Generator, generator};

/// The side of a view, in pixels.
const SIDE: usize = 192;
/// In widths of the view: how far the camera stands from its target, which keeps the scale nearly even, and the
/// depths around the target that are drawn. What is nearer is cut away, which opens rooms and crowns.
const DISTANCE: f64 = 2.0;
const SLAB: Range<f64> = -0.3..0.7;
/// In degrees. The last looks up, at ceilings.
const PITCHES: [f64; 4] = [-15.0, -30.0, -45.0, 20.0];
const CANDIDATES: usize = 8;
/// A point is visible up to this many pixels' widths behind the nearest one.
const THICKNESS: f32 = 4.0;
/// Placement ends at this share of the wanted observations.
const COVERAGE: f64 = 0.9;
const MAX_VIEWS: usize = 600;

/// Points that are drawn as squares.
#[derive(Debug)]
pub struct Splats<'a> {
    /// Their positions.
    pub points: &'a [Point],
    /// Half the side of each, in metres.
    pub radii: &'a [f32],
    /// The width of a pixel at a view's target, in metres.
    pub pixel: f32,
}

/// What a virtual camera shows.
#[derive(Debug)]
pub struct VirtualView {
    /// The camera.
    pub viewpoint: Viewpoint,
    /// The visible points.
    pub visible: Vec<ProjectedPoint>,
    /// The point at each pixel, with its depth from 0 to 1.
    pub shown: Image<Option<(u32, f32)>>,
}

impl Splats<'_> {
    /// Views in which nearly every point is visible `observations` times. They depend on nothing else.
    pub fn cover(&self, observations: usize) -> Vec<VirtualView> {
        let blocks = Blocks::new(self.points, self.pixel * SIDE as f32 / 8.0);
        let (mut missing, mut views) = (vec![observations; self.points.len()], Vec::new());
        let allowed = ((1.0 - COVERAGE) * (observations * self.points.len()) as f64) as usize;
        while missing.iter().sum::<usize>() > allowed && views.len() < MAX_VIEWS {
            // A point's first observation is worth far more than its last.
            let weight = |point: usize| (missing[point] as u64).pow(2);
            let Ok(targets) = WeightedIndex::new((0..missing.len()).map(weight)) else {
                break;
            };
            let candidate = |index: usize| {
                let number = views.len() * CANDIDATES + index;
                let mut random = generator(0, "virtual camera", number as u64);
                let target = self.points[targets.sample(&mut random)];
                let view =
                    self.look_at(target, PITCHES[index % PITCHES.len()], &blocks, &mut random);
                let gains = view.visible.iter().map(|seen| weight(seen.point as usize));
                (gains.sum::<u64>(), view)
            };
            let candidates: Vec<_> = (0..CANDIDATES).into_par_iter().map(candidate).collect();
            let best = candidates.into_iter().max_by_key(|(gain, _)| *gain);
            let (_, view) = best.expect("there are candidates");
            for seen in &view.visible {
                let count = &mut missing[seen.point as usize];
                *count = count.saturating_sub(1);
            }
            views.push(view);
        }
        views
    }

    fn look_at(
        &self,
        target: Point,
        pitch: f64,
        blocks: &Blocks,
        random: &mut Generator,
    ) -> VirtualView {
        let (heading, pitch) = (random.random_range(0.0..TAU), pitch.to_radians());
        let width = f64::from(self.pixel) * SIDE as f64;
        let ((sin, cos), (sin_pitch, cos_pitch)) = (heading.sin_cos(), pitch.sin_cos());
        let forward = DVec3::new(cos * cos_pitch, sin * cos_pitch, sin_pitch);
        let eye = (Vec3::from(target).as_dvec3() - DISTANCE * width * forward).into();
        let viewpoint = Viewpoint::level([SIDE; 2], DISTANCE * SIDE as f64, eye, heading, pitch);
        let [near, far] = [SLAB.start, SLAB.end].map(|offset| (DISTANCE + offset) * width);

        let mut visible = blocks.project(self.points, &Lens::new(viewpoint), near..far);
        let buffer = DepthBuffer::new(&viewpoint, &visible, |point| self.radii[point as usize]);
        let shown = Image::from_fn(viewpoint.size, |pixel| {
            let seen = visible[buffer.shown(pixel)?];
            let depth = (seen.in_camera[2] - near as f32) / (far - near) as f32;
            Some((seen.point, depth))
        });
        visible.retain(|seen| buffer.is_visible(seen, THICKNESS * self.pixel));
        visible.shrink_to_fit();
        VirtualView {
            viewpoint,
            visible,
            shown,
        }
    }
}
