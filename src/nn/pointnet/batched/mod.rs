//! Training on a GPU, where networks of one shape that train at the same time share every launch.
//!
//! Each run keeps its own thread, and hands its network and its batches to the device's [`Queue`] for one epoch. What a
//! network learns does not depend on which others train beside it.

mod checks;
mod feed;
mod pass;
mod queue;
mod stack;
mod trainer;

pub use checks::{agreements, update_cost};
pub use queue::Queue;
pub use trainer::Batched;
