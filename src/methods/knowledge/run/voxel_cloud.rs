//! The input of the segmenters: the voxels, their local surface and their height above the ground.

use oxigraph::model::Triple;
use rayon::prelude::*;

use super::plan::{Plan, Settings};
use crate::algorithms::geometry::{
    Surface, Terrain, Voxels, densify_ground, level_scene, measure_from_own_storey, slope_filter,
    tilt,
};
use crate::cloud::{Cloud, Point};
use crate::methods::knowledge::error::Result;
use crate::methods::knowledge::ontology::Implementation::{
    AerialGround, Ground, Normals, VoxelGrid,
};
use crate::methods::knowledge::terms::{double, kb};
use crate::support::collections::nth_lowest;

/// The characteristics of the data that are measured at every point, as in the paper's Figures 5 and 6.
pub const DATA_MAPS: [&str; 4] = ["roughness", "density", "curvature", "noise"];

/// The voxels within this many metres of the ground give `kb:groundNoise`.
const GROUND_LAYER: f32 = 0.4;

pub struct VoxelCloud {
    /// See [`Cloud::origin`].
    pub origin: [f64; 3],
    /// Where the voxels are in the cloud, if they have been moved to level it.
    unlevelled: Option<Vec<Point>>,
    /// The voxel of each point.
    pub voxel_of: Vec<u32>,
    /// The number of points per voxel.
    sizes: Vec<u32>,
    pub surface: Surface,
    pub colours: Option<Vec<[f32; 3]>>,
    /// As multiples of their median, since each scanner has its own unit.
    pub intensities: Option<Vec<f32>>,
    /// The share of each voxel's points whose pulse went on to a later return, if any pulse did.
    pub penetrations: Option<Vec<f32>>,
    elevations: Vec<f32>,
}

impl VoxelCloud {
    /// Runs the preprocessing algorithms, and adds the data's statistics to the graph.
    pub fn new(cloud: &Cloud, plan: &Plan) -> Result<Self> {
        let mut this = Self::voxelise(cloud, None, plan)?;
        let [ground, aerial] = [plan.single(Ground)?, plan.single(AerialGround)?];
        if let Some(settings) = aerial {
            if ground.is_some() {
                let problem = "both `ground` and `aerial-ground` would run; switch one off with owl:deprecated";
                return Err(plan.graph.invalid(problem));
            }
            this.elevations = densify_ground(this.surface.points(), terrain(&settings))?;
            let distances = this.elevations.iter().map(|height| height.abs());
            let noise = median(
                distances
                    .filter(|&distance| distance < GROUND_LAYER)
                    .collect(),
            );
            let fact = Triple::new(kb("data"), kb("groundNoise"), double(noise.into()));
            plan.graph.add([fact])?;
            return Ok(this);
        }
        let Some(ground) = ground else {
            let heights = this.surface.points().iter().map(|point| point[2]);
            let lowest = heights.clone().fold(f32::INFINITY, f32::min);
            this.elevations = heights.map(|z| z - lowest).collect();
            return Ok(this);
        };
        let (terrain, angle) = (terrain(&ground), ground["angle"]);
        if let Some(levelled) = level_scene(&cloud.points, &this.surface, terrain)? {
            drop(this);
            this = Self::voxelise(cloud, Some(&levelled), plan)?;
        }
        let points = this.surface.points();
        let is_level = |voxel| tilt(this.surface.patch(voxel).normal) <= angle;
        let mut elevations = slope_filter(points, is_level, terrain)?;
        if let Some(&headroom) = ground.get("headroom") {
            measure_from_own_storey(&mut elevations, points, is_level, terrain, headroom)?;
        }
        Ok(Self { elevations, ..this })
    }

    /// Everything but the elevations, from the `levelled` positions of the points if there are any.
    fn voxelise(cloud: &Cloud, levelled: Option<&[Point]>, plan: &Plan) -> Result<Self> {
        let points = levelled.unwrap_or(&cloud.points);
        let voxels = Voxels::new(points, plan.required(VoxelGrid)?["side"]);
        let neighbours = plan.required(Normals)?["neighbours"] as usize;
        let (cells, colours) = (&voxels.cells, cloud.colours.as_ref());
        let this = Self {
            origin: cloud.origin,
            unlevelled: levelled.map(|_| voxels.means(|point| cloud.points[point])),
            colours: colours.map(|colours| voxels.means(|point| colours[point].map(f32::from))),
            intensities: cloud.intensities.as_ref().and_then(|values| {
                let means = voxels.means(|point| [values[point]]).into_flattened();
                let median = median(means.clone());
                (median > 0.0).then(|| means.iter().map(|mean| mean / median).collect())
            }),
            penetrations: cloud.returns.as_ref().and_then(|returns| {
                let went_on = |[number, count]: [u8; 2]| (1..count).contains(&number);
                let shares = || voxels.means(|point| [went_on(returns[point]).into()]);
                (returns.par_iter().copied().any(went_on)).then(|| shares().into_flattened())
            }),
            voxel_of: (0..points.len())
                .into_par_iter()
                .map(|i| cells.cell_of(i) as u32)
                .collect(),
            sizes: (0..cells.count())
                .into_par_iter()
                .map(|i| cells.members(i).len() as u32)
                .collect(),
            surface: Surface::new(voxels.into_centres(), neighbours)?,
            elevations: Vec::new(),
        };
        let names = [&DATA_MAPS[..], &["spacing"]].concat();
        let median_of = |statistic: usize| {
            let value = |voxel| {
                let [a, b, c, d] = this.characteristics(voxel);
                [a, b, c, d, this.surface.patch(voxel).spacing][statistic]
            };
            median((0..this.count()).into_par_iter().map(value).collect())
        };
        let medians: Vec<_> = (0..names.len()).into_par_iter().map(median_of).collect();
        for (name, median) in names.into_iter().zip(medians) {
            let fact = |value| Triple::new(kb("data"), kb(name), value);
            let old = plan
                .graph
                .objects(&kb("data"), &kb(name))
                .into_iter()
                .map(fact);
            plan.graph
                .update(old.collect(), vec![fact(double(median.into()))])?;
        }
        Ok(this)
    }

    /// Where `voxel` is in the cloud, whether or not that was levelled.
    pub fn input_position(&self, voxel: u32) -> Point {
        self.unlevelled.as_deref().unwrap_or(self.surface.points())[voxel as usize]
    }

    /// The number of voxels.
    pub fn count(&self) -> u32 {
        self.sizes.len() as u32
    }

    /// The height above the ground, or above the lowest voxel if no algorithm looks for the ground.
    pub fn elevation(&self, voxel: u32) -> f32 {
        self.elevations[voxel as usize]
    }

    /// The share of its points whose pulse went on. It is 0 without returns.
    pub fn penetration(&self, voxel: u32) -> f32 {
        let shares = self.penetrations.as_ref();
        shares.map_or(0.0, |shares| shares[voxel as usize])
    }

    /// The value of each of [`DATA_MAPS`].
    pub fn characteristics(&self, voxel: u32) -> [f32; 4] {
        let patch = self.surface.patch(voxel);
        let points = self.sizes[voxel as usize] as f32;
        let density = points / (patch.spacing * patch.spacing).max(f32::EPSILON);
        [patch.roughness, density, patch.curvature, patch.noise]
    }
}

fn terrain(settings: &Settings) -> Terrain {
    let [side, slope, step] = ["side", "slope", "step"].map(|key| settings[key]);
    Terrain { side, slope, step }
}

fn median(mut values: Vec<f32>) -> f32 {
    match values.len() {
        0 => 0.0,
        count => nth_lowest(&mut values, count / 2),
    }
}
