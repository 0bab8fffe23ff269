//! The paper's rig: four cameras that look all around, and take their pictures every 5 m.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};
use std::sync::Arc;

use rand::Rng;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::layout::{self, BLOCK_LENGTH, Solid};
use super::scanner::{HEIGHT, LANE, shade, stop};
use super::shapes::{Ray, Shape, Vector};
use super::terrain::Terrain;
use super::{CLASSES, Kind};
use crate::cloud::LabelledImage;
use crate::cloud::{Camera, Class, Image, Photo, PhotoSource, Viewpoint, pixels_of};
use crate::support::random::generator;

const SPACING: f64 = 5.0;
const CAMERAS: usize = 4;
const SIZE: [usize; 2] = [192, 160];
/// 96° across, so that neighbouring pictures overlap.
const FOCAL: f64 = 86.0;
/// Blocks further away are lost in the haze.
const BLOCKS_IN_SIGHT: usize = 5;
const SKY: [u8; 3] = [170, 200, 235];
/// The streets of the training images have seeds from here on, which `scene_seed` cannot reach.
const TRAINING_SEEDS: u64 = 1 << 32;

/// A street that can be photographed.
pub(super) struct Street {
    pub seed: u64,
    pub blocks: Vec<Vec<Solid>>,
    pub terrain: Terrain,
}

/// The cameras of a drive along `street`, for a cloud with this `origin`. Their pictures are drawn on demand.
pub(super) fn cameras(street: Street, origin: [f64; 3]) -> Vec<Camera> {
    let street = Arc::new(street);
    let camera = |shot: usize| {
        let (viewpoint, subject) = (street.viewpoint(shot), Arc::clone(&street));
        let photo = Photo {
            hash: xxh3_128(format!("{:?}", (street.seed, street.blocks.len(), shot)).as_bytes()),
            source: PhotoSource::Drawn(Arc::new(move || subject.photograph(shot).0)),
        };
        Camera { photo, viewpoint }.in_cloud_at(origin)
    };
    (0..street.shots()).map(camera).collect()
}

/// One picture from each of `count` streets that no scene can be, with masks of those `classes` that streets have.
pub(in crate::datasets) fn annotated_images(
    classes: &[String],
    count: usize,
) -> Vec<LabelledImage> {
    let class_of =
        CLASSES.map(|name| Some(classes.iter().position(|class| class == name)? as Class));
    let annotate = |index: usize| {
        let seed = TRAINING_SEEDS + index as u64;
        let mut random = generator(seed, "street", 0);
        let street = Street {
            seed,
            blocks: (0..3).map(|block| layout::block(seed, block)).collect(),
            terrain: Terrain::new(&mut random),
        };
        let (image, kinds) = street.photograph(random.random_range(0..street.shots()));
        LabelledImage {
            image,
            mask: kinds.map(|kind| class_of[kind? as usize]),
        }
    };
    (0..count).into_par_iter().map(annotate).collect()
}

impl Street {
    fn shots(&self) -> usize {
        CAMERAS * (self.blocks.len() as f64 * BLOCK_LENGTH / SPACING) as usize
    }

    fn eye(&self, shot: usize) -> Vector {
        self.terrain
            .lift([((shot / CAMERAS) as f64 + 0.5) * SPACING, LANE, HEIGHT])
    }

    fn viewpoint(&self, shot: usize) -> Viewpoint {
        let heading = FRAC_PI_4 + FRAC_PI_2 * (shot % CAMERAS) as f64;
        Viewpoint::level(SIZE, FOCAL, self.eye(shot), heading, 0.0)
    }

    /// The picture of `shot`, and what each of its pixels shows.
    fn photograph(&self, shot: usize) -> (Image, Image<Option<Kind>>) {
        let (viewpoint, from) = (self.viewpoint(shot), self.eye(shot));
        let to_world = viewpoint.cloud_to_camera.inverse();
        let directions = Image::from_fn(SIZE, |pixel| {
            let [x, y] = [0, 1].map(|axis| (pixel[axis] as f64 - viewpoint.centre[axis]) / FOCAL);
            let through =
                to_world.apply([x, y, 1.0].map(|part| part / (x * x + y * y + 1.0).sqrt()));
            [0, 1, 2].map(|axis| through[axis] - from[axis])
        });

        let mut random = generator(self.seed, "street photograph", shot as u64);
        let mut nearest = Image::filled(SIZE, (f64::INFINITY, None));
        let first = ((from[0] / BLOCK_LENGTH) as usize).saturating_sub(BLOCKS_IN_SIGHT);
        for solid in self.blocks[first..]
            .iter()
            .take(2 * BLOCKS_IN_SIGHT + 1)
            .flatten()
        {
            let flatten = self.terrain.flattening_at(solid.shape.centre);
            let [corner, sides] = self.frame(&solid.shape, &viewpoint);
            for pixel in pixels_of(sides).map(|[x, y]| [corner[0] + x, corner[1] + y]) {
                let ray = flatten(Ray {
                    from,
                    direction: directions[pixel],
                });
                if let Some(range) =
                    stop(&ray, solid, &mut random).filter(|&range| range < nearest[pixel].0)
                {
                    nearest[pixel] = (range, Some(solid));
                }
            }
        }
        (
            nearest.map(|(_, solid)| solid.map_or(SKY, |solid| shade(solid.colour, &mut random))),
            nearest.map(|(_, solid)| Some(solid?.kind)),
        )
    }

    /// The top left corner and the sides of a rectangle outside which `shape` cannot show.
    fn frame(&self, shape: &Shape, viewpoint: &Viewpoint) -> [[usize; 2]; 2] {
        const NEAREST: f64 = 0.01;
        let corners = (0..8).map(|corner: usize| {
            let side = |axis: usize| if corner >> axis & 1 == 0 { -1.0 } else { 1.0 };
            let position =
                [0, 1, 2].map(|axis| shape.centre[axis] + side(axis) * shape.half_size[axis]);
            viewpoint.cloud_to_camera.apply(self.terrain.lift(position))
        });
        let [lows, highs] = [f64::min, f64::max].map(|pick| {
            [0, 1, 2].map(|axis| {
                corners
                    .clone()
                    .map(|corner| corner[axis])
                    .fold(f64::NAN, pick)
            })
        });
        if highs[2] <= NEAREST {
            return [[0; 2]; 2];
        }
        let depths = [lows[2].max(NEAREST), highs[2]];
        let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
            let [near, far] = depths.map(|depth| {
                [lows[axis], highs[axis]].map(|at| FOCAL * at / depth + viewpoint.centre[axis])
            });
            [near[0].min(far[0]) - 1.0, near[1].max(far[1]) + 2.0]
                .map(|at| (at as usize).min(SIZE[axis]))
        });
        [[left, top], [right - left, bottom - top]]
    }
}
