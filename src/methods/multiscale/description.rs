//! The slow part of the method: the voxels, patches, segments and features of a cloud. None depends on the labels.

use super::columns::Plan;
use super::config::Part;
use super::features::Features;
use super::grid::{Appearance, Grid};
use super::links::Links;
use super::patches::Patches;
use super::scales::Scale;
use super::segments::{self, Descriptor, contrast};
use super::similarity::Embedding;
use super::storeys::{above_ground, heights_and_storeys};
use crate::algorithms::geometry::distance;
use crate::algorithms::graph::Graph;
use crate::cloud::Cloud;
use crate::engine::MethodError;
use crate::support::progress::Progress;

const SCALES: usize = 6;
/// On coarser scales than these, colour and intensity are those of other objects.
const SCALES_WITH_APPEARANCE: usize = 4;
const GRAPH_NEIGHBOURS: usize = 10;
/// How fast the weight of a voxel's neighbour falls with their contrast.
const EDGE_SHARPNESS: f32 = 5.0;
/// The context of a patch is taken after so many steps of diffusion in all.
const CONTEXT_STEPS: [usize; 3] = [2, 8, 32];

/// The weights of some kinds of feature in the distance between patches. The others have 1.
const FINEST_WEIGHT: f32 = 1.5;
const COARSER_WEIGHT: f32 = 0.7;
const FINE_HEIGHT_WEIGHT: f32 = 3.0;
const CONTEXT_WEIGHT: f32 = 1.5;

pub(super) struct Description {
    pub grid: Grid,
    /// Joins each voxel to its neighbours.
    graph: Graph,
    descriptors: Vec<Descriptor>,
    /// Those that can differ within a patch.
    pub voxel_features: Features,
    pub patches: Patches,
    /// Joins the patches that touch.
    pub contacts: Graph,
    pub links: Links,
    /// The fine, middle and coarse segment of each patch.
    pub levels: [Vec<u32>; 3],
    pub features: Features,
    pub embedding: Embedding,
}

impl Description {
    pub fn new(
        cloud: &Cloud,
        side: Option<f32>,
        omitted: Part,
        progress: &Progress,
    ) -> Result<Self, MethodError> {
        progress.start("describing the cloud", 4);
        let (grid, tree, mut appearance) = Grid::new(cloud, side)?;
        if omitted == Part::Appearance {
            appearance.fill(Appearance::default());
        }
        let nearest = tree.nearest();
        // Parts of the graph and of the ground filter are serial, so the scales fill in for them.
        let ((graph, above_ground), (finest, next)) = rayon::join(
            || {
                (
                    Graph::of_nearest(&nearest, GRAPH_NEIGHBOURS),
                    above_ground(&grid.centres, grid.side),
                )
            },
            || {
                (
                    Scale::finest(&grid, &tree, &nearest, &appearance),
                    Scale::coarser(&grid, &appearance, 1),
                )
            },
        );
        let (graph, next) = (graph?, next?);
        drop((tree, nearest));
        let (heights, storeys) = heights_and_storeys(&grid, &finest, above_ground?)?;
        progress.advance(1);

        let descriptors = segments::descriptors(&grid, [&finest, &next], &heights, &appearance);
        let segments = segments::segments(&graph, &descriptors);
        let (patches, contacts) = Patches::new(&grid, &graph, &segments[0]);
        let levels = segments.each_ref().map(|level| patches.parts(level));
        let links = Links::new(
            (&grid, &patches),
            (&contacts, &levels),
            [&finest, &next],
            &heights,
            &appearance,
        )?;
        progress.advance(1);

        let plan = Plan::new(&grid, &heights, &storeys);
        let fine_heights = [plan.fine_heights(2.0)?, plan.fine_heights(5.0)?];
        let fine_heights = |voxel: usize| fine_heights.each_ref().map(|heights| heights[voxel]);
        let log_heights = grid.map(|voxel| [grid.log_length(heights[voxel].max(0.0))]);
        let mut voxel_features = Features::default();
        voxel_features.add(1.0, &log_heights);
        voxel_features.add(1.0, &grid.map(fine_heights));
        voxel_features.add(1.0, &appearance);
        for scale in [&finest, &next] {
            voxel_features.add(1.0, &grid.map(|voxel| scale.shape(&grid, voxel)));
            voxel_features.add(1.0, &grid.map(|voxel| scale.around(voxel).appearance));
        }

        let mut features = Features::default();
        features.add(1.0, &patches.means(|voxel| log_heights[voxel]));
        features.add(FINE_HEIGHT_WEIGHT, &patches.means(fine_heights));
        features.add(1.0, &patches.means(|voxel| appearance[voxel]));
        if omitted != Part::Columns {
            plan.describe(&patches, &finest, &mut features)?;
        }
        if omitted != Part::Context {
            let mut context = patches.means(|voxel| {
                let [_, _, rough, level, _, off_plane, ..] = finest.shape(&grid, voxel);
                let shape = next.around(voxel).eigenfeatures;
                let ([a, b, c, d, e, _], [f, g]) = (appearance[voxel], fine_heights(voxel));
                [
                    rough,
                    level * level,
                    off_plane,
                    shape.linearity,
                    shape.scattering,
                    log_heights[voxel][0],
                    a,
                    b,
                    c,
                    d,
                    e,
                    f,
                    g,
                ]
            });
            for step in 1..=CONTEXT_STEPS[2] {
                context = links.diffuse(&patches, &context);
                if CONTEXT_STEPS.contains(&step) {
                    features.add(CONTEXT_WEIGHT, &context);
                }
            }
        }
        progress.advance(1);

        let mut describe = |scale: Scale, doublings: usize| {
            let weight = if doublings == 0 {
                FINEST_WEIGHT
            } else {
                COARSER_WEIGHT
            };
            features.add(weight, &patches.means(|voxel| scale.shape(&grid, voxel)));
            if doublings < SCALES_WITH_APPEARANCE {
                features.add(
                    weight,
                    &patches.means(|voxel| scale.around(voxel).appearance),
                );
                features.add(weight, &patches.means(|voxel| scale.around(voxel).texture));
            }
        };
        describe(finest, 0);
        describe(next, 1);
        if omitted != Part::CoarseScales {
            for doublings in 2..SCALES {
                describe(Scale::coarser(&grid, &appearance, doublings)?, doublings);
            }
        }
        if omitted != Part::SegmentFeatures {
            // Indoors the walls join all objects into one.
            let objects = (!grid.is_indoors).then(|| segments::objects(&grid, &graph, &heights));
            for partition in segments[..1].iter().chain(&objects) {
                let parts = (partition, &patches.parts(partition)[..]);
                segments::describe(&grid, parts, &heights, &descriptors, &mut features);
            }
        }
        Ok(Self {
            embedding: Embedding::new(&features, &links.weights),
            grid,
            graph,
            descriptors,
            voxel_features,
            patches,
            contacts,
            links,
            levels,
            features,
        })
    }

    /// The sizes in use, as a line for the user.
    pub fn sizes(&self) -> String {
        let three_digits = |length: f32| format!("{length:.2e}").parse().unwrap_or(length);
        let finest = three_digits(self.grid.side);
        let coarsest = three_digits(self.grid.side * 2_f32.powi(SCALES as i32 - 1));
        format!(
            "multiscale uses voxels of {finest} m, and features on grids from that size to {coarsest} m; --set voxel=METRES changes them"
        )
    }

    /// The neighbours of a voxel, each with a weight that is the higher the more alike they are.
    pub fn neighbours(&self, voxel: usize) -> impl Iterator<Item = (usize, f32)> {
        self.graph.neighbours(voxel).map(move |(other, _)| {
            let contrast = contrast(&self.descriptors[voxel], &self.descriptors[other]);
            (other, (-EDGE_SHARPNESS * contrast).exp())
        })
    }

    /// The distance between two patches, in voxels.
    pub fn span(&self, a: usize, b: usize) -> f32 {
        distance(self.patches.centres[a], self.patches.centres[b]) / self.grid.side
    }
}
