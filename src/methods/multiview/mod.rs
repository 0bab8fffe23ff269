//! The deep-learning method of Ponciano et al. 2021, Section 3.2: segment pictures of the scene, and project back.

mod config;
mod encoded;
mod examples;
mod hub;
mod images;
mod picture;
mod refinement;
mod render;
mod settings;
mod training;
mod views;
mod votes;
mod voxel_surface;
mod weights;

use std::sync::Arc;

use ndarray::{Array2, Axis};

pub use self::config::{MultiviewConfig, TrainingMode};
#[cfg(feature = "internals")]
pub use self::images::training_images;
use self::settings::Settings;
use self::training::{Trained, Trainer};
use self::views::Views;
use self::votes::{Votes, winner};
use crate::engine::{Context, Method, MethodError, Output, Setup, Task};
use crate::nn::Compressed;

/// How far a label is carried to a point without one, in multiples of the scene's radius.
const REFILL_REACH: f32 = 2.0;

/// The method `multiview`.
pub struct Multiview(Settings);

impl Method for Multiview {
    const NAME: &str = "multiview";
    const SUMMARY: &str = "A fully convolutional network labels photographs or virtual views, which vote on the points";
    const USES_DEVICE: bool = true;
    const HAS_ARTIFACTS: bool = true;
    type Config = MultiviewConfig;

    fn prepare(config: &mut MultiviewConfig, setup: &mut Setup) -> Result<Self, MethodError> {
        Settings::resolve(config, setup).map(Self)
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        let scores = self.scores(task, context)?;
        let mut output = Output::most_probable(scores.view());
        for (label, row) in output.labels.iter_mut().zip(scores.rows()) {
            label.take_if(|_| winner(row).is_none());
        }
        output.artifacts = context.artifacts(|| {
            let found = self.segmentation(task, context)?;
            picture::draw(
                &views(&self.0, task, context)?,
                &found.trained,
                &found.votes(),
                task.classes,
            )
        })?;
        Ok(output)
    }
}

struct Segmentation {
    trained: Trained,
    /// Often most points are out of view, and an experiment keeps these for each of its settings.
    votes: Compressed,
    shape: (usize, usize),
}

impl Segmentation {
    fn votes(&self) -> Votes {
        Votes::from_shape_vec(self.shape, self.votes.expanded())
            .expect("the shape is that of the votes")
    }
}

impl Multiview {
    /// For each point, the share of its votes that each class has. A point without a label has zeros.
    pub fn scores(&self, task: &Task, context: &Context) -> Result<Array2<f32>, MethodError> {
        let (views, found) = (
            views(&self.0, task, context)?,
            self.segmentation(task, context)?,
        );
        let targets = (0..task.cloud.points.len()).map(|point| views.target_of(point));
        let mut scores = found.votes().select(Axis(0), &Vec::from_iter(targets));
        for mut row in scores.rows_mut() {
            row /= row.sum().max(f32::MIN_POSITIVE);
        }
        Ok(scores)
    }

    /// The paper's Figure 1.
    fn segmentation(
        &self,
        task: &Task,
        context: &Context,
    ) -> Result<Arc<Segmentation>, MethodError> {
        context.cached_for_draw(task, self.0.clone(), |settings, task, context| {
            // Take the scene's photographs, or render views of it.
            let views = &views(settings, task, context)?;

            // Train the network that labels their pixels.
            let trained = Trainer {
                task,
                settings,
                views,
                context,
            }
            .trained()?;

            // Let the pixels vote on the points behind them, through the filters.
            let projection = &settings.projection;
            let mut votes = votes::collect(
                views,
                &trained,
                task.classes,
                projection,
                context.progress(),
            )?;

            // Correct for the balanced draw, and for thin and hidden objects that projection misses.
            if settings.images.is_none() {
                refinement::apply_prior(&mut votes, projection.class_prior as f32);
            }
            if projection.vote_smoothing > 0 {
                refinement::smooth(&mut votes, views, projection.vote_smoothing);
            }
            if projection.refill {
                refinement::refill(
                    &mut votes,
                    views,
                    REFILL_REACH * settings.views.radius.metres as f32,
                )?;
            }
            Ok(Segmentation {
                trained,
                shape: votes.dim(),
                votes: Compressed::new(&votes.into_flat().to_vec()),
            })
        })
    }
}

fn views<'a>(
    settings: &Settings,
    task: &Task<'a>,
    context: &Context,
) -> Result<Views<'a>, MethodError> {
    Views::new(
        task.cloud,
        settings.views,
        settings.projection.clone(),
        context,
    )
}
