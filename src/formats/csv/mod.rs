//! CSV output. `text` reads CSV.

pub(super) mod escape;
pub(super) mod write;

pub(crate) use self::escape::guarded;
pub use self::write::{is_unanswered, write_points};
