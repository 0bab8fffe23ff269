//! A scan that stays in memory while the user edits its clicks, and is labelled again after each edit.

mod edits;
mod marks;
mod relabel;
mod sample;
mod save;

pub use edits::{EditError, would_merge};
pub use marks::{Annotation, Marks};
pub use relabel::Labelling;
pub use save::Target;
