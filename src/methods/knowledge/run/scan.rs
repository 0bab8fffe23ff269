//! The cloud as the algorithms see it: voxels, their surface and their height above the ground.

use oxigraph::model::Triple;
use rayon::prelude::*;

use super::plan::Plan;
use crate::algorithms::geometry::{Surface, Terrain, Voxels, heights_above_ground, tilt};
use crate::cloud::Cloud;
use crate::methods::knowledge::KnowledgeError;
use crate::methods::knowledge::terms::{double, kb};

/// What is measured of the data at every point, as in the paper's Figures 5 and 6.
pub const DATA_MAPS: [&str; 4] = ["roughness", "density", "curvature", "noise"];

pub struct Scan {
    /// The voxel of each point.
    pub voxel_of: Vec<u32>,
    /// How many points each voxel has.
    sizes: Vec<u32>,
    pub surface: Surface,
    pub colours: Option<Vec<[f32; 3]>>,
    /// As multiples of their median, since scanners have units of their own.
    pub intensities: Option<Vec<f32>>,
    elevations: Vec<f32>,
}

impl Scan {
    /// Runs the algorithms that prepare the data, and tells the graph what the data is like.
    pub fn new(cloud: &Cloud, plan: &Plan) -> Result<Self, KnowledgeError> {
        let required = |implementation| {
            let problem = format!(
                "no wanted object calls for an algorithm that needs `{implementation}`, or there is none"
            );
            plan.single(implementation)?
                .ok_or_else(|| KnowledgeError::invalid(&plan.graph.origin, problem))
        };
        let voxels = Voxels::new(&cloud.points, required("voxel-grid")?.value("side"));
        let mut scan = Self {
            colours: cloud
                .colours
                .as_ref()
                .map(|colours| voxels.means(|point| colours[point].map(f32::from))),
            intensities: cloud
                .intensities
                .as_ref()
                .map(|values| voxels.means(|point| [values[point]]).into_flattened()),
            voxel_of: (0..cloud.points.len())
                .map(|point| voxels.cells.cell_of(point) as u32)
                .collect(),
            sizes: (0..voxels.cells.count())
                .map(|voxel| voxels.cells.members(voxel).len() as u32)
                .collect(),
            surface: Surface::new(
                voxels.into_centres(),
                required("normals")?.value("neighbours") as usize,
            )?,
            elevations: Vec::new(),
        };
        scan.intensities = scan.intensities.take().and_then(|values| {
            let median = scan.median(|voxel| values[voxel as usize]);
            (median > 0.0).then(|| values.iter().map(|value| value / median).collect())
        });
        let mut medians = vec![(
            "spacing",
            scan.median(|voxel| scan.surface.patch(voxel).spacing),
        )];
        for (map, name) in DATA_MAPS.into_iter().enumerate() {
            medians.push((name, scan.median(|voxel| scan.characteristics(voxel)[map])));
        }
        plan.graph.add(
            medians
                .into_iter()
                .map(|(name, median)| Triple::new(kb("data"), kb(name), double(median.into()))),
        )?;

        let points = scan.surface.points();
        scan.elevations = if let Some(ground) = plan.single("ground")? {
            let [side, slope, step, angle] =
                ["side", "slope", "step", "angle"].map(|key| ground.value(key));
            let is_level = |voxel| tilt(scan.surface.patch(voxel).normal) <= angle;
            heights_above_ground(points, is_level, Terrain { side, slope, step })?
        } else {
            let lowest = points
                .iter()
                .map(|point| point[2])
                .fold(f32::INFINITY, f32::min);
            points.iter().map(|point| point[2] - lowest).collect()
        };
        Ok(scan)
    }

    pub fn voxel_count(&self) -> usize {
        self.sizes.len()
    }

    /// The height above the ground, or above the lowest voxel if no algorithm looks for the ground.
    pub fn elevation(&self, voxel: u32) -> f32 {
        self.elevations[voxel as usize]
    }

    /// The value of each of [`DATA_MAPS`].
    pub fn characteristics(&self, voxel: u32) -> [f32; 4] {
        let patch = self.surface.patch(voxel);
        let points = self.sizes[voxel as usize] as f32;
        let density = points / (patch.spacing * patch.spacing).max(f32::EPSILON);
        [patch.roughness, density, patch.curvature, patch.noise]
    }

    fn median(&self, value: impl Fn(u32) -> f32 + Sync + Send) -> f32 {
        let mut values: Vec<_> = (0..self.voxel_count() as u32)
            .into_par_iter()
            .map(value)
            .collect();
        match values.len() {
            0 => 0.0,
            count => *values.select_nth_unstable_by(count / 2, f32::total_cmp).1,
        }
    }
}
