//! Feature extraction: the measurements of one segment. `ontologies/core.ttl` describes each.

use super::scan::Scan;
use crate::algorithms::geometry::{Fit, Patch, footprint, tilt};
use crate::cloud::Point;

pub struct Measurements {
    pub centroid: Point,
    /// The z of the highest voxel.
    pub highest: f32,
    /// By the name of their property.
    pub values: Vec<(&'static str, f64)>,
}

pub fn measure(scan: &Scan, voxels: &[u32], origin: [f64; 3]) -> Measurements {
    let positions = voxels.iter().map(|&voxel| scan.surface.position(voxel));
    let mean = |value: &dyn Fn(u32) -> f32| {
        (voxels
            .iter()
            .map(|&voxel| f64::from(value(voxel)))
            .sum::<f64>()
            / voxels.len() as f64) as f32
    };
    let ends = |value: &dyn Fn(u32) -> f32| {
        let values = voxels.iter().map(|&voxel| value(voxel));
        values.fold([f32::INFINITY, f32::NEG_INFINITY], |[low, high], value| {
            [low.min(value), high.max(value)]
        })
    };
    let local = |value: fn(&Patch) -> f32| mean(&|voxel| value(scan.surface.patch(voxel)));
    let fit = Fit::of(positions.clone());
    let [length, width] = footprint(positions);
    let [lowest, highest] = ends(&|voxel| scan.surface.position(voxel)[2]);
    let [base, top] = ends(&|voxel| scan.elevation(voxel));
    let mut values = vec![
        ("hasVoxels", voxels.len() as f32),
        ("hasLength", length),
        ("hasWidth", width),
        ("hasHeight", highest - lowest),
        ("hasBase", base),
        ("hasTop", top),
        ("hasNormalTilt", tilt(fit.normal)),
        ("hasAxisTilt", tilt(fit.axis)),
        ("hasBreadth", fit.spread[1]),
        ("hasThickness", fit.spread[2]),
        ("hasLinearity", local(|patch| patch.linearity)),
        ("hasCurvature", local(|patch| patch.curvature)),
        ("hasResidual", local(|patch| patch.roughness)),
        ("hasSpacing", local(|patch| patch.spacing)),
        ("hasSteepness", local(|patch| tilt(patch.normal))),
    ];
    if let Some(colours) = &scan.colours {
        let [red, green, blue] =
            [0, 1, 2].map(|channel| mean(&|voxel| colours[voxel as usize][channel]));
        values.extend([
            ("hasBrightness", (red + green + blue) / 3.0),
            ("hasGreenness", green - red.midpoint(blue)),
            ("hasWarmth", red - blue),
        ]);
    }
    if let Some(intensities) = &scan.intensities {
        values.push(("hasIntensity", mean(&|voxel| intensities[voxel as usize])));
    }
    let centroid = ["hasX", "hasY", "hasZ"]
        .into_iter()
        .zip(0..)
        .map(|(name, axis)| (name, origin[axis] + f64::from(fit.centroid[axis])));
    let values = values
        .into_iter()
        .map(|(name, value)| (name, f64::from(value)));
    Measurements {
        centroid: fit.centroid,
        highest,
        values: values.chain(centroid).collect(),
    }
}
