//! The parameters of `multiscale`.

use crate::{choice, config};

config! {
    /// The method `multiscale`.
    #[derive(Copy)]
    pub struct Multiscale {
        /// Trees in the random forest
        trees: usize = 100, range(1..=10_000);
        /// Side of the finest voxels, in metres; 0 derives it from the cloud
        voxel: f64 = 0.0, range(0.0..=1000.0);
        /// How much large classes are favoured; less finds more of the rare ones, with more false alarms
        prior: f64 = 0.5, range(0.0..=1.0);
        /// A part of the method to leave out, for the ablation
        without: Part = Part::Nothing;
    }
}

/// A part of the method that can be left out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part {
    Nothing,
    CoarseScales,
    Columns,
    SegmentFeatures,
    Appearance,
    Context,
    Checking,
    Kernel,
    Nearness,
    Smoothing,
    Overreach,
    Borders,
}

choice!(Part {
    Nothing = "nothing",
    CoarseScales = "coarse-scales",
    Columns = "columns",
    SegmentFeatures = "segment-features",
    Appearance = "appearance",
    Context = "context",
    Checking = "checking",
    Kernel = "kernel",
    Nearness = "nearness",
    Smoothing = "smoothing",
    Overreach = "overreach",
    Borders = "borders",
});

impl Part {
    /// Itself if the features depend on it, or else nothing. The other parts share one cached description.
    pub fn of_features(self) -> Self {
        match self {
            Self::CoarseScales
            | Self::Columns
            | Self::SegmentFeatures
            | Self::Appearance
            | Self::Context => self,
            Self::Nothing
            | Self::Checking
            | Self::Kernel
            | Self::Overreach
            | Self::Borders
            | Self::Nearness
            | Self::Smoothing => Self::Nothing,
        }
    }
}
