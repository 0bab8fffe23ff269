//! The two networks of a model, and prediction with them.

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::attributes::{ATTRIBUTES, IntensityScale, attributes};
use super::context::{Pools, context_features};
use super::features::{
    Description, GEOMETRY_FEATURES, VOXEL_FEATURES, coarse_height_feature, column_features,
    level_features,
};
use super::network::{Design, Network};
use super::pyramid::Base;
use super::stacking::unstack;
use crate::cloud::Channel;
use crate::engine::{Context, MethodError, Output, Task, Weights};
use crate::support::collections::{gather, inverse, par_sort};

pub const SIDE: &str = "voxel";
pub const INTENSITY: &str = "intensity_quantiles";
/// Only a model of indoor scans has this array.
pub const INDOORS: &str = "indoors";
/// The points whose probabilities are held at once.
const BLOCK: usize = 1 << 16;

/// The network that classifies a voxel by its surroundings.
pub fn first_design(classes: usize) -> Design {
    let mut design = Design {
        name: "voxel_network",
        widths: vec![VOXEL_FEATURES, 128, 64, classes],
        first_attribute: GEOMETRY_FEATURES,
        dropout: 0.2,
        noise: 0.5,
        class_size_power: 0.7,
        examples_per_update: 75,
        // One scene has few examples of what lies far around a thing, so those features carry over worst.
        swaps: vec![
            (vec![level_features(4..6)], 0.4),
            (vec![level_features(3..6)], 0.15),
            (vec![column_features(2), coarse_height_feature()], 0.3),
            (vec![column_features(1)], 0.2),
        ],
    };
    for channel in [Channel::Intensity, Channel::Colour] {
        let features = design
            .features_of(channel)
            .map(|feature| feature..feature + 1);
        design.swaps.push((features.collect(), 0.2));
    }
    design
}

/// The network that classifies a point by the first one's classes around it.
pub fn second_design(classes: usize) -> Design {
    let inputs = context_features(classes);
    Design {
        name: "point_network",
        widths: vec![inputs, 64, classes],
        first_attribute: inputs - ATTRIBUTES,
        dropout: 0.1,
        noise: 0.2,
        class_size_power: 0.9,
        examples_per_update: 30,
        swaps: Vec::new(),
    }
}

/// The `first` network's probabilities for each of the finest voxels.
pub fn voxel_probabilities(first: &Network, description: &Description) -> Vec<f32> {
    first.probabilities(0..description.levels[0].len(), |voxel, row| {
        description.voxel_row(voxel, row)
    })
}

/// Labels a cloud with a model.
pub fn predict(weights: &Weights, task: &Task, context: &Context) -> Result<Output, MethodError> {
    let (cloud, classes) = (task.cloud, task.classes.len());
    let side = weights
        .get::<f32>(SIDE)?
        .pop()
        .filter(|side| side.is_normal() && *side > 0.0);
    let side = side.ok_or_else(|| Weights::invalid(SIDE))?;
    let scale = IntensityScale(weights.get(INTENSITY)?);
    let designs = [first_design(classes), second_design(classes)];
    let [first, second] = [
        Network::load(&designs[0], weights)?,
        Network::load(&designs[1], weights)?,
    ];
    if cloud.points.is_empty() {
        return Ok(Output::default());
    }

    // The networks have learned to do without any channel.
    let mut missing = Vec::new();
    for channel in Channel::ALL
        .into_iter()
        .filter(|&channel| first.reads(&designs[0], channel))
    {
        let reason = match &cloud.intensities {
            _ if !cloud.has(channel) => "the cloud has none",
            Some(values) if channel == Channel::Intensity && !scale.fits(values) => {
                "the cloud's is on another scale"
            }
            _ => continue,
        };
        context.note(&format!(
            "the model was trained with {channel}, but {reason}, so it labels without"
        ));
        missing.push(channel);
    }

    let attributes = attributes(cloud, &scale);
    let (mut points, mut base) = (cloud.points[..].into(), None);
    if weights.contains(INDOORS) {
        base = unstack(&mut points, &attributes, side)?;
    }
    let description =
        Description::new(base.map_or_else(|| Base::new(&points, &attributes, side), Ok)?)?;
    let voxel_of = &description.levels[0].voxel_of_child;
    let mut probabilities =
        voxel_probabilities(&first.without(&designs[0], &missing), &description);
    for given in task.labelled {
        let row = &mut probabilities[voxel_of[given.index] as usize * classes..][..classes];
        row.fill(0.0);
        row[usize::from(given.class)] = 1.0;
    }
    let pools = Pools::new(&description, probabilities, classes);

    // Points go voxel by voxel, so that what they read stays in the cache.
    let entry = |(index, &voxel): (usize, &u32)| u64::from(voxel) << 32 | index as u64;
    let mut order: Vec<_> = voxel_of.par_iter().enumerate().map(entry).collect();
    par_sort(&mut order);
    let order: Vec<_> = order.into_par_iter().map(|entry| entry as u32).collect();
    let second = second.without(&designs[1], &missing);
    let mut output = Output::default();
    for block in order.chunks(BLOCK) {
        let (voxels, points, attributes) = (
            gather(voxel_of, block),
            gather(&points, block),
            gather(&attributes, block),
        );
        let rows = second.probabilities(0..block.len(), |at, row| {
            pools.row(points[at], &attributes[at], voxels[at] as usize, row)
        });
        let rows =
            ArrayView2::from_shape((block.len(), classes), &rows).map_err(MethodError::failed)?;

        output.append(Output::most_probable(rows));
    }
    Ok(output.spread(&inverse(&order)))
}
