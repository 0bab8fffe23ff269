//! The voxel grid on which the method works.

use rayon::prelude::*;

use super::indoors::{cell_hash, is_indoors};
use crate::algorithms::geometry::{GeometryError, KdTree, Voxels};
use crate::cloud::{Cloud, Point};
use crate::support::collections::{nth_lowest, par_sort, sort_key, sorted_unique, trimmed_range};

/// The side for a street, in metres. Other sides are this times a power of two in thirds.
const STREET_SIDE: f32 = 0.1;
const STEPS_PER_DOUBLING: i32 = 3;
/// From a tenth of a millimetre to more than any cloud needs.
const STEPS: std::ops::Range<i32> = -30..150;
/// The step for indoor scans, about 0.03 m.
const INDOOR_STEP: i32 = -5;
/// In metres. Anything smaller is an object.
const MIN_ROOM_EXTENT: f32 = 2.5;
/// Any other small scene is at least this many voxels across.
const VOXELS_ACROSS: f32 = 200.0;
/// Voxels are finer than the scan if twice the side leaves more than this share of them.
const MAX_SURVIVING: f64 = 0.7;
/// Fewer voxels are not worth merging.
const MIN_VOXELS: usize = 1000;
/// More would not fit in a laptop's memory.
const MAX_VOXELS: usize = 6_000_000;

/// The occupied voxels, in an order that keeps neighbours close and does not depend on the order of the points.
pub(super) struct Grid {
    pub side: f32,
    pub is_indoors: bool,
    pub centres: Vec<Point>,
    /// How many points each voxel has.
    pub sizes: Vec<u32>,
    pub voxel_of_point: Vec<u32>,
    /// One of its points.
    pub point_of_voxel: Vec<u32>,
}

pub(super) const CHANNELS: usize = 6;
/// What a voxel looks like. Each channel runs over about one unit, or is 0 if the cloud lacks it.
///
/// They are brightness, red against green, yellow against blue, the rank of the intensity, and the shares of the
/// points whose pulse had a later return, and any other return.
pub(super) type Appearance = [f32; CHANNELS];

impl Grid {
    /// Also gives the tree of the voxels, in which each one's rank is its number.
    pub fn new(
        cloud: &Cloud,
        side: Option<f32>,
    ) -> Result<(Self, KdTree, Vec<Appearance>), GeometryError> {
        let (points, extent) = standardised(&cloud.points);
        // More rooms, or points seen through a window, add to the extent and make no object larger.
        let is_indoors = extent >= MIN_ROOM_EXTENT && is_indoors(&points);
        let finest = if is_indoors {
            INDOOR_STEP
        } else {
            step_for(extent)
        };
        let side = side.unwrap_or_else(|| coarsened(&points, finest));
        let voxels = Voxels::new(&points, side);
        drop(points);
        let tree = KdTree::new(&voxels.centres)?;
        let order = || tree.order().par_iter().map(|&voxel| voxel as usize);
        let ranks = tree.ranks();
        let grid = Self {
            side,
            is_indoors,
            centres: order().map(|voxel| voxels.centres[voxel]).collect(),
            sizes: order()
                .map(|voxel| voxels.cells.members(voxel).len() as u32)
                .collect(),
            point_of_voxel: order()
                .map(|voxel| voxels.cells.members(voxel)[0])
                .collect(),
            voxel_of_point: (0..cloud.points.len())
                .into_par_iter()
                .map(|point| ranks[voxels.cells.cell_of(point)])
                .collect(),
        };

        let means = voxels.means(|point| {
            let [red, green, blue] = cloud
                .colours
                .as_ref()
                .map_or([0; 3], |all| all[point])
                .map(f32::from);
            let intensity = cloud.intensities.as_ref().map_or(0.0, |all| all[point]);
            let [number, count] = cloud.returns.as_ref().map_or([0; 2], |all| all[point]);
            let [passed, is_split] = [number < count, count > 1].map(f32::from);
            [red, green, blue, intensity, passed, is_split]
        });
        let intensities = quantiles(order().map(|voxel| means[voxel][3]).collect());
        let appearance = order().zip(intensities).map(|(voxel, intensity)| {
            let [red, green, blue, _, passed, is_split] = means[voxel];
            let [a, b, c] = opponent_colours([red, green, blue]);
            [a, b, c, intensity, passed, is_split]
        });
        let appearance = appearance.collect();
        Ok((grid, tree, appearance))
    }

    /// A value for each voxel.
    pub fn map<T: Send>(&self, of_voxel: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
        (0..self.centres.len())
            .into_par_iter()
            .map(of_voxel)
            .collect()
    }

    /// A length as a feature: linear within two voxels, and logarithmic beyond.
    pub fn log_length(&self, length: f32) -> f32 {
        (length / (2.0 * self.side)).asinh()
    }

    /// 0 at this `height` above the ground if that is on it, and 1 if it is clear of it.
    pub fn clearance(&self, height: f32) -> f32 {
        (height / (3.0 * self.side)).clamp(0.0, 1.0)
    }
}

fn side_at(step: i32) -> f32 {
    STREET_SIDE * (step as f32 / STEPS_PER_DOUBLING as f32).exp2()
}

/// The step of the finest side for an outdoor scene or an object of this `extent`.
fn step_for(extent: f32) -> i32 {
    let doublings = (extent / VOXELS_ACROSS / STREET_SIDE).log2();
    ((doublings * STEPS_PER_DOUBLING as f32).round() as i32).clamp(STEPS.start, 0)
}

/// The points about their median, and their longest extent without the outermost 2% at each end.
///
/// They are rounded to a decimal far below a voxel. That undoes the rounding of a file's coordinates to `f32`, so a
/// cloud gets the same voxels wherever its origin is.
fn standardised(points: &[Point]) -> (Vec<Point>, f32) {
    let along = |axis: usize| {
        let mut values: Vec<_> = points.par_iter().map(|point| point[axis]).collect();
        let last = values.len() - 1;
        let [low, high] = trimmed_range(&mut values, last / 50);
        (nth_lowest(&mut values, last / 2), high - low)
    };
    let spans: Vec<_> = (0..3).into_par_iter().map(along).collect();
    let extent = spans.iter().map(|span| span.1).fold(0.0, f32::max);
    let unit = 10_f64.powf(f64::from(side_at(step_for(extent)) / 300.0).log10().floor());
    let shift = |point: &Point| {
        std::array::from_fn(|axis| {
            let offset = f64::from(point[axis]) - f64::from(spans[axis].0);
            ((offset / unit).round() * unit) as f32
        })
    };
    (points.par_iter().map(shift).collect(), extent)
}

/// The first side from the `finest` step on at which the scan fills its surfaces, and the voxels are not too many.
fn coarsened(points: &[Point], finest: i32) -> f32 {
    let is_coarse_enough = |&step: &i32| {
        let count = occupied(points, side_at(step));
        let surviving = || occupied(points, side_at(step + STEPS_PER_DOUBLING));
        count <= MIN_VOXELS
            || (count <= MAX_VOXELS && surviving() as f64 <= MAX_SURVIVING * count as f64)
    };
    side_at(
        (finest..STEPS.end)
            .find(is_coarse_enough)
            .unwrap_or(STEPS.end),
    )
}

/// About how many cubes hold a point. In a large cloud only the cubes with certain hashes are counted.
fn occupied(points: &[Point], side: f32) -> usize {
    let stride = (points.len() >> 18).next_power_of_two() as u64;
    let hash = |&point: &Point| cell_hash(point, side);
    let is_sampled = |hash: &u64| hash & (stride - 1) == 0;
    let hashes: Vec<_> = points.par_iter().map(hash).filter(is_sampled).collect();
    sorted_unique(hashes).len() * stride as usize
}

/// Hue is kept apart from brightness, which shadows change. Saved models depend on these values.
pub(super) fn opponent_colours([red, green, blue]: [f32; 3]) -> [f32; 3] {
    let sum = red + green + blue;
    let hue = |difference: f32| 3.0 * difference / (sum + 30.0);
    [
        sum / 765.0,
        hue(red - green),
        hue(red.midpoint(green) - blue),
    ]
}

/// The share of the values below each one, which has no unit and no outliers.
fn quantiles(mut values: Vec<f32>) -> Vec<f32> {
    // Adding 0 makes one value of both zeros.
    let key = |value: f32| sort_key(value + 0.0);
    let mut sorted: Vec<_> = values.par_iter().copied().map(key).collect();
    par_sort(&mut sorted);
    values.par_iter_mut().for_each(|value| {
        *value = sorted.partition_point(|&other| other < key(*value)) as f32 / sorted.len() as f32
    });
    values
}
