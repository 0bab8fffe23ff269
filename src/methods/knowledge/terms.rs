//! The namespaces of the graph, and terms in them.

use oxigraph::model::{Literal, NamedNode, Term};

pub const CORE: &str = "urn:pointbench:core#";
pub const SEGMENT: &str = "urn:pointbench:segment:";
/// The namespace of the rules in `seen.ttl`.
pub const SEEN: &str = "urn:pointbench:seen#";
pub const OWL: &str = "http://www.w3.org/2002/07/owl#";
pub const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
pub const RDFS: &str = "http://www.w3.org/2000/01/rdf-schema#";
pub const XSD: &str = "http://www.w3.org/2001/XMLSchema#";

/// Declared in every query and every exported graph.
pub const PREFIXES: [(&str, &str); 11] = [
    ("kb", CORE),
    ("segment", SEGMENT),
    ("owl", OWL),
    ("rdf", RDF),
    ("rdfs", RDFS),
    ("xsd", XSD),
    ("street", "urn:pointbench:street#"),
    ("oakland", "urn:pointbench:oakland#"),
    ("semantic3d", "urn:pointbench:semantic3d#"),
    ("indoor", "urn:pointbench:indoor#"),
    ("aerial", "urn:pointbench:aerial#"),
];

pub fn iri(namespace: &str, name: impl std::fmt::Display) -> NamedNode {
    NamedNode::new_unchecked(format!("{namespace}{name}"))
}

pub fn kb(name: &str) -> NamedNode {
    iri(CORE, name)
}

pub fn owl(name: &str) -> NamedNode {
    iri(OWL, name)
}

pub fn segment_node(segment: u32) -> NamedNode {
    iri(SEGMENT, segment)
}

/// A measurement, rounded to a tenth of a millimetre if it is a length.
pub fn double(value: f64) -> Term {
    Literal::from((value * 1e4).round() / 1e4).into()
}

/// The value of a literal that is a finite number.
pub fn number(term: &Term) -> Option<f64> {
    let Term::Literal(literal) = term else {
        return None;
    };
    let is_text = literal.datatype() == oxigraph::model::vocab::xsd::STRING;
    let value = literal.value().parse().ok();
    value.filter(|value: &f64| value.is_finite() && !is_text)
}

/// The local name of `node`: the last part of its IRI.
pub fn name(node: &NamedNode) -> &str {
    let whole = node.as_str();
    let end = whole.rsplit(['#', '/', ':']).find(|part| !part.is_empty());
    end.unwrap_or(whole)
}

/// The name of a node, or the text of a literal.
pub fn text(term: &Term) -> String {
    match term {
        Term::NamedNode(node) => name(node).to_owned(),
        Term::Literal(literal) => literal.value().to_owned(),
        Term::BlankNode(_) => "[ ]".to_owned(),
    }
}
