//! The stages of `forest`, `crf` and `seg-aided`, at their default settings.

use rayon::prelude::*;

use super::{Input, Timing};
use crate::algorithms::geometry::{KdTree, Terrain, eigen_features, heights_above_ground};
use crate::algorithms::graph::{Potts, cut_pursuit};
use crate::engine::{Context, MethodEntry, MethodError, Resources, SceneInfo, execute};
use crate::methods::crf::Crf;
use crate::methods::forest::{PointwiseForest, Regularised};
use crate::methods::scene_geometry::{self, FEATURE_SIZES};
use crate::methods::seg_aided::SegAided;

/// Builds the tree and keeps every list, as other libraries do, although the methods keep none.
pub(super) fn knn(input: &Input, _: &Context) -> Result<Timing, MethodError> {
    let (points, k) = (&input.draw.task().cloud.points, *FEATURE_SIZES.end());
    Timing::of(points.len(), || {
        let tree = KdTree::new(points)?;
        let mut lists = vec![(0, 0.0); points.len() * k];
        tree.for_each_neighbourhood(
            k,
            lists.par_chunks_mut(k),
            || (),
            |(), neighbours, list| {
                for (kept, neighbour) in list.iter_mut().zip(neighbours) {
                    *kept = (
                        tree.order()[neighbour.rank as usize],
                        neighbour.squared_distance,
                    );
                }
            },
        );
        Ok(lists)
    })
}

pub(super) fn features(input: &Input, _: &Context) -> Result<Timing, MethodError> {
    let points = &input.draw.task().cloud.points;
    Timing::of(points.len(), || {
        Ok(eigen_features(&KdTree::new(points)?, FEATURE_SIZES))
    })
}

/// With the limits that the Python package has by default.
pub(super) fn ground(input: &Input, _: &Context) -> Result<Timing, MethodError> {
    let (points, terrain) = (
        &input.draw.task().cloud.points,
        Terrain {
            side: 0.5,
            slope: 0.3,
            step: 0.15,
        },
    );
    Timing::of(points.len(), || {
        Ok(heights_above_ground(points, |_| true, terrain)?)
    })
}

pub(super) fn forest(input: &Input, context: &Context) -> Result<Timing, MethodError> {
    let task = input.draw.task();
    let features = scene_geometry::features(task.cloud, context)?;

    Timing::of(features.len(), || {
        PointwiseForest::default().vote(&task, ndarray::aview2(&features), context.seed())
    })
}

pub(super) fn crf(input: &Input, context: &Context) -> Result<Timing, MethodError> {
    let (task, crf) = (input.draw.task(), Crf::default());
    let costs = crf.costs(&task, context)?;
    let neighbours = scene_geometry::neighbour_graph(task.cloud, context)?;
    Timing::of(costs.nrows(), || {
        let energy = Potts::new(neighbours.graph(), costs.view(), crf.strength)?;
        Ok(energy.alpha_expansion(crf.cycles))
    })
}

pub(super) fn segments(input: &Input, context: &Context) -> Result<Timing, MethodError> {
    let cloud = input.draw.task().cloud;
    let neighbours = scene_geometry::neighbour_graph(cloud, context)?;
    let features = neighbours.by_node(&scene_geometry::features(cloud, context)?);
    let strength = SegAided::default().cut_strength;
    Timing::of(features.len(), || {
        Ok(cut_pursuit(neighbours.graph(), &features, strength)?)
    })
}

pub(super) fn file_to_crf(input: &Input, context: &Context) -> Result<Timing, MethodError> {
    let (task, crf) = (input.draw.task(), MethodEntry::of::<Regularised<Crf>>());
    let crf = crf.prepare(
        &crf.defaults(),
        SceneInfo::new(task.classes),
        &Resources::default(),
    )?;
    let mut timing = Timing::of(task.cloud.points.len(), || {
        execute(&crf, &task, &Context::new(context.seed()))
    })?;
    timing.time += input.load_time;
    Ok(timing)
}

pub(super) fn load(input: &Input, _: &Context) -> Result<Timing, MethodError> {
    Ok(Timing {
        items: input.draw.task().cloud.points.len(),
        time: input.load_time,
    })
}
