//! The features and the neighbour graph of a scene, computed once for all methods and seeds.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::algorithms::geometry::{Features, KdTree, eigen_features};
use crate::algorithms::graph::NeighbourGraph;
use crate::cloud::Cloud;
use crate::engine::{Context, MethodError};

/// The neighbourhood sizes among which each point takes its best.
pub const FEATURE_SIZES: RangeInclusive<usize> = 10..=100;
/// How many nearest points each point is joined to.
const GRAPH_NEIGHBOURS: usize = 10;

/// The four eigen-features of each point.
pub fn features(cloud: &Cloud, context: &Context) -> Result<Arc<Vec<Features>>, MethodError> {
    context.cached(cloud, (), |(), cloud, context| {
        context.progress().start("features", 1);
        Ok(eigen_features(&*kd_tree(cloud, context)?, FEATURE_SIZES))
    })
}

/// The graph on which labels are smoothed and segments are found.
pub fn neighbour_graph(
    cloud: &Cloud,
    context: &Context,
) -> Result<Arc<NeighbourGraph>, MethodError> {
    context.cached(cloud, (), |(), cloud, context| {
        context.progress().start("neighbour graph", 1);
        Ok(NeighbourGraph::new(
            &*kd_tree(cloud, context)?,
            GRAPH_NEIGHBOURS,
        )?)
    })
}

fn kd_tree(cloud: &Cloud, context: &Context) -> Result<Arc<KdTree>, MethodError> {
    context.cached(cloud, (), |(), cloud, _| Ok(KdTree::new(&cloud.points)?))
}
