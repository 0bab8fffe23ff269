//! A profile scanner on a vehicle: two spinning mirrors, yawed to either side and tilted, as mapping vans have.

use std::f64::consts::TAU;

use glam::DVec3;
use rand::Rng;
use rand_distr::{Exp1, StandardNormal};
use rayon::prelude::*;

use super::classes::Kind;
use super::layout::{BLOCK_LENGTH, Solid};
use super::primitives::Ray;
use crate::support::random::{Generator, generator};

pub(super) const HEIGHT: f64 = 2.4;
pub(super) const LANE: f64 = -1.2;
const YAW: f64 = 0.5;
const TILT: f64 = 0.35;
const RANGE: f64 = 40.0;
/// Standard deviations: of the range in metres, and of each colour channel.
const RANGE_NOISE: f64 = 0.012;
const COLOUR_NOISE: f64 = 8.0;
/// Profiles per metre, divided by rays per profile. It spaces points evenly at about 5 m.
const PROFILES_TO_RAYS: f64 = 1.0 / 30.0;

pub(super) struct Hit {
    pub position: DVec3,
    pub colour: [u8; 3],
    pub kind: Kind,
}

/// Drives past all `blocks`, casts about `rays` rays, and returns what they hit in the order of scanning.
pub(super) fn scan(blocks: &[Vec<Solid>], rays: f64, seed: u64) -> Vec<Hit> {
    let length = blocks.len() as f64 * BLOCK_LENGTH;
    let rays_per_profile = (rays / length / PROFILES_TO_RAYS).sqrt().ceil();
    let profiles = (rays / rays_per_profile).ceil() as usize;
    let scan_profile = |index: usize| {
        let x = length * (index as f64 + 0.5) / profiles as f64;
        let block_at = |x: f64| ((x / BLOCK_LENGTH) as usize).min(blocks.len() - 1);
        let nearby = &blocks[block_at(x - RANGE)..=block_at(x + RANGE)];
        let yaw = if index.is_multiple_of(2) { YAW } else { -YAW };
        let random = generator(seed, "street scan", index as u64);
        profile(
            nearby,
            DVec3::new(x, LANE, HEIGHT),
            yaw,
            rays_per_profile,
            random,
        )
    };
    let hits = (0..profiles).into_par_iter().flat_map_iter(scan_profile);
    hits.collect()
}

/// One revolution of a mirror, whose rays lie in one plane.
fn profile(
    blocks: &[Vec<Solid>],
    origin: DVec3,
    yaw: f64,
    rays: f64,
    mut random: Generator,
) -> Vec<Hit> {
    let (sin_yaw, cos_yaw) = yaw.sin_cos();
    let (sin_tilt, cos_tilt) = TILT.sin_cos();
    let normal = DVec3::new(cos_yaw * cos_tilt, sin_yaw * cos_tilt, sin_tilt);
    let across = DVec3::new(-sin_yaw, cos_yaw, 0.0);
    let up = DVec3::new(-cos_yaw * sin_tilt, -sin_yaw * sin_tilt, cos_tilt);
    let is_in_plane = |solid: &&Solid| solid.primitive.may_touch_plane(origin, normal);
    let solids: Vec<_> = blocks.iter().flatten().filter(is_in_plane).collect();
    let phase: f64 = random.random();
    let cast_ray = |step: u32| {
        let (sin, cos) = (TAU * (f64::from(step) + phase) / rays).sin_cos();
        let direction = cos * across + sin * up;
        cast(&Ray { origin, direction }, &solids, &mut random)
    };
    (0..rays as u32).filter_map(cast_ray).collect()
}

/// The nearest solid stops the ray.
fn cast(ray: &Ray, solids: &[&Solid], random: &mut Generator) -> Option<Hit> {
    let hits = solids.iter().filter_map(|solid| {
        let range = hit_range(ray, solid, random)?;
        (range <= RANGE).then_some((range, solid))
    });
    let (range, solid) = hits.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let range = range + RANGE_NOISE * random.sample::<f64, _>(StandardNormal);
    Some(Hit {
        position: ray.origin + range * ray.direction,
        colour: shade(solid.colour, random),
        kind: solid.kind,
    })
}

/// The range at which `solid` stops `ray`. Foliage does so at a random depth, or lets it through.
pub(super) fn hit_range(ray: &Ray, solid: &Solid, random: &mut Generator) -> Option<f64> {
    let (enter, leave) = solid.primitive.intersect(ray)?;
    let range = enter + solid.free_path * random.sample::<f64, _>(Exp1);
    (range <= leave).then_some(range)
}

/// `colour` as a sensor records it.
pub(super) fn shade(colour: [u8; 3], random: &mut Generator) -> [u8; 3] {
    let light = random.random_range(0.8..1.1);
    colour.map(|channel| {
        (light * f64::from(channel) + COLOUR_NOISE * random.sample::<f64, _>(StandardNormal)) as u8
    })
}

#[cfg(test)]
mod tests {
    use super::super::primitives::{Form, Primitive};
    use super::*;

    fn wall((y, kind): (f64, Kind)) -> Solid {
        Solid {
            primitive: Primitive::new(Form::Cuboid, [10.0, LANE + y, HEIGHT], [100.0, 0.5, 1.0]),
            kind,
            colour: [100; 3],
            free_path: 0.0,
        }
    }

    #[test]
    fn near_things_hide_far_ones_and_get_more_and_noisy_points() {
        let walls = [(4.5, Kind::Car), (8.5, Kind::Bush), (-12.5, Kind::Tree)];
        let hits = scan(&[walls.map(wall).to_vec()], 50_000.0, 0);
        let depths = |kind| -> Vec<f64> {
            let of_kind = hits.iter().filter(|hit| hit.kind == kind);
            of_kind.map(|hit| hit.position.y - LANE).collect()
        };
        let (near, hidden, far) = (depths(Kind::Car), depths(Kind::Bush), depths(Kind::Tree));
        assert!(hidden.is_empty());
        assert!((2.7..3.3).contains(&(near.len() as f64 / far.len() as f64)));
        let squares: f64 = near.iter().map(|depth| (depth - 4.0).powi(2)).sum();
        let noise = (squares / near.len() as f64).sqrt();
        assert!((0.5 * RANGE_NOISE..RANGE_NOISE).contains(&noise), "{noise}");
    }
}
