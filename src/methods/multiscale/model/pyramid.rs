//! A cloud on voxel grids whose side doubles, with the neighbourhood of each voxel.

use rayon::prelude::*;

use super::attributes::Attributes;
use crate::algorithms::geometry::{Fit, GeometryError, KdTree, Voxels};
use crate::cloud::Point;
use crate::methods::multiscale::storeys::above_ground;
use crate::support::collections::gather;

pub const LEVELS: usize = 6;
pub const NEIGHBOURS: usize = 16;

/// The nearest voxels to one, itself first.
pub struct Neighbourhood {
    /// In a tiny cloud the voxel itself fills the spare places.
    pub members: [u32; NEIGHBOURS],
    pub fit: Fit,
    pub radius: f32,
}

/// One grid. Its voxels are in an order that keeps neighbours close.
pub struct Level {
    pub side: f32,
    pub centres: Vec<Point>,
    /// The means over each voxel's children, which are the voxels of the level below, or the points.
    pub attributes: Vec<Attributes>,
    /// How many children each voxel has.
    pub sizes: Vec<u32>,
    pub voxel_of_child: Vec<u32>,
    pub neighbourhoods: Vec<Neighbourhood>,
}

/// The finest level, and the height of each of its voxels above the ground.
pub struct Base {
    pub level: Level,
    pub heights: Vec<f32>,
}

impl Base {
    pub fn new(
        points: &[Point],
        attributes: &[Attributes],
        side: f32,
    ) -> Result<Self, GeometryError> {
        let level = Level::new(points, attributes, side)?;
        let heights = above_ground(&level.centres, side)?;
        Ok(Self { level, heights })
    }
}

/// The levels, from the `finest`.
pub fn pyramid(finest: Level) -> Result<Vec<Level>, GeometryError> {
    let mut levels = vec![finest];
    while let Some(below) = levels.last().filter(|_| levels.len() < LEVELS) {
        levels.push(Level::new(
            &below.centres,
            &below.attributes,
            2.0 * below.side,
        )?);
    }
    Ok(levels)
}

impl Level {
    fn new(
        children: &[Point],
        attributes: &[Attributes],
        side: f32,
    ) -> Result<Self, GeometryError> {
        let voxels = Voxels::new(children, side);
        let tree = KdTree::new(&voxels.centres)?;
        let (order, ranks) = (tree.order(), tree.ranks());
        let centres = gather(&voxels.centres, order);
        let neighbourhoods = tree.fit_each(&tree.nearest::<NEIGHBOURS>(), |ranks, fit, radius| {
            Neighbourhood {
                members: std::array::from_fn(|at| *ranks.get(at).unwrap_or(&ranks[0])),
                fit,
                radius: radius.max(side),
            }
        });
        let size = |&voxel: &u32| voxels.cells.members(voxel as usize).len() as u32;
        let voxel_of = |child| ranks[voxels.cells.cell_of(child)];
        Ok(Self {
            side,
            centres,
            attributes: gather(&voxels.means(|child| attributes[child]), order),
            sizes: order.par_iter().map(size).collect(),
            voxel_of_child: (0..children.len()).into_par_iter().map(voxel_of).collect(),
            neighbourhoods,
        })
    }

    pub fn len(&self) -> usize {
        self.centres.len()
    }
}
