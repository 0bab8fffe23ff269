//! Experiments: their files, the runs that they stand for, and doing those runs.

mod active_learning;
mod artifacts;
mod draw;
mod error;
mod external;
mod grid;
mod harness;
mod keys;
mod measure;
mod plan;
mod preset;
mod protocol;
mod queries;
mod reuse;
mod row;
mod runner;
mod scenes;
mod shard;
mod spec;
mod split;
pub mod store;
mod training;

pub use active_learning::suggest;
pub use draw::{Draw, TooManyLabels};
pub use error::{ExperimentError, MAX_RUNS};
pub use external::with_external_methods;
pub use grid::Overrides;
pub use harness::Harness;
pub use plan::Plan;
pub use preset::Preset;
pub use protocol::{DrawConfig, LABELS};
pub use row::TRAINING_SCENES;
pub use runner::{RunCounts, Runner};
pub use shard::Shard;
pub use spec::Experiment;
pub(crate) use training::in_order;
