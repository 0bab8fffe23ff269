//! From the classes of pixels to the classes of points: the paper's votes and its two filters.

use ndarray::{Array2, ArrayView1, aview1};

use super::config::ProjectionConfig;
use super::training::Trained;
use super::views::Views;
use crate::algorithms::projection::{in_majority_depth, on_street_plane};
use crate::engine::MethodError;
use crate::nn::fcn::Features;
use crate::support::progress::Progress;

/// Within this many metres, a camera is no nearer than another.
const NEAREST: f32 = 0.5;

/// A row for each target, with a score for each class. A row of zeros stands for no label.
pub type Votes = Array2<f32>;

/// The class with the highest score, or the first of several, unless all are zero.
pub fn winner(scores: ArrayView1<f32>) -> Option<usize> {
    let best = (0..scores.len()).min_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    best.filter(|&class| scores[class] > 0.0)
}

/// The weighted mean of the probabilities that each target gets from the views. A refused vote counts as zeros.
pub fn collect(
    views: &Views,
    trained: &Trained,
    classes: &[String],
    projection: &ProjectionConfig,
    progress: &Progress,
) -> Result<Votes, MethodError> {
    let is_among = |names: &str| {
        Vec::from_iter(
            classes
                .iter()
                .map(|class| names.split('+').any(|name| name == class)),
        )
    };
    let (large, ground) = (
        is_among(&projection.large_classes),
        is_among(&projection.ground_classes),
    );
    let of_view = |view: usize, features: &Features| {
        let projected = views.project(view);
        let pixels: Vec<_> = projected.iter().map(|hit| hit.pixel).collect();
        let mut scores = trained.decoder.scorer(features).probabilities(&pixels);
        if projection.depth_filter == Some(true) {
            let is_large: Vec<_> = scores
                .chunks(classes.len())
                .map(|row| winner(aview1(row)).is_some_and(|class| large[class]))
                .collect();
            let passes = in_majority_depth(&views.viewpoint(view), &projected, &is_large);
            let refused = scores
                .chunks_mut(classes.len())
                .zip(passes)
                .filter(|(_, passes)| !passes);
            refused.for_each(|(row, _)| row.fill(0.0));
        }
        (projected, scores)
    };

    progress.start("projecting", views.count());
    let mut votes = Votes::zeros((views.targets().len(), classes.len()));
    let mut weights = vec![0.0; votes.nrows()];
    trained
        .encoded
        .for_each(views, of_view, |(projected, scores)| {
            for (hit, scores) in projected.iter().zip(scores.chunks(classes.len())) {
                let squared_range: f32 = hit.in_camera.iter().map(|part| part * part).sum();
                let weight = if projection.nearer_votes {
                    1.0 / squared_range.max(NEAREST * NEAREST)
                } else {
                    1.0
                };
                votes
                    .row_mut(hit.point as usize)
                    .scaled_add(weight, &aview1(scores));
                weights[hit.point as usize] += weight;
            }
            progress.advance(1);
        })?;
    for (mut row, weight) in votes.rows_mut().into_iter().zip(weights) {
        row /= weight.max(f32::MIN_POSITIVE);
    }

    let is_ground =
        |votes: &Votes, target| winner(votes.row(target)).is_some_and(|class| ground[class]);
    if projection.street_filter == Some(true) {
        for target in on_street_plane(views.targets(), |target| is_ground(&votes, target)) {
            if !is_ground(&votes, target as usize) {
                votes.row_mut(target as usize).fill(0.0);
            }
        }
    }
    Ok(votes)
}
