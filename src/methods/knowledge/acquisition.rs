//! Tells from a cloud how it was scanned, so that no ontology meets a kind of scene that it does not describe.

use indexmap::IndexSet;
use rayon::prelude::*;

use crate::algorithms::geometry::{Cells, GeometryError, Surface, Voxels, tilt};
use crate::cloud::Point;
use crate::support::random::mix;

/// The sample is about this many points, from up to this many squares of this side.
const SAMPLE: usize = 30_000;
const SQUARES: usize = 12;
const SQUARE_SIDE: f32 = 20.0;
/// A sample of fewer voxels says nothing.
const MIN_VOXELS: usize = 200;
const VOXEL_SIDE: f32 = 0.2;
const NEIGHBOURS: usize = 16;
const MAX_CURVATURE: f32 = 0.02;
const COLUMN_SIDE: f32 = 1.0;
/// The heights of ceilings, in metres.
const HEADROOM: std::ops::Range<f32> = 1.9..12.0;
/// A roof is this many metres above the lowest point of the block of this side that it is in.
const ROOF_HEIGHT: f32 = 2.5;
const BLOCK_SIDE: f32 = 10.0;

/// How a cloud was scanned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Acquisition {
    /// From an aircraft or a drone.
    Aerial,
    /// Outdoors, from a vehicle or a tripod.
    Terrestrial,
    /// In a room.
    Indoor,
}

impl Acquisition {
    /// That of `points`, or `None` if it is unclear. Their order does not matter.
    pub fn of(points: &[Point]) -> Result<Option<Self>, GeometryError> {
        let Some(cues) = Cues::of(&sample(points))? else {
            return Ok(None);
        };
        if std::env::var("CUES").is_ok() { eprintln!("{cues:.2?}"); }
        let is_even = cues.unevenness < 3.0;
        Ok(if cues.ceilings > 0.3 {
            Some(Self::Indoor)
        } else if cues.extent < 12.0 {
            // A room without its ceiling, a courtyard and a single object look alike.
            None
        } else if cues.walls > 0.05 && cues.walls > 4.0 * cues.roofs {
            Some(Self::Terrestrial)
        } else if is_even && (cues.walls < 0.03 || cues.walls < 2.0 * cues.roofs) {
            Some(Self::Aerial)
        } else {
            (cues.unevenness > 5.0 && cues.roofs < 0.03).then_some(Self::Terrestrial)
        })
    }

    /// What such a cloud is called in messages.
    pub fn description(self) -> &'static str {
        match self {
            Self::Aerial => "an aerial survey",
            Self::Terrestrial => "an outdoor scan from the ground",
            Self::Indoor => "a room",
        }
    }
}

#[derive(Debug)]
struct Cues {
    /// The longer side of the sample, in metres.
    extent: f32,
    /// The shares of the voxels that are on upright planes, and on other planes high above the ground.
    walls: f32,
    roofs: f32,
    /// The share of the columns that have a level surface above another, with headroom between them.
    ceilings: f32,
    /// The density around a typical point over that of a typical place. Near a scanner on the ground it is far higher.
    unevenness: f32,
}

impl Cues {
    fn of(points: &[Point]) -> Result<Option<Self>, GeometryError> {
        let surface = Surface::new(Voxels::new(points, VOXEL_SIDE).into_centres(), NEIGHBOURS)?;
        let voxels = surface.points();
        if voxels.len() < MIN_VOXELS {
            return Ok(None);
        }
        let z = |voxel: u32| surface.position(voxel)[2];
        let is_plane = |voxel: u32, tilts: std::ops::Range<f32>| {
            let patch = surface.patch(voxel);
            patch.curvature < MAX_CURVATURE && patch.linearity < 0.7 && tilts.contains(&tilt(patch.normal))
        };
        let share = |count: usize| count as f32 / voxels.len() as f32;
        let roofs_in = |block: &[u32]| {
            let lowest = block.iter().map(|&voxel| z(voxel)).fold(f32::INFINITY, f32::min);
            let is_roof = |&&voxel: &&u32| z(voxel) > lowest + ROOF_HEIGHT && is_plane(voxel, 0.0..60.0);
            block.iter().filter(is_roof).count()
        };
        let has_ceiling = |column: &&Vec<u32>| {
            let level = column.iter().filter(|&&voxel| is_plane(voxel, 0.0..15.0));
            let top = level.clone().map(|&voxel| z(voxel)).fold(f32::NEG_INFINITY, f32::max);
            level.clone().any(|&voxel| HEADROOM.contains(&(top - z(voxel))))
        };
        let columns = from_above(voxels, COLUMN_SIDE);
        let range = |axis: usize| {
            let values = voxels.iter().map(|voxel| voxel[axis]);
            values.clone().fold(f32::NEG_INFINITY, f32::max) - values.fold(f32::INFINITY, f32::min)
        };
        Ok(Some(Self {
            extent: range(0).max(range(1)),
            walls: share((0..voxels.len() as u32).filter(|&voxel| is_plane(voxel, 75.0..91.0)).count()),
            roofs: share(from_above(voxels, BLOCK_SIDE).iter().map(|block| roofs_in(block)).sum()),
            ceilings: columns.iter().filter(has_ceiling).count() as f32 / columns.len() as f32,
            unevenness: unevenness(points),
        }))
    }
}

fn unevenness(points: &[Point]) -> f32 {
    let mut counts = Vec::from_iter(from_above(points, 2.0 * COLUMN_SIDE).iter().map(Vec::len));
    counts.sort_unstable();
    let around_points: f32 = counts.iter().map(|&count| (count as f32).powi(2)).sum();
    around_points / points.len() as f32 / counts[counts.len() / 2] as f32
}

/// The indices of `points`, by the square of this `side` that they lie over.
fn from_above(points: &[Point], side: f32) -> Vec<Vec<u32>> {
    let cells = Cells::new(&Vec::from_iter(points.iter().map(|&[x, y, _]| [x, y, 0.0])), side);
    (0..cells.count()).map(|cell| cells.members(cell).to_vec()).collect()
}

/// Whole squares keep the density that normals need, however large the cloud is.
fn sample(points: &[Point]) -> Vec<Point> {
    let hash = |point: &Point| point.iter().fold(0, |hash, x| mix(hash ^ u64::from(x.to_bits())));
    let thinned = |points: &[Point], count: usize| -> Vec<Point> {
        let limit = (u64::MAX as f64 * count as f64 / points.len() as f64) as u64;
        points.par_iter().copied().filter(|point| hash(point) <= limit).collect()
    };
    let square = |&[x, y, _]: &Point| [x, y].map(|at| (at / SQUARE_SIDE).floor() as i64);
    let mut probes = thinned(points, 8 * SQUARES);
    probes.sort_by_key(hash);
    let squares = IndexSet::<_>::from_iter(probes.iter().map(square));
    let squares = Vec::from_iter(squares.into_iter().take(SQUARES));
    let is_inside = |point: &Point| squares.contains(&square(point));
    thinned(&points.par_iter().copied().filter(is_inside).collect::<Vec<_>>(), SAMPLE)
}
