//! Segmentation driven by an OWL 2 ontology and SPARQL (Ponciano et al. 2021, Section 3.3).
//!
//! An [`Ontology`] describes the objects and the available algorithms. [`segment`] runs it on a cloud, and
//! the resulting [`Graph`] can be exported, queried and explained.

mod acquisition;
mod choice;
mod error;
mod explain;
mod facts;
mod graph;
mod maps;
mod method;
mod ontology;
mod run;
mod segment_table;
mod terms;

pub(super) use choice::Candidates;
pub use error::KnowledgeError;
pub use graph::Graph;
pub(super) use method::output;
pub use method::{Knowledge, KnowledgeConfig};
#[cfg(feature = "internals")]
pub use ontology::Ontology;
pub use run::{DATA_MAPS, Segmentation, segment, segment_with_scores};
pub use segment_table::segment_at;
