//! Rejects undeclared and unsupported terms, which would otherwise be silently ignored.

use oxigraph::model::vocab::{rdf, rdfs};
use oxigraph::model::{NamedNode, NamedOrBlankNode, Term, Triple};

use crate::methods::knowledge::graph::Graph;
use crate::methods::knowledge::terms::{OWL, RDF, RDFS, XSD, kb, name, owl, text};
use crate::support::collections::sorted_unique;
use crate::support::names::UnknownName;

/// The namespaces and prefixes of the standard terms that are supported or are only documentation.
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
    let kinds = ["ObjectProperty", "DatatypeProperty", "AnnotationProperty"].map(owl);
    let properties = sorted_unique(kinds.iter().flat_map(|kind| graph.instances(kind)));
    let classes = graph.instances(&owl("Class"));
    let class_valued = ["suits", "needs", "yields", "spaces", "under"].map(kb);
    for triple in triples {
        let (subject, predicate, object) = (&triple.subject, &triple.predicate, &triple.object);
        let with_subject = |problem: String| match subject {
            NamedOrBlankNode::NamedNode(node) => format!("`{}`: {problem}", name(node)),
            _ => problem,
        };
        check_declared("property", predicate, &properties).map_err(with_subject)?;
        let is_axiom = *predicate == rdfs::SUB_CLASS_OF || *predicate == owl("equivalentClass");
        match subject {
            _ if !is_axiom => (),
            NamedOrBlankNode::NamedNode(node) => check_declared("class", node, &classes)?,
            _ => return Err("an axiom about a class without a name is not supported".to_owned()),
        }
        let names_class = is_axiom || *predicate == rdf::TYPE || class_valued.contains(predicate);
        match object {
            Term::NamedNode(node) if names_class => check_declared("class", node, &classes),
            Term::NamedNode(node) if *predicate == owl("onProperty") => {
                check_declared("property", node, &properties)
            }
            Term::Literal(_) if names_class => Err(format!("`{}` is not a class", text(object))),
            _ => Ok(()),
        }
        .map_err(with_subject)?;
    }
    Ok(())
}

/// Checks that `node` is a supported standard term or among the `declared`, which are sorted.
pub fn check_declared(kind: &str, node: &NamedNode, declared: &[NamedNode]) -> Result<(), String> {
    for (namespace, prefix, supported) in SUPPORTED {
        if let Some(term) = node.as_str().strip_prefix(namespace) {
            let is_supported = supported.split(' ').any(|other| other == term);
            return is_supported
                .then_some(())
                .ok_or_else(|| format!("`{prefix}:{term}` is not supported"));
        }
    }
    if declared.binary_search(node).is_ok() {
        return Ok(());
    }
    match declared.iter().find(|other| name(other) == name(node)) {
        Some(homonym) => Err(format!("unknown {kind} {node}; the nearest is {homonym}")),
        None => Err(UnknownName::new(kind, name(node), declared.iter().map(name)).to_string()),
    }
}
