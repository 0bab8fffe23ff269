//! How a method that labels a scene in rounds shows its progress to the runner, which alone can score it.

use super::{MethodError, Output};
use crate::cloud::Class;

/// The state of a run after one round.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    /// The label of each point that has one so far, given or accepted.
    pub accepted: &'a [Option<Class>],
    /// Whether the method uses k_dist, and had to select without it in this round.
    pub dropped_k_dist: bool,
    /// The result if the run stopped here. It evaluates every unlabelled point, so it is costly.
    pub if_stopped: &'a dyn Fn() -> Result<Output, MethodError>,
}

/// Watches the rounds of a run. Nothing that it does reaches the method.
pub trait Observer: Send + Sync {
    /// Called after each round. An error ends the run.
    fn observe(&self, round: Round) -> Result<(), MethodError>;
}
