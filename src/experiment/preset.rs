//! Presets.

use serde::{Deserialize, Serialize};

/// A named set of values for all methods.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// The defaults, which suit a laptop
    #[default]
    Quick,
    /// The settings of each method's paper, which need a GPU
    Paper,
}
