//! The parameters of `multiview`, and what `auto` stands for on a scene.

use crate::cloud::Cloud;
use crate::methods::{MethodError, Parameter, Params, Supplies};
use crate::nn::fcn::{EncoderKind, Skips};

const AUTO: &str = "auto";
/// The supervision that is the scene's own few labelled points.
const LABELS: &str = "labels";
const HUB: &str = "hub";
const SWITCH: &[&str] = &["on", "off"];
const SWITCH_BY_VIEWS: &[&str] = &[AUTO, "on", "off"];

const VIEWS: Parameter = Parameter::choice(
    "views",
    &[AUTO, "photographs", "virtual"],
    "What the network sees; auto takes photographs where the scene has them",
)
.always_shown();
const SUPERVISION: Parameter = Parameter::text(
    "supervision",
    AUTO,
    "What trains it: labels, or any of kitti, camvid, streets and folders joined by +; auto takes images like the scene's",
)
.always_shown();
const ENCODER: Parameter = Parameter::choice(
    "encoder",
    &[AUTO, "vgg16", "resnet18", "small"],
    "What finds the features; auto is small on a simulated scene and vgg16 elsewhere",
)
.always_shown();
const WEIGHTS: Parameter = Parameter::text(
    "weights",
    HUB,
    "The encoder's ImageNet weights: hub downloads them once, or give their folder or file",
);
const DECODER: Parameter = Parameter::choice(
    "decoder",
    &[AUTO, "fcn8s", "fine"],
    "The paper's linear FCN-8s, or finer skips and a hidden layer",
)
.always_shown();
const TRAINING: Parameter = Parameter::choice(
    "training",
    &["frozen", "finetune"],
    "Whether the encoder is trained too, which needs a GPU",
)
.always_shown();
const IMAGES: Parameter = Parameter::integer(
    "images",
    40,
    1..=100_000,
    "Most training images from each set",
);
const COPIES: Parameter = Parameter::integer(
    "copies",
    2,
    1..=100,
    "Copies of each training image whose features are kept; all but the first are augmented",
);
const UPDATES: Parameter = Parameter::integer(
    "decoder_updates",
    1500,
    1..=10_000_000,
    "Updates of the decoder alone",
);
const FINETUNE_UPDATES: Parameter = Parameter::integer(
    "finetune_updates",
    2000,
    1..=10_000_000,
    "Further updates of the whole network, of one view each, with training=finetune",
);
const RATE: Parameter =
    Parameter::number("learning_rate", 0.001, 0.0..=1.0, "Adam's learning rate");
const SIGHTINGS: Parameter = Parameter::integer(
    "sightings",
    8,
    1..=100,
    "Virtual views that should show each point",
);
const DISTORTION: Parameter = Parameter::choice(
    "distortion",
    SWITCH,
    "Whether projection follows the lens's distortion",
);
const CALIBRATION_ERROR: Parameter = Parameter::number(
    "calibration_error",
    0.0,
    0.0..=45.0,
    "Degrees by which each photograph's pose is turned, to simulate a bad calibration",
);
const NEARER: Parameter = Parameter::choice(
    "nearer_votes",
    SWITCH,
    "Whether the votes of nearer cameras weigh more",
);
const DEPTH_FILTER: Parameter = Parameter::choice(
    "depth_filter",
    SWITCH_BY_VIEWS,
    "Whether trees and buildings need the majority depth; auto is on for photographs",
);
const STREET_FILTER: Parameter = Parameter::choice(
    "street_filter",
    SWITCH_BY_VIEWS,
    "Whether all labels but ground are removed near the street's plane; auto is on for photographs",
);
const OCCLUSION: Parameter = Parameter::choice(
    "occlusion",
    SWITCH,
    "Whether a point behind nearer ones gets no vote from a photograph",
);
const PRIOR: Parameter = Parameter::number(
    "class_prior",
    1.0,
    0.0..=4.0,
    "With supervision=labels, the power of its share by which a class's votes are weighed",
);
const SMOOTHING: Parameter = Parameter::integer(
    "vote_smoothing",
    4,
    0..=100,
    "Rounds of averaging the votes of neighbours",
);
const REFILL: Parameter = Parameter::choice(
    "refill",
    SWITCH,
    "Whether a point in view that has no label takes the nearest",
);

pub const PARAMETERS: [Parameter; 22] = [
    VIEWS,
    SUPERVISION,
    ENCODER,
    WEIGHTS,
    DECODER,
    TRAINING,
    IMAGES,
    COPIES,
    UPDATES,
    FINETUNE_UPDATES,
    RATE,
    Parameter::RADIUS,
    SIGHTINGS,
    DISTORTION,
    CALIBRATION_ERROR,
    NEARER,
    DEPTH_FILTER,
    STREET_FILTER,
    OCCLUSION,
    PRIOR,
    SMOOTHING,
    REFILL,
];

/// The values of the parameters, grouped by the shared work that depends on them.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub views: ViewKind,
    /// The scale of the scene, in metres.
    pub radius: f32,
    pub network: Network,
    pub training: Training,
    pub projection: Projection,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ViewKind {
    Photographs,
    Virtual { sightings: usize },
}

#[derive(Debug, Clone, Copy)]
pub struct Network {
    pub encoder: EncoderKind,
    pub skips: Skips,
    /// The user's folder or file.
    pub weights: Option<&'static str>,
}

#[derive(Debug, Clone, Copy)]
pub struct Training {
    /// The sets of images, joined by `+`. None stands for the scene's labelled points.
    pub sets: Option<&'static str>,
    pub images: usize,
    pub copies: usize,
    pub updates: usize,
    pub finetune_updates: Option<usize>,
    pub rate: f32,
}

#[derive(Debug, Clone, Copy)]
pub struct Projection {
    pub follows_distortion: bool,
    /// In radians.
    pub calibration_error: f64,
    pub favours_nearer: bool,
    pub filters_depth: bool,
    pub filters_street: bool,
    pub tests_occlusion: bool,
    pub prior: f32,
    pub smoothing: usize,
    pub refills: bool,
}

/// Whether these `params` name outside images to train on.
pub fn trains_on_images(params: &Params) -> bool {
    !matches!(params.choice(SUPERVISION), Ok(LABELS | AUTO))
}

/// `params` with each `auto` replaced by what it stands for on `cloud`.
pub fn resolve(
    params: &Params,
    cloud: &Cloud,
    supplies: &dyn Supplies,
) -> Result<Params, MethodError> {
    let mut params = params.clone();
    let mut settle = |parameter: Parameter, value: &'static str| match params.choice(parameter)? {
        AUTO => {
            params = params
                .clone()
                .with(parameter.name, value)
                .map_err(MethodError::failed)?;
            Ok::<_, MethodError>(value)
        }
        given => Ok(given),
    };
    let usual_views = if cloud.cameras.is_empty() {
        "virtual"
    } else {
        "photographs"
    };
    let has_photographs = settle(VIEWS, usual_views)? == "photographs";
    let alike = supplies.images_alike().filter(|_| has_photographs);
    let supervision = settle(SUPERVISION, alike.unwrap_or(LABELS))?;
    settle(
        ENCODER,
        if supplies.is_simulated() {
            "small"
        } else {
            "vgg16"
        },
    )?;
    settle(DECODER, "fine")?;
    for filter in [DEPTH_FILTER, STREET_FILTER] {
        settle(filter, if has_photographs { "on" } else { "off" })?;
    }
    let unsuitable = |reason: &str| Err(MethodError::Unsuitable(reason.to_owned()));
    match (has_photographs, supervision) {
        (true, _) if cloud.cameras.is_empty() => unsuitable("the scene has no photographs"),
        (true, _) | (false, LABELS) => Ok(params),
        (false, _) => unsuitable("virtual views can only be trained with supervision=labels"),
    }
}

impl Settings {
    /// Reads `params` that have been through [`resolve`].
    pub fn new(params: &Params) -> Result<Self, MethodError> {
        let is = |parameter, value: &str| params.choice(parameter).map(|choice| choice == value);
        let other_than = |parameter, word: &str| {
            params
                .choice(parameter)
                .map(|text| (text != word).then_some(text))
        };
        Ok(Self {
            views: match params.choice(VIEWS)? {
                "photographs" => ViewKind::Photographs,
                _ => ViewKind::Virtual {
                    sightings: params.integer(SIGHTINGS)?,
                },
            },
            radius: params.number(Parameter::RADIUS)? as f32,
            network: Network {
                encoder: match params.choice(ENCODER)? {
                    "vgg16" => EncoderKind::Vgg16,
                    "resnet18" => EncoderKind::Resnet18,
                    _ => EncoderKind::Small,
                },
                skips: if is(DECODER, "fcn8s")? {
                    Skips::Fcn8s
                } else {
                    Skips::Fine
                },
                weights: other_than(WEIGHTS, HUB)?,
            },
            training: Training {
                sets: other_than(SUPERVISION, LABELS)?,
                images: params.integer(IMAGES)?,
                copies: params.integer(COPIES)?,
                updates: params.integer(UPDATES)?,
                finetune_updates: is(TRAINING, "finetune")?
                    .then_some(params.integer(FINETUNE_UPDATES)?),
                rate: params.number(RATE)? as f32,
            },
            projection: Projection {
                follows_distortion: is(DISTORTION, "on")?,
                calibration_error: params.number(CALIBRATION_ERROR)?.to_radians(),
                favours_nearer: is(NEARER, "on")?,
                filters_depth: is(DEPTH_FILTER, "on")?,
                filters_street: is(STREET_FILTER, "on")?,
                tests_occlusion: is(OCCLUSION, "on")?,
                prior: params.number(PRIOR)? as f32,
                smoothing: params.integer(SMOOTHING)?,
                refills: is(REFILL, "on")?,
            },
        })
    }
}
