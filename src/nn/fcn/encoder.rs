//! The encoders, as lists of steps that any implementation of the layers can run.

use std::path::Path;

use super::weights::Weights;
use crate::formats::FormatError;
use crate::nn::kernels::layers::{Activation, Filter, Layers, Window};

/// The filters of each stage of VGG16, by their numbers in torchvision, and its channels.
const VGG16: [(&[usize], usize); 5] = [
    (&[0, 2], 64),
    (&[5, 7], 128),
    (&[10, 12, 14], 256),
    (&[17, 19, 21], 512),
    (&[24, 26, 28], 512),
];
const VGG16_DENSE: usize = 4096;
const RESNET18: [usize; 4] = [64, 128, 256, 512];
const SMALL: [usize; 5] = [16, 32, 32, 48, 48];

/// Which network finds the features.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EncoderKind {
    /// The paper's (Simonyan and Zisserman, 2015).
    Vgg16,
    /// A lighter one (He et al., 2016).
    Resnet18,
    /// Five narrow layers of random filters.
    Small,
}

/// Which maps the decoder reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Skips {
    /// Those of FCN-8s: at strides 8, 16 and 32. The last is VGG16's `fc7`.
    Fcn8s,
    /// The image itself, and the maps at strides 4 to 32.
    Fine,
}

/// Filters are given by their index.
#[derive(Debug, Clone, Copy)]
pub(super) enum Step {
    Convolve(usize, Activation),
    Pool(Window),
    Residual {
        first: usize,
        second: usize,
        shortcut: Option<usize>,
    },
    /// The map goes to the decoder.
    Skip,
}

/// An encoder with its weights.
#[derive(Debug, Clone)]
pub struct Encoder {
    pub(super) layout: Layout,
    pub(super) filters: Vec<Filter>,
}

/// An encoder without its weights.
#[derive(Debug, Clone)]
pub(super) struct Layout {
    steps: Vec<Step>,
    /// Whether a cell of a map is centred on its first pixel, as after a strided convolution, or on all of them.
    pub is_strided: bool,
}

impl Encoder {
    /// The encoder with the weights of a safetensors file in timm's naming, given as its path and its bytes,
    /// or with fixed random ones.
    pub fn new(
        kind: EncoderKind,
        skips: Skips,
        file: Option<(&Path, &[u8])>,
    ) -> Result<Self, FormatError> {
        let mut builder = Builder {
            weights: Weights::new(file)?,
            steps: Vec::from_iter((skips == Skips::Fine).then_some(Step::Skip)),
            filters: Vec::new(),
            channels: 3,
        };
        for stage in 1..=5 {
            match kind {
                EncoderKind::Vgg16 => builder.vgg16(stage, skips)?,
                EncoderKind::Resnet18 => builder.resnet18(stage)?,
                EncoderKind::Small => {
                    let name = format!("small.{stage}");
                    builder.conv(&name, 3, SMALL[stage - 1], Activation::ReluAndPool)?;
                }
            }
            if stage >= 3 || (stage == 2 && skips == Skips::Fine) {
                builder.steps.push(Step::Skip);
            }
        }
        let Builder { steps, filters, .. } = builder;
        let is_strided = kind == EncoderKind::Resnet18;
        let layout = Layout { steps, is_strided };
        Ok(Self { layout, filters })
    }
}

impl Layout {
    /// Puts the `map` of an image through the `filters`, and passes on each map that the decoder reads.
    pub fn forward<L: Layers>(
        &self,
        filters: &[L::Filter],
        mut map: L::Map,
        mut skip: impl FnMut(&L::Map),
    ) {
        for &step in &self.steps {
            match step {
                Step::Convolve(filter, activation) => {
                    map = L::convolve(&map, &filters[filter], activation)
                }
                Step::Pool(window) => map = L::pool(&map, window),
                Step::Residual {
                    first,
                    second,
                    shortcut,
                } => {
                    let inner = L::convolve(&map, &filters[first], Activation::Relu);
                    let change = L::convolve(&inner, &filters[second], Activation::None);
                    let shortcut = shortcut
                        .map(|filter| L::convolve(&map, &filters[filter], Activation::None));
                    map = L::add_relu(change, shortcut.as_ref().unwrap_or(&map));
                }
                Step::Skip => skip(&map),
            }
        }
    }
}

struct Builder<'a> {
    weights: Weights<'a>,
    steps: Vec<Step>,
    filters: Vec<Filter>,
    /// The channels of the last map.
    channels: usize,
}

impl Builder<'_> {
    fn vgg16(&mut self, stage: usize, skips: Skips) -> Result<(), FormatError> {
        let (numbers, channels) = VGG16[stage - 1];
        for number in numbers {
            let is_last = numbers.last() == Some(number);
            let activation = if is_last {
                Activation::ReluAndPool
            } else {
                Activation::Relu
            };
            self.conv(&format!("features.{number}"), 3, channels, activation)?;
        }
        if stage == VGG16.len() && skips == Skips::Fcn8s {
            self.conv("pre_logits.fc1", 7, VGG16_DENSE, Activation::Relu)?;
            self.conv("pre_logits.fc2", 1, VGG16_DENSE, Activation::Relu)?;
        }
        Ok(())
    }

    fn resnet18(&mut self, stage: usize) -> Result<(), FormatError> {
        if stage == 1 {
            let stem = self.conv_bn("conv1", "bn1", Window::new(7, 2), [3, RESNET18[0]])?;
            self.steps.push(Step::Convolve(stem, Activation::Relu));
            return Ok(());
        }
        self.steps
            .extend((stage == 2).then_some(Step::Pool(Window::new(3, 2))));
        for block in 0..2 {
            let name = |part: &str| format!("layer{}.{block}.{part}", stage - 1);
            let widths @ [inputs, outputs] = [self.channels, RESNET18[stage - 2]];
            let stride = outputs / inputs;
            let mut filter = |conv, norm, side, stride, widths| {
                self.conv_bn(&name(conv), &name(norm), Window::new(side, stride), widths)
            };
            let step = Step::Residual {
                first: filter("conv1", "bn1", 3, stride, widths)?,
                second: filter("conv2", "bn2", 3, 1, [outputs; 2])?,
                shortcut: (stride > 1)
                    .then(|| filter("downsample.0", "downsample.1", 1, stride, widths))
                    .transpose()?,
            };
            self.steps.push(step);
        }
        Ok(())
    }

    fn conv(
        &mut self,
        name: &str,
        side: usize,
        outputs: usize,
        activation: Activation,
    ) -> Result<(), FormatError> {
        let filter =
            self.weights
                .filter(name, None, Window::new(side, 1), [self.channels, outputs])?;
        let index = self.push(filter);
        self.steps.push(Step::Convolve(index, activation));
        Ok(())
    }

    fn conv_bn(
        &mut self,
        name: &str,
        norm: &str,
        window: Window,
        widths: [usize; 2],
    ) -> Result<usize, FormatError> {
        Ok(self.push(self.weights.filter(name, Some(norm), window, widths)?))
    }

    fn push(&mut self, filter: Filter) -> usize {
        self.channels = filter.bias.len();
        self.filters.push(filter);
        self.filters.len() - 1
    }
}
