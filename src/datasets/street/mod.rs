//! The simulated street, with the six classes of Ponciano et al. 2021.

mod classes;
mod layout;
mod primitives;
mod rig;
mod scanner;

mod terrain;

use rand::Rng;
pub(super) use rig::labelled_images;

use self::classes::CLASSES;
use self::rig::Street;
use self::terrain::Terrain;
use super::{DatasetError, Scene};
use crate::cloud::{Class, Cloud};
use crate::config;
use crate::support::random::generator;

config! {
    /// The keys of the simulated street.
    pub struct StreetConfig {
        /// Points in the simulated street
        points: usize = 60_000, key("scene_points"), range(2_000..=50_000_000);
        /// Seed of the simulated street's layout
        seed: usize = 0, key("scene_seed"), range(0..=u32::MAX as usize);
    }
}

/// A larger street is longer, not denser. One with too few points for `MIN_BLOCKS` is sparser.
const POINTS_PER_BLOCK: usize = 30_000;
const MIN_BLOCKS: usize = 2;

/// A street of exactly `points` points.
pub(super) fn simulate(name: &str, points: usize, seed: u64) -> Result<Scene, DatasetError> {
    let count = (points / POINTS_PER_BLOCK).max(MIN_BLOCKS) as u64;
    let blocks = Vec::from_iter((0..count).map(|index| layout::block(seed, index)));

    // Rays into the sky return nothing, so a sparse first pass tells how many to cast.
    let mut rays = points as f64 / 8.0;
    let mut hits = scanner::scan(&blocks, rays, seed);
    while hits.len() < points {
        rays *= 1.02 * points as f64 / hits.len() as f64;
        hits = scanner::scan(&blocks, rays, seed);
    }

    // The surplus hits are dropped uniformly at random, like lost returns.
    let mut random = generator(seed, "street", 0);
    let (mut wanted, mut left) = (points, hits.len());
    hits.retain(|_| {
        let keep = random.random_range(0..left) < wanted;
        (wanted, left) = (wanted - usize::from(keep), left - 1);
        keep
    });

    let terrain = Terrain::new(&mut random);
    let coordinates: Vec<_> = hits
        .iter()
        .map(|hit| terrain.lift(hit.position).into())
        .collect();
    let mut cloud = Cloud {
        colours: Some(hits.iter().map(|hit| hit.colour).collect()),
        ..Cloud::from_coordinates(&coordinates)
    };
    let street = Street {
        seed,
        blocks,
        terrain,
    };
    cloud.cameras = rig::cameras(street, cloud.origin);
    let truth = hits.iter().map(|hit| Some(hit.kind as Class)).collect();
    Scene::new(name, cloud, &CLASSES, truth)
}

#[cfg(test)]
mod tests {
    use super::classes::Kind;
    use super::*;

    #[test]
    fn every_seed_gives_its_own_street_of_the_right_size_with_every_class() {
        let streets: Vec<_> = (0..8)
            .map(|seed| simulate("street", 10_000, seed).unwrap())
            .collect();
        for street in &streets {
            assert_eq!(street.cloud().points.len(), 10_000);
            assert_eq!(street.classes(), CLASSES);
            let sizes = street.class_sizes();
            assert!(sizes.iter().all(|&size| size > 15), "{sizes:?}");
        }
        assert_ne!(streets[0].class_sizes(), streets[1].class_sizes());
        assert_eq!(streets[0], simulate("street", 10_000, 0).unwrap());
    }

    #[test]
    fn the_ground_slopes() {
        let street = simulate("street", 10_000, 0).unwrap();
        let points = street.cloud().points.iter().zip(street.truth());
        let road = points.filter(|&(point, &class)| {
            class == Some(Kind::Ground as Class) && point[1].abs() < 2.0
        });
        let heights: Vec<_> = road.map(|(point, _)| point[2]).collect();
        assert!(heights[heights.len() - 1] - heights[0] > 0.5);
    }
}
