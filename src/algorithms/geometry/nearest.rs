//! The exact k nearest neighbours of every point of a [`KdTree`].
//!
//! Consecutive ranks lie close together, so one point's k-th distance predicts the next one's. A search gathers
//! everything within the predicted radius and sorts it once, which is much cheaper than keeping a heap. It tries
//! a wider radius if it found too few. The points of one leaf share a list of the leaves around it, so most searches do
//! not walk the tree.

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use rayon::prelude::*;

use super::kd_tree::{KdTree, squared_distances};
use super::vicinity::Vicinity;
use crate::cloud::Point;
use crate::support::simd::{
    FEW, LANES, at_most, compress, first_lanes, lanes_of, sort_few, vectorised,
};

/// Consecutive ranks that one thread searches in a row.
const CHUNK: usize = 1024;
/// The radii that are tried before an unbounded search.
const ATTEMPTS: usize = 3;
/// Insertion sort is quadratic in the size of a bucket, so fuller buckets go to the standard sort.
const MAX_BUCKET: u32 = 24;

/// One of the nearest points to a query.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbour {
    /// Its index in the tree: see [`KdTree::order`] and [`KdTree::point`].
    pub rank: u32,
    /// Its squared distance from the query.
    pub squared_distance: f32,
}

impl KdTree {
    /// Calls `visit` with the `k` nearest neighbours of every point, nearest first and starting with the point
    /// itself, and with the point's own item of `by_rank`. A cloud of fewer than `k` points gives all that it has.
    ///
    /// The lists are not kept, so memory does not grow with `k`. Each thread gets its working space from `scratch`.
    pub fn for_each_neighbourhood<T: Send, S>(
        &self,
        k: usize,
        by_rank: impl IndexedParallelIterator<Item = T>,
        scratch: impl Fn() -> S + Sync + Send,
        visit: impl Fn(&mut S, &[Neighbour], T) + Sync + Send,
    ) {
        let count = self.order().len();
        let k = k.min(count);
        by_rank.zip(0..count).with_min_len(CHUNK).for_each_init(
            || (Search::new(self, k), scratch()),
            |(search, scratch), (item, rank)| {
                if k > 0 {
                    vectorised(
                        #[inline(always)]
                        || search.find(rank),
                    );
                }
                visit(scratch, &search.neighbours, item);
            },
        );
    }

    /// The ranks of the `K` nearest neighbours of each rank, nearest first. In a smaller cloud the point itself fills the list.
    pub fn nearest<const K: usize>(&self) -> Vec<[u32; K]> {
        let mut lists = vec![[0; K]; self.order().len()];
        self.for_each_neighbourhood(
            K,
            lists.par_iter_mut(),
            || (),
            |(), found, list| {
                *list = std::array::from_fn(|at| found.get(at).unwrap_or(&found[0]).rank);
            },
        );
        lists
    }
}

/// Orders candidates by distance, then by how far their rank is from the query's. The second part lets a search
/// skip cells full of repeated points, and links such points in a chain rather than all to the same few.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
struct Key(u64);

impl Key {
    #[inline(always)]
    fn new(squared_distance: f32, rank_offset: i32) -> Self {
        let zigzag = ((rank_offset << 1) ^ (rank_offset >> 31)) as u32;
        Self(u64::from(squared_distance.to_bits()) << 32 | u64::from(zigzag))
    }

    #[inline(always)]
    fn squared_distance(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }

    #[inline(always)]
    fn rank_offset(self) -> i32 {
        (self.0 as u32 >> 1) as i32 ^ -((self.0 & 1) as i32)
    }
}

struct Search<'a> {
    tree: &'a KdTree,
    k: usize,
    /// How many times as many points as it needs a search aims for. The fewer they are, the more their distance varies.
    margin: f32,
    vicinity: Vicinity,
    query: Point,
    rank: i32,
    /// No candidate beyond this is needed.
    limit: Key,
    /// The first `found` are in use. The rest is room for at least one leaf.
    candidates: Vec<Key>,
    found: usize,
    /// Cells still to visit, as level and index.
    cells: Vec<(usize, usize)>,
    buckets: Vec<u32>,
    unsorted: Vec<Key>,
    neighbours: Vec<Neighbour>,
}

impl<'a> Search<'a> {
    fn new(tree: &'a KdTree, k: usize) -> Self {
        let capacity = 3 * k + 2 * LANES;
        Self {
            tree,
            k,
            margin: 1.1 + 2.0 / (k as f32).sqrt(),
            vicinity: Vicinity::default(),
            query: [0.0; 3],
            rank: 0,
            limit: Key::default(),
            candidates: vec![Key::default(); capacity],
            found: 0,
            cells: Vec::new(),
            buckets: vec![0; 3 * k],
            unsorted: vec![Key::default(); capacity],
            neighbours: Vec::new(),
        }
    }

    #[inline(always)]
    fn find(&mut self, rank: usize) {
        (self.query, self.rank) = (self.tree.point(rank), rank as i32);
        let farthest = self.neighbours.last();
        let previous = farthest.map_or(f32::INFINITY, |last| last.squared_distance);
        let mut squared_radius = previous * self.margin;
        for attempt in 0..=ATTEMPTS {
            if attempt == ATTEMPTS {
                squared_radius = f32::INFINITY;
            }
            if !self.gather_nearby(squared_radius) {
                self.gather(squared_radius);
            }
            if self.found >= self.k {
                break;
            }
            squared_radius *= (self.margin * self.k as f32 / self.found as f32).min(4.0);
        }
        self.sort();
        self.neighbours.clear();
        self.neighbours
            .extend(self.candidates[..self.k].iter().map(|key| Neighbour {
                rank: (rank as i32 + key.rank_offset()) as u32,
                squared_distance: key.squared_distance(),
            }));
    }

    /// Searches the leaves around the query's own. It gives up where they, or their points, are too many.
    #[inline(always)]
    fn gather_nearby(&mut self, squared_radius: f32) -> bool {
        (self.limit, self.found) = (Key::new(squared_radius, i32::MIN), 0);
        let groups = self
            .vicinity
            .cover(self.tree, self.rank as usize / LANES, squared_radius);
        for group in 0..groups {
            for lane in lanes_of(self.vicinity.within(group, self.query, squared_radius)) {
                self.add_candidates(self.vicinity.leaves[group * LANES + lane]);
                if self.is_full() {
                    return false;
                }
            }
        }
        groups > 0
    }

    /// Climbs from the query's own leaf to the root, searching the other half at each level.
    #[inline(always)]
    fn gather(&mut self, squared_radius: f32) {
        (self.limit, self.found) = (Key::new(squared_radius, i32::MIN), 0);
        let own_leaf = self.rank as usize / LANES;
        self.scan(own_leaf);
        for level in 0..self.tree.levels.len() - 1 {
            let mut next = Some((level, (own_leaf >> level) ^ 1));
            while let Some((level, cell)) = next {
                next = self.enter(level, cell).or_else(|| self.cells.pop());
            }
        }
    }

    /// Scans a leaf, or returns the nearer half of a larger cell and leaves the other for later.
    #[inline(always)]
    fn enter(&mut self, level: usize, cell: usize) -> Option<(usize, usize)> {
        if self.min_key(level, cell) > self.limit {
            return None;
        }
        let Some(below) = level.checked_sub(1) else {
            self.scan(cell);
            return None;
        };
        // The order only matters once the limit has begun to shrink.
        let shrinking =
            self.limit.rank_offset() != i32::MIN || self.limit.squared_distance() == f32::INFINITY;
        let swap = shrinking && self.min_key(below, 2 * cell + 1) < self.min_key(below, 2 * cell);
        let nearer = 2 * cell + usize::from(swap);
        self.cells.push((below, nearer ^ 1));
        Some((below, nearer))
    }

    /// No point of the cell, which is not the query's own, has a lower key.
    #[inline(always)]
    fn min_key(&self, level: usize, cell: usize) -> Key {
        let Some(bounds) = self.tree.levels[level].get(cell) else {
            return Key(u64::MAX);
        };
        let (first, end) = ((cell << level) * LANES, ((cell + 1) << level) * LANES);
        let closest_rank = (self.rank as usize).max(first).min(end - 1);
        let offset = closest_rank as i32 - self.rank;
        Key::new(bounds.squared_distance(self.query), offset)
    }

    #[inline(always)]
    fn add_candidates(&mut self, leaf: usize) {
        let distances = squared_distances(self.tree.leaves[leaf].each_ref(), self.query);
        let occupied = first_lanes(self.tree.order().len() - leaf * LANES);
        let hits = at_most(&distances, self.limit.squared_distance()) & occupied;
        let first_offset = (leaf * LANES) as i32 - self.rank;
        let mut keys = [0; LANES];
        for lane in 0..LANES {
            keys[lane] = Key::new(distances[lane], first_offset + lane as i32).0;
        }
        self.found += compress(
            &keys,
            hits,
            cast_slice_mut(&mut self.candidates[self.found..]),
        );
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.found + LANES > self.candidates.len()
    }

    #[inline(always)]
    fn scan(&mut self, leaf: usize) {
        self.add_candidates(leaf);
        if self.is_full() {
            let candidates = &mut self.candidates[..self.found];
            self.limit = *candidates.select_nth_unstable(self.k - 1).1;
            self.found = self.k;
        }
    }

    /// Puts the `k` nearest candidates first, in order. Squared distances on a surface are spread evenly, so a
    /// counting sort leaves little for an insertion sort to do.
    #[inline(always)]
    fn sort(&mut self) {
        if self.found <= FEW {
            return sort_few(cast_slice_mut(&mut self.candidates[..self.found]));
        }
        std::mem::swap(&mut self.candidates, &mut self.unsorted);
        let candidates = &self.unsorted[..self.found];
        let sorted = &mut self.candidates[..self.found];
        let buckets = self.buckets.as_mut_slice();
        let last = buckets.len() as u32 - 1;
        let scale = last as f32 / self.limit.squared_distance();
        let bucket = |key: Key| ((key.squared_distance() * scale) as u32).min(last) as usize;

        buckets.fill(0);
        for &key in candidates {
            buckets[bucket(key)] += 1;
        }
        let fullest = buckets.iter().fold(0, |max, &count| count.max(max));
        if !scale.is_normal() || fullest > MAX_BUCKET {
            sorted.copy_from_slice(candidates);
            return sorted.sort_unstable();
        }
        let mut total = 0;
        for start in buckets.iter_mut() {
            total += std::mem::replace(start, total);
        }
        for &key in candidates {
            let slot = &mut buckets[bucket(key)];
            sorted[*slot as usize] = key;
            *slot += 1;
        }
        for end in 1..buckets[bucket(sorted[self.k - 1])] as usize {
            let (key, mut slot) = (sorted[end], end);
            while slot > 0 && sorted[slot - 1] > key {
                sorted[slot] = sorted[slot - 1];
                slot -= 1;
            }
            sorted[slot] = key;
        }
    }
}
