//! The input of the segmenters: the voxels, their local surface and their height above the ground.

use oxigraph::model::Triple;
use rayon::prelude::*;

use super::plan::Plan;
use crate::algorithms::geometry::{Surface, Terrain, Voxels, heights_above_ground, tilt};
use crate::cloud::Cloud;
use crate::methods::knowledge::error::Result;
use crate::methods::knowledge::ontology::Implementation::{Ground, Normals, VoxelGrid};
use crate::methods::knowledge::terms::{double, kb};

/// The characteristics of the data that are measured at every point, as in the paper's Figures 5 and 6.
pub const DATA_MAPS: [&str; 4] = ["roughness", "density", "curvature", "noise"];

pub struct VoxelCloud {
    /// See [`Cloud::origin`].
    pub origin: [f64; 3],
    /// The voxel of each point.
    pub voxel_of: Vec<u32>,
    /// The number of points per voxel.
    sizes: Vec<u32>,
    pub surface: Surface,
    pub colours: Option<Vec<[f32; 3]>>,
    /// As multiples of their median, since each scanner has its own unit.
    pub intensities: Option<Vec<f32>>,
    elevations: Vec<f32>,
}

impl VoxelCloud {
    /// Runs the preprocessing algorithms, and adds the data's statistics to the graph.
    pub fn new(cloud: &Cloud, plan: &Plan) -> Result<Self> {
        let voxels = Voxels::new(&cloud.points, plan.required(VoxelGrid)?["side"]);
        let neighbours = plan.required(Normals)?["neighbours"] as usize;
        let (cells, colours) = (&voxels.cells, cloud.colours.as_ref());
        let mut this = Self {
            origin: cloud.origin,
            colours: colours.map(|colours| voxels.means(|point| colours[point].map(f32::from))),
            intensities: cloud.intensities.as_ref().and_then(|values| {
                let means = voxels.means(|point| [values[point]]).into_flattened();
                let median = median(means.clone());
                (median > 0.0).then(|| means.iter().map(|mean| mean / median).collect())
            }),
            voxel_of: Vec::from_iter((0..cloud.points.len()).map(|i| cells.cell_of(i) as u32)),
            sizes: Vec::from_iter((0..cells.count()).map(|i| cells.members(i).len() as u32)),
            surface: Surface::new(voxels.into_centres(), neighbours)?,
            elevations: Vec::new(),
        };
        let record = |name, value: &(dyn Fn(u32) -> f32 + Sync)| {
            let median = median((0..this.count()).into_par_iter().map(value).collect());
            let fact = Triple::new(kb("data"), kb(name), double(median.into()));
            plan.graph.add([fact])
        };
        record("spacing", &|voxel| this.surface.patch(voxel).spacing)?;
        for (map, name) in DATA_MAPS.into_iter().enumerate() {
            record(name, &|voxel| this.characteristics(voxel)[map])?;
        }

        let points = this.surface.points();
        this.elevations = if let Some(ground) = plan.single(Ground)? {
            let [side, slope, step, angle] = ["side", "slope", "step", "angle"].map(|k| ground[k]);
            let is_level = |voxel| tilt(this.surface.patch(voxel).normal) <= angle;
            heights_above_ground(points, is_level, Terrain { side, slope, step })?
        } else {
            let heights = points.iter().map(|point| point[2]);
            let lowest = heights.clone().fold(f32::INFINITY, f32::min);
            heights.map(|z| z - lowest).collect()
        };
        Ok(this)
    }

    /// The number of voxels.
    pub fn count(&self) -> u32 {
        self.sizes.len() as u32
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
}

fn median(mut values: Vec<f32>) -> f32 {
    match values.len() {
        0 => 0.0,
        count => *values.select_nth_unstable_by(count / 2, f32::total_cmp).1,
    }
}
