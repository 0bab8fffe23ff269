//! A k-d tree whose shape depends on the positions of the points and not on their order.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use crate::cloud::Point;
use crate::support::collections::inverse;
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
        let mut entries = entries(points)?;
        arrange(&mut entries);
        Ok(Self::of(&entries))
    }

    /// Takes `points` in their own order, which is far quicker for a few queries. A search may read them all.
    pub(crate) fn unsorted(points: &[Point]) -> Result<Self, GeometryError> {
        Ok(Self::of(&entries(points)?))
    }

    fn of(entries: &[Entry]) -> Self {
        let mut levels: Vec<Vec<Bounds>> = vec![entries.par_chunks(LANES).map(bounds).collect()];
        while let Some(below) = levels.last().filter(|level| level.len() > 1) {
            let parent = |pair: &[Bounds]| pair[0].union(pair[pair.len() - 1]);
            levels.push(below.chunks(2).map(parent).collect());
        }
        Self {
            order: entries.par_iter().map(|entry| entry.1).collect(),
            leaves: entries.par_chunks(LANES).map(leaf).collect(),
            levels,
        }
    }

    /// The index in the input of the point at each rank.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// The rank of each point of the input.
    pub fn ranks(&self) -> Vec<u32> {
        inverse(&self.order)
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

fn entries(points: &[Point]) -> Result<Vec<Entry>, GeometryError> {
    if points.len() > MAX_POINTS {
        return Err(GeometryError::TooManyPoints(points.len()));
    }
    let points = points.par_iter().copied().with_min_len(SERIAL_POINTS);
    match points
        .clone()
        .position_first(|point| !Vec3::from(point).is_finite())
    {
        Some(index) => Err(GeometryError::NotFinite(index)),
        None => Ok(points.zip(0..MAX_POINTS as u32).collect()),
    }
}

/// Halves `entries` along their longest side, down to single points.
fn arrange(entries: &mut [Entry]) {
    if entries.len() < 2 {
        return;
    }
    let axis = bounds(entries).longest_axis();
    let middle = entries.len().next_power_of_two() / 2;
    let is_halved = match entries.len() {
        2 => halve::<2>(entries, axis),
        4 => halve::<4>(entries, axis),
        8 => halve::<8>(entries, axis),
        16 => halve::<16>(entries, axis),
        32 => halve::<32>(entries, axis),
        64 => halve::<64>(entries, axis),
        _ => false,
    };
    if !is_halved {
        entries.select_nth_unstable_by(middle, |a, b| match (a.0[axis], b.0[axis]) {
            (one, other) if one == other => break_tie(a, b, axis),
            (one, other) => select_unpredictable(one < other, Ordering::Less, Ordering::Greater),
        });
    }
    let (low, high) = entries.split_at_mut(middle);
    if middle < SERIAL_POINTS {
        arrange(low);
        arrange(high);
    } else {
        rayon::join(|| arrange(low), || arrange(high));
    }
}

/// Halves `N` entries by counting the lower ones, which has no branch to mispredict, unless a tie spans the middle.
fn halve<const N: usize>(entries: &mut [Entry], axis: usize) -> bool {
    let before: [Entry; N] = std::array::from_fn(|at| entries[at]);
    let (along, mut ranks) = (before.map(|entry| entry.0[axis]), [0_u32; N]);
    for other in along {
        for (rank, own) in ranks.iter_mut().zip(along) {
            *rank += u32::from(other < own);
        }
    }
    let is_low = ranks.map(|rank| rank < N as u32 / 2);
    if is_low.iter().filter(|&&is_low| is_low).count() != N / 2 {
        return false;
    }
    let (mut low, mut high) = (0, N / 2);
    for (entry, is_low) in before.into_iter().zip(is_low) {
        entries[select_unpredictable(is_low, low, high)] = entry;
        (low, high) = (low + usize::from(is_low), high + usize::from(!is_low));
    }
    true
}

#[inline(never)]
fn break_tie(a: &Entry, b: &Entry, axis: usize) -> Ordering {
    let along = |axis: usize| a.0[axis].total_cmp(&b.0[axis]);
    along(axis)
        .then_with(|| along(0).then(along(1)).then(along(2)))
        // Only repeated points are left, and their order could follow their classes: shuffle them.
        .then_with(|| mix(a.1.into()).cmp(&mix(b.1.into())))
}

fn bounds(entries: &[Entry]) -> Bounds {
    Bounds::of(entries.iter().map(|entry| entry.0))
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
    pub(super) const EMPTY: Self = Self {
        low: Vec3::INFINITY,
        high: Vec3::NEG_INFINITY,
    };

    pub(super) fn of(points: impl Iterator<Item = Point>) -> Self {
        let empty = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        let (low, high) =
            (points.map(Vec3A::from)).fold(empty, |(low, high), p| (low.min(p), high.max(p)));
        Self {
            low: low.into(),
            high: high.into(),
        }
    }

    /// The lowest and the highest.
    #[inline(always)]
    pub(super) fn corners(self) -> [Point; 2] {
        [self.low.into(), self.high.into()]
    }

    pub(super) fn union(self, other: Self) -> Self {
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

    /// Likewise, it never exceeds the squared distance from a point inside `other`.
    #[inline(always)]
    pub(super) fn squared_gap(&self, other: &Self) -> f32 {
        (self.low - other.high)
            .max(other.low - self.high)
            .max(Vec3::ZERO)
            .length_squared()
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

/// The same as [`Bounds::squared_distance`] for [`LANES`] boxes, given their lowest and their highest corners.
#[inline(always)]
pub(super) fn squared_distances_to_boxes([low, high]: &[Leaf; 2], query: Point) -> [f32; LANES] {
    let mut nearest: Leaf = [[0.0; LANES]; 3];
    for axis in 0..3 {
        for lane in 0..LANES {
            // Unlike `f32::max`, each of these is one instruction.
            let (at, low, high) = (query[axis], low[axis][lane], high[axis][lane]);
            let above = if at > low { at } else { low };
            nearest[axis][lane] = if above < high { above } else { high };
        }
    }
    squared_distances(nearest.each_ref(), query)
}
