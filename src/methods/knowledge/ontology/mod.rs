//! Ontologies: loading and validating them, and reading their classes as rules and their algorithms.

mod algorithm;
mod expression;
mod order;
mod parse;
mod rules;
mod settings;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use indexmap::IndexSet;
use oxigraph::model::{Literal, NamedOrBlankNode, Triple};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

pub(super) use algorithm::{Algorithm, Implementation, algorithm_error};
pub(super) use expression::Expression;
pub(super) use rules::{Rule, read_rules};
pub(super) use settings::{FILTERS, LENGTH, Variables, scene_setting};

use super::acquisition::Acquisition;
use super::error::{KnowledgeError, Result};
use super::graph::{Graph, parse_turtle};
use super::terms::{name, owl};
use crate::support::collections::sorted_unique;
use crate::support::files::FileError;
use crate::support::names::UnknownName;

/// The name and the text of a file in `ontologies/`.
macro_rules! embed {
    ($name:literal) => {
        (
            $name,
            include_str!(concat!("../../../../ontologies/", $name, ".ttl")),
        )
    };
}

const CORE: (&str, &str) = embed!("core");
const SCORE_RULES: &str = embed!("seen").1;
/// Those for one kind of cloud are adjacent.
const BUILT_IN: [(&str, &str); 5] = [
    embed!("street"),
    embed!("oakland"),
    embed!("semantic3d"),
    embed!("indoor"),
    embed!("aerial"),
];
const MAX_BYTES: u64 = 1 << 20;

/// A validated ontology, with all its imports.
#[derive(Clone)]
pub struct Ontology {
    /// Its name if it is built in, or else its path.
    pub(super) name: String,
    /// The kind of cloud that it describes, if it says.
    pub(super) acquisition: Option<Acquisition>,
    origin: String,
    fingerprint: String,
    triples: Vec<Triple>,
    /// In topological order.
    pub(super) rules: Vec<Rule>,
    /// In topological order.
    pub(super) algorithms: Vec<Algorithm>,
}

impl Ontology {
    /// The built-in ontology of this name, or else the Turtle file at this path.
    pub fn find(name_or_path: &str) -> Result<Self> {
        if let Some((name, turtle)) = BUILT_IN.iter().find(|(name, _)| *name == name_or_path) {
            return Ok(Self {
                name: (*name).to_owned(),
                ..Self::parse(turtle.as_bytes(), &format!("ontology `{name}`"))?
            });
        }
        let path = Path::new(name_or_path);
        if !name_or_path.contains(['.', '/']) && !path.is_file() {
            let unknown = UnknownName::new("ontology", name_or_path, BUILT_IN.map(|file| file.0));
            return Err(KnowledgeError::NotFound(unknown));
        }
        let mut turtle = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut turtle))
            .map_err(FileError::reading(path))?;
        Self::parse(&turtle, name_or_path)
    }

    /// The built-in ontologies that have a label for each of `classes`: the first for each kind of cloud.
    pub fn covering(classes: &[String]) -> Result<Vec<Self>> {
        let all = BUILT_IN.into_par_iter().map(|(name, _)| Self::find(name));
        let mut all = all.collect::<Result<Vec<_>>>()?;
        all.retain(|one| {
            classes
                .iter()
                .all(|class| one.rules_labelled(class).next().is_some())
        });
        all.dedup_by_key(|one| one.acquisition);
        if all.is_empty() {
            return Err(KnowledgeError::Uncovered(classes.to_vec()));
        }
        Ok(all)
    }

    /// Validates `turtle`, which errors call `origin`. The core is always imported; the built-in ontologies may be.
    pub fn parse(turtle: &[u8], origin: &str) -> Result<Self> {
        if turtle.len() as u64 > MAX_BYTES {
            let problem = format!("an ontology may have at most {MAX_BYTES} bytes");
            return Err(KnowledgeError::invalid(origin, problem));
        }
        let sources = with_imports(turtle, origin)?;
        let triples: Vec<_> = sources.iter().flat_map(|source| source.1.clone()).collect();
        let graph = Graph::new(origin, triples.clone())?;
        // An error in a class names the outermost file that has a statement about it.
        let mut origins = HashMap::new();
        for (origin, triples) in sources.iter().rev() {
            vocabulary::check(&graph, triples)
                .map_err(|problem| KnowledgeError::invalid(origin, problem))?;
            origins.extend(triples.iter().map(|triple| (&triple.subject, origin)));
        }
        Ok(Self {
            name: origin.to_owned(),
            acquisition: Acquisition::declared_in(&graph),
            origin: origin.to_owned(),
            fingerprint: format!("{:032x}", xxh3_128(turtle)),
            triples,
            rules: read_rules(&graph, |class| {
                origins[&NamedOrBlankNode::from(class.clone())]
            })?,
            algorithms: algorithm::read_algorithms(&graph)?,
        })
    }

    /// Adds the rules that use a network's scores, for each of `classes` that it has a label for.
    ///
    /// `ontologies/seen.ttl` is their template.
    pub fn with_score_rules(mut self, classes: &[String]) -> Result<Self> {
        for (label, number) in classes.iter().zip(0..) {
            let objects = self.rules_labelled(label).flat_map(|rule| &rule.object);
            let Some(object) = objects.max() else {
                continue;
            };
            // One object may have several labels, and then needs rules for each.
            let word = name(object).replace(|c: char| !c.is_ascii_alphanumeric(), "");
            let turtle = SCORE_RULES
                .replace("NAME", &format!("{word}{number}"))
                .replace(":OBJECT", &object.to_string())
                .replace("\"LABEL\"", &Literal::from(label.as_str()).to_string());
            let triples = parse_turtle(turtle.as_bytes(), "seen.ttl")?;
            self.triples.extend(triples);
        }
        self.rules = read_rules(&self.to_graph()?, |_| &self.origin)?;
        Ok(self)
    }

    /// One label per kind of object, sorted: the object's own name if that is a label, or else its first label.
    pub fn classes(&self) -> Vec<String> {
        let label = |rule: &Rule| {
            let own = name(rule.object.as_ref()?).to_lowercase();
            let labels = rule.labels.iter().cloned();
            labels.min_by_key(|label| (*label != own, label.clone()))
        };
        sorted_unique(self.rules.iter().filter_map(label))
    }

    /// A hash of its own text. Its imports are part of the program.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// A new graph with its triples.
    pub(super) fn to_graph(&self) -> Result<Graph> {
        Graph::new(&self.origin, self.triples.iter().cloned())
    }

    fn rules_labelled(&self, label: &str) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.has_label(label))
    }
}

/// The name and triples of `turtle` and of each file that it imports, without the `owl:imports` statements.
fn with_imports(turtle: &[u8], origin: &str) -> Result<Vec<(String, Vec<Triple>)>> {
    let importable = || BUILT_IN.into_iter().chain([CORE]);
    let iri = |(name, _): (&str, &str)| format!("<urn:pointbench:{name}>");
    let mut sources = vec![(origin.to_owned(), parse_turtle(turtle, origin)?)];
    let mut imports = IndexSet::from([iri(CORE)]);
    loop {
        let last = sources.len() - 1;
        let is_import = |triple: &mut Triple| triple.predicate == owl("imports");
        let statements = sources[last].1.extract_if(.., is_import);
        imports.extend(statements.map(|triple| triple.object.to_string()));
        let Some(import) = imports.get_index(last) else {
            return Ok(sources);
        };
        let Some((name, turtle)) = importable().find(|&file| iri(file) == *import) else {
            let unknown = UnknownName::new("import", import, importable().map(iri));
            let problem = format!("{unknown}; nothing is downloaded");
            return Err(KnowledgeError::invalid(origin, problem));
        };
        let origin = format!("ontology `{name}`");
        sources.push((origin.clone(), parse_turtle(turtle.as_bytes(), &origin)?));
    }
}
