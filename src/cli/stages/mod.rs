//! Timings of single stages, for `pointbench bench`.

mod classic;
mod encoders;
mod files;
mod networks;
mod relabel;
mod timing;

use std::path::Path;

pub use self::timing::{Input, Timing};
use crate::engine::{Context, MethodError};
use crate::formats::OutputFormat::{Csv, Las, Laz, Ply};
use crate::nn::Architecture::{Compact, Paper};
use crate::nn::fcn::EncoderKind::{Resnet18, Vgg16};
use crate::nn::fcn::Skips::{Fcn8s, Fine};

/// Every stage, in the order in which `pointbench bench` runs them.
pub const STAGES: &[Stage] = &[
    Stage {
        name: "load",
        about: "Read or simulate the scene",
        work: Work::OnScene(classic::load),
    },
    Stage {
        name: "knn",
        about: "Find and keep each point's 100 nearest neighbours",
        work: Work::OnScene(classic::knn),
    },
    Stage {
        name: "features",
        about: "Eigen-features at each point's best k, with their neighbour search",
        work: Work::OnScene(classic::features),
    },
    Stage {
        name: "ground",
        about: "Find the ground, and each point's height above it",
        work: Work::OnScene(classic::ground),
    },
    Stage {
        name: "forest",
        about: "Grow the forest and vote on every point",
        work: Work::OnScene(classic::forest),
    },
    Stage {
        name: "crf",
        about: "Alpha-expansion on the neighbour graph",
        work: Work::OnScene(classic::crf),
    },
    Stage {
        name: "cut-pursuit",
        about: "Divide the neighbour graph into segments",
        work: Work::OnScene(classic::segments),
    },
    Stage {
        name: "file-to-crf",
        about: "Read the scene and run all of `crf`",
        work: Work::OnScene(classic::file_to_crf),
    },
    Stage {
        name: "multiscale",
        about: "Run all of `multiscale`",
        work: Work::OnScene(relabel::whole_run),
    },
    Stage {
        name: "relabel",
        about: "Run it again with one more label, as `annotate` does after a click",
        work: Work::OnScene(relabel::one_more_click),
    },
    Stage {
        name: "paper-train",
        about: "Train the paper network, on balls of 32 points",
        work: Work::Alone(|context| networks::train(Paper, context.device())),
    },
    Stage {
        name: "paper-infer",
        about: "Predict with the paper network, on balls of 32 points",
        work: Work::Alone(|context| networks::predict(Paper, context.device())),
    },
    Stage {
        name: "compact-train",
        about: "Train the compact network, on balls of 32 points",
        work: Work::Alone(|context| networks::train(Compact, context.device())),
    },
    Stage {
        name: "compact-infer",
        about: "Predict with the compact network, on balls of 32 points",
        work: Work::Alone(|context| networks::predict(Compact, context.device())),
    },
    Stage {
        name: "paper-train-batched",
        about: "Train as many paper networks at once as a sweep does on this device",
        work: Work::Alone(|context| networks::train_batched(Paper, context.device())),
    },
    Stage {
        name: "compact-train-batched",
        about: "Train as many compact networks at once as a sweep does on this device",
        work: Work::Alone(|context| networks::train_batched(Compact, context.device())),
    },
    Stage {
        name: "vgg16",
        about: "Encode an image of 1248 × 384 pixels with VGG16's 13 convolutions",
        work: Work::Alone(|context| encoders::encode(Vgg16, Fine, context)),
    },
    Stage {
        name: "vgg16-fc",
        about: "The same, and then fc6 and fc7, as FCN-8s does",
        work: Work::Alone(|context| encoders::encode(Vgg16, Fcn8s, context)),
    },
    Stage {
        name: "resnet18",
        about: "Encode that image with ResNet-18",
        work: Work::Alone(|context| encoders::encode(Resnet18, Fine, context)),
    },
    Stage {
        name: "read",
        about: "Read the points of --file",
        work: Work::OnFile(files::read),
    },
    Stage {
        name: "write-las",
        about: "Write them with classes as LAS, into a temporary folder",
        work: Work::OnFile(|file| files::write(file, Las)),
    },
    Stage {
        name: "write-laz",
        about: "Write them with classes as LAZ, into a temporary folder",
        work: Work::OnFile(|file| files::write(file, Laz)),
    },
    Stage {
        name: "write-ply",
        about: "Write them with classes as PLY, into a temporary folder",
        work: Work::OnFile(|file| files::write(file, Ply)),
    },
    Stage {
        name: "write-csv",
        about: "Write them with classes as CSV, into a temporary folder",
        work: Work::OnFile(|file| files::write(file, Csv)),
    },
];

/// One line of `pointbench bench`.
#[derive(Debug, Clone, Copy)]
pub struct Stage {
    /// Its name on the command line.
    pub name: &'static str,
    /// One line for `--help`.
    pub about: &'static str,
    /// What it does.
    pub work: Work,
}

/// A function that prepares its input, and then times the stage alone. All stages get one [`Context`], so they can
/// prepare through its cache.
#[derive(Debug, Clone, Copy)]
pub enum Work {
    /// It needs the scene.
    OnScene(fn(&Input, &Context) -> Result<Timing, MethodError>),
    /// It needs a file of points.
    OnFile(fn(&Path) -> Result<Timing, MethodError>),
    /// It makes its own input, so no scene is loaded for it.
    Alone(fn(&Context) -> Result<Timing, MethodError>),
}
