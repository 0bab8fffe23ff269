//! The two networks, as lists of stages.

use rand::Rng;

use crate::support::random::generator;

/// The weight of ½‖AAᵀ − I‖² in the loss, for each feature transform A of a batch.
const ORTHOGONALITY: f32 = 0.001;

/// Which PointNet classifies a ball.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    /// A small one without transform nets, for CPUs.
    Compact,
    /// The one in Appendix A of Yao et al. (2020).
    Paper,
}

impl Architecture {
    /// Its stages, and the initial values of the layers that they name.
    pub(super) fn build(
        self,
        classes: usize,
        has_colour: bool,
        seed: u64,
    ) -> (Vec<Stage>, Vec<InitialLayer>) {
        let mut layers = Vec::new();
        let chain = Chain {
            stages: Vec::new(),
            layers: &mut layers,
            width: 3,
            seed,
        };
        let stages = match self {
            Self::Compact => chain
                .colour(has_colour)
                .hidden(&[32, 64])
                .pooled(128)
                .with_dropout(&[64])
                .scores(classes),
            Self::Paper => chain
                .transform(0.0)
                .colour(has_colour)
                .hidden(&[64, 64])
                .transform(ORTHOGONALITY)
                .hidden(&[64, 128])
                .pooled(1024)
                .with_dropout(&[512, 256])
                .scores(classes),
        };
        (stages, layers)
    }
}

/// One step of a network. Layers are named by their position in the network's list.
#[derive(Debug)]
pub(super) enum Stage {
    /// A layer with batch norm and ReLU, applied to each point or each ball.
    Hidden { layer: usize, has_dropout: bool },
    /// The same on each point, and then the maximum over each ball.
    Pooled { layer: usize },
    /// Appends each point's red, green and blue to its position.
    Colour,
    /// A layer with a bias.
    Output { layer: usize },
    /// Multiplies the points of each ball by the matrix that `net` makes of them.
    Transform { net: Vec<Stage>, orthogonality: f32 },
}

/// A layer before training, in the layout of the fused operations.
pub(super) struct InitialLayer {
    pub values: Vec<f32>,
    pub outputs: usize,
    pub has_batch_norm: bool,
}

struct Chain<'a> {
    stages: Vec<Stage>,
    layers: &'a mut Vec<InitialLayer>,
    /// The columns that the last stage gives.
    width: usize,
    seed: u64,
}

impl Chain<'_> {
    fn hidden(self, widths: &[usize]) -> Self {
        self.normalised(widths, |layer| Stage::Hidden {
            layer,
            has_dropout: false,
        })
    }

    fn with_dropout(self, widths: &[usize]) -> Self {
        self.normalised(widths, |layer| Stage::Hidden {
            layer,
            has_dropout: true,
        })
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

    fn transform(mut self, orthogonality: f32) -> Self {
        let Self { width, seed, .. } = self;
        let net = Chain {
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
        self.stages.push(Stage::Transform { net, orthogonality });
        self
    }

    fn scores(self, classes: usize) -> Vec<Stage> {
        let mut values = self.random_weights(classes);
        values.extend(vec![0.0; classes]);
        self.output(values, classes)
    }

    fn output(mut self, values: Vec<f32>, outputs: usize) -> Vec<Stage> {
        self.stages.push(Stage::Output {
            layer: self.layers.len(),
        });
        self.layers.push(InitialLayer {
            values,
            outputs,
            has_batch_norm: false,
        });
        self.stages
    }

    fn normalised(mut self, widths: &[usize], stage: impl Fn(usize) -> Stage) -> Self {
        for &outputs in widths {
            let values = [
                self.random_weights(outputs),
                vec![1.0; outputs],
                vec![0.0; outputs],
            ]
            .concat();
            self.stages.push(stage(self.layers.len()));
            self.layers.push(InitialLayer {
                values,
                outputs,
                has_batch_norm: true,
            });
            self.width = outputs;
        }
        self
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
