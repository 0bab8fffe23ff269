//! Rough costs of the methods on a CPU, for the estimate that `run` prints. They are fitted to docs/speed.md.

use super::multiview::{MultiviewConfig, TrainingMode};
use super::pointnet::LearnerConfig;
use crate::algorithms::geometry::BallSize;
use crate::engine::Params;
use crate::nn::Architecture;
use crate::nn::fcn::{EncoderKind, Skips};

/// The seconds that one core takes for a run of the built-in `method` with resolved `params`, on this many `points`.
pub fn core_seconds(method: &str, params: &Params, points: usize) -> Option<f64> {
    let millions = points as f64 / 1e6;
    Some(match method {
        "forest" => 3.0 * millions,
        "multiscale" => 5.0 * millions,
        "crf" | "seg-aided" | "knowledge" => 7.0 * millions,
        "pointnet" => network(&params.config(), 2.0, points as f64),
        "pseudo" => network(&params.config(), 10.0, 4.0 * points as f64),
        "pseudo-dist" | "pseudo-dist-rgb" => network(&params.config(), 35.0, 2.5 * points as f64),
        "multiview" | "hybrid" => image_network(&params.config()) + 15.0 * millions,
        _ => return None,
    })
}

/// A PointNet that trains for some `rounds`, and makes some `predictions`.
fn network(config: &LearnerConfig, rounds: f64, predictions: f64) -> f64 {
    let (trained_per_second, predicted_per_second) = match config.network {
        Architecture::Compact => (74_000.0, 385_000.0),
        Architecture::Paper => (2_500.0, 7_800.0),
    };
    // Half of an epoch is given labels, and short epochs are repeated.
    let samples_per_round = (2 * config.epoch()).max(25_000) as f64;
    let seconds =
        rounds * samples_per_round / trained_per_second + predictions / predicted_per_second;
    seconds * config.balls.ball_points as f64 / BallSize::DEFAULT.points as f64
}

fn image_network(config: &MultiviewConfig) -> f64 {
    let (encoding, update) = match (config.network.encoder, config.network.decoder) {
        (Some(EncoderKind::Small), _) => (1.0, 0.1),
        (Some(EncoderKind::Resnet18), _) => (5.0, 1.0),
        (_, Some(Skips::Fcn8s)) => (25.0, 10.0),
        _ => (12.0, 5.0),
    };
    match config.training.mode {
        TrainingMode::Frozen => encoding,
        TrainingMode::Finetune => encoding + update * config.training.finetune_updates as f64,
    }
}
