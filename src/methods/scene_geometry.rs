//! The features and the neighbour graph of a scene, computed once for all methods and seeds.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Context, MethodError};
use crate::algorithms::geometry::{Features, GeometryError, KdTree, eigen_features};
use crate::algorithms::graph::{GraphError, NeighbourGraph};
use crate::cloud::Cloud;

/// The neighbourhood sizes among which each point takes its best.
pub const FEATURE_SIZES: RangeInclusive<usize> = 10..=100;
/// How many nearest points each point is joined to.
const GRAPH_NEIGHBOURS: usize = 10;

/// The four eigen-features of each point.
pub fn features(cloud: &Cloud, context: &Context) -> Result<Arc<Vec<Features>>, MethodError> {
    context.shared("eigen-features", || {
        context.progress().start("features", 1);
        Ok(eigen_features(&*kd_tree(cloud, context)?, FEATURE_SIZES))
    })
}

/// The graph on which labels are smoothed and segments are found.
pub fn neighbour_graph(
    cloud: &Cloud,
    context: &Context,
) -> Result<Arc<NeighbourGraph>, MethodError> {
    context.shared("neighbour graph", || {
        context.progress().start("neighbour graph", 1);
        Ok(NeighbourGraph::new(
            &*kd_tree(cloud, context)?,
            GRAPH_NEIGHBOURS,
        )?)
    })
}

fn kd_tree(cloud: &Cloud, context: &Context) -> Result<Arc<KdTree>, MethodError> {
    context.shared("k-d tree", || Ok(KdTree::new(&cloud.points)?))
}

impl From<GraphError> for MethodError {
    fn from(error: GraphError) -> Self {
        Self::failed(error)
    }
}

impl From<GeometryError> for MethodError {
    fn from(error: GeometryError) -> Self {
        Self::failed(error)
    }
}
