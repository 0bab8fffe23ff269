//! Labelling a user's own cloud: [`label`], [`suggest`] and [`score`].

mod clicks;
mod codes;
mod error;
mod export;
mod label;
mod mapping;
mod regions;
mod request;
mod scan;
mod score;
mod snap;
mod suggest;

pub use error::LabelError;
pub use export::export;
pub use label::{ClassCount, Counts, Destinations, label};
pub use mapping::ClassMapping;
pub use request::Request;
pub use score::{Comparison, Scoring, score};
pub use suggest::suggest;
