//! The parameters of `multiview`, grouped by the cached result that depends on them.

use std::path::PathBuf;

use crate::engine::{Domain, Radius, Value};
use crate::nn::fcn::{EncoderKind, Skips};
use crate::{choice, config};

config! {
    /// The keys of `multiview`.
    pub struct MultiviewConfig {
        views: ViewConfig;
        network: NetworkConfig;
        training: TrainingConfig;
        projection: ProjectionConfig;
    }
}

config! {
    /// What the network sees.
    #[derive(Copy)]
    pub struct ViewConfig {
        /// What the network sees; auto takes photographs where the scene has them
        kind: Option<ViewKind> = None, key("views"), always_shown();
        /// Virtual views that should show each point
        sightings: usize = 8, range(1..=100);
        radius: Radius;
    }
}

config! {
    /// The network before training.
    pub struct NetworkConfig {
        /// The feature extractor; auto is small on a simulated scene and vgg16 elsewhere
        encoder: Option<EncoderKind> = None, paper(Some(EncoderKind::Vgg16)), always_shown();
        /// The encoder's ImageNet weights: hub downloads them once, or give their folder or file
        weights: WeightSource = WeightSource::Hub;
        /// The paper's linear FCN-8s, or finer skip connections and a hidden layer
        decoder: Option<Skips> = None, paper(Some(Skips::Fcn8s)), always_shown();
    }
}

config! {
    /// How it is trained.
    pub struct TrainingConfig {
        /// The training data: labels, or any of kitti, camvid, streets and folders joined by +; auto takes images like the scene's
        supervision: Option<Supervision> = None, always_shown();
        /// Whether the encoder is trained too, which needs a GPU
        mode: TrainingMode = TrainingMode::Frozen, paper(TrainingMode::Finetune), key("training"), always_shown();
        /// Maximum number of training images per image set
        images: usize = 40, range(1..=100_000);
        /// Copies of each training image whose features are kept; all but the first are augmented
        copies: usize = 2, range(1..=100);
        /// Updates of the decoder alone
        decoder_updates: usize = 1500, range(1..=10_000_000);
        /// Further updates of the whole network, of one view each, with training=finetune
        finetune_updates: usize = 2000, range(1..=10_000_000);
        /// Adam's learning rate for the decoder alone
        learning_rate: f64 = 0.001, range(0.0..=1.0);
        /// Its rate for the whole network; the paper's 0.001 destroys what a pretrained encoder has learned
        finetune_rate: f64 = 1e-5, range(0.0..=1.0), added_later();
    }
}

config! {
    /// How the classes of pixels become those of points.
    pub struct ProjectionConfig {
        /// Whether projection follows the lens's distortion
        distortion: bool = true;
        /// Degrees by which each photograph's pose is rotated, to simulate a bad calibration
        calibration_error: f64 = 0.0, range(0.0..=45.0);
        /// Whether the votes of nearer cameras weigh more
        nearer_votes: bool = true;
        /// Whether large classes need the majority depth; auto is on for photographs
        depth_filter: Option<bool> = None;
        /// The classes that the depth filter applies to, joined by +
        large_classes: String = "tree+vegetation+foliage+building+buildings+facade".to_owned();
        /// Whether all labels but ground are removed near the street's plane; auto is on for photographs
        street_filter: Option<bool> = None;
        /// The classes that the street filter takes for ground, joined by +
        ground_classes: String = "ground+man-made terrain+natural terrain".to_owned();
        /// Whether a point behind nearer ones gets no vote from a photograph
        occlusion: bool = true, paper(false);
        /// With supervision=labels, a class's votes are weighted by its share of all votes to this power
        class_prior: f64 = 1.0, paper(0.0), range(0.0..=4.0);
        /// Rounds of averaging the votes of neighbours
        vote_smoothing: usize = 4, paper(0), range(0..=100);
        /// Whether a point in view that has no label takes the nearest
        refill: bool = true, paper(false);
    }
}

/// Where the images come from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ViewKind {
    /// The scene's cameras.
    Photographs,
    /// Renderings of the cloud.
    Virtual,
}

/// Which layers are trained.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TrainingMode {
    /// The decoder alone.
    Frozen,
    /// The decoder, and then the whole network.
    Finetune,
}

choice!(ViewKind { Photographs = "photographs", Virtual = "virtual" });
choice!(TrainingMode { Frozen = "frozen", Finetune = "finetune" });
choice!(EncoderKind { Vgg16 = "vgg16", Resnet18 = "resnet18", Small = "small" });
choice!(Skips { Fcn8s = "fcn8s", Fine = "fine" });

/// The training data.
#[derive(Debug, Clone, PartialEq)]
pub enum Supervision {
    /// The scene's own labelled points.
    Labels,
    /// These image sets, joined by `+`.
    Images(String),
}

impl Value for Supervision {
    fn domain() -> Domain {
        Domain::Text
    }

    fn parse(text: &str) -> Option<Self> {
        Some(if text == "labels" {
            Self::Labels
        } else {
            Self::Images(text.to_owned())
        })
    }

    fn text(&self) -> String {
        match self {
            Self::Labels => "labels".to_owned(),
            Self::Images(sets) => sets.clone(),
        }
    }
}

/// Where the encoder's weights come from.
#[derive(Debug, Clone, PartialEq)]
pub enum WeightSource {
    /// Hugging Face.
    Hub,
    /// The user's folder or file.
    Local(PathBuf),
}

impl Value for WeightSource {
    fn domain() -> Domain {
        Domain::Text
    }

    fn parse(text: &str) -> Option<Self> {
        Some(if text == "hub" {
            Self::Hub
        } else {
            Self::Local(text.into())
        })
    }

    fn text(&self) -> String {
        match self {
            Self::Hub => "hub".to_owned(),
            Self::Local(path) => path.display().to_string(),
        }
    }
}
