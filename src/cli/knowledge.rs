//! `pointbench knowledge`

use std::fs;
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use clap::Subcommand;

use super::console::print;
use super::error::CliError;
use crate::methods::knowledge::{Graph, KnowledgeError};
use crate::support::files::FileError;

#[derive(Subcommand)]
pub(super) enum Arguments {
    /// Answer a SPARQL query on a graph that `--keep` saved
    Query {
        /// The Turtle file
        graph: PathBuf,
        /// The query, or the path of a file that holds it; kb:, segment:, rdf:, rdfs:, owl: and xsd: are declared
        sparql: String,
    },
    /// Show which conditions of each class a segment meets and which it fails
    Explain {
        /// The Turtle file
        graph: PathBuf,
        /// The segment's number, as in segments.csv
        segment: String,
    },
}

pub(super) fn run(arguments: &Arguments) -> Result<(), CliError> {
    match arguments {
        Arguments::Explain { graph, segment } => print(&Graph::read(graph)?.explain(segment)?),
        Arguments::Query { graph, sparql } => Ok(query(graph, sparql)?),
    }
}

fn query(graph: &Path, sparql: &str) -> Result<(), KnowledgeError> {
    let path = Path::new(sparql);
    let sparql = if path.is_file() {
        &fs::read_to_string(path).map_err(FileError::reading(path))?
    } else {
        sparql
    };
    match Graph::read(graph)?.answer(sparql, BufWriter::new(io::stdout())) {
        // A reader that has had enough, such as `head`, ends the query.
        Err(KnowledgeError::Output(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
