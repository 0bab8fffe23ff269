//! The paper's rig: four cameras that look all around, and take their pictures every 5 m.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};
use std::sync::Arc;

use glam::{DVec2, DVec3};
use rand::Rng;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::classes::{CLASSES, Kind};
use super::layout::{self, BLOCK_LENGTH, Solid};
use super::primitives::{Primitive, Ray};
use super::scanner::{HEIGHT, LANE, hit_range, shade};
use super::terrain::Terrain;
use crate::cloud::{Camera, Class, Image, LabelledImage, Photo, PhotoSource, Viewpoint, pixels_of};
use crate::support::random::generator;

const SPACING: f64 = 5.0;
const CAMERAS: usize = 4;
const SIZE: [usize; 2] = [192, 160];
/// 96° across, so that neighbouring pictures overlap.
const FOCAL: f64 = 86.0;
/// Blocks further away are lost in the haze.
const VISIBLE_BLOCKS: usize = 5;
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
pub(in crate::datasets) fn labelled_images(classes: &[String], count: usize) -> Vec<LabelledImage> {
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

    fn eye(&self, shot: usize) -> DVec3 {
        let x = ((shot / CAMERAS) as f64 + 0.5) * SPACING;
        self.terrain.lift(DVec3::new(x, LANE, HEIGHT))
    }

    fn viewpoint(&self, shot: usize) -> Viewpoint {
        let heading = FRAC_PI_4 + FRAC_PI_2 * (shot % CAMERAS) as f64;
        Viewpoint::level(SIZE, FOCAL, self.eye(shot).into(), heading, 0.0)
    }

    /// The picture of `shot`, and what each of its pixels shows.
    fn photograph(&self, shot: usize) -> (Image, Image<Option<Kind>>) {
        let (viewpoint, origin) = (self.viewpoint(shot), self.eye(shot));
        let to_world = viewpoint.cloud_to_camera.inverse();
        let directions = Image::from_fn(SIZE, |pixel| {
            let [x, y] = [0, 1].map(|axis| (pixel[axis] as f64 - viewpoint.centre[axis]) / FOCAL);
            let in_camera = DVec3::new(x, y, 1.0);
            to_world.apply(in_camera / in_camera.length()) - origin
        });

        let mut random = generator(self.seed, "street photograph", shot as u64);
        let mut nearest = Image::filled(SIZE, (f64::INFINITY, None));
        let first = ((origin.x / BLOCK_LENGTH) as usize).saturating_sub(VISIBLE_BLOCKS);
        let visible = self.blocks[first..].iter().take(2 * VISIBLE_BLOCKS + 1);
        for solid in visible.flatten() {
            let flatten = self.terrain.flattening_at(solid.primitive.centre.x);
            let [corner, size] = self.bounding_rectangle(&solid.primitive, &viewpoint);
            for pixel in pixels_of(size).map(|[x, y]| [corner[0] + x, corner[1] + y]) {
                let direction = directions[pixel];
                let range = hit_range(&flatten(Ray { origin, direction }), solid, &mut random);
                if let Some(range) = range.filter(|&range| range < nearest[pixel].0) {
                    nearest[pixel] = (range, Some(solid));
                }
            }
        }
        (
            nearest.map(|(_, solid)| solid.map_or(SKY, |solid| shade(solid.colour, &mut random))),
            nearest.map(|(_, solid)| Some(solid?.kind)),
        )
    }

    /// The top left corner and the size of a rectangle of pixels that contains `primitive`.
    fn bounding_rectangle(&self, primitive: &Primitive, viewpoint: &Viewpoint) -> [[usize; 2]; 2] {
        const MIN_DEPTH: f64 = 0.01;
        let (mut low, mut high) = (DVec3::INFINITY, DVec3::NEG_INFINITY);
        for corner in 0..8 {
            let signs = [0, 1, 2].map(|axis| if corner >> axis & 1 == 0 { -1.0 } else { 1.0 });
            let position = primitive.centre + DVec3::from(signs) * primitive.half_size;
            let in_camera = viewpoint.cloud_to_camera.apply(self.terrain.lift(position));
            (low, high) = (low.min(in_camera), high.max(in_camera));
        }
        if high.z <= MIN_DEPTH {
            return [[0; 2]; 2];
        }
        let (near, far, centre) = (low.z.max(MIN_DEPTH), high.z, DVec2::from(viewpoint.centre));
        let project = |point: DVec3, depth: f64| FOCAL * point.truncate() / depth + centre;
        let to_pixel = |point: DVec2| [0, 1].map(|axis| (point[axis] as usize).min(SIZE[axis]));
        let [left, top] = to_pixel(project(low, near).min(project(low, far)) - 1.0);
        let [right, bottom] = to_pixel(project(high, near).max(project(high, far)) + 2.0);
        [[left, top], [right - left, bottom - top]]
    }
}
