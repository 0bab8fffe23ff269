//! A k-d tree whose shape depends on the positions of the points and not on their order.

use glam::Vec3;
use rayon::prelude::*;

use crate::cloud::Point;
use crate::support::random::mix;
use crate::support::simd::LANES;

/// Differences of ranks must fit an `i32`.
const MAX_POINTS: usize = i32::MAX as usize;
/// Fewer points than this are not worth another thread.
const SERIAL_POINTS: usize = 4096;

/// Why points cannot be searched.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GeometryError {
    /// The point with this index has a NaN or an infinity.
    #[error("point {0} has a coordinate that is not a finite number")]
    NotFinite(usize),
    /// The cloud has this many points.
    #[error("{0} points are more than the {MAX_POINTS} that a neighbour search can hold")]
    TooManyPoints(usize),
}

/// The x, y and z of consecutive ranks.
pub(super) type Leaf = [[f32; LANES]; 3];

/// An index of points for exact neighbour search.
///
/// A point's index in the tree is its *rank*. Every aligned run of 2^i ranks is one cell of the tree, so work in the
/// order of ranks stays in the cache, divides well among threads, and learns nothing from the order of the input.
#[derive(Debug, Clone)]
pub struct KdTree {
    order: Vec<u32>,
    pub(super) leaves: Vec<Leaf>,
    /// `levels[l][i]` holds the leaves from `i << l` up to `(i + 1) << l`.
    pub(super) levels: Vec<Vec<Bounds>>,
}

impl KdTree {
    /// Indexes `points`.
    pub fn new(points: &[Point]) -> Result<Self, GeometryError> {
        if points.len() > MAX_POINTS {
            return Err(GeometryError::TooManyPoints(points.len()));
        }
        if let Some(index) = points.iter().position(|p| !p.iter().all(|c| c.is_finite())) {
            return Err(GeometryError::NotFinite(index));
        }
        let mut entries: Vec<Entry> = points.iter().copied().zip(0..).collect();
        arrange(&mut entries);

        let mut levels: Vec<Vec<Bounds>> =
            vec![entries.par_chunks(LANES).map(Bounds::of).collect()];
        while let Some(below) = levels.last().filter(|level| level.len() > 1) {
            let parent = |pair: &[Bounds]| pair[0].union(pair[pair.len() - 1]);
            levels.push(below.chunks(2).map(parent).collect());
        }
        Ok(Self {
            order: entries.iter().map(|entry| entry.1).collect(),
            leaves: entries.par_chunks(LANES).map(leaf).collect(),
            levels,
        })
    }

    /// The index in the input of the point at each rank.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// The rank of each point of the input.
    pub fn ranks(&self) -> Vec<u32> {
        let mut ranks = vec![0; self.order.len()];
        for (rank, &point) in (0..).zip(&self.order) {
            ranks[point as usize] = rank;
        }
        ranks
    }

    /// The position of the point at `rank`.
    #[inline(always)]
    pub fn point(&self, rank: usize) -> Point {
        let [x, y, z] = &self.leaves[rank / LANES];
        [x[rank % LANES], y[rank % LANES], z[rank % LANES]]
    }
}

/// Puts one value for each rank back into the order of the input, given [`KdTree::order`].
pub(crate) fn in_input_order<T: Copy>(order: &[u32], by_rank: &[T]) -> Vec<T> {
    let mut by_point = by_rank.to_vec();
    for (&index, &value) in order.iter().zip(by_rank) {
        by_point[index as usize] = value;
    }
    by_point
}

/// A point and its index in the input.
type Entry = (Point, u32);

/// Halves `entries` along their longest side, down to single points.
fn arrange(entries: &mut [Entry]) {
    if entries.len() < 2 {
        return;
    }
    let axis = Bounds::of(entries).longest_axis();
    let middle = entries.len().next_power_of_two() / 2;
    entries.select_nth_unstable_by(middle, |a, b| {
        let along = |axis: usize| a.0[axis].total_cmp(&b.0[axis]);
        along(axis)
            .then_with(|| along(0).then(along(1)).then(along(2)))
            // Only repeated points are left, and their order could follow their classes: shuffle them.
            .then_with(|| mix(a.1.into()).cmp(&mix(b.1.into())))
    });
    let (low, high) = entries.split_at_mut(middle);
    if middle < SERIAL_POINTS {
        arrange(low);
        arrange(high);
    } else {
        rayon::join(|| arrange(low), || arrange(high));
    }
}

fn leaf(entries: &[Entry]) -> Leaf {
    let coordinate =
        |axis: usize, lane: usize| entries.get(lane).map_or(0.0, |entry| entry.0[axis]);
    [0, 1, 2].map(|axis| std::array::from_fn(|lane| coordinate(axis, lane)))
}

/// An axis-aligned bounding box.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bounds {
    low: Vec3,
    high: Vec3,
}

impl Bounds {
    fn of(entries: &[Entry]) -> Self {
        let points = entries.iter().map(|entry| Vec3::from(entry.0));
        let empty = (Vec3::INFINITY, Vec3::NEG_INFINITY);
        let (low, high) = points.fold(empty, |(low, high), p| (low.min(p), high.max(p)));
        Self { low, high }
    }

    fn union(self, other: Self) -> Self {
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        Self { low, high }
    }

    /// The first of equally long ones.
    fn longest_axis(&self) -> usize {
        (self.high - self.low).max_position()
    }

    /// Rounded like the distance to a point, so it never exceeds the distance to a point inside.
    #[inline(always)]
    pub(super) fn squared_distance(&self, to: Point) -> f32 {
        let to = Vec3::from(to);
        to.max(self.low).min(self.high).distance_squared(to)
    }
}

/// The squared distance from `query` of each of [`LANES`] points, given their x, y and z.
#[inline(always)]
pub(super) fn squared_distances([xs, ys, zs]: [&[f32; LANES]; 3], query: Point) -> [f32; LANES] {
    let mut distances = [0.0; LANES];
    for lane in 0..LANES {
        distances[lane] = Vec3::new(xs[lane], ys[lane], zs[lane]).distance_squared(query.into());
    }
    distances
}
