//! Trains the network, or finds it saved.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use rand::Rng;
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::config::{ProjectionConfig, TrainingMode};
use super::encoded::{Encoded, SharedExtractor, features_of, groups_of};
use super::examples::{self, Clicks};
use super::settings::Settings;
use super::views::Views;
use super::weights::Network;
use crate::cloud::{Cloud, LabelledImage};
use crate::engine::{Context, Hashed, MethodError, Params, Task, fingerprint};
use crate::nn::fcn::{Decoder, Encoder, Examples, Fcn, Schedule, Skips, TrainingView};
use crate::support::files::write_atomically;
use crate::support::random::{Generator, generator};

/// Of the decoder `fine`.
const HIDDEN_UNITS: usize = 64;

/// What it takes to train the network for one run.
pub struct Trainer<'a> {
    pub task: &'a Task<'a>,
    pub settings: &'a Settings,

    pub views: &'a Views<'a>,
    pub context: &'a Context<'a>,
}

/// A trained decoder, and the scene's views as its encoder sees them.
pub struct Trained {
    pub decoder: Decoder,
    pub encoded: Arc<Encoded>,
}

impl Trainer<'_> {
    pub fn trained(&self) -> Result<Trained, MethodError> {
        let Fcn { tuned, decoder } = self.saved_or_trained()?;
        let encoded = match tuned {
            Some(encoder) => Arc::new(Encoded::lazy(
                self.context.device().extractor(&encoder)?.into(),
            )),
            None => self.encoded()?,
        };
        // Its features are cached now, and its weights take up to 0.7 GB.
        let loaded = loaded(&self.settings.network, self.task.cloud, self.context)?;
        loaded.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok(Trained { decoder, encoded })
    }

    fn saved_or_trained(&self) -> Result<Fcn, MethodError> {
        let is_finetuned = self.settings.training.mode == TrainingMode::Finetune;
        let start = is_finetuned
            .then(|| self.settings.network.load())
            .transpose()?;
        let file = self.model_file();
        // A file that is damaged is trained anew.
        let saved = file.as_ref().and_then(|file| fs::read(file).ok());
        if let Some(network) = saved.and_then(|bytes| Fcn::from_bytes(&bytes, start.as_ref())) {
            return Ok(network);
        }
        let decoder = self.train_decoder()?;
        let network = match start {
            Some(encoder) => self.finetune(&encoder, &decoder)?,
            None => Fcn {
                tuned: None,
                decoder,
            },
        };
        if let Some(file) = file {
            // A cache that cannot be written costs time, but no result.
            write_atomically(&file, &network.to_bytes()).ok();
        }
        Ok(network)
    }

    /// Only a model that was trained on other images can be reused. Its name covers all that it depends on.
    fn model_file(&self) -> Option<PathBuf> {
        let Settings {
            network,
            training,
            images,
            model_folder,
            ..
        } = self.settings;
        let key = (
            (
                network.encoder,
                network.skips,
                network.weights.as_ref().map(Hashed::hash),
            ),
            (
                Params::of(training).settings(|_, _| true),
                images.as_ref()?.hash(),
                self.task.classes,
            ),
            (
                self.context.seed(),
                self.context.device().kind(),
                fingerprint("multiview"),
            ),
        );
        let hash = xxh3_128(format!("{key:?}").as_bytes());
        Some(
            model_folder
                .as_ref()?
                .join(format!("{hash:032x}.safetensors")),
        )
    }

    fn train_decoder(&self) -> Result<Decoder, MethodError> {
        let examples = match &self.settings.images {
            Some(images) => self.examples_of_images(images)?,
            None => Arc::new(self.examples_of_clicks()?),
        };
        if examples.is_empty() {
            return Err(MethodError::Unsuitable(
                "no view shows a labelled point".to_owned(),
            ));
        }
        let hidden = (self.settings.network.skips == Skips::Fine).then_some(HIDDEN_UNITS);
        let training = &self.settings.training;
        let schedule = self.schedule(training.decoder_updates, training.learning_rate);
        Ok(examples.train(
            self.task.classes.len(),
            hidden,
            schedule,
            self.context.progress(),
        ))
    }

    /// The copies and their pixels do not depend on the seed, so that all draws share their features.
    fn examples_of_images(
        &self,
        images: &Hashed<Vec<LabelledImage>>,
    ) -> Result<Arc<Examples>, MethodError> {
        let key = (
            self.settings.network.clone(),
            images.clone(),
            self.settings.training.copies,
        );
        self.context.cached(
            self.task.cloud,
            key,
            |&(ref network, ref images, copies), cloud, context| {
                let (extractor, mut examples) =
                    (extractor(network, cloud, context)?, Examples::default());
                context
                    .progress()
                    .start("encoding the training images", copies * images.len());
                let sample = |index: usize| {
                    let mut random = generator(0, "training image", index as u64);
                    examples::of_image(
                        &images[index / copies],
                        !index.is_multiple_of(copies),
                        &mut random,
                    )
                };
                for group in groups_of(
                    (0..copies * images.len()).map(|index| images[index / copies].image.size),
                ) {
                    let samples = group.into_par_iter().map(sample);
                    let (views, pixels): (_, Vec<_>) =
                        samples.map(|sample| (sample.images, sample.pixels)).unzip();
                    for (features, pixels) in features_of(&*extractor, views)?.iter().zip(&pixels) {
                        examples.add(features, pixels);
                    }
                    context.progress().advance(pixels.len());
                }
                Ok(examples)
            },
        )
    }

    fn examples_of_clicks(&self) -> Result<Examples, MethodError> {
        let (clicks, views) = (Clicks::new(self.task.labelled, self.views), self.views);
        let mut examples = Examples::default();
        self.encoded()?.for_each(
            views,
            |view, features| {
                let mut found = Examples::default();
                found.add(features, &clicks.pixels(views, view));
                found
            },
            |found| examples.append(found),
        )?;
        Ok(examples)
    }

    fn finetune(&self, encoder: &Encoder, decoder: &Decoder) -> Result<Fcn, MethodError> {
        let updates = self.settings.training.finetune_updates;
        let mut own_views = Vec::new();
        if self.settings.images.is_none() {
            let clicks = Clicks::new(self.task.labelled, self.views);
            for view in 0..self.views.count() {
                let pixels = clicks.pixels(self.views, view);
                if !pixels.is_empty() {
                    own_views.push(TrainingView {
                        images: self.views.images(view)?,
                        pixels,
                    });
                }
            }
        }
        let has_classes =
            |labelled: &&LabelledImage| labelled.mask.pixels.iter().any(Option::is_some);
        let images: Vec<_> = self
            .settings
            .images
            .iter()
            .flat_map(|images| images.iter())
            .filter(has_classes)
            .collect();
        let draw = |random: &mut Generator| {
            let Some(mut sample) = own_views.choose(random).cloned() else {
                let image = images[random.random_range(0..images.len())];
                return examples::of_image(image, random.random(), random);
            };
            if let Some(image) = sample.images.last_mut().filter(|_| self.views.has_colour()) {
                *image = examples::recoloured(image, random);
            }
            sample
        };
        self.context.progress().start("fine-tuning", updates);
        let sample = |update: usize| {
            self.context.progress().set(update);
            draw(&mut generator(
                self.context.seed(),
                "fine-tuning",
                update as u64,
            ))
        };
        let schedule = self.schedule(updates, self.settings.training.finetune_rate);
        Ok(self
            .context
            .device()
            .finetune(encoder, decoder, schedule, &sample)?)
    }

    fn schedule(&self, updates: usize, rate: f64) -> Schedule {
        Schedule {
            updates,
            rate: rate as f32,
            seed: self.context.seed(),
        }
    }

    fn encoded(&self) -> Result<Arc<Encoded>, MethodError> {
        let key = (self.settings.views, self.settings.network.clone());
        self.context
            .cached(self.task.cloud, key, |(views, network), cloud, context| {
                // The images do not depend on how they are projected.
                let views = Views::new(cloud, *views, ProjectionConfig::default(), context)?;
                Encoded::new(
                    extractor(network, cloud, context)?,
                    &views,
                    context.progress(),
                )
            })
    }
}

fn extractor(
    network: &Network,
    cloud: &Cloud,
    context: &Context,
) -> Result<SharedExtractor, MethodError> {
    let loaded = loaded(network, cloud, context)?;
    let mut loaded = loaded.lock().unwrap_or_else(PoisonError::into_inner);
    let extractor = match loaded.take() {
        Some(extractor) => extractor,
        None => context.device().extractor(&network.load()?)?.into(),
    };
    Ok(loaded.insert(extractor).clone())
}

/// Holds the encoder from the training images to the scene's views, so that it is loaded once for both.
fn loaded(
    network: &Network,
    cloud: &Cloud,
    context: &Context,
) -> Result<Arc<Mutex<Option<SharedExtractor>>>, MethodError> {
    context.cached(cloud, network.clone(), |_, _, _| Ok(Mutex::default()))
}
