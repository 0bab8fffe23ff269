//! `pointbench knowledge`

use std::fs;
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use clap::Subcommand;

use super::console::print;
use super::error::CliError;
use super::options::Coordinates;
use crate::formats::{Axes, Transform, Units};
use crate::methods::knowledge::{Graph, KnowledgeError, segment_at};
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
    /// Show which conditions decided the class of a position or a segment, and which others it meets
    Explain {
        /// The Turtle file, with segments.csv beside it
        graph: PathBuf,
        /// A position in the scan, as X,Y,Z or X Y Z; or a segment's number, as in segments.csv
        #[arg(value_name = "POSITION_OR_SEGMENT", allow_hyphen_values = true)]
        place: String,
        /// The Y and the Z, if spaces separate them from the X
        #[arg(value_names = ["Y", "Z"], num_args = 2, allow_negative_numbers = true)]
        rest: Vec<String>,
        #[command(flatten)]
        coordinates: Coordinates,
    },
}

pub(super) fn run(arguments: &Arguments) -> Result<(), CliError> {
    match arguments {
        Arguments::Explain {
            graph,
            place,
            rest,
            coordinates,
        } => {
            let place = Vec::from_iter(place.split(',').chain(rest.iter().map(String::as_str)));
            print(&explain(graph, &place, coordinates.axes())?)
        }
        Arguments::Query { graph, sparql } => Ok(query(graph, sparql)?),
    }
}

fn explain(graph: &Path, place: &[&str], axes: Axes) -> Result<String, KnowledgeError> {
    let numbers = place
        .iter()
        .map(|text| text.trim().parse().ok().filter(|x: &f64| x.is_finite()));
    let segment = match numbers.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[x, y, z]) => {
            let position = Transform::new(&Units::Undeclared, axes).apply([x, y, z]);
            segment_at(graph, position)?.to_string()
        }
        _ => place.join(","),
    };
    Graph::read(graph)?.explain(&segment)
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
