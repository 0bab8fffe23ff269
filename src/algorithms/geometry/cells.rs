//! Points grouped by the cube of a regular grid that holds them.

use rayon::prelude::*;

use crate::cloud::Point;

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
        let key = |point: &Point| point.map(|x| (f64::from(x) / f64::from(side)).floor() as i64);
        let indices = 0..points.len() as u32;
        let mut keyed: Vec<_> = points.par_iter().map(key).zip(indices).collect();
        keyed.par_sort_unstable();

        let (mut keys, mut starts) = (Vec::new(), vec![0]);
        let mut cell_of_point = vec![0; points.len()];
        for cell in keyed.chunk_by(|a, b| a.0 == b.0) {
            for &(_, point) in cell {
                cell_of_point[point as usize] = keys.len() as u32;
            }
            starts.push(starts[keys.len()] + cell.len() as u32);
            keys.push(cell[0].0);
        }
        let members = keyed.par_iter().map(|&(_, point)| point).collect();
        Self {
            keys,
            starts,
            members,
            cell_of_point,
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
        span(x)
            .flat_map(move |x| span(y).map(move |y| (x, y)))
            .flat_map(move |(x, y)| {
                let (low, high) = span(z).into_inner();
                let first = self.keys.partition_point(|key| *key < [x, y, low]);
                (first..self.keys.len()).take_while(move |&other| self.keys[other] <= [x, y, high])
            })
    }
}
