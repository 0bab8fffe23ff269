//! Runs the algorithms that divide voxels into segments.

use rayon::prelude::*;

use super::plan::Settings;
use super::voxel_cloud::VoxelCloud;
use crate::algorithms::geometry::{
    GeometryError, Groups, euclidean_clusters, tilt, upright_cylinders,
};
use crate::methods::knowledge::ontology::{FILTERS, Implementation};

/// The quantity that each of [`FILTERS`] bounds.
const FILTERED: [fn(&VoxelCloud, u32) -> f32; FILTERS.len()] = [
    VoxelCloud::elevation,
    |cloud, voxel| tilt(cloud.surface.patch(voxel).normal),
    |cloud, voxel| tilt(cloud.surface.patch(voxel).axis),
    |cloud, voxel| cloud.surface.patch(voxel).curvature,
    |cloud, voxel| cloud.surface.patch(voxel).linearity,
    |cloud, voxel| cloud.surface.patch(voxel).spacing,
    |cloud, voxel| cloud.surface.patch(voxel).roughness,
    VoxelCloud::penetration,
];

/// The segments that `implementation` makes of those `voxels` that pass its filters.
pub fn split(
    implementation: Implementation,
    settings: &Settings,
    cloud: &VoxelCloud,
    mut voxels: Vec<u32>,
) -> Result<Groups, GeometryError> {
    use Implementation::*;

    for (bounds, quantity) in FILTERS.into_iter().zip(FILTERED) {
        let [min, max] = bounds.map(|bound| settings.get(bound).copied());
        if min.or(max).is_some() {
            let range = min.unwrap_or(f32::NEG_INFINITY)..=max.unwrap_or(f32::INFINITY);
            let passes = |&voxel: &u32| range.contains(&quantity(cloud, voxel));
            voxels = voxels.into_par_iter().filter(passes).collect();
        }
    }
    let (surface, gap) = (&cloud.surface, settings["gap"]);
    let min_size = settings.get("fewestVoxels").map_or(0, |&min| min as usize);
    let positions = || Vec::from_iter(voxels.iter().map(|&voxel| surface.position(voxel)));
    let to_voxels = |mut groups: Groups| {
        for member in groups.iter_mut().flatten() {
            *member = voxels[*member as usize];
        }
        groups
    };
    let mut groups = match implementation {
        Planes => surface.planes(
            &voxels,
            gap,
            settings["angle"],
            settings["tolerance"],
            min_size,
        ),
        NormalRegions => surface.smooth_regions(&voxels, gap, settings["angle"]),
        ColourRegions => match &cloud.colours {
            Some(colours) => surface.colour_regions(&voxels, gap, colours, settings["contrast"]),
            None => Groups::new(),
        },
        Supervoxels => surface.supervoxels(&voxels, gap, settings["angle"], settings["side"]),
        Lines => surface.lines(&voxels, gap, settings["angle"]),
        Clusters => to_voxels(euclidean_clusters(&positions(), gap)?),
        Cylinders => {
            let (slice, width) = (settings["slice"], settings["width"]);
            to_voxels(upright_cylinders(&positions(), slice, width, gap)?)
        }
        VoxelGrid | Normals | Ground | AerialGround | NearestObject => Groups::new(),
    };
    groups.retain(|group| group.len() >= min_size);
    Ok(groups)
}
