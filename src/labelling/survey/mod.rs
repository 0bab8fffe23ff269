//! Many files, or one of any size, as one cloud that is worked through in pieces.
//!
//! The pieces follow from the points' coordinates alone, and `execute` does not depend on their order. So the labels do
//! not depend on how the points were cut into files.

mod choice;
mod cutter;
mod footprint;
mod inputs;
mod job;
mod layout;
mod learning;
mod mask;
mod outputs;
mod pieces;
mod preview;
mod results;
mod run;
mod scans;
mod spool;
mod state;
mod targets;
mod tile;
mod train;

pub(super) use outputs::is_folder_output;
pub(super) use run::label;
pub use train::{train, train_in_memory};
