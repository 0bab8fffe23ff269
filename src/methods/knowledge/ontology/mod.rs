//! Ontologies: finding them, checking them, and turning their classes into rules.

mod expression;
mod parse;
mod rules;
mod seen;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use oxigraph::model::{NamedNode, Term, Triple};
use xxhash_rust::xxh3::xxh3_128;

pub(super) use expression::Expression;
pub(super) use rules::{Rule, lineage, read_rules};

use super::graph::parse_turtle;
use super::terms::{kb, name, owl, text};
use super::{Graph, KnowledgeError, run};
use crate::support::files::FileError;
use crate::support::names::UnknownName;

const CORE: (&str, &str) = ("core", include_str!("../../../../ontologies/core.ttl"));
const BUILT_IN: [(&str, &str); 4] = [
    ("street", include_str!("../../../../ontologies/street.ttl")),
    (
        "oakland",
        include_str!("../../../../ontologies/oakland.ttl"),
    ),
    (
        "semantic3d",
        include_str!("../../../../ontologies/semantic3d.ttl"),
    ),
    ("indoor", include_str!("../../../../ontologies/indoor.ttl")),
];
const MAX_BYTES: u64 = 1 << 20;

/// A checked ontology, with all that it imports.
pub struct Ontology {
    origin: String,
    fingerprint: String,
    triples: Vec<Triple>,
    /// In the order of their dependencies.
    pub(super) rules: Vec<Rule>,
}

impl Ontology {
    /// The built-in ontology of this name, or else the Turtle file at this path.
    pub fn find(name_or_path: &str) -> Result<Self, KnowledgeError> {
        if let Some((name, turtle)) = BUILT_IN.iter().find(|(name, _)| *name == name_or_path) {
            return Self::parse(turtle.as_bytes(), &format!("ontology `{name}`"));
        }
        let path = Path::new(name_or_path);
        if !name_or_path.contains(['.', '/']) && !path.is_file() {
            let names = BUILT_IN.map(|(name, _)| name);
            return Err(KnowledgeError::NotFound(UnknownName::new(
                "ontology",
                name_or_path,
                names,
            )));
        }
        let mut turtle = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut turtle))
            .map_err(FileError::reading(path))?;
        Self::parse(&turtle, name_or_path)
    }

    /// The first built-in ontology that has a label for each of `classes`.
    pub fn covering(classes: &[String]) -> Result<Self, KnowledgeError> {
        for (name, _) in BUILT_IN {
            let ontology = Self::find(name)?;
            let labels: Vec<_> = ontology
                .rules
                .iter()
                .flat_map(|rule| &rule.labels)
                .collect();
            if classes.iter().all(|class| labels.contains(&class)) {
                return Ok(ontology);
            }
        }
        Err(KnowledgeError::Uncovered(classes.to_vec()))
    }

    /// Checks `turtle`, which errors will call `origin`. It always has the core, and may import built-in ontologies.
    pub fn parse(turtle: &[u8], origin: &str) -> Result<Self, KnowledgeError> {
        if turtle.len() as u64 > MAX_BYTES {
            let problem = format!("an ontology may have at most {MAX_BYTES} bytes");
            return Err(KnowledgeError::invalid(origin, problem));
        }
        let sources = with_imports(origin, parse_turtle(turtle, origin)?)?;
        let triples: Vec<_> = sources.iter().flat_map(|source| source.1.clone()).collect();
        let graph = Graph::new(origin, triples.clone())?;
        // A subject is blamed on the outermost file that speaks of it.
        let mut origins = HashMap::new();
        for (origin, triples) in sources.iter().rev() {
            vocabulary::check(&graph, triples)
                .map_err(|problem| KnowledgeError::invalid(origin, problem))?;
            origins.extend(
                triples
                    .iter()
                    .map(|triple| (Term::from(triple.subject.clone()), origin.as_str())),
            );
        }
        let rules = read_rules(&graph, |class: &NamedNode| {
            origins[&Term::from(class.clone())]
        })?;
        run::check_algorithms(&graph)?;
        Ok(Self {
            origin: origin.to_owned(),
            fingerprint: format!("{:032x}", xxh3_128(turtle)),
            triples,
            rules,
        })
    }

    /// A label for each kind of object, in alphabetical order: its own name if that is one, or else the first.
    pub fn classes(&self) -> Vec<String> {
        let label = |rule: &Rule| {
            let own = name(rule.object.as_ref()?).to_lowercase();
            rule.labels
                .iter()
                .min_by_key(|label| (**label != own, *label))
                .cloned()
        };
        Vec::from_iter(BTreeSet::from_iter(self.rules.iter().filter_map(label)))
    }

    /// A hash of its own text. What it imports is part of the program.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// A fresh store that holds it.
    pub(super) fn to_graph(&self) -> Result<Graph, KnowledgeError> {
        Graph::new(&self.origin, self.triples.iter().cloned())
    }
}

/// Whether `subject` is switched off with `owl:deprecated true`.
pub(super) fn is_deprecated(graph: &Graph, subject: &Term) -> bool {
    let marks = graph.objects(subject, &owl("deprecated"));
    marks.iter().any(|mark| text(mark) == "true")
}

/// The value of the core's `property` on `subject`, which may have one at most.
pub(super) fn at_most_one(
    graph: &Graph,
    subject: &Term,
    property: &str,
) -> Result<Option<Term>, String> {
    let mut values = graph.objects(subject, &kb(property));
    match values.len() {
        0 | 1 => Ok(values.pop()),
        _ => Err(format!("it has more than one `{property}`")),
    }
}

/// Each file's name and triples, without its `owl:imports`.
fn with_imports(
    origin: &str,
    own: Vec<Triple>,
) -> Result<Vec<(String, Vec<Triple>)>, KnowledgeError> {
    let importable = || BUILT_IN.into_iter().chain([CORE]);
    let address = |name: &str| format!("<urn:pointbench:{name}>");
    let (mut sources, mut wanted) = (Vec::new(), vec![address(CORE.0)]);
    let (mut next, mut taken) = (Some((origin.to_owned(), own)), 0);
    while let Some((file, triples)) = next.take() {
        let (imports, rest): (Vec<_>, _) = triples
            .into_iter()
            .partition(|triple| triple.predicate == owl("imports"));
        for import in imports.iter().map(|import| import.object.to_string()) {
            if !wanted.contains(&import) {
                wanted.push(import);
            }
        }
        if let Some(import) = wanted.get(taken) {
            let (name, turtle) = importable()
                .find(|(name, _)| address(name) == *import)
                .ok_or_else(|| {
                    let unknown = UnknownName::new(
                        "import",
                        import,
                        importable().map(|(name, _)| address(name)),
                    );
                    KnowledgeError::invalid(origin, format!("{unknown}; nothing is downloaded"))
                })?;
            let origin = format!("ontology `{name}`");
            next = Some((origin.clone(), parse_turtle(turtle.as_bytes(), &origin)?));
            taken += 1;
        }
        sources.push((file, rest));
    }
    Ok(sources)
}
