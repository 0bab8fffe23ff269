//! Trains a model's networks on augmented copies of the training clouds.

use std::f32::consts::TAU;

use glam::{Mat3, Vec3};
use rand::Rng;

use super::attributes::{Attributes, attributes};
use super::context::Pools;
use super::features::Description;
use super::network::{Design, Examples, Network};
use super::pyramid::Base;
use super::stacking::unstack;
use super::stages::{INDOORS, INTENSITY, SIDE, first_design, second_design, voxel_probabilities};
use super::survey::Survey;
use crate::cloud::{Channel, Class, Cloud, Point};
use crate::engine::{Context, Fitted, MethodError, Training, Weights};
use crate::methods::multiscale::config::Multiscale;
use crate::methods::reservoir::Reservoir;
use crate::support::random::{Generator, generator};

/// How far the networks look, in the finest voxels.
const MARGIN: f32 = 80.0;
/// Each cloud is copied until a network has seen this many points, but at most so many times.
const AUGMENTED_POINTS: usize = 2_000_000;
const MAX_COPIES: usize = 4;
/// The examples of the first network: one for so many training points, within limits. The second gets half as many.
const POINTS_PER_EXAMPLE: usize = 4;
const EXAMPLES: [usize; 2] = [60_000, 500_000];

/// Augmentation: the largest log-scale along each axis, the smallest further scale of heights and share of points
/// kept, the steepest slope and the size in voxels of the hills that are added, and the largest log-gamma of intensity.
const MAX_LOG_SCALE: f32 = 0.35;
const MIN_HEIGHT_SCALE: f32 = 0.7;
const MIN_KEPT_SHARE: f32 = 0.3;
const MAX_SLOPE: f32 = 0.1;
const HILL_SIZE: f32 = 25.0;
const MAX_LOG_GAMMA: f32 = 0.3;

/// Trains a model.
pub fn fit(
    method: &Multiscale,
    training: &Training,
    context: &Context,
) -> Result<Fitted, MethodError> {
    let (classes, seed) = (training.classes.len(), context.seed());
    let survey = Survey::of(
        training,
        Some(method.voxel as f32).filter(|&side| side > 0.0),
    )?;
    let copies = (AUGMENTED_POINTS / survey.points).clamp(1, MAX_COPIES);
    let size = (survey.points / POINTS_PER_EXAMPLE).clamp(EXAMPLES[0], EXAMPLES[1]);
    let mut labels = vec![None; training.count()];
    let mut random = generator(seed, "multiscale model", 0);

    // The second network learns from other copies, on which the first makes mistakes as it will on new clouds.
    let mut train = |design: &Design, first: Option<(&Network, &Design)>| {
        let (copies, size) = if first.is_some() {
            (copies.div_ceil(2), size / 2)
        } else {
            (copies, size)
        };
        let capacity = (2 * size / classes).min(size).max(1);
        let mut examples = Examples::from_iter((0..classes).map(|_| Reservoir::new(capacity)));
        for (index, labels) in labels.iter_mut().enumerate() {
            training.visit(index, |task, context| {
                let labels = match labels {
                    Some(labels) => labels,
                    None => labels.insert(survey.labels(method, task, context)?),
                };
                let missing = Vec::from_iter(
                    Channel::ALL
                        .into_iter()
                        .filter(|&channel| !task.cloud.has(channel)),
                );
                let first = first.map(|(network, design)| network.without(design, &missing));
                let original = Variant::of(task.cloud, labels, &survey)?;
                for number in 0..copies {
                    // One copy is left as it is, or with no room for more, every other cloud.
                    let is_augmented = if copies > 1 {
                        number > 0 || first.is_some()
                    } else {
                        (index % 2 == 1) != first.is_some()
                    };
                    let mut copy = original.clone();
                    if is_augmented {
                        copy.augment(survey.side, &mut random);
                    }
                    let description =
                        Description::new(Base::new(&copy.points, &copy.attributes, survey.side)?)?;
                    let pools = first.as_ref().map(|first| {
                        Pools::new(
                            &description,
                            voxel_probabilities(first, &description),
                            classes,
                        )
                    });
                    let row = |point: usize, voxel: usize| {
                        let mut row = Vec::with_capacity(design.widths[0]);
                        match &pools {
                            Some(pools) => pools.row(
                                copy.points[point],
                                &copy.attributes[point],
                                voxel,
                                &mut row,
                            ),
                            None => description.voxel_row(voxel, &mut row),
                        }
                        missing
                            .iter()
                            .flat_map(|&channel| design.features_of(channel))
                            .for_each(|feature| row[feature] = f32::NAN);
                        row
                    };
                    for (point, voxel, class) in copy.one_label_per_voxel(&description) {
                        examples[usize::from(class)].offer(&mut random, || row(point, voxel));
                    }
                }
                Ok(())
            })?;
        }
        Network::fit(design, &examples, size / design.examples_per_update, seed)
    };
    let designs = [first_design(classes), second_design(classes)];
    let first = train(&designs[0], None)?;
    let second = train(&designs[1], Some((&first, &designs[0])))?;

    let mut weights = Weights::default();
    weights.insert(SIDE, &[survey.side]);
    weights.insert(INTENSITY, &survey.intensity_scale.0);
    if survey.is_indoors {
        weights.insert(INDOORS, &[1_u8]);
    }
    first.save(&designs[0], &mut weights);
    second.save(&designs[1], &mut weights);
    Ok(Fitted {
        weights,
        channels: Vec::new(),
        margin: MARGIN * survey.side,
    })
}

/// A training cloud, as it is or augmented.
#[derive(Clone)]
struct Variant {
    points: Vec<Point>,
    attributes: Vec<Attributes>,
    labels: Vec<Option<Class>>,
}

impl Variant {
    fn of(cloud: &Cloud, labels: &[Option<Class>], survey: &Survey) -> Result<Self, MethodError> {
        let attributes = attributes(cloud, &survey.intensity_scale);
        let mut points = cloud.points[..].into();
        if survey.is_indoors {
            unstack(&mut points, &attributes, survey.side)?;
        }
        Ok(Self {
            points: points.into_owned(),
            attributes,
            labels: labels.to_vec(),
        })
    }

    /// Thins, rotates, stretches and bends it.
    fn augment(&mut self, side: f32, random: &mut Generator) {
        // The cloud is shuffled, so its first points are a sample.
        let kept =
            (self.points.len() as f32 * MIN_KEPT_SHARE.powf(random.random())).ceil() as usize;
        self.points.truncate(kept);
        self.attributes.truncate(kept);
        self.labels.truncate(kept);
        let mut scale =
            Vec3::from([(); 3].map(|()| random.random_range(-MAX_LOG_SCALE..MAX_LOG_SCALE).exp()));
        scale.z *= MIN_HEIGHT_SCALE.powf(random.random());
        let transform =
            Mat3::from_diagonal(scale) * Mat3::from_rotation_z(random.random_range(0.0..TAU));
        let (slope, size) = (random.random_range(0.0..MAX_SLOPE), HILL_SIZE * side);
        let gamma = random.random_range(-MAX_LOG_GAMMA..MAX_LOG_GAMMA).exp();
        for (point, attributes) in self.points.iter_mut().zip(&mut self.attributes) {
            let Vec3 { x, y, z } = transform * Vec3::from(*point);
            *point = [
                x,
                y,
                z + slope * size * ((x / size).sin() + (0.7 * y / size).sin()),
            ];
            attributes[0] = attributes[0].powf(gamma);
        }
    }

    /// A labelled point of each voxel that has one, with that voxel and its class. So dense spots count for no more.
    fn one_label_per_voxel(
        &self,
        description: &Description,
    ) -> impl Iterator<Item = (usize, usize, Class)> {
        let finest = &description.levels[0];
        let mut chosen = vec![None; finest.len()];
        for (point, (&label, &voxel)) in self.labels.iter().zip(&finest.voxel_of_child).enumerate()
        {
            if let Some(class) = label {
                chosen[voxel as usize] = Some((point, voxel as usize, class));
            }
        }
        chosen.into_iter().flatten()
    }
}
