//! The settings of `multiview` on one scene: each `auto` resolved, and the inputs read.

use std::path::PathBuf;

use super::config::{
    MultiviewConfig, ProjectionConfig, Supervision, TrainingConfig, ViewConfig, ViewKind,
};
use super::images::training_images;
use super::weights::Network;
use crate::cloud::LabelledImage;
use crate::engine::{Hashed, MethodError, Origin, Setup};
use crate::nn::fcn::{EncoderKind, Skips};

#[derive(Clone, PartialEq)]
pub struct Settings {
    pub views: ViewConfig,
    pub network: Network,
    pub training: TrainingConfig,
    /// None where the scene's labelled points are the training data.
    pub images: Option<Hashed<Vec<LabelledImage>>>,
    pub projection: ProjectionConfig,
    /// Where trained models are kept between commands, if anywhere.
    pub model_folder: Option<PathBuf>,
}

impl Settings {
    pub fn resolve(config: &mut MultiviewConfig, setup: &mut Setup) -> Result<Self, MethodError> {
        let MultiviewConfig {
            views,
            network,
            training,
            projection,
        } = config;
        setup.require_z_up();
        setup.require_metres(views.radius.metres);
        let scene = &setup.scene;
        let usual_views = if scene.has_photographs {
            ViewKind::Photographs
        } else {
            ViewKind::Virtual
        };
        let uses_photographs = *views.kind.get_or_insert(usual_views) == ViewKind::Photographs;
        let supervision = training
            .supervision
            .get_or_insert_with(|| match scene.origin {
                Origin::Kitti(_) if uses_photographs => {
                    Supervision::Images("kitti+camvid".to_owned())
                }
                Origin::Simulated if uses_photographs => Supervision::Images("streets".to_owned()),
                _ => Supervision::Labels,
            });
        let usual_encoder = if scene.origin == Origin::Simulated {
            EncoderKind::Small
        } else {
            EncoderKind::Vgg16
        };
        let encoder = *network.encoder.get_or_insert(usual_encoder);
        let skips = *network.decoder.get_or_insert(Skips::Fine);
        projection.depth_filter.get_or_insert(uses_photographs);
        projection.street_filter.get_or_insert(uses_photographs);

        let unsuitable = |reason: &str| Err(MethodError::Unsuitable(reason.to_owned()));
        let images = match supervision {
            _ if uses_photographs && !scene.has_photographs => {
                return unsuitable("the scene has no photographs");
            }
            Supervision::Labels => None,
            Supervision::Images(_) if !uses_photographs => {
                return unsuitable("virtual views can only be trained with supervision=labels");
            }
            Supervision::Images(sets) => Some(training_images(
                sets,
                training.images,
                scene,
                setup.resources,
            )?),
        };
        if let Some(images) = &images {
            setup.hash_input("images_hash", images.hash());
            setup.ignore_labels();
            setup.caveat("it uses no labelled points, and its time leaves out training where a saved model was found");
        }
        let network = Network::find(encoder, skips, &network.weights, setup.resources)?;
        if let Some(weights) = &network.weights {
            setup.hash_input("weights_hash", weights.hash());
        }
        Ok(Self {
            views: *views,
            network,
            training: training.clone(),
            images,
            projection: projection.clone(),
            model_folder: setup
                .resources
                .cache_dir
                .as_ref()
                .map(|cache| cache.join("models")),
        })
    }
}
