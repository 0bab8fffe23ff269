//! Tells from a cloud how it was scanned, so that no ontology meets a kind of scene that it does not describe.

use std::ops::RangeInclusive;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::graph::Graph;
use super::terms::kb;
use crate::algorithms::geometry::{Cells, GeometryError, Surface, Voxels, footprint, tilt};
use crate::cloud::Point;
use crate::support::random::mix;

/// A sample has about this many points, from up to this many squares.
const SAMPLE: usize = 15_000;
const SQUARES: usize = 10;
/// The sides of the squares in which ceilings are looked for, and roofs and walls.
const SMALL_SQUARE: f32 = 4.0;
const LARGE_SQUARE: f32 = 20.0;
/// A room without its ceiling, a courtyard and a single object look alike if they are under this many metres long.
const MIN_EXTENT: f32 = 12.0;
/// A sample of fewer voxels says nothing.
const MIN_VOXELS: usize = 200;
const VOXEL_SIDE: f32 = 0.2;
const NEIGHBOURS: usize = 16;
const MAX_CURVATURE: f32 = 0.02;
const MAX_LINEARITY: f32 = 0.7;
const COLUMN_SIDE: f32 = 1.0;
/// The heights of ceilings, in metres.
const HEADROOM: RangeInclusive<f32> = 1.9..=12.0;
/// The voxels of a ceiling in one column.
const MIN_LAYER: usize = 4;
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
        let [small, large] = [SMALL_SQUARE, LARGE_SQUARE].map(|side| Sample::new(points, side));
        let (small, large) = (small?, large?);
        if large.voxels().len() < MIN_VOXELS {
            return Ok(None);
        }
        let (walls, roofs, unevenness) = (large.walls(), large.roofs(), large.unevenness);
        let ceilings = small.ceilings();
        // From above, the points are spread evenly and roofs outweigh walls. From the ground, neither is so.
        let is_aerial =
            unevenness < 2.0 && walls < 0.03 || unevenness < 5.0 && roofs > (walls / 2.0).max(0.05);
        let is_terrestrial = unevenness > 12.0
            || roofs < 0.05 && (unevenness > 5.0 || walls > 0.04)
            || walls > 10.0 * roofs;
        // The rim of a roof counts as ceiling too.
        let max_ceilings = if is_aerial { 0.18 } else { 0.1 };
        Ok(if ceilings > 0.25 {
            Some(Self::Indoor)
        } else if ceilings > max_ceilings || large.extent() < MIN_EXTENT {
            None
        } else if is_aerial {
            Some(Self::Aerial)
        } else {
            is_terrestrial.then_some(Self::Terrestrial)
        })
    }

    /// The one that an ontology's `graph` states for its scene.
    pub(super) fn declared_in(graph: &Graph) -> Option<Self> {
        let kinds = [
            ("AerialSurvey", Self::Aerial),
            ("Indoor", Self::Indoor),
            ("MobileMapping", Self::Terrestrial),
            ("StaticScanning", Self::Terrestrial),
        ];
        let stated = kinds
            .into_iter()
            .find(|(class, _)| !graph.instances(&kb(class)).is_empty());
        stated.map(|(_, kind)| kind)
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

/// The voxels of some squares of a cloud.
struct Sample {
    surface: Surface,
    /// The density around a typical point over that of a typical place. Near a scanner on the ground it is far higher.
    unevenness: f32,
}

impl Sample {
    fn new(points: &[Point], side: f32) -> Result<Self, GeometryError> {
        let points = from_squares(points, side);
        Ok(Self {
            surface: Surface::new(Voxels::new(&points, VOXEL_SIDE).into_centres(), NEIGHBOURS)?,
            unevenness: unevenness(&points),
        })
    }

    fn voxels(&self) -> &[Point] {
        self.surface.points()
    }

    fn z(&self, voxel: u32) -> f32 {
        self.surface.position(voxel)[2]
    }

    fn is_plane(&self, voxel: u32, tilts: RangeInclusive<f32>) -> bool {
        let patch = self.surface.patch(voxel);
        patch.curvature < MAX_CURVATURE
            && patch.linearity < MAX_LINEARITY
            && tilts.contains(&tilt(patch.normal))
    }

    /// Its longer side, in metres.
    fn extent(&self) -> f32 {
        footprint(self.voxels().iter().copied())[0]
    }

    /// The share of the voxels that are on upright planes.
    fn walls(&self) -> f32 {
        let all = 0..self.voxels().len() as u32;
        all.filter(|&voxel| self.is_plane(voxel, 75.0..=90.0))
            .count() as f32
            / self.voxels().len() as f32
    }

    /// The share of the voxels that are on other planes, high above the ground.
    fn roofs(&self) -> f32 {
        let roofs_in = |block: &Vec<u32>| {
            let lowest = block
                .iter()
                .map(|&voxel| self.z(voxel))
                .fold(f32::INFINITY, f32::min);
            let high = block
                .iter()
                .filter(|&&voxel| self.z(voxel) > lowest + ROOF_HEIGHT);
            high.filter(|&&voxel| self.is_plane(voxel, 0.0..=60.0))
                .count() as f32
        };
        from_above(self.voxels(), BLOCK_SIDE)
            .iter()
            .map(roofs_in)
            .sum::<f32>()
            / self.voxels().len() as f32
    }

    /// The share of the columns that have a level surface above another, with headroom between them.
    fn ceilings(&self) -> f32 {
        let has_ceiling = |column: &&Vec<u32>| {
            let level = column
                .iter()
                .filter(|&&voxel| self.is_plane(voxel, 0.0..=15.0));
            let mut heights = level.map(|&voxel| self.z(voxel));
            let top = heights.clone().fold(f32::NEG_INFINITY, f32::max);
            // From the air, a few leaves or an eave lie over the ground. A ceiling is a layer, and nothing is above it.
            let is_in_layer = |z: f32| (top - z).abs() < VOXEL_SIDE;
            heights.clone().filter(|&z| is_in_layer(z)).count() >= MIN_LAYER
                && column.iter().all(|&voxel| self.z(voxel) < top + 1.0)
                && heights.any(|z| HEADROOM.contains(&(top - z)))
        };
        let columns = from_above(self.voxels(), COLUMN_SIDE);
        columns.iter().filter(has_ceiling).count() as f32 / columns.len() as f32
    }
}

fn unevenness(points: &[Point]) -> f32 {
    let mut counts = Vec::from_iter(from_above(points, 2.0 * COLUMN_SIDE).iter().map(Vec::len));
    counts.sort_unstable();
    let around_points: f32 = counts.iter().map(|&count| (count as f32).powi(2)).sum();
    around_points
        / points.len() as f32
        / counts
            .get(counts.len() / 2)
            .map_or(1.0, |&median| median as f32)
}

/// The indices of `points`, by the square of this `side` that they lie over.
fn from_above(points: &[Point], side: f32) -> Vec<Vec<u32>> {
    let cells = Cells::new(
        &Vec::from_iter(points.iter().map(|&[x, y, _]| [x, y, 0.0])),
        side,
    );
    (0..cells.count())
        .map(|cell| cells.members(cell).to_vec())
        .collect()
}

/// Whole squares keep the density that normals need, however large the cloud is.
fn from_squares(points: &[Point], side: f32) -> Vec<Point> {
    let hash = |point: &Point| {
        point
            .iter()
            .fold(0, |hash, x| mix(hash ^ u64::from(x.to_bits())))
    };
    let thinned = |points: &[Point], count: usize| -> Vec<Point> {
        let limit = (u64::MAX as f64 * count as f64 / points.len() as f64) as u64;
        points
            .par_iter()
            .copied()
            .filter(|point| hash(point) <= limit)
            .collect()
    };
    let square = |&[x, y, _]: &Point| [x, y].map(|at| (at / side).floor() as i64);
    let mut probes = thinned(points, 8 * SQUARES);
    probes.sort_by_key(hash);
    let squares = IndexSet::<_>::from_iter(probes.iter().map(square));
    let squares = Vec::from_iter(squares.into_iter().take(SQUARES));
    let is_inside = |point: &Point| squares.contains(&square(point));
    thinned(
        &points
            .par_iter()
            .copied()
            .filter(is_inside)
            .collect::<Vec<_>>(),
        SAMPLE,
    )
}
