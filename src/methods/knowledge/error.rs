//! The errors of ontologies, graphs and queries.

use crate::algorithms::geometry::GeometryError;
use crate::support::files::FileError;
use crate::support::names::UnknownName;

pub type Result<T, E = KnowledgeError> = std::result::Result<T, E>;

/// Why an ontology or a graph cannot be read or applied.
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
    /// The built-in ontology that has the scene's classes is for another kind of cloud.
    #[error(
        "the cloud looks like {0}, which the ontology `{1}` does not describe. To use it all the same, give --set ontology={1}"
    )]
    OtherScene(&'static str, String),
    /// Any of these ontologies may be the right one.
    #[error("the cloud does not show how it was scanned: give --set ontology=NAME, with one of {}", .0.join(", "))]
    Unclear(Vec<String>),
    /// A query is malformed or too large.
    #[error("SPARQL: {0}")]
    Query(String),
    /// A query cannot be evaluated.
    #[error("SPARQL: {0}")]
    Evaluation(#[from] oxigraph::sparql::QueryEvaluationError),
    /// A result cannot be written.
    #[error("cannot write the result: {0}")]
    Output(#[from] std::io::Error),
    /// The graph has no segment of this name.
    #[error(
        "the graph has no segment `{0}`: give a number from segments.csv, or a position as X,Y,Z"
    )]
    NoSegment(String),
    /// The triple store failed.
    #[error(transparent)]
    Store(#[from] oxigraph::store::StorageError),
    /// The neighbour search failed.
    #[error(transparent)]
    Geometry(#[from] GeometryError),
}

impl KnowledgeError {
    pub(super) fn invalid(origin: &str, problem: impl ToString) -> Self {
        Self::Invalid {
            origin: origin.to_owned(),
            problem: problem.to_string(),
        }
    }

    pub(super) fn query(cause: impl ToString) -> Self {
        Self::Query(cause.to_string())
    }
}
