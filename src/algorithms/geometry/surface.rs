//! Points with their nearest neighbours, and the normal and roughness of the surface at each.

use std::f32::consts::PI;

use rayon::prelude::*;

use super::{Fit, GeometryError, KdTree, Neighbour};
use crate::cloud::Point;

/// How many nearest points a region may grow to.
const LINKS: usize = 10;

/// The surface around one point.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Patch {
    /// The normal of the plane through the neighbours.
    pub normal: [f32; 3],
    /// The direction in which they spread most.
    pub axis: [f32; 3],
    /// See [`Fit::linearity`].
    pub linearity: f32,
    /// See [`Fit::curvature`].
    pub curvature: f32,
    /// The root mean square distance of the neighbours from their plane.
    pub roughness: f32,
    /// The distance of the point itself from that plane.
    pub noise: f32,
    /// The side of the square that each neighbour would cover on a plane.
    pub spacing: f32,
}

/// The nearest other points of each point, nearest first.
#[derive(Debug)]
pub(super) struct Links<const K: usize> {
    /// By rank in the tree. A row of a small cloud is padded with the point itself.
    rows: Vec<[u32; K]>,
    rank_of: Vec<u32>,
}

impl<const K: usize> Links<K> {
    pub fn new(points: &[Point]) -> Result<Self, GeometryError> {
        Ok(Self::describing(points, 0, |_, _| ())?.0)
    }

    /// Also describes, by rank, each neighbourhood of `size` points.
    fn describing<T: Default + Send>(
        points: &[Point],
        size: usize,
        describe: impl Fn(&KdTree, &[Neighbour]) -> T + Sync + Send,
    ) -> Result<(Self, Vec<T>), GeometryError> {
        let tree = KdTree::new(points)?;
        let mut rows = vec![[0; K]; points.len()];
        let mut descriptions = points.par_iter().map(|_| T::default()).collect::<Vec<_>>();
        tree.for_each_neighbourhood(
            size.max(K + 1),
            rows.par_iter_mut().zip(&mut descriptions),
            || (),
            |(), neighbours, (row, description)| {
                *row = std::array::from_fn(|link| {
                    tree.order()[neighbours.get(link + 1).unwrap_or(&neighbours[0]).rank as usize]
                });
                *description = describe(&tree, &neighbours[..size.min(neighbours.len())]);
            },
        );
        let rank_of = tree.ranks();
        Ok((Self { rows, rank_of }, descriptions))
    }

    pub fn of(&self, point: u32) -> &[u32; K] {
        &self.rows[self.rank_of[point as usize] as usize]
    }
}

/// What region growing needs to know of some points.
#[derive(Debug)]
pub struct Surface {
    points: Vec<Point>,
    links: Links<LINKS>,
    /// By rank, like the links.
    patches: Vec<Patch>,
}

impl Surface {
    /// Fits a plane to the `size` nearest points of each, itself included.
    pub fn new(points: Vec<Point>, size: usize) -> Result<Self, GeometryError> {
        let (links, patches) = Links::describing(&points, size.max(1), patch)?;
        Ok(Self {
            points,
            links,
            patches,
        })
    }

    /// All the points.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// The position of `point`.
    pub fn position(&self, point: u32) -> Point {
        self.points[point as usize]
    }

    /// The surface at `point`.
    pub fn patch(&self, point: u32) -> &Patch {
        &self.patches[self.links.rank_of[point as usize] as usize]
    }

    /// The ten points nearest to `point`, nearest first. In a smaller cloud the point itself fills the list.
    pub fn neighbours(&self, point: u32) -> &[u32] {
        self.links.of(point)
    }
}

fn patch(tree: &KdTree, neighbours: &[Neighbour]) -> Patch {
    let position = |neighbour: &Neighbour| tree.point(neighbour.rank as usize);
    let fit = Fit::of(neighbours.iter().map(position));
    let disc = PI * neighbours[neighbours.len() - 1].squared_distance;
    Patch {
        normal: fit.normal,
        axis: fit.axis,
        linearity: fit.linearity(),
        curvature: fit.curvature(),
        roughness: fit.spread[2],
        noise: fit.distance_to_plane(position(&neighbours[0])),
        spacing: (disc / neighbours.len() as f32).sqrt(),
    }
}
