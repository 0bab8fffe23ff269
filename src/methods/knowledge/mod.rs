//! Segmentation driven by an OWL 2 ontology and SPARQL (Ponciano et al. 2021, Section 3.3).
//!
//! An [`Ontology`] says what the objects are and which algorithms there are. [`segment`] runs it on a cloud, and
//! the [`Graph`] that it leaves can be exported, queried and asked why.

mod explain;
mod graph;
mod maps;
mod method;
mod ontology;
mod run;
mod terms;

pub use graph::Graph;
pub(super) use method::output;
pub use method::{Knowledge, KnowledgeConfig};
pub use ontology::Ontology;
pub use run::{DATA_MAPS, Segmentation, segment, segment_with_scores};

use crate::algorithms::geometry::GeometryError;
use crate::support::files::FileError;
use crate::support::names::UnknownName;

/// Why knowledge cannot be read or applied.
#[derive(Debug, thiserror::Error)]
pub enum KnowledgeError {
    /// An ontology or a graph cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// An ontology is neither built in nor a file.
    #[error("{0}; or give the path of a Turtle file")]
    NotFound(UnknownName),
    /// An ontology or a graph says something that cannot be used.
    #[error("{origin}: {problem}")]
    Invalid {
        /// The file, or the name of a built-in ontology.
        origin: String,
        /// What is wrong, and with which class, property or algorithm.
        problem: String,
    },
    /// No built-in ontology has a label for each of these classes.
    #[error(
        "no built-in ontology covers the classes {}: describe them in a Turtle file and give it with --set ontology=PATH",
        .0.join(", ")
    )]
    Uncovered(Vec<String>),
    /// A query is malformed, too large, or cannot be answered.
    #[error("SPARQL: {0}")]
    Query(String),
    /// The graph has no segment of this name.
    #[error("the graph has no segment `{0}`: give a number from segments.csv")]
    NoSegment(String),
    /// The store of triples failed.
    #[error(transparent)]
    Store(#[from] oxigraph::store::StorageError),
    /// The points cannot be searched.
    #[error(transparent)]
    Geometry(#[from] GeometryError),
}

impl KnowledgeError {
    fn invalid(origin: &str, problem: impl ToString) -> Self {
        Self::Invalid {
            origin: origin.to_owned(),
            problem: problem.to_string(),
        }
    }

    fn query(cause: impl ToString) -> Self {
        Self::Query(cause.to_string())
    }
}
