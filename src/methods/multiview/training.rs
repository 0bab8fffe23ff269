//! Trains the network, or finds it saved.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use rand::Rng;
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::encoded::{Encoded, SharedExtractor, features_of, groups_of};
use super::inputs::Inputs;
use super::lessons::{self, Clicks};
use super::settings::Settings;
use super::views::Views;
use crate::methods::{Annotated, Context, MethodError, Task};
use crate::nn::fcn::{Decoder, Encoder, Examples, Fcn, Schedule, Skips, TrainingView};
use crate::support::files::write_atomically;
use crate::support::random::{Generator, generator};

/// Of the decoder `fine`.
const HIDDEN_UNITS: usize = 64;

/// What it takes to train the network for one run.
pub struct Trainer<'a> {
    pub task: &'a Task<'a>,
    pub settings: &'a Settings,
    pub inputs: &'a Inputs,
    pub views: &'a Views<'a>,
    pub context: &'a Context,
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
            Some(encoder) => Arc::new(Encoded::lazy(Arc::new(
                self.context.device().extractor(&encoder)?,
            ))),
            None => self.encoded()?,
        };
        Ok(Trained { decoder, encoded })
    }

    fn saved_or_trained(&self) -> Result<Fcn, MethodError> {
        let start = self
            .settings
            .training
            .finetune_updates
            .map(|_| self.encoder())
            .transpose()?;
        let file = self.model_file();
        // A file that is damaged is trained anew.
        let saved = file.as_ref().and_then(|file| fs::read(file).ok());
        if let Some(network) = saved.and_then(|bytes| Fcn::from_bytes(&bytes, start.as_ref())) {
            return Ok(network);
        }
        let decoder = self.train_decoder()?;
        let network = match start.zip(self.settings.training.finetune_updates) {
            Some((encoder, updates)) => self.finetune(&encoder, &decoder, updates)?,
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

    /// Only a model that no scene has trained can serve again. Its name covers all that it depends on.
    fn model_file(&self) -> Option<PathBuf> {
        let Settings {
            network, training, ..
        } = self.settings;
        training.sets?;
        let key = (
            (network.encoder, network.skips, training),
            (&self.inputs.hash, self.task.classes),
            (
                self.context.seed(),
                self.context.device().kind(),
                env!("POINTBENCH_SOURCE_HASH"),
            ),
        );
        let name = format!(
            "{:032x}.safetensors",
            xxh3_128(format!("{key:?}").as_bytes())
        );
        Some(self.context.supplies().model_folder()?.join(name))
    }

    fn train_decoder(&self) -> Result<Decoder, MethodError> {
        let examples = match self.settings.training.sets {
            Some(_) => self.examples_of_images()?,
            None => Arc::new(self.examples_of_clicks()?),
        };
        if examples.is_empty() {
            return Err(MethodError::Unsuitable(
                "no view shows a labelled point".to_owned(),
            ));
        }
        let hidden = (self.settings.network.skips == Skips::Fine).then_some(HIDDEN_UNITS);
        let schedule = self.schedule(self.settings.training.updates);
        Ok(examples.train(
            self.task.classes.len(),
            hidden,
            schedule,
            self.context.progress(),
        ))
    }

    /// The copies and their pixels do not depend on the seed, so that all draws share their features.
    fn examples_of_images(&self) -> Result<Arc<Examples>, MethodError> {
        let (images, copies) = (&self.inputs.images, self.settings.training.copies);
        let key = format!(
            "{copies} of {} by {:?}",
            self.inputs.hash, self.settings.network
        );
        self.context.shared(&key, || {
            let (extractor, mut examples) = (self.extractor()?, Examples::default());
            self.context
                .progress()
                .start("encoding the training images", copies * images.len());
            let lesson = |index: usize| {
                let mut random = generator(0, "training image", index as u64);
                lessons::of_image(
                    &images[index / copies],
                    !index.is_multiple_of(copies),
                    &mut random,
                )
            };
            for group in
                groups_of((0..copies * images.len()).map(|index| images[index / copies].image.size))
            {
                let lessons = group.into_par_iter().map(lesson);
                let (views, pixels): (_, Vec<_>) =
                    lessons.map(|lesson| (lesson.images, lesson.pixels)).unzip();
                for (features, pixels) in features_of(&**extractor, views)?.iter().zip(&pixels) {
                    examples.add(features, pixels);
                }
                self.context.progress().advance(pixels.len());
            }
            Ok(examples)
        })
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

    fn finetune(
        &self,
        encoder: &Encoder,
        decoder: &Decoder,
        updates: usize,
    ) -> Result<Fcn, MethodError> {
        let mut own_views = Vec::new();
        if self.settings.training.sets.is_none() {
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
            |annotated: &&Annotated| annotated.mask.pixels.iter().any(Option::is_some);
        let images: Vec<_> = self.inputs.images.iter().filter(has_classes).collect();
        let draw = |random: &mut Generator| {
            let Some(mut lesson) = own_views.choose(random).cloned() else {
                let image = images[random.random_range(0..images.len())];
                return lessons::of_image(image, random.random(), random);
            };
            if let Some(image) = lesson.images.last_mut().filter(|_| self.views.has_colour()) {
                *image = lessons::recoloured(image, random);
            }
            lesson
        };
        self.context.progress().start("fine-tuning", updates);
        let lesson = |update: usize| {
            self.context.progress().set(update);
            draw(&mut generator(
                self.context.seed(),
                "fine-tuning",
                update as u64,
            ))
        };
        Ok(self
            .context
            .device()
            .finetune(encoder, decoder, self.schedule(updates), &lesson)?)
    }

    fn schedule(&self, updates: usize) -> Schedule {
        Schedule {
            updates,
            rate: self.settings.training.rate,
            seed: self.context.seed(),
        }
    }

    fn encoder(&self) -> Result<Encoder, MethodError> {
        let network = self.settings.network;
        Encoder::new(
            network.encoder,
            network.skips,
            self.inputs.weights.as_deref(),
        )
        .map_err(MethodError::failed)
    }

    fn extractor(&self) -> Result<SharedExtractor, MethodError> {
        let key = format!("{:?}", self.settings.network);
        self.context.shared(&key, || {
            Ok(self.context.device().extractor(&self.encoder()?)?)
        })
    }

    fn encoded(&self) -> Result<Arc<Encoded>, MethodError> {
        let Settings {
            views,
            radius,
            network,
            ..
        } = self.settings;
        self.context
            .shared(&format!("{views:?} at {radius} by {network:?}"), || {
                Encoded::new(self.extractor()?, self.views, self.context.progress())
            })
    }
}
