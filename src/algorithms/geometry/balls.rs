//! The ball query of PointNet++ (Qi et al., 2017): the neighbourhood that is a network's input for a point.

use rand::RngCore;
use rayon::prelude::*;

use super::Cells;
use super::kd_tree::squared_distances;
use crate::cloud::Point;
use crate::support::random::{generator, mix};
use crate::support::simd::{LANES, at_most, vectorised};

/// How many points a ball holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BallSize {
    /// The most, from 1 to [`BallSize::MAX_POINTS`].
    pub points: usize,
    /// Whether a ball with fewer is filled up with its first point, as in PointNet++.
    pub is_padded: bool,
}

impl BallSize {
    /// What the networks take unless told otherwise.
    pub const DEFAULT: Self = Self {
        points: 32,
        is_padded: false,
    };
    /// A position in a ball must fit into a byte.
    pub const MAX_POINTS: usize = 128;
}

/// For each point of a cloud, a random sample of the points within a radius of it.
#[derive(Debug, PartialEq)]
pub struct Balls {
    points: Vec<Point>,
    capacity: usize,
    members: Vec<u32>,
    sizes: Vec<u8>,
}

impl Balls {
    /// [`Balls::of_size`] with the default size.
    pub fn sample(points: &[Point], radius: f32, seed: u64) -> Self {
        Self::of_size(points, radius, BallSize::DEFAULT, seed)
    }

    /// Takes the first hits of each ball as PointNet++ does, but in an order shuffled by `seed`, so that the order of
    /// the file has no effect.
    pub fn of_size(points: &[Point], radius: f32, limit: BallSize, seed: u64) -> Self {
        let capacity = limit.points;
        let cells = Cells::new(points, radius);
        let shuffle = generator(seed, "balls", 0).next_u64();
        let mut members = vec![0; capacity * points.len()];
        let mut sizes = vec![0; points.len()];

        let mut by_cell: Vec<_> = (0..cells.count())
            .map(|cell| Vec::with_capacity(cells.members(cell).len()))
            .collect();
        for (point, ball) in members.chunks_mut(capacity).zip(&mut sizes).enumerate() {
            by_cell[cells.cell_of(point)].push(ball);
        }
        by_cell
            .into_par_iter()
            .enumerate()
            .for_each(|(cell, balls)| {
                let nearby = cells.around(cell).flat_map(|other| cells.members(other));
                let candidates = Candidates::shuffled(nearby.copied(), points, shuffle);
                balls
                    .into_par_iter()
                    .zip(cells.members(cell))
                    .with_min_len(1024)
                    .for_each(|((ball, size), &centre)| {
                        *size = vectorised(
                            #[inline(always)]
                            || first_hits(&candidates, points[centre as usize], radius, ball),
                        ) as u8;
                        if limit.is_padded {
                            let first = ball[0];
                            ball[usize::from(*size)..].fill(first);
                            *size = capacity as u8;
                        }
                    });
            });
        Self {
            points: points.to_vec(),
            capacity,
            members,
            sizes,
        }
    }

    /// The cloud.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// The points in the ball around `centre`. There is at least one.
    pub fn members(&self, centre: usize) -> &[u32] {
        &self.members[centre * self.capacity..][..usize::from(self.sizes[centre])]
    }

    /// The most points in a ball.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The members of all balls, [`Balls::capacity`] entries for each. Entries past a ball's size mean nothing.
    pub fn table(&self) -> &[u32] {
        &self.members
    }
}

/// The points that can be in the balls of one cell, padded to whole lanes with points that are in none.
struct Candidates {
    indices: Vec<u32>,
    axes: [Vec<f32>; 3],
}

impl Candidates {
    fn shuffled(nearby: impl Iterator<Item = u32>, points: &[Point], shuffle: u64) -> Self {
        let rank = |point: u32| mix(shuffle ^ u64::from(point)) << 32 | u64::from(point);
        let mut ranked: Vec<u64> = nearby.map(rank).collect();
        ranked.sort_unstable();
        let indices: Vec<u32> = ranked.iter().map(|&rank| rank as u32).collect();
        let axes = [0, 1, 2].map(|axis| {
            let coordinate = |&point: &u32| points[point as usize][axis];
            let mut values: Vec<f32> = indices.iter().map(coordinate).collect();
            values.resize(indices.len().next_multiple_of(LANES), f32::INFINITY);
            values
        });
        Self { indices, axes }
    }
}

/// Fills `ball` with the first candidates within `radius` of `centre`, and returns their number.
#[inline(always)]
fn first_hits(candidates: &Candidates, centre: Point, radius: f32, ball: &mut [u32]) -> usize {
    let axes = candidates.axes.each_ref();
    let [xs, ys, zs] = axes.map(|axis| axis.as_chunks::<LANES>().0);
    let mut size = 0;
    for (chunk, indices) in candidates.indices.chunks(LANES).enumerate() {
        let distances = squared_distances([&xs[chunk], &ys[chunk], &zs[chunk]], centre);
        let mut hits = at_most(&distances, radius * radius);
        while hits != 0 {
            ball[size] = indices[hits.trailing_zeros() as usize];
            size += 1;
            if size == ball.len() {
                return size;
            }
            hits &= hits - 1;
        }
    }
    size
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::algorithms::geometry::tests::{squared_distance, uniform_points};

    #[test]
    fn a_ball_is_full_or_holds_all_that_brute_force_finds() {
        let points = uniform_points(1, 1500, 3.0);
        let balls = Balls::sample(&points, 1.1, 0);
        let mut full = 0;
        for (centre, &at) in points.iter().enumerate() {
            let is_inside =
                |&point: &u32| squared_distance(points[point as usize], at) <= 1.1 * 1.1;
            let inside: BTreeSet<u32> = (0..1500).filter(is_inside).collect();
            let kept: BTreeSet<u32> = balls.members(centre).iter().copied().collect();
            assert!(kept.is_subset(&inside));
            assert_eq!(kept.len(), inside.len().min(32));
            assert_eq!(kept.len(), balls.members(centre).len());
            full += usize::from(kept.len() == 32);
        }
        assert!(100 < full && full < 1400, "both kinds must occur");
    }

    #[test]
    fn a_larger_ball_extends_a_smaller_one_and_padding_repeats_the_first_point() {
        let points = uniform_points(1, 1500, 3.0);
        let of = |size, is_padded| {
            Balls::of_size(
                &points,
                1.1,
                BallSize {
                    points: size,
                    is_padded,
                },
                0,
            )
        };
        let (small, large, padded) = (of(8, false), of(128, false), of(128, true));
        for centre in 0..points.len() {
            let members = large.members(centre);
            assert_eq!(small.members(centre), &members[..members.len().min(8)]);
            let mut expected = members.to_vec();
            expected.resize(128, members[0]);
            assert_eq!(padded.members(centre), expected);
        }
    }

    #[test]
    fn the_sample_follows_the_seed_and_not_the_file() {
        let points = vec![[1.0, 2.0, 3.0]; 1000];
        let sample = |seed| Balls::sample(&points, 1.0, seed);
        let taken = (0..50).flat_map(|seed| sample(seed).members(0).to_vec());
        let early = taken.filter(|&point| point < 500).count();
        assert!((700..900).contains(&early), "{early} of 1600");
        assert_eq!(sample(7), sample(7));
    }

    #[test]
    fn extreme_clouds_have_balls() {
        assert!(Balls::sample(&[], 1.0, 0).table().is_empty());
        let far_apart = Balls::sample(&[[f32::MAX; 3], [f32::MIN; 3]], 0.001, 0);
        assert_eq!([far_apart.members(0), far_apart.members(1)], [[0], [1]]);
    }
}
