//! The voxels, features, graph and segments of a cloud. None of them depends on the labels.

use super::columns;
use super::config::Part;
use super::features::Features;
use super::geodesic::Patches;
use super::grid::{Appearance, Grid};
use super::scales::Scale;
use super::segments::{self, contrast};
use super::storeys::heights_and_storeys;
use crate::algorithms::graph::{Graph, NeighbourGraph, Partition};
use crate::cloud::Cloud;
use crate::engine::MethodError;
use crate::support::progress::Progress;

const SCALES: usize = 6;
const GRAPH_NEIGHBOURS: usize = 10;
/// How fast a neighbour's weight in smoothing falls with its contrast.
const EDGE_SHARPNESS: f32 = 10.0;

pub(super) struct Description {
    pub grid: Grid,
    pub features: Features,
    /// Joins each voxel to its neighbours, the more strongly the more alike they are.
    pub graph: Graph,
    pub segments: Partition,
    pub patches: Patches,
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
            appearance = Appearance::default();
        }
        let finest = Scale::finest(&grid, &tree, &appearance);
        let (heights, storeys) = heights_and_storeys(&grid, &finest)?;
        progress.advance(1);

        let mut features = Features::new(grid.centres.len());
        let next = Scale::coarser(&grid, &appearance, 1)?;
        finest.describe(&grid, &mut features);
        next.describe(&grid, &mut features);
        let descriptors = segments::descriptors(&grid, [&finest, &next], &heights, &appearance);
        drop((finest, next));
        progress.advance(1);

        // Cut pursuit needs the most memory, so it comes before most of the features.
        let graph = NeighbourGraph::new(&tree, GRAPH_NEIGHBOURS)?.into_graph();
        drop(tree);
        let segments = segments::segments(&graph, &descriptors)?;
        let patches = Patches::new(&grid, &graph, &segments, &descriptors);
        progress.advance(1);

        appearance
            .channels()
            .for_each(|channel| features.add(|voxel| channel[voxel]));
        features.add(|voxel| grid.log_length(heights[voxel].max(0.0)));
        if omitted != Part::CoarseScales {
            for doublings in 2..SCALES {
                Scale::coarser(&grid, &appearance, doublings)?.describe(&grid, &mut features);
            }
        }
        if omitted != Part::Columns {
            columns::describe(&grid, &storeys, &mut features);
        }
        if omitted != Part::SegmentFeatures {
            for partition in [&segments, &segments::objects(&grid, &graph, &heights)] {
                segments::describe(&grid, partition, &heights, &descriptors, &mut features);
            }
        }
        let graph = graph.reweighted(|a, b| {
            (-EDGE_SHARPNESS * contrast(&descriptors[a], &descriptors[b])).exp()
        });
        Ok(Self {
            grid,
            features,
            graph,
            segments,
            patches,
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
}
