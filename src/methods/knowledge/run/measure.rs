//! Feature extraction: the measurements of one segment. `ontologies/core.ttl` describes each.

use super::voxel_cloud::VoxelCloud;
use crate::algorithms::geometry::{Fit, Patch, footprint, tilt};
use crate::cloud::Point;

pub struct Measurements {
    pub centroid: Point,
    pub max_z: f32,
    /// By the name of their property.
    pub values: Vec<(&'static str, f64)>,
}

pub fn measure(cloud: &VoxelCloud, voxels: &[u32]) -> Measurements {
    let positions = voxels.iter().map(|&voxel| cloud.surface.position(voxel));
    let mean = |value: &dyn Fn(u32) -> f32| {
        let sum: f64 = voxels.iter().map(|&voxel| f64::from(value(voxel))).sum();
        (sum / voxels.len() as f64) as f32
    };
    let range = |value: &dyn Fn(u32) -> f32| {
        let values = voxels.iter().map(|&voxel| value(voxel));
        values.fold([f32::INFINITY, f32::NEG_INFINITY], |[low, high], value| {
            [low.min(value), high.max(value)]
        })
    };
    let local = |value: fn(&Patch) -> f32| mean(&|voxel| value(cloud.surface.patch(voxel)));
    let fit = Fit::of(positions.clone());
    let [length, width] = footprint(positions);
    let [min_z, max_z] = range(&|voxel| cloud.surface.position(voxel)[2]);
    let [base, top] = range(&|voxel| cloud.elevation(voxel));
    let mut values = vec![
        ("hasVoxels", voxels.len() as f32),
        (
            "hasArea",
            voxels.len() as f32 * local(|patch| patch.spacing.powi(2)),
        ),
        ("hasLength", length),
        ("hasWidth", width),
        ("hasHeight", max_z - min_z),
        ("hasBase", base),
        ("hasTop", top),
        ("hasNormalTilt", tilt(fit.normal)),
        ("hasAxisTilt", tilt(fit.axis)),
        ("hasBreadth", fit.spread[1]),
        ("hasThickness", fit.spread[2]),
        ("hasElevation", mean(&|voxel| cloud.elevation(voxel))),
        ("hasLinearity", local(|patch| patch.linearity)),
        ("hasCurvature", local(|patch| patch.curvature)),
        ("hasResidual", local(|patch| patch.roughness)),
        ("hasSpacing", local(|patch| patch.spacing)),
        ("hasSteepness", local(|patch| tilt(patch.normal))),
    ];
    if let Some(colours) = &cloud.colours {
        let [red, green, blue] =
            [0, 1, 2].map(|channel| mean(&|voxel| colours[voxel as usize][channel]));
        values.extend([
            ("hasBrightness", (red + green + blue) / 3.0),
            ("hasGreenness", green - red.midpoint(blue)),
            ("hasWarmth", red - blue),
        ]);
    }
    if let Some(intensities) = &cloud.intensities {
        values.push(("hasIntensity", mean(&|voxel| intensities[voxel as usize])));
    }
    if let Some(shares) = &cloud.penetrations {
        values.push(("hasPenetration", mean(&|voxel| shares[voxel as usize])));
    }
    let coordinate = |axis: usize| mean(&|voxel| cloud.input_position(voxel)[axis]);
    let [x, y, z] = [0, 1, 2].map(|axis| cloud.origin[axis] + f64::from(coordinate(axis)));
    let values = values.into_iter().map(|(name, value)| (name, value.into()));
    let centroid = [("hasX", x), ("hasY", y), ("hasZ", z)];
    Measurements {
        centroid: fit.centroid,
        max_z,
        values: values.chain(centroid).collect(),
    }
}
