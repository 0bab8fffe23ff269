//! The deep-learning method of Ponciano et al. 2021, Section 3.2: segment pictures of the scene, and project back.

mod encoded;
mod inputs;
mod lessons;
mod picture;
mod render;
mod repair;
mod settings;
mod shape;
mod training;
mod views;
mod votes;

use std::sync::Arc;

use ndarray::{Array2, Axis};

use self::inputs::Inputs;
use self::settings::{PARAMETERS, Settings, resolve, trains_on_images};
use self::training::{Trained, Trainer};
use self::views::Views;
use self::votes::{Votes, winner};
use super::{
    Context, KeptFile, Method, MethodError, Output, Parameter, Params, Prepared, Supplies, Task,
};
use crate::cloud::{Class, Cloud};
use crate::nn::DeviceError;
use crate::nn::fcn::Encoder;

/// How far a label is carried to a point without one, in multiples of the scene's radius.
const REFILL_REACH: f32 = 2.0;

/// The method `multiview`.
pub struct Multiview;

impl Method for Multiview {
    fn name(&self) -> &'static str {
        "multiview"
    }

    fn summary(&self) -> &'static str {
        "A fully convolutional network labels photographs or virtual views, which vote on the points"
    }

    fn parameters(&self) -> Vec<Parameter> {
        PARAMETERS.to_vec()
    }

    fn uses_device(&self) -> bool {
        true
    }

    fn caveat(&self, params: &Params) -> Option<&'static str> {
        trains_on_images(params).then_some(
            "it uses no labelled points, and its time leaves out training where a saved model was found",
        )
    }

    fn prepare(
        &self,
        params: &Params,
        cloud: &Cloud,
        classes: &[String],
        supplies: &dyn Supplies,
    ) -> Result<Prepared, MethodError> {
        let params = resolve(params, cloud, supplies)?;
        let settings @ Settings { network, .. } = Settings::new(&params)?;
        let inputs = Inputs::gather(&settings, classes, supplies)?;
        // A download has passed its checksum, but a user's file may hold anything.
        if network.weights.is_some() {
            Encoder::new(network.encoder, network.skips, inputs.weights.as_deref())
                .map_err(MethodError::failed)?;
        }
        Ok(Prepared {
            params,
            hash: Some(inputs.hash),
        })
    }

    fn run(&self, task: &Task, params: &Params, context: &Context) -> Result<Output, MethodError> {
        let scores = scores(task, params, context)?;
        let label = |(label, row)| Option::filter(label, |_: &Class| winner(row).is_some());
        let mut output = Output::most_probable(scores.view());
        output.labels = output
            .labels
            .into_iter()
            .zip(scores.rows())
            .map(label)
            .collect();
        Ok(output)
    }

    fn has_files(&self) -> bool {
        true
    }

    fn files(
        &self,
        task: &Task,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<KeptFile>, MethodError> {
        let (views, found) = segmentation(task, params, context)?;
        picture::draw(&views, &found.trained, &found.votes, task.classes)
    }
}

/// For each point, the share of its votes that each class has. A point without a label has zeros.
pub fn scores(task: &Task, params: &Params, context: &Context) -> Result<Array2<f32>, MethodError> {
    let (views, found) = segmentation(task, params, context)?;
    let targets = (0..task.cloud.points.len()).map(|point| views.target_of(point));
    let mut scores = found.votes.select(Axis(0), &Vec::from_iter(targets));
    for mut row in scores.rows_mut() {
        row /= row.sum().max(f32::MIN_POSITIVE);
    }
    Ok(scores)
}

struct Segmentation {
    trained: Trained,
    votes: Votes,
}

/// The paper's Figure 1.
fn segmentation<'a>(
    task: &Task<'a>,
    params: &Params,
    context: &Context,
) -> Result<(Views<'a>, Arc<Segmentation>), MethodError> {
    let settings = &Settings::new(&resolve(params, task.cloud, context.supplies())?)?;
    let Settings {
        network,
        training,
        projection,
        ..
    } = *settings;
    // Take the scene's photographs, or draw views of it.
    let views = Views::new(task.cloud, settings, context)?;
    let found = context.shared_for_draw(&format!("{settings:?}"), || {
        // Train the network that labels their pixels.
        let inputs = &*context.shared(
            &format!("{network:?} {training:?} {:?}", task.classes),
            || Inputs::gather(settings, task.classes, context.supplies()),
        )?;
        let trained = Trainer {
            task,
            settings,
            inputs,
            views: &views,
            context,
        }
        .trained()?;
        // Let the pixels vote on the points behind them, through the filters.
        let mut votes = votes::collect(
            &views,
            &trained,
            task.classes,
            projection,
            context.progress(),
        )?;
        // Mend what a balanced draw does to rare things, and projection to thin and hidden ones.
        if training.sets.is_none() {
            repair::favour_common(&mut votes, projection.prior);
        }
        if projection.smoothing > 0 {
            repair::smooth(&mut votes, &views, projection.smoothing);
        }
        if projection.refills {
            repair::refill(&mut votes, &views, REFILL_REACH * settings.radius)?;
        }
        Ok(Segmentation { trained, votes })
    })?;
    Ok((views, found))
}

impl From<DeviceError> for MethodError {
    fn from(error: DeviceError) -> Self {
        Self::failed(error)
    }
}
