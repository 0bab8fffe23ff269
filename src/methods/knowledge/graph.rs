//! The triple store: reading Turtle, answering SPARQL, writing Turtle. It has no network access.

use std::io::Write;
use std::path::Path;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::{fs, thread};

use oxigraph::io::{RdfFormat, RdfParser, RdfSerializer};
use oxigraph::model::vocab::rdf;
use oxigraph::model::{
    GraphName, NamedNode, NamedNodeRef, NamedOrBlankNodeRef, Quad, Term, TermRef, Triple,
};
use oxigraph::sparql::results::{QueryResultsFormat, QueryResultsSerializer};
use oxigraph::sparql::{PreparedSparqlQuery, QueryResults, QuerySolution, SparqlEvaluator};
use oxigraph::store::Store;

use super::error::{KnowledgeError, Result};
use super::facts::{Facts, Union};
use super::terms::{PREFIXES, kb, owl, text};
use crate::support::collections::sorted_unique;
use crate::support::files::FileError;

/// The SPARQL parser is recursive, so a user's query is bounded and runs on a stack sized for that bound.
const MAX_QUERY_BYTES: usize = 10_000;
const MAX_QUERY_DEPTH: usize = 12;
const QUERY_STACK_BYTES: usize = 256 << 20;

/// An RDF graph: an ontology and, after a run, the segments with their classes.
pub struct Graph {
    store: Store,
    /// What a run has added about its segments.
    facts: RwLock<Facts>,
    /// Its name in error messages.
    pub(super) origin: String,
}

impl Graph {
    pub(super) fn new(origin: &str, triples: impl IntoIterator<Item = Triple>) -> Result<Self> {
        let (store, origin) = (Store::new()?, origin.to_owned());
        store.extend(triples.into_iter().map(quad))?;
        Ok(Self {
            store,
            facts: RwLock::default(),
            origin,
        })
    }

    /// Reads a Turtle file, such as one that [`Graph::to_turtle`] made.
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read(path).map_err(FileError::reading(path))?;
        let origin = path.display().to_string();
        Self::new(&origin, parse_turtle(&text, &origin)?)
    }

    /// The whole graph, sorted by subject.
    pub fn to_turtle(&self) -> Result<Vec<u8>> {
        let triples = self.store.iter().map(|quad| Ok(quad?.into()));
        let mut triples = triples.collect::<Result<Vec<Triple>>>()?;
        triples.extend(self.facts().iter());
        triples.sort_by_cached_key(|triple| {
            let subject = triple.subject.to_string();
            (subject.len(), subject, triple.predicate.clone())
        });
        write_turtle(triples.into_iter().map(Ok), Vec::new())
    }

    /// Writes the result of a user's query, each row as it is found: tab-separated values for SELECT and ASK, and
    /// Turtle for CONSTRUCT and DESCRIBE.
    pub fn answer(&self, sparql: &str, mut output: impl Write + Send) -> Result<()> {
        with_query_limits(sparql, || {
            match self.execute(sparql, &self.facts())? {
                QueryResults::Boolean(is_true) => writeln!(output, "{is_true}")?,
                QueryResults::Graph(triples) => {
                    write_turtle(triples.map(|triple| Ok(triple?)), &mut output)?;
                }
                QueryResults::Solutions(rows) => {
                    let mut table = QueryResultsSerializer::from_format(QueryResultsFormat::Tsv)
                        .serialize_solutions_to_writer(&mut output, rows.variables().to_vec())?;
                    for row in rows {
                        table.serialize(&row?)?;
                    }
                    table.finish()?;
                }
            }
            Ok(output.flush()?)
        })
    }

    pub(super) fn select(&self, sparql: &str) -> Result<Vec<QuerySolution>> {
        match self.execute(sparql, &self.facts())? {
            QueryResults::Solutions(rows) => rows.map(|row| Ok(row?)).collect(),
            _ => Err(KnowledgeError::query("expected a SELECT query")),
        }
    }

    fn execute<'a>(&'a self, sparql: &str, facts: &'a Facts) -> Result<QueryResults<'a>> {
        let query = parse_query(sparql)?;
        Ok(match facts.is_empty() {
            true => query.on_store(&self.store).execute()?,
            false => query
                .on_queryable_dataset(Union(&self.store, facts))
                .execute()?,
        })
    }

    fn facts(&self) -> RwLockReadGuard<'_, Facts> {
        self.facts.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The triples about segments, for a run to change.
    pub(super) fn facts_mut(&self) -> RwLockWriteGuard<'_, Facts> {
        self.facts.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, triples: impl IntoIterator<Item = Triple>) -> Result<()> {
        Ok(self.store.extend(triples.into_iter().map(quad))?)
    }

    /// Removes some triples, and then adds others.
    pub(super) fn update(&self, removed: Vec<Triple>, added: Vec<Triple>) -> Result<()> {
        let mut transaction = self.store.start_transaction()?;
        for triple in removed {
            transaction.remove(&quad(triple));
        }
        transaction.commit()?;
        self.add(added)
    }

    /// The values of `property` on `subject`, sorted by their text.
    pub(super) fn objects<'a>(
        &self,
        subject: impl Into<TermRef<'a>>,
        property: impl Into<NamedNodeRef<'a>>,
    ) -> Vec<Term> {
        let subject: NamedOrBlankNodeRef = match subject.into() {
            TermRef::NamedNode(node) => node.into(),
            TermRef::BlankNode(node) => node.into(),
            TermRef::Literal(_) => return Vec::new(),
        };
        let property: NamedNodeRef = property.into();
        let quads = self
            .store
            .quads_for_pattern(Some(subject), Some(property), None, None);
        let mut objects: Vec<_> = quads.flatten().map(|quad| quad.object).collect();
        objects.extend(self.facts().objects(&subject.into(), &property.into()));
        objects.sort_by_cached_key(Term::to_string);
        objects
    }

    /// The value of `kb:{property}` on `subject`. Several values are an error.
    pub(super) fn value(
        &self,
        subject: &NamedNode,
        property: &str,
    ) -> Result<Option<Term>, String> {
        let mut values = self.objects(subject, &kb(property));
        match values.len() {
            0 | 1 => Ok(values.pop()),
            _ => Err(format!("it has more than one `{property}`")),
        }
    }

    /// Whether `subject` is switched off with `owl:deprecated true`.
    pub(super) fn is_deprecated(&self, subject: &NamedNode) -> bool {
        let flags = self.objects(subject, &owl("deprecated"));
        flags.iter().any(|flag| text(flag) == "true")
    }

    /// The named instances of `class`, sorted by IRI.
    pub(super) fn instances(&self, class: &NamedNode) -> Vec<NamedNode> {
        let quads = self
            .store
            .quads_for_pattern(None, Some(rdf::TYPE), Some(class.into()), None);
        let subjects = quads.flatten().map(|quad| Term::from(quad.subject));
        sorted_unique(subjects.flat_map(NamedNode::try_from))
    }

    /// An error in the content of this graph.
    pub(super) fn invalid(&self, problem: impl ToString) -> KnowledgeError {
        KnowledgeError::invalid(&self.origin, problem)
    }
}

/// Calls `work`, which parses a user's `sparql`, unless that text is too long or too deeply nested.
pub(super) fn with_query_limits<T: Send>(
    sparql: &str,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let depths = sparql.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'{' | b'[' => *depth += 1,
            b')' | b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => (),
        }
        Some(*depth)
    });
    if sparql.len() > MAX_QUERY_BYTES || depths.max() > Some(MAX_QUERY_DEPTH) {
        return Err(KnowledgeError::Query(format!(
            "the limits are {MAX_QUERY_BYTES} bytes and brackets nested {MAX_QUERY_DEPTH} deep"
        )));
    }
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(QUERY_STACK_BYTES);
        let result = worker.spawn_scoped(scope, work)?.join();
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(super) fn parse_query(sparql: &str) -> Result<PreparedSparqlQuery> {
    let mut evaluator = SparqlEvaluator::new();
    for (prefix, iri) in PREFIXES {
        evaluator = evaluator.with_prefix(prefix, iri).expect("a valid IRI");
    }
    evaluator.parse_query(sparql).map_err(KnowledgeError::query)
}

pub(super) fn parse_turtle(text: &[u8], origin: &str) -> Result<Vec<Triple>> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let parser = RdfParser::from_format(RdfFormat::Turtle).rename_blank_nodes();
    let triples = parser.for_slice(text).map(|quad| quad.map(Triple::from));
    triples
        .collect::<Result<_, _>>()
        .map_err(|cause| KnowledgeError::invalid(origin, cause))
}

fn write_turtle<W: Write>(triples: impl Iterator<Item = Result<Triple>>, output: W) -> Result<W> {
    let mut serializer = RdfSerializer::from_format(RdfFormat::Turtle);
    for (prefix, iri) in PREFIXES {
        serializer = serializer.with_prefix(prefix, iri).expect("a valid IRI");
    }
    let mut writer = serializer.for_writer(output);
    for triple in triples {
        writer.serialize_triple(&triple?)?;
    }
    Ok(writer.finish()?)
}

fn quad(triple: Triple) -> Quad {
    triple.in_graph(GraphName::DefaultGraph)
}
