//! A cloud on voxel grids whose side doubles, with the neighbourhood of each voxel.

use rayon::prelude::*;

use super::attributes::Attributes;
use crate::algorithms::geometry::{Fit, GeometryError, KdTree, Voxels};
use crate::cloud::Point;
use crate::support::collections::gather;

pub const LEVELS: usize = 6;
pub const NEIGHBOURS: usize = 16;

/// The nearest voxels to one, itself first.
#[derive(Clone, Copy, Default)]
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

/// The levels, from the finest, whose voxels have this `side`.
pub fn pyramid(
    points: &[Point],
    attributes: &[Attributes],
    side: f32,
) -> Result<Vec<Level>, GeometryError> {
    let mut levels = vec![Level::new(points, attributes, side)?];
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
    pub fn new(
        children: &[Point],
        attributes: &[Attributes],
        side: f32,
    ) -> Result<Self, GeometryError> {
        let voxels = Voxels::new(children, side);
        let tree = KdTree::new(&voxels.centres)?;
        let (order, ranks) = (tree.order(), tree.ranks());
        let centres = gather(&voxels.centres, order);
        let mut neighbourhoods = vec![Neighbourhood::default(); order.len()];
        tree.for_each_neighbourhood(
            NEIGHBOURS,
            neighbourhoods.par_iter_mut(),
            || (),
            |(), nearest, around| {
                *around = Neighbourhood {
                    members: std::array::from_fn(|at| nearest.get(at).unwrap_or(&nearest[0]).rank),
                    fit: Fit::of(
                        nearest
                            .iter()
                            .map(|neighbour| centres[neighbour.rank as usize]),
                    ),
                    radius: nearest[nearest.len() - 1].squared_distance.sqrt().max(side),
                };
            },
        );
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
