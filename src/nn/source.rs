//! A scene on a device, from which batches are drawn.

use std::sync::Arc;

use super::NetworkSpec;
use super::batch::{Batch, Example};
use super::fused::{DeviceOf, Fused, Matrix, matrix};
use super::network::Input;
use super::noise::Augmentation;
use crate::algorithms::geometry::Balls;

pub(super) struct Source<F: Fused> {
    balls: Arc<Balls>,
    scene: F::Scene,
    /// A row for each point of the cloud, from 0 to 1.
    colours: Option<Matrix<F>>,
    pub device: DeviceOf<F>,
}

impl<F: Fused> Source<F> {
    pub fn new(blueprint: &NetworkSpec, device: &DeviceOf<F>) -> Self {
        let levels = |colours: &[[u8; 3]]| {
            colours
                .as_flattened()
                .iter()
                .map(|&level| f32::from(level) / 255.0)
                .collect()
        };
        Self {
            balls: Arc::clone(blueprint.balls),
            scene: F::scene(blueprint.balls, device),
            colours: blueprint
                .colours
                .map(|colours| matrix(levels(colours), 3, device)),
            device: device.clone(),
        }
    }

    /// The balls around `examples`.
    pub fn input(
        &self,
        examples: impl Iterator<Item = Example>,
        augmentation: Option<Augmentation>,
    ) -> Input<F> {
        let batch = Batch::new(&self.balls, examples, &self.device);
        Input {
            points: F::gather(&self.scene, &batch, augmentation),
            colours: self
                .colours
                .as_ref()
                .map(|colours| F::look_up(&self.scene, &batch, colours)),
            batch,
        }
    }
}
