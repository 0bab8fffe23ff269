//! Euclidean clustering: groups of points that are separated by empty space.

use rayon::prelude::*;

use super::surface::Links;
use super::{Fit, GeometryError, Voxels, distance, footprint};
use crate::cloud::Point;
use crate::support::collections::group_by;
use crate::support::union_find::UnionFind;

/// Disjoint lists of indices of points.
pub type Groups = Vec<Vec<u32>>;

/// The slices of a cylinder may be this many slices apart, where the scan has missed some.
const MISSED_SLICES: f32 = 2.6;

/// The connected components of the `chosen` among `count` points, over the links for which `connects` holds.
pub(super) fn components<'a>(
    count: usize,
    chosen: &[u32],
    links: impl Fn(u32) -> &'a [u32] + Sync,
    connects: impl Fn(u32, u32) -> bool + Sync,
) -> Groups {
    const ABSENT: u32 = u32::MAX;
    let mut index_of = vec![ABSENT; count];
    for (index, &point) in (0..).zip(chosen) {
        index_of[point as usize] = index;
    }
    let union_find = UnionFind::new(chosen.len());
    chosen.par_iter().for_each(|&point| {
        let is_joined =
            |&&other: &&u32| index_of[other as usize] != ABSENT && connects(point, other);
        let joined = links(point).iter().filter(is_joined);
        let others = joined.map(|&other| index_of[other as usize]);
        union_find.union(index_of[point as usize], others);
    });
    let (group_of, count) = union_find.into_labels();
    group_by(chosen.iter().copied(), &group_of, count)
}

/// Joins `points` that are within `gap` of each other.
///
/// They are first merged in cubes of half the gap, so that a dense spot costs no more than a sparse one.
pub fn euclidean_clusters(points: &[Point], gap: f32) -> Result<Groups, GeometryError> {
    let Voxels { cells, centres } = Voxels::new(points, gap / 2.0);
    let links = Links::<12>::new(&centres)?;
    let all: Vec<_> = (0..centres.len() as u32).collect();
    let is_close = |a: u32, b: u32| distance(centres[a as usize], centres[b as usize]) <= gap;
    let groups = components(all.len(), &all, |voxel| links.of(voxel), is_close);
    let points_of = |group: Vec<u32>| {
        let members = group.iter().map(|&voxel| cells.members(voxel as usize));
        members.flatten().copied().collect()
    };
    Ok(groups.into_par_iter().map(points_of).collect())
}

/// Stacks of horizontal slices, each `slice` high, no more than `width` across and `gap` clear of all other `points`.
pub fn upright_cylinders(
    points: &[Point],
    slice: f32,
    width: f32,
    gap: f32,
) -> Result<Groups, GeometryError> {
    // Slices are pulled apart, so that one clustering treats each alone.
    let pull_apart = |&[x, y, z]: &Point| [x, y, (z / slice).floor() * 2.0 * gap];
    let sliced: Vec<_> = points.par_iter().map(pull_apart).collect();
    let narrow = |ring: Vec<u32>| {
        let positions = ring.iter().map(|&point| points[point as usize]);
        let [x, y, _] = points[ring[0] as usize];
        let is_within = |[a, b, _]: Point| (a - x).abs().max((b - y).abs()) <= 2.0 * width;
        let is_narrow =
            positions.clone().all(is_within) && footprint(positions.clone())[0] <= width;
        let [x, y, z] = is_narrow.then(|| Fit::of(positions).centroid)?;
        Some(([x, y, z * gap / (MISSED_SLICES * slice)], ring))
    };
    let rings = euclidean_clusters(&sliced, gap)?.into_par_iter();
    let (centres, rings): (Vec<_>, Groups) = rings.filter_map(narrow).unzip();
    let points_of = |stack: Vec<u32>| {
        let members = stack.iter().flat_map(|&ring| &rings[ring as usize]);
        members.copied().collect()
    };
    let stacks = euclidean_clusters(&centres, gap)?;
    Ok(stacks.into_iter().map(points_of).collect())
}
