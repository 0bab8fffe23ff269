//! Loading batches from a scene on the device.

use std::sync::Arc;

use super::architecture::{NetworkSpec, colour_level};
use crate::algorithms::geometry::Balls;
use crate::nn::kernels::batch::{Batch, Example};
use crate::nn::kernels::fused::{Differentiable, Fused};
use crate::nn::kernels::noise::Augmentation;
use crate::nn::kernels::tensor::{Matrix, matrix};

/// One batch, as a network takes it.
pub(super) struct Input<F: Fused> {
    pub batch: Batch<F>,
    pub points: Matrix<F>,
    pub colours: Option<Matrix<F>>,
}

impl<F: Fused> Input<F> {
    pub fn with_colours(&self, points: Matrix<F>) -> Matrix<F> {
        let colours = self.colours.clone().expect("the batch has colours");
        Matrix::<F>::cat(vec![points, colours], 1)
    }
}

pub(super) struct Loader<F: Fused> {
    pub balls: Arc<Balls>,
    scene: F::Scene,
    /// A row for each point of the cloud, from 0 to 1.
    colours: Option<Matrix<F>>,
    pub device: F::Device,
}

impl<F: Fused> Loader<F> {
    pub fn new(spec: &NetworkSpec, device: &F::Device) -> Self {
        let upload = |colours: &[[u8; 3]]| {
            let levels = colours.as_flattened().iter();
            let values = levels.map(|&level| colour_level(level));
            matrix(values.collect(), 3, device)
        };
        Self {
            balls: Arc::clone(spec.balls),
            scene: F::scene(spec.balls, device),
            colours: spec.colours.map(upload),
            device: device.clone(),
        }
    }

    /// The balls around `examples`.
    pub fn input(&self, examples: impl Iterator<Item = Example>) -> Input<F> {
        self.load(examples, F::gather)
    }

    /// The same for training.
    pub fn augmented(
        &self,
        examples: impl Iterator<Item = Example>,
        augmentation: Augmentation,
    ) -> Input<F>
    where
        F: Differentiable,
    {
        self.load(examples, |scene, batch| {
            F::augmented(scene, batch, augmentation)
        })
    }

    fn load(
        &self,
        examples: impl Iterator<Item = Example>,
        gather: impl FnOnce(&F::Scene, &Batch<F>) -> Matrix<F>,
    ) -> Input<F> {
        let batch = Batch::new(&self.balls, examples, &self.device);
        let look_up = |colours| F::look_up(&self.scene, &batch, colours);
        Input {
            points: gather(&self.scene, &batch),
            colours: self.colours.as_ref().map(look_up),
            batch,
        }
    }
}
