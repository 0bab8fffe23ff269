//! Refuses, by name, every term that would otherwise be ignored in silence.

use std::collections::BTreeSet;

use oxigraph::model::vocab::{rdf, rdfs};
use oxigraph::model::{NamedNode, Term, Triple};

use crate::methods::knowledge::Graph;
use crate::methods::knowledge::terms::{OWL, RDF, RDFS, XSD, kb, name, owl, text};
use crate::support::names::UnknownName;

/// The standard terms that are understood, or that are documentation alone.
const SUPPORTED: [(&str, &str, &str); 4] = [
    (
        OWL,
        "owl",
        "Ontology Class Restriction ObjectProperty DatatypeProperty AnnotationProperty NamedIndividual Thing \
         equivalentClass intersectionOf unionOf complementOf oneOf onProperty someValuesFrom allValuesFrom hasValue \
         cardinality minCardinality maxCardinality qualifiedCardinality minQualifiedCardinality \
         maxQualifiedCardinality onClass onDataRange onDatatype withRestrictions deprecated versionInfo versionIRI",
    ),
    (RDF, "rdf", "type first rest"),
    (
        RDFS,
        "rdfs",
        "Datatype subClassOf domain range label comment seeAlso isDefinedBy",
    ),
    (
        XSD,
        "xsd",
        "minInclusive minExclusive maxInclusive maxExclusive",
    ),
];

/// Checks one file's `triples` against the declarations of the whole `graph`.
pub fn check(graph: &Graph, triples: &[Triple]) -> Result<(), String> {
    let declared = |kinds: &[&str]| -> BTreeSet<_> {
        kinds
            .iter()
            .flat_map(|kind| graph.members(&owl(kind)))
            .collect()
    };
    let properties = declared(&["ObjectProperty", "DatatypeProperty", "AnnotationProperty"]);
    let classes = declared(&["Class"]);
    let naming_classes = ["suits", "needs", "yields", "spaces"].map(kb);
    for Triple {
        subject,
        predicate,
        object,
    } in triples
    {
        let blame = |problem: String| match Term::from(subject.clone()) {
            Term::NamedNode(node) => format!("`{}`: {problem}", name(&node)),
            _ => problem,
        };
        known("property", predicate, &properties).map_err(blame)?;
        let is_axiom = *predicate == rdfs::SUB_CLASS_OF || *predicate == owl("equivalentClass");
        match Term::from(subject.clone()) {
            Term::NamedNode(node) if is_axiom => known("class", &node, &classes)?,
            _ if is_axiom => {
                return Err("an axiom about a class without a name is not supported".to_owned());
            }
            _ => (),
        }
        let names_class = is_axiom || *predicate == rdf::TYPE || naming_classes.contains(predicate);
        match object {
            Term::NamedNode(node) if names_class => known("class", node, &classes),
            Term::NamedNode(node) if *predicate == owl("onProperty") => {
                known("property", node, &properties)
            }
            Term::Literal(_) if names_class => Err(format!("`{}` is not a class", text(object))),
            _ => Ok(()),
        }
        .map_err(blame)?;
    }
    Ok(())
}

/// Checks that `node` is a supported standard term or among the `declared`.
pub fn known(kind: &str, node: &NamedNode, declared: &BTreeSet<NamedNode>) -> Result<(), String> {
    for (namespace, prefix, supported) in SUPPORTED {
        if let Some(term) = node.as_str().strip_prefix(namespace) {
            let is_supported = supported.split(' ').any(|other| other == term);
            return is_supported
                .then_some(())
                .ok_or_else(|| format!("`{prefix}:{term}` is not supported"));
        }
    }
    if declared.contains(node) {
        return Ok(());
    }
    Err(
        match declared.iter().find(|other| name(other) == name(node)) {
            Some(twin) => format!("unknown {kind} {node}; the nearest is {twin}"),
            None => UnknownName::new(kind, name(node), declared.iter().map(name)).to_string(),
        },
    )
}
