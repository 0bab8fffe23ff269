//! Labelling a user's own cloud: [`label`], [`train`], [`suggest`] and [`score`].

mod annotation;
mod clicks;
mod codes;
mod counts;
mod destinations;
mod error;
mod existing;
mod export;
mod inspect;
mod label;
mod labeller;
mod loaded;
mod mapping;
mod memory;
mod regions;
mod request;
mod scan;
mod score;
mod snap;
mod suggest;
mod survey;

pub use annotation::{Annotation, EditError, Labelling, Marks, Target, would_merge};
pub use counts::{ClassCount, Counts};
pub use destinations::Destinations;
pub use error::LabelError;
pub use existing::Replaced;
pub use export::export;
pub use inspect::{Inspection, inspect};

pub use label::label;
pub use mapping::ClassMapping;
pub use memory::{Predicted, label_in_memory, write_labels};
pub use request::{MAX_POINTS, ModelFile, Request};
pub use score::{Comparison, Scoring, score};
pub use suggest::suggest;
pub use survey::{train, train_in_memory};
