//! The encoders, as lists of steps that any implementation of the layers can follow.

use std::path::Path;

use super::layers::Layers;
use super::weights::Weights;
use crate::formats::FormatError;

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

/// The window of a convolution or of a pooling. It is padded to be centred if its side is odd.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub side: usize,
    pub stride: usize,
}

impl Window {
    pub const HALVING: Self = Self { side: 2, stride: 2 };

    pub const fn new(side: usize, stride: usize) -> Self {
        Self { side, stride }
    }

    pub const fn padding(self) -> usize {
        (self.side - 1) / 2
    }
}

/// The weights of a convolution.
#[derive(Debug, Clone)]
pub struct Filter {
    pub window: Window,
    pub inputs: usize,
    /// By output, input, row and column, as PyTorch has them.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

/// What follows a convolution at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum After {
    Nothing,
    Rectify,
    RectifyAndHalve,
}

/// Numbers are places among the filters.
#[derive(Debug, Clone, Copy)]
pub(super) enum Step {
    Convolve(usize, After),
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
pub(in crate::nn) struct Layout {
    steps: Vec<Step>,
    /// Whether a cell of a map is centred on its first pixel, as after a strided convolution, or on all of them.
    pub is_strided: bool,
}

impl Encoder {
    /// The encoder with the weights of a safetensors file in timm's naming, or with fixed random ones.
    pub fn new(kind: EncoderKind, skips: Skips, file: Option<&Path>) -> Result<Self, FormatError> {
        Weights::read(file, |weights| {
            let mut builder = Builder {
                weights,
                steps: Vec::new(),
                filters: Vec::new(),
                channels: 3,
            };
            let finest = match skips {
                Skips::Fcn8s => 3,
                Skips::Fine => 2,
            };
            builder
                .steps
                .extend((skips == Skips::Fine).then_some(Step::Skip));
            for stage in 1..=5 {
                match kind {
                    EncoderKind::Vgg16 => builder.vgg16(stage, skips)?,
                    EncoderKind::Resnet18 => builder.resnet18(stage)?,
                    EncoderKind::Small => builder.plain(
                        &format!("small.{stage}"),
                        3,
                        SMALL[stage - 1],
                        After::RectifyAndHalve,
                    )?,
                }
                builder
                    .steps
                    .extend((stage >= finest).then_some(Step::Skip));
            }
            Ok(Self {
                layout: Layout {
                    steps: builder.steps,
                    is_strided: kind == EncoderKind::Resnet18,
                },
                filters: builder.filters,
            })
        })
    }
}

impl Layout {
    /// Puts the `map` of an image through the `filters`, and passes on each map that the decoder reads.
    pub fn follow<L: Layers>(
        &self,
        filters: &[L::Filter],
        mut map: L::Map,
        mut skip: impl FnMut(&L::Map),
    ) {
        for &step in &self.steps {
            match step {
                Step::Convolve(filter, after) => map = L::convolve(&map, &filters[filter], after),
                Step::Pool(window) => map = L::pool(&map, window),
                Step::Residual {
                    first,
                    second,
                    shortcut,
                } => {
                    let inner = L::convolve(&map, &filters[first], After::Rectify);
                    let change = L::convolve(&inner, &filters[second], After::Nothing);
                    let shortcut =
                        shortcut.map(|filter| L::convolve(&map, &filters[filter], After::Nothing));
                    map = L::add_and_rectify(change, shortcut.as_ref().unwrap_or(&map));
                }
                Step::Skip => skip(&map),
            }
        }
    }
}

struct Builder<'a> {
    weights: &'a Weights<'a>,
    steps: Vec<Step>,
    filters: Vec<Filter>,
    /// Of the last map.
    channels: usize,
}

impl Builder<'_> {
    fn vgg16(&mut self, stage: usize, skips: Skips) -> Result<(), FormatError> {
        let (numbers, channels) = VGG16[stage - 1];
        for number in numbers {
            let is_last = numbers.last() == Some(number);
            let after = if is_last {
                After::RectifyAndHalve
            } else {
                After::Rectify
            };
            self.plain(&format!("features.{number}"), 3, channels, after)?;
        }
        if stage == VGG16.len() && skips == Skips::Fcn8s {
            self.plain("pre_logits.fc1", 7, VGG16_DENSE, After::Rectify)?;
            self.plain("pre_logits.fc2", 1, VGG16_DENSE, After::Rectify)?;
        }
        Ok(())
    }

    fn resnet18(&mut self, stage: usize) -> Result<(), FormatError> {
        if stage == 1 {
            let stem = self.normed("conv1", "bn1", Window::new(7, 2), [3, RESNET18[0]])?;
            self.steps.push(Step::Convolve(stem, After::Rectify));
            return Ok(());
        }
        self.steps
            .extend((stage == 2).then_some(Step::Pool(Window::new(3, 2))));
        for block in 0..2 {
            let name = |part: &str| format!("layer{}.{block}.{part}", stage - 1);
            let widths @ [inputs, outputs] = [self.channels, RESNET18[stage - 2]];
            let stride = outputs / inputs;
            let step = Step::Residual {
                first: self.normed(&name("conv1"), &name("bn1"), Window::new(3, stride), widths)?,
                second: self.normed(
                    &name("conv2"),
                    &name("bn2"),
                    Window::new(3, 1),
                    [outputs; 2],
                )?,
                shortcut: (stride > 1)
                    .then(|| {
                        self.normed(
                            &name("downsample.0"),
                            &name("downsample.1"),
                            Window::new(1, stride),
                            widths,
                        )
                    })
                    .transpose()?,
            };
            self.steps.push(step);
        }
        Ok(())
    }

    fn plain(
        &mut self,
        name: &str,
        side: usize,
        outputs: usize,
        after: After,
    ) -> Result<(), FormatError> {
        let filter =
            self.weights
                .filter(name, None, Window::new(side, 1), [self.channels, outputs])?;
        let place = self.push(filter);
        self.steps.push(Step::Convolve(place, after));
        Ok(())
    }

    fn normed(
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
