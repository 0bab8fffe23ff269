//! The two networks, as lists of stages.

use std::sync::Arc;

use rand::Rng;

use crate::algorithms::geometry::Balls;
use crate::support::random::generator;

/// The weight of the feature transform's regulariser in PointNet's original code.
pub const ORTHOGONALITY: f64 = 0.001;

/// Which PointNet classifies a ball.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    /// A small one without transform nets, for CPUs.
    Compact,
    /// The one in Appendix A of Yao et al. (2020).
    Paper,
}

/// What a classifier is made from.
#[derive(Debug, Clone, Copy)]
pub struct NetworkSpec<'a> {
    /// The network.
    pub architecture: Architecture,
    /// The cloud, and the ball of each point.
    pub balls: &'a Arc<Balls>,
    /// The colour of each point, if the network is to read it.
    pub colours: Option<&'a [[u8; 3]]>,
    /// The number of classes.
    pub classes: usize,
    /// The weight of ½‖AAᵀ − I‖² in the loss, for each feature transform A of a batch.
    pub orthogonality: f64,
    /// The seed of the weights, the augmentation and the dropout.
    pub seed: u64,
}

impl NetworkSpec<'_> {
    /// The network's stages, and the initial values of the layers that they refer to.
    pub(super) fn build(&self) -> (Vec<Stage>, Vec<InitialLayer>) {
        let (classes, has_colour) = (self.classes, self.colours.is_some());
        let mut layers = Vec::new();
        let builder = Builder {
            stages: Vec::new(),
            layers: &mut layers,
            width: 3,
            seed: self.seed,
        };
        let stages = match self.architecture {
            Architecture::Compact => builder
                .colour(has_colour)
                .hidden(&[32, 64])
                .pooled(128)
                .dense(&[64])
                .scores(classes),
            Architecture::Paper => builder
                .transform(false)
                .colour(has_colour)
                .hidden(&[64, 64])
                .transform(true)
                .hidden(&[64, 128])
                .pooled(1024)
                .dense(&[512, 256])
                .scores(classes),
        };
        (stages, layers)
    }
}

/// A level of red, green or blue as a network reads it.
pub(super) fn colour_level(level: u8) -> f32 {
    f32::from(level) / 255.0
}

/// One step of a network. Layers are given by their index in the network's list.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Stage {
    /// A layer with batch norm and ReLU, applied to each point or each ball.
    Hidden { layer: usize },
    /// The same with dropout, applied to each ball.
    Dense { layer: usize },
    /// A hidden layer on each point, and then the maximum over each ball.
    Pooled { layer: usize },
    /// Appends each point's red, green and blue to its position.
    Colour,
    /// A layer with a bias.
    Output { layer: usize },
    /// Multiplies the points of each ball by the matrix that `net` makes of them.
    Transform {
        net: Vec<Stage>,
        is_regularised: bool,
    },
}

/// A layer before training, in the layout of the fused operations.
pub(super) struct InitialLayer {
    pub values: Vec<f32>,
    pub outputs: usize,
    pub has_batch_norm: bool,
}

struct Builder<'a> {
    stages: Vec<Stage>,
    layers: &'a mut Vec<InitialLayer>,
    /// The columns that the last stage gives.
    width: usize,
    seed: u64,
}

impl Builder<'_> {
    fn hidden(self, widths: &[usize]) -> Self {
        self.normalised(widths, |layer| Stage::Hidden { layer })
    }

    fn dense(self, widths: &[usize]) -> Self {
        self.normalised(widths, |layer| Stage::Dense { layer })
    }

    fn colour(mut self, has_colour: bool) -> Self {
        if has_colour {
            self.stages.push(Stage::Colour);
            self.width += 3;
        }
        self
    }

    fn pooled(self, width: usize) -> Self {
        self.normalised(&[width], |layer| Stage::Pooled { layer })
    }

    fn transform(mut self, is_regularised: bool) -> Self {
        let Self { width, seed, .. } = self;
        let net = Builder {
            stages: Vec::new(),
            layers: self.layers,
            width,
            seed,
        };
        let net = net.hidden(&[64, 128]).pooled(1024).hidden(&[512, 256]);
        // With no weights and this bias, the transform starts as the identity.
        let mut values = vec![0.0; net.width * width * width];
        values.extend((0..width * width).map(|entry| f32::from(entry % (width + 1) == 0)));
        let net = net.output(values, width * width);
        self.stages.push(Stage::Transform {
            net,
            is_regularised,
        });
        self
    }

    fn scores(self, classes: usize) -> Vec<Stage> {
        let mut values = self.random_weights(classes);
        values.extend(vec![0.0; classes]);
        self.output(values, classes)
    }

    fn output(mut self, values: Vec<f32>, outputs: usize) -> Vec<Stage> {
        self.push(|layer| Stage::Output { layer }, values, outputs, false);
        self.stages
    }

    /// Appends a layer with batch norm for each of `widths`.
    fn normalised(mut self, widths: &[usize], stage: fn(usize) -> Stage) -> Self {
        for &outputs in widths {
            let mut values = self.random_weights(outputs);
            values.extend([vec![1.0; outputs], vec![0.0; outputs]].concat());
            self.push(stage, values, outputs, true);
        }
        self
    }

    fn push(
        &mut self,
        stage: fn(usize) -> Stage,
        values: Vec<f32>,
        outputs: usize,
        has_batch_norm: bool,
    ) {
        self.stages.push(stage(self.layers.len()));
        self.layers.push(InitialLayer {
            values,
            outputs,
            has_batch_norm,
        });
        self.width = outputs;
    }

    /// Glorot's uniform initialisation, as in PointNet's original code.
    fn random_weights(&self, outputs: usize) -> Vec<f32> {
        let mut random = generator(self.seed, "weights", self.layers.len() as u64);
        let limit = (6.0 / (self.width + outputs) as f32).sqrt();
        (0..self.width * outputs)
            .map(|_| random.random_range(-limit..limit))
            .collect()
    }
}
