//! The graph of neighbouring patches, weighted by how likely two are to have the same class.

use std::f32::consts::SQRT_2;

use glam::Vec3;

use super::features::weighted_mean;
use super::grid::{Appearance, Grid};
use super::patches::Patches;
use super::scales::Scale;
use crate::algorithms::geometry::{KdTree, distance};
use crate::algorithms::graph::{Graph, NeighbourGraph};
use crate::engine::MethodError;

/// Besides those that it touches, a patch is linked to this many nearest. That bridges the gaps between scan lines.
const NEAREST: usize = 6;
/// The powers of the affinity for smoothing, and of its complement for the length of a link.
const SMOOTHING_POWER: f32 = 6.0;
const LENGTH_POWER: f32 = 1.5;
/// What each voxel of distance adds to that length.
const LENGTH_PER_VOXEL: f32 = 0.002;

pub(super) struct Links {
    /// Strong between patches that are alike.
    pub weights: Graph,
    /// Long across an edge in the scene.
    pub lengths: Graph,
    /// How much each patch counts in smoothing.
    pub masses: Vec<f32>,
}

impl Links {
    /// `contacts` joins the patches that touch, and `levels` has their segments.
    pub fn new(
        (grid, patches): (&Grid, &Patches),
        (contacts, levels): (&Graph, &[Vec<u32>; 3]),
        [finest, next]: [&Scale; 2],
        heights: &[f32],
        appearance: &[Appearance],
    ) -> Result<Self, MethodError> {
        let tree = KdTree::new(&patches.centres)?;
        let nearest = NeighbourGraph::new(&tree, NEAREST)?.into_graph();
        let ranks = tree.ranks();
        let graph = Graph::from_arcs(patches.count(), |patch, arcs| {
            let near = nearest
                .neighbours(ranks[patch] as usize)
                .map(|(rank, _)| tree.order()[rank]);
            let touching = contacts.neighbours(patch).map(|(other, _)| other as u32);
            touching.chain(near).for_each(|other| arcs.add(other, 1.0));
        });

        let normals = patches.means(|voxel| outer_square(finest.around(voxel).fit.normal));
        let traits = patches.means(|voxel| {
            let scattering = next.around(voxel).eigenfeatures.scattering;
            [
                appearance[voxel][0],
                grid.clearance(heights[voxel]),
                scattering,
            ]
        });
        // A logistic regression, fitted on the tuning scenes.
        let affinities = graph.reweighted(|a, b, _| {
            let step =
                (Vec3::from(patches.centres[a]) - Vec3::from(patches.centres[b])) / grid.side;
            let off_plane = |patch: usize| dot(normals[patch], outer_square(step.into())).max(0.0);
            let [flat_a, flat_b] = [a, b].map(|patch| dot(normals[patch], normals[patch]));
            let bend = (flat_a + flat_b - 2.0 * dot(normals[a], normals[b])).max(0.0);
            let is_shared = |level: usize| f32::from(levels[level][a] == levels[level][b]);
            let logit = 0.2
                + 0.2 * step.length().ln_1p()
                + 1.26 * is_shared(0)
                + 0.42 * is_shared(1)
                + 0.55 * is_shared(2)
                - 1.12 * bend.sqrt() * flat_a.max(flat_b)
                - 0.44 * (off_plane(a).min(off_plane(b)).sqrt() + 0.3).ln()
                - 1.14 * (2.0 * (traits[a][0] - traits[b][0]).abs()).sqrt()
                + 1.6 * traits[a][1].min(traits[b][1])
                + 1.21 * traits[a][2].min(traits[b][2]);
            1.0 / (1.0 + (-logit).exp())
        });
        let length = |a: usize, b: usize, affinity: f32| {
            let voxels = distance(patches.centres[a], patches.centres[b]) / grid.side;
            (1.0 - affinity).powf(LENGTH_POWER) + LENGTH_PER_VOXEL * voxels
        };
        Ok(Self {
            weights: affinities.reweighted(|_, _, affinity| affinity.powf(SMOOTHING_POWER)),
            lengths: affinities.reweighted(length),
            masses: patches.map(|patch| patches.area(patch).sqrt()),
        })
    }

    /// The neighbours of a patch, with their weights in smoothing.
    pub fn around(&self, patch: usize) -> impl Iterator<Item = (usize, f32)> {
        (self.weights.neighbours(patch)).map(|(other, weight)| (other, weight * self.masses[other]))
    }

    /// Replaces each row by the mean of its neighbours and, to a small part, itself.
    pub fn diffuse<const N: usize>(&self, patches: &Patches, rows: &[[f32; N]]) -> Vec<[f32; N]> {
        patches.map(|patch| {
            let all = self
                .around(patch)
                .chain([(patch, 0.1 * self.masses[patch])]);
            weighted_mean(all.map(|(other, weight)| (weight, rows[other])))
        })
    }
}

/// The matrix v vᵀ, which ignores the sign of v. The [`dot`] of two is the square of the vectors' dot product.
fn outer_square([x, y, z]: [f32; 3]) -> [f32; 6] {
    [
        x * x,
        y * y,
        z * z,
        SQRT_2 * x * y,
        SQRT_2 * x * z,
        SQRT_2 * y * z,
    ]
}

fn dot(a: [f32; 6], b: [f32; 6]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
