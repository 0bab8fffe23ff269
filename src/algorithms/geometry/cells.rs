//! Points grouped by the cube of a regular grid that holds them.

use rayon::prelude::*;

use super::kd_tree::Bounds;
use crate::cloud::Point;
use crate::support::collections::{par_sort, scatter};

/// The occupied cubes of a grid. All points within one side's length of a point are in the cells around its own.
#[derive(Debug)]
pub struct Cells {
    /// The coordinates of each cell, in ascending order.
    keys: Vec<[i64; 3]>,
    /// Where each cell starts in `members`, and where the last one ends.
    starts: Vec<u32>,
    members: Vec<u32>,
    cell_of_point: Vec<u32>,
}

impl Cells {
    /// Groups `points` into cubes of the given side.
    pub fn new(points: &[Point], side: f32) -> Self {
        let key = |point: Point| point.map(|x| floor(f64::from(x) / f64::from(side)));
        let bounds = points
            .par_chunks(4096)
            .map(|chunk| Bounds::of(chunk.iter().copied()));
        let [low, high] = bounds
            .reduce(|| Bounds::EMPTY, Bounds::union)
            .corners()
            .map(key);
        let bits = |count: u64| u64::BITS - count.leading_zeros();
        let widths = [0, 1, 2].map(|axis| bits(high[axis].abs_diff(low[axis])));
        let index_width = bits(points.len() as u64);

        let keyed = points
            .par_iter()
            .copied()
            .map(key)
            .zip(0..points.len() as u32);
        // Unless there are far strays, a cell and an index fit one integer, which sorts several times faster.
        let (starts, members) = if widths.iter().sum::<u32>() + index_width < u64::BITS {
            let pack = |(key, index): ([i64; 3], u32)| {
                let append =
                    |cell: u64, axis: usize| cell << widths[axis] | key[axis].abs_diff(low[axis]);
                (0..3).fold(0, append) << index_width | u64::from(index)
            };
            let unpack = |packed: u64| {
                (
                    packed >> index_width,
                    (packed & ((1 << index_width) - 1)) as u32,
                )
            };
            grouped(keyed.map(pack).collect(), unpack)
        } else {
            grouped(keyed.collect(), |pair| pair)
        };

        let cells = starts
            .par_windows(2)
            .map(|ends| &members[ends[0] as usize..ends[1] as usize]);
        let pairs = cells.clone().enumerate().flat_map_iter(|(cell, members)| {
            members.iter().map(move |&point| (point, cell as u32))
        });
        Self {
            keys: cells
                .map(|members| key(points[members[0] as usize]))
                .collect(),
            cell_of_point: scatter(points.len(), pairs),
            starts,
            members,
        }
    }

    /// How many cells hold a point.
    pub fn count(&self) -> usize {
        self.keys.len()
    }

    /// The cell that holds `point`.
    pub fn cell_of(&self, point: usize) -> usize {
        self.cell_of_point[point] as usize
    }

    /// The points of `cell`, in ascending order.
    pub fn members(&self, cell: usize) -> &[u32] {
        &self.members[self.starts[cell] as usize..self.starts[cell + 1] as usize]
    }

    /// `cell` and the up to 26 cells that touch it.
    pub fn around(&self, cell: usize) -> impl Iterator<Item = usize> {
        let [x, y, z] = self.keys[cell];
        let span = |centre: i64| centre.saturating_sub(1)..=centre.saturating_add(1);
        let (low, high) = span(z).into_inner();
        span(x).flat_map(move |x| {
            let mut next = 0;
            span(y).flat_map(move |y| {
                let is_before = |key: &[i64; 3]| *key < [x, y, low];
                // In a flat grid, each of a row's cells follows the one before.
                if self.keys.get(next).is_some_and(is_before) {
                    next += self.keys[next..].partition_point(is_before);
                }
                let first = next;
                next += self.keys[first..]
                    .iter()
                    .take_while(|key| **key <= [x, y, high])
                    .count();
                first..next
            })
        })
    }
}

/// Rounds down. [`f64::floor`] is a slow call unless the build is for a newer processor.
#[inline]
pub(crate) fn floor(value: f64) -> i64 {
    let truncated = value as i64;
    truncated.saturating_sub(i64::from(truncated as f64 > value))
}

/// The starts of the cells and their members, from `entries` that `unpack` to a cell and a member, and sort as those do.
fn grouped<Entry: Copy + Ord + Send + Sync, Cell: PartialEq>(
    mut entries: Vec<Entry>,
    unpack: impl Fn(Entry) -> (Cell, u32) + Sync,
) -> (Vec<u32>, Vec<u32>) {
    par_sort(&mut entries);
    let cell = |at: u32| entries.get(at as usize).map(|&entry| unpack(entry).0);
    let places = (0..entries.len() as u32 + 1).into_par_iter();
    let starts = places
        .filter(|&at| at == 0 || cell(at) != cell(at - 1))
        .collect();
    (
        starts,
        entries.par_iter().map(|&entry| unpack(entry).1).collect(),
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::algorithms::geometry::tests::uniform_points;

    #[test]
    fn cells_and_their_neighbours_match_brute_force_with_and_without_a_far_stray() {
        for strays in [&[][..], &[[-1e30, 1e9, 1e9]]] {
            let points = [&uniform_points(0, 300, 2.0), strays, &[[-0.5, 0.0, 1.0]]].concat();
            let mut expected = BTreeMap::<_, Vec<u32>>::new();
            for (point, index) in points.iter().zip(0..) {
                expected
                    .entry(point.map(|x| (2.0 * x).floor() as i64))
                    .or_default()
                    .push(index);
            }
            let cells = Cells::new(&points, 0.5);
            assert_eq!(cells.count(), expected.len());
            for (cell, (key, members)) in expected.iter().enumerate() {
                assert_eq!(cells.members(cell), members);
                assert!(
                    members
                        .iter()
                        .all(|&point| cells.cell_of(point as usize) == cell)
                );
                let touches =
                    |other: &[i64; 3]| (0..3).all(|axis| key[axis].abs_diff(other[axis]) <= 1);
                let around = expected
                    .keys()
                    .enumerate()
                    .filter(|(_, other)| touches(other));
                assert!(cells.around(cell).eq(around.map(|(other, _)| other)));
            }
        }
        assert_eq!(Cells::new(&[], 1.0).count(), 0);
    }
}
