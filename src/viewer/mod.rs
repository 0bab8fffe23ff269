//! The local server of `annotate` and `view`. Its page is in `web/`.

mod annotate;
mod assets;
mod detail;
mod error;
mod files;
mod runs;
mod server;
mod view;

pub use annotate::annotate;
pub use error::ViewerError;
pub use files::{Files, view_files};
pub use runs::view_runs;
pub use server::{Addresses, Listener};
