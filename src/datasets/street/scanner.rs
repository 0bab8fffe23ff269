//! A profile scanner on a vehicle: two spinning mirrors, turned to either side and tilted, as mapping vans have.

use std::f64::consts::TAU;

use rand::Rng;
use rand_distr::{Exp1, StandardNormal};
use rayon::prelude::*;

use super::Kind;
use super::layout::{BLOCK_LENGTH, Solid};
use super::shapes::{Ray, Vector};
use crate::support::random::{Generator, generator};

pub(super) const HEIGHT: f64 = 2.4;
pub(super) const LANE: f64 = -1.2;
const YAW: f64 = 0.5;
const TILT: f64 = 0.35;
const RANGE: f64 = 40.0;
/// Standard deviations: of the range in metres, and of each colour channel.
const RANGE_NOISE: f64 = 0.012;
const COLOUR_NOISE: f64 = 8.0;
/// Turns of a mirror for each metre, over rays in each turn. It spaces points evenly at about 5 m.
const TURNS_TO_RAYS: f64 = 1.0 / 30.0;

pub(super) struct Hit {
    pub position: Vector,
    pub colour: [u8; 3],
    pub kind: Kind,
}

/// Drives past all `blocks`, casts about `rays` rays, and returns what they hit in the order of scanning.
pub(super) fn scan(blocks: &[Vec<Solid>], rays: f64, seed: u64) -> Vec<Hit> {
    let length = blocks.len() as f64 * BLOCK_LENGTH;
    let rays_a_turn = (rays / length / TURNS_TO_RAYS).sqrt().ceil();
    let turns = (rays / rays_a_turn).ceil() as usize;
    let scan_turn = |turn: usize| {
        let x = length * (turn as f64 + 0.5) / turns as f64;
        let block_at = |x: f64| ((x / BLOCK_LENGTH) as usize).min(blocks.len() - 1);
        let nearby = &blocks[block_at(x - RANGE)..=block_at(x + RANGE)];
        let yaw = if turn.is_multiple_of(2) { YAW } else { -YAW };
        profile(
            nearby,
            [x, LANE, HEIGHT],
            yaw,
            rays_a_turn,
            generator(seed, "street scan", turn as u64),
        )
    };
    (0..turns)
        .into_par_iter()
        .flat_map_iter(scan_turn)
        .collect()
}

/// One turn of a mirror, whose rays lie in one plane.
fn profile(
    blocks: &[Vec<Solid>],
    from: Vector,
    yaw: f64,
    rays: f64,
    mut random: Generator,
) -> Vec<Hit> {
    let normal = [yaw.cos() * TILT.cos(), yaw.sin() * TILT.cos(), TILT.sin()];
    let across = [-yaw.sin(), yaw.cos(), 0.0];
    let up = [-yaw.cos() * TILT.sin(), -yaw.sin() * TILT.sin(), TILT.cos()];
    let solids: Vec<_> = blocks
        .iter()
        .flatten()
        .filter(|solid| solid.shape.may_touch_plane(from, normal))
        .collect();
    let phase: f64 = random.random();
    let cast_ray = |step: u32| {
        let (sin, cos) = (TAU * (f64::from(step) + phase) / rays).sin_cos();
        let direction = std::array::from_fn(|axis| cos * across[axis] + sin * up[axis]);
        cast(&Ray { from, direction }, &solids, &mut random)
    };
    (0..rays as u32).filter_map(cast_ray).collect()
}

/// The nearest solid stops the ray.
fn cast(ray: &Ray, solids: &[&Solid], random: &mut Generator) -> Option<Hit> {
    let stops = solids.iter().filter_map(|solid| {
        let range = stop(ray, solid, random)?;
        (range <= RANGE).then_some((range, solid))
    });
    let (range, solid) = stops.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let range = range + RANGE_NOISE * random.sample::<f64, _>(StandardNormal);
    Some(Hit {
        position: std::array::from_fn(|axis| ray.from[axis] + range * ray.direction[axis]),
        colour: shade(solid.colour, random),
        kind: solid.kind,
    })
}

/// The range at which `solid` stops `ray`. Foliage does so at a random depth, or lets it through.
pub(super) fn stop(ray: &Ray, solid: &Solid, random: &mut Generator) -> Option<f64> {
    let (enter, leave) = solid.shape.crossing(ray)?;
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
    use super::super::shapes::{Form, Shape};
    use super::*;

    fn wall(y: f64, kind: Kind) -> Solid {
        let shape = Shape {
            form: Form::Cuboid,
            centre: [10.0, LANE + y, HEIGHT],
            half_size: [100.0, 0.5, 1.0],
        };
        Solid {
            shape,
            kind,
            colour: [100; 3],
            free_path: 0.0,
        }
    }

    #[test]
    fn near_things_hide_far_ones_and_get_more_and_noisy_points() {
        let hits = scan(
            &[vec![
                wall(4.5, Kind::Car),
                wall(8.5, Kind::Bush),
                wall(-12.5, Kind::Tree),
            ]],
            50_000.0,
            0,
        );
        let depths = |kind| -> Vec<f64> {
            hits.iter()
                .filter(|hit| hit.kind == kind)
                .map(|hit| hit.position[1] - LANE)
                .collect()
        };
        let (near, hidden, far) = (depths(Kind::Car), depths(Kind::Bush), depths(Kind::Tree));
        assert!(hidden.is_empty());
        assert!((2.7..3.3).contains(&(near.len() as f64 / far.len() as f64)));
        let spread = (near.iter().map(|depth| (depth - 4.0).powi(2)).sum::<f64>()
            / near.len() as f64)
            .sqrt();
        assert!(
            (0.5 * RANGE_NOISE..RANGE_NOISE).contains(&spread),
            "{spread}"
        );
    }
}
