//! The voxel grid filter: one point for each occupied cube.

use rayon::prelude::*;

use super::Cells;
use crate::cloud::Point;

/// Values are summed in fixed point, so that the order of the points cannot matter.
const FIXED_POINT_SCALE: f64 = 1_048_576.0;

/// The points of a cloud, merged cube by cube. Their order depends on their positions alone.
#[derive(Debug)]
pub struct Voxels {
    /// The points that each voxel stands for.
    pub cells: Cells,
    /// The mean position of each.
    pub centres: Vec<Point>,
}

impl Voxels {
    /// Merges `points` in cubes of the given side.
    pub fn new(points: &[Point], side: f32) -> Self {
        let cells = Cells::new(points, side);
        let centres = means(&cells, |point| points[point]);
        Self { cells, centres }
    }

    /// The centres alone, which frees the cells.
    pub fn into_centres(self) -> Vec<Point> {
        self.centres
    }

    /// The mean in each voxel of a `value` that each point has, such as its colour.
    pub fn means<const N: usize>(&self, value: impl Fn(usize) -> [f32; N] + Sync) -> Vec<[f32; N]> {
        means(&self.cells, value)
    }
}

fn means<const N: usize>(cells: &Cells, value: impl Fn(usize) -> [f32; N] + Sync) -> Vec<[f32; N]> {
    let mean = |cell| {
        let members = cells.members(cell);
        let mut sums = [0_i128; N];
        for &member in members {
            for (sum, term) in sums.iter_mut().zip(value(member as usize)) {
                *sum += i128::from((f64::from(term) * FIXED_POINT_SCALE) as i64);
            }
        }
        // Converting 128 bits is a slow call.
        let to_float =
            |sum: i128| i64::try_from(sum).map_or_else(|_| wide_to_float(sum), |sum| sum as f64);
        sums.map(|sum| (to_float(sum) / FIXED_POINT_SCALE / members.len() as f64) as f32)
    };
    (0..cells.count()).into_par_iter().map(mean).collect()
}

#[cold]
#[inline(never)]
fn wide_to_float(sum: i128) -> f64 {
    sum as f64
}
