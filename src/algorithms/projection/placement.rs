//! Virtual cameras, placed one after another where they show the most of what has been seen least.

use std::f64::consts::TAU;
use std::ops::Range;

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
/// Placing ends when this share of the wanted sightings has been made.
const ENOUGH: f64 = 0.9;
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
    pub sights: Vec<ProjectedPoint>,
    /// The point at each pixel, with its depth from 0 to 1.
    pub shown: Image<Option<(u32, f32)>>,
}

impl Splats<'_> {
    /// Views in which nearly every point is visible `sightings` times. They depend on nothing else.
    pub fn cover(&self, sightings: usize) -> Vec<VirtualView> {
        let blocks = Blocks::new(self.points, self.pixel * SIDE as f32 / 8.0);
        let (mut lacking, mut views) = (vec![sightings; self.points.len()], Vec::new());
        let allowed = ((1.0 - ENOUGH) * (sightings * self.points.len()) as f64) as usize;
        while lacking.iter().sum::<usize>() > allowed && views.len() < MAX_VIEWS {
            // A first sighting is worth far more than a last.
            let worth = |point: usize| (lacking[point] as u64).pow(2);
            let Ok(targets) = WeightedIndex::new((0..lacking.len()).map(worth)) else {
                break;
            };
            let candidate = |index: usize| {
                let number = views.len() * CANDIDATES + index;
                let mut random = generator(0, "virtual camera", number as u64);
                let target = self.points[targets.sample(&mut random)];
                let view =
                    self.look_at(target, PITCHES[index % PITCHES.len()], &blocks, &mut random);
                let seen = view.sights.iter().map(|sight| worth(sight.point as usize));
                (seen.sum::<u64>(), view)
            };
            let candidates: Vec<_> = (0..CANDIDATES).into_par_iter().map(candidate).collect();
            let best = candidates.into_iter().max_by_key(|(gain, _)| *gain);
            let (_, view) = best.expect("there are candidates");
            for sight in &view.sights {
                let count = &mut lacking[sight.point as usize];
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
        let forward = [
            heading.cos() * pitch.cos(),
            heading.sin() * pitch.cos(),
            pitch.sin(),
        ];
        let eye = [0, 1, 2].map(|axis| f64::from(target[axis]) - DISTANCE * width * forward[axis]);
        let viewpoint = Viewpoint::level([SIDE; 2], DISTANCE * SIDE as f64, eye, heading, pitch);
        let [near, far] = [SLAB.start, SLAB.end].map(|offset| (DISTANCE + offset) * width);

        let mut sights = blocks.project(self.points, &Lens::new(viewpoint), near..far);
        let buffer = DepthBuffer::new(&viewpoint, &sights, |point| self.radii[point as usize]);
        let shown = Image::from_fn(viewpoint.size, |pixel| {
            let sight = sights[buffer.shown(pixel)?];
            Some((
                sight.point,
                (sight.place[2] - near as f32) / (far - near) as f32,
            ))
        });
        sights.retain(|sight| buffer.is_visible(sight, THICKNESS * self.pixel));
        sights.shrink_to_fit();
        VirtualView {
            viewpoint,
            sights,
            shown,
        }
    }
}
