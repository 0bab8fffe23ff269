//! The routines that an ontology's algorithms can name with `kb:implementation`.

use rayon::prelude::*;

use super::scan::Scan;
use super::settings::Step;
use crate::algorithms::geometry::{
    GeometryError, Groups, euclidean_clusters, tilt, upright_cylinders,
};
use crate::cloud::Point;

type Split = fn(&Step, &Scan, &[u32]) -> Result<Groups, GeometryError>;
type Quantity = fn(&Scan, u32) -> f32;

pub struct Implementation {
    pub name: &'static str,
    /// The settings that it cannot do without.
    pub settings: &'static [&'static str],
    /// How it divides voxels into segments. The others run once, before or after all of those.
    pub split: Option<Split>,
}

const fn once(name: &'static str, settings: &'static [&'static str]) -> Implementation {
    Implementation {
        name,
        settings,
        split: None,
    }
}

const fn splitter(
    name: &'static str,
    settings: &'static [&'static str],
    split: Split,
) -> Implementation {
    Implementation {
        name,
        settings,
        split: Some(split),
    }
}

pub static IMPLEMENTATIONS: [Implementation; 11] = [
    once("voxel-grid", &["side"]),
    once("normals", &["neighbours"]),
    once("ground", &["side", "slope", "step", "angle"]),
    once("nearest-object", &["gap"]),
    splitter(
        "planes",
        &["gap", "angle", "tolerance", "fewestVoxels"],
        |step, scan, chosen| {
            let [gap, angle, tolerance, fewest] =
                ["gap", "angle", "tolerance", "fewestVoxels"].map(|key| step.value(key));
            Ok(scan
                .surface
                .planes(chosen, gap, angle, tolerance, fewest as usize))
        },
    ),
    splitter("normal-regions", &["gap", "angle"], |step, scan, chosen| {
        Ok(scan
            .surface
            .smooth_regions(chosen, step.value("gap"), step.value("angle")))
    }),
    splitter(
        "colour-regions",
        &["gap", "contrast"],
        |step, scan, chosen| {
            let grow = |colours| {
                scan.surface.colour_regions(
                    chosen,
                    step.value("gap"),
                    colours,
                    step.value("contrast"),
                )
            };
            Ok(scan.colours.as_deref().map(grow).unwrap_or_default())
        },
    ),
    splitter(
        "supervoxels",
        &["gap", "angle", "side"],
        |step, scan, chosen| {
            let [gap, angle, side] = ["gap", "angle", "side"].map(|key| step.value(key));
            Ok(scan.surface.supervoxels(chosen, gap, angle, side))
        },
    ),
    splitter("lines", &["gap", "angle"], |step, scan, chosen| {
        Ok(scan
            .surface
            .lines(chosen, step.value("gap"), step.value("angle")))
    }),
    splitter("clusters", &["gap"], |step, scan, chosen| {
        on_positions(scan, chosen, |points| {
            euclidean_clusters(points, step.value("gap"))
        })
    }),
    splitter(
        "cylinders",
        &["slice", "width", "gap"],
        |step, scan, chosen| {
            let [slice, width, gap] = ["slice", "width", "gap"].map(|key| step.value(key));
            on_positions(scan, chosen, |points| {
                upright_cylinders(points, slice, width, gap)
            })
        },
    ),
];

/// The settings that bound, from below and from above, which voxels an algorithm takes.
pub const FILTERS: [([&str; 2], Quantity); 6] = [
    (["minElevation", "maxElevation"], Scan::elevation),
    (["minNormalTilt", "maxNormalTilt"], |scan, voxel| {
        tilt(scan.surface.patch(voxel).normal)
    }),
    (["minAxisTilt", "maxAxisTilt"], |scan, voxel| {
        tilt(scan.surface.patch(voxel).axis)
    }),
    (["minCurvature", "maxCurvature"], |scan, voxel| {
        scan.surface.patch(voxel).curvature
    }),
    (["minLinearity", "maxLinearity"], |scan, voxel| {
        scan.surface.patch(voxel).linearity
    }),
    (["minSpacing", "maxSpacing"], |scan, voxel| {
        scan.surface.patch(voxel).spacing
    }),
];

/// The segments that `step` makes of the `remaining` voxels.
pub fn split(step: &Step, scan: &Scan, mut remaining: Vec<u32>) -> Result<Groups, GeometryError> {
    for (settings, quantity) in FILTERS {
        let [low, high] = settings.map(|setting| step.optional(setting));
        if low.or(high).is_some() {
            let range = low.unwrap_or(f32::NEG_INFINITY)..=high.unwrap_or(f32::INFINITY);
            remaining = remaining
                .into_par_iter()
                .filter(|&voxel| range.contains(&quantity(scan, voxel)))
                .collect();
        }
    }
    let split = step.algorithm.implementation.split;
    let mut groups = split.map_or(Ok(Groups::new()), |split| split(step, scan, &remaining))?;
    let fewest = step.optional("fewestVoxels").unwrap_or_default() as usize;
    groups.retain(|group| group.len() >= fewest);
    Ok(groups)
}

fn on_positions(
    scan: &Scan,
    chosen: &[u32],
    group: impl FnOnce(&[Point]) -> Result<Groups, GeometryError>,
) -> Result<Groups, GeometryError> {
    let mut groups = group(&Vec::from_iter(
        chosen.iter().map(|&voxel| scan.surface.position(voxel)),
    ))?;
    for member in groups.iter_mut().flatten() {
        *member = chosen[*member as usize];
    }
    Ok(groups)
}
