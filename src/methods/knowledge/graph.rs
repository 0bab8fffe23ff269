//! The store of triples: reading Turtle, answering SPARQL, writing Turtle. It has no way to reach a network.

use std::path::Path;
use std::{fs, thread};

use oxigraph::io::{RdfFormat, RdfParser, RdfSerializer};
use oxigraph::model::vocab::rdf;
use oxigraph::model::{
    GraphName, NamedNode, NamedNodeRef, NamedOrBlankNodeRef, Quad, Term, Triple,
};
use oxigraph::sparql::results::{QueryResultsFormat, QueryResultsSerializer};
use oxigraph::sparql::{PreparedSparqlQuery, QueryResults, QuerySolution, SparqlEvaluator};
use oxigraph::store::Store;

use super::KnowledgeError;
use super::terms::PREFIXES;
use crate::support::files::FileError;

/// The SPARQL parser recurses, so a user's text is bounded and gets a stack to match.
const LONGEST_QUERY: usize = 10_000;
const DEEPEST_QUERY: usize = 12;
const QUERY_STACK: usize = 256 << 20;

/// An ontology, and perhaps all that a run found out with it.
pub struct Graph {
    store: Store,
    /// What errors call it.
    pub(super) origin: String,
}

impl Graph {
    pub(super) fn new(
        origin: &str,
        triples: impl IntoIterator<Item = Triple>,
    ) -> Result<Self, KnowledgeError> {
        let graph = Self {
            store: Store::new()?,
            origin: origin.to_owned(),
        };
        graph.add(triples)?;
        Ok(graph)
    }

    /// Reads a Turtle file, such as one that [`Graph::to_turtle`] made.
    pub fn read(path: &Path) -> Result<Self, KnowledgeError> {
        let text = fs::read(path).map_err(FileError::reading(path))?;
        let origin = path.display().to_string();
        Self::new(&origin, parse_turtle(&text, &origin)?)
    }

    /// The whole graph, subject by subject.
    pub fn to_turtle(&self) -> Result<Vec<u8>, KnowledgeError> {
        let triples = self.store.iter().map(|quad| Ok(quad?.into()));
        let mut triples = triples.collect::<Result<Vec<Triple>, KnowledgeError>>()?;
        triples.sort_by_cached_key(|triple| {
            let subject = triple.subject.to_string();
            (subject.len(), subject, triple.predicate.clone())
        });
        write_turtle(triples.into_iter().map(Ok))
    }

    /// The answer to a user's query: a table with tabs for SELECT and ASK, Turtle for CONSTRUCT and DESCRIBE.
    pub fn answer(&self, sparql: &str) -> Result<String, KnowledgeError> {
        let answer = with_users_query(sparql, || match self.execute(sparql)? {
            QueryResults::Boolean(is_true) => Ok(format!("{is_true}\n").into_bytes()),
            QueryResults::Graph(triples) => {
                write_turtle(triples.map(|triple| triple.map_err(KnowledgeError::query)))
            }
            QueryResults::Solutions(rows) => {
                let mut table = QueryResultsSerializer::from_format(QueryResultsFormat::Tsv)
                    .serialize_solutions_to_writer(Vec::new(), rows.variables().to_vec())
                    .map_err(KnowledgeError::query)?;
                for row in rows {
                    let row = row.map_err(KnowledgeError::query)?;
                    table.serialize(&row).map_err(KnowledgeError::query)?;
                }
                table.finish().map_err(KnowledgeError::query)
            }
        })?;
        Ok(String::from_utf8_lossy(&answer).into_owned())
    }

    pub(super) fn select(&self, sparql: &str) -> Result<Vec<QuerySolution>, KnowledgeError> {
        match self.execute(sparql)? {
            QueryResults::Solutions(rows) => rows
                .collect::<Result<_, _>>()
                .map_err(KnowledgeError::query),
            _ => Err(KnowledgeError::query("expected a SELECT query")),
        }
    }

    fn execute(&self, sparql: &str) -> Result<QueryResults<'static>, KnowledgeError> {
        let query = parse_query(sparql)?.on_store(&self.store);
        query.execute().map_err(KnowledgeError::query)
    }

    pub(super) fn add(
        &self,
        triples: impl IntoIterator<Item = Triple>,
    ) -> Result<(), KnowledgeError> {
        Ok(self.store.extend(triples.into_iter().map(quad))?)
    }

    pub(super) fn remove(&self, triples: Vec<Triple>) -> Result<(), KnowledgeError> {
        let mut transaction = self.store.start_transaction()?;
        for triple in triples {
            transaction.remove(&quad(triple));
        }
        Ok(transaction.commit()?)
    }

    /// The values of `property` on `subject`, in the order of their text.
    pub(super) fn objects<'a>(
        &self,
        subject: &Term,
        property: impl Into<NamedNodeRef<'a>>,
    ) -> Vec<Term> {
        let subject: NamedOrBlankNodeRef = match subject {
            Term::NamedNode(node) => node.into(),
            Term::BlankNode(node) => node.into(),
            Term::Literal(_) => return Vec::new(),
        };
        let quads = self
            .store
            .quads_for_pattern(Some(subject), Some(property.into()), None, None);
        let mut objects: Vec<_> = quads.flatten().map(|quad| quad.object).collect();
        objects.sort_by_cached_key(Term::to_string);
        objects
    }

    /// The named members of `class`, in the order of their IRIs.
    pub(super) fn members(&self, class: &NamedNode) -> Vec<NamedNode> {
        let quads = self
            .store
            .quads_for_pattern(None, Some(rdf::TYPE), Some(class.into()), None);
        let named = quads
            .flatten()
            .map(|quad| Term::from(quad.subject).try_into());
        let mut members: Vec<_> = named.flatten().collect();
        members.sort();
        members
    }
}

/// Calls `work`, which parses `sparql`, unless that text is too long or too deeply nested.
pub(super) fn with_users_query<T: Send>(
    sparql: &str,
    work: impl FnOnce() -> Result<T, KnowledgeError> + Send,
) -> Result<T, KnowledgeError> {
    let depths = sparql.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'{' | b'[' => *depth += 1,
            b')' | b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => (),
        }
        Some(*depth)
    });
    if sparql.len() > LONGEST_QUERY || depths.max() > Some(DEEPEST_QUERY) {
        return Err(KnowledgeError::Query(format!(
            "the limits are {LONGEST_QUERY} bytes and brackets nested {DEEPEST_QUERY} deep"
        )));
    }
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .stack_size(QUERY_STACK)
            .spawn_scoped(scope, work);
        let result = worker.map_err(KnowledgeError::query)?.join();
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(super) fn parse_query(sparql: &str) -> Result<PreparedSparqlQuery, KnowledgeError> {
    let evaluator = PREFIXES
        .iter()
        .try_fold(SparqlEvaluator::new(), |evaluator, &(prefix, iri)| {
            evaluator.with_prefix(prefix, iri)
        });
    let parsed = evaluator
        .map_err(KnowledgeError::query)?
        .parse_query(sparql);
    parsed.map_err(KnowledgeError::query)
}

pub(super) fn parse_turtle(text: &[u8], origin: &str) -> Result<Vec<Triple>, KnowledgeError> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let parser = RdfParser::from_format(RdfFormat::Turtle).rename_blank_nodes();
    let triples = parser.for_slice(text).map(|quad| quad.map(Triple::from));
    triples
        .collect::<Result<_, _>>()
        .map_err(|cause| KnowledgeError::invalid(origin, cause))
}

fn write_turtle(
    triples: impl Iterator<Item = Result<Triple, KnowledgeError>>,
) -> Result<Vec<u8>, KnowledgeError> {
    let serializer = PREFIXES.iter().try_fold(
        RdfSerializer::from_format(RdfFormat::Turtle),
        |serializer, &(prefix, iri)| serializer.with_prefix(prefix, iri),
    );
    let mut writer = serializer
        .map_err(KnowledgeError::query)?
        .for_writer(Vec::new());
    for triple in triples {
        writer
            .serialize_triple(&triple?)
            .map_err(KnowledgeError::query)?;
    }
    writer.finish().map_err(KnowledgeError::query)
}

fn quad(triple: Triple) -> Quad {
    triple.in_graph(GraphName::DefaultGraph)
}
