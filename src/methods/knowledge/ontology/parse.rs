//! Reads class expressions from their triples, as the W3C's "OWL 2 Mapping to RDF Graphs" lays them out.

use oxigraph::model::vocab::rdf;
use oxigraph::model::{NamedNode, Term};

use super::expression::{Expression, Quantifier};
use super::vocabulary::check_declared;
use crate::methods::knowledge::graph::Graph;
use crate::methods::knowledge::terms::{XSD, iri, kb, name, number, owl, text};

/// These limits also stop cyclic expressions and lists.
const MAX_DEPTH: usize = 8;
const MAX_PARTS: usize = 500;

const FACETS: [(&str, &str); 4] = [
    ("minInclusive", ">="),
    ("minExclusive", ">"),
    ("maxInclusive", "<="),
    ("maxExclusive", "<"),
];
const CONSTRUCTORS: &str = "intersectionOf, unionOf, complementOf, oneOf, withRestrictions, someValuesFrom, \
    allValuesFrom, hasValue, cardinality, minCardinality, maxCardinality, qualifiedCardinality, \
    minQualifiedCardinality, maxQualifiedCardinality";

/// Parses one expression.
pub struct Parser<'a> {
    graph: &'a Graph,
    /// The declared classes, sorted.
    classes: &'a [NamedNode],
    parts: usize,
}

impl<'a> Parser<'a> {
    pub fn new(graph: &'a Graph, classes: &'a [NamedNode]) -> Self {
        Self {
            graph,
            classes,
            parts: 0,
        }
    }

    /// The expression that `node` stands for, nested `depth` deep.
    pub fn expression(&mut self, node: &Term, depth: usize) -> Result<Expression, String> {
        self.count_part()?;
        if depth > MAX_DEPTH {
            return Err(format!(
                "its expression is nested more than {MAX_DEPTH} deep, or is a cycle"
            ));
        }
        if let Term::NamedNode(named) = node {
            return self.named(named);
        }
        let (constructor, value) = self
            .exactly_one(node, CONSTRUCTORS.split(", "))
            .ok_or_else(|| format!("`{}` needs exactly one of owl:{CONSTRUCTORS}", text(node)))?;
        Ok(match constructor {
            "intersectionOf" => Expression::And(self.expressions(value, depth)?),
            "unionOf" => Expression::Or(self.expressions(value, depth)?),
            "complementOf" => Expression::Not(self.expression(&value, depth + 1)?.into()),
            "oneOf" => one_of(self.list(value)?)?,
            "withRestrictions" => self.range(node, value)?,
            _ => self.restriction(node, constructor, value, depth + 1)?,
        })
    }

    fn named(&self, node: &NamedNode) -> Result<Expression, String> {
        if *node == owl("Thing") {
            Ok(Expression::Thing)
        } else if is_number_type(node) {
            Ok(Expression::Number(Vec::new()))
        } else {
            check_declared("class", node, self.classes).map(|()| Expression::Class(node.clone()))
        }
    }

    fn restriction(
        &mut self,
        node: &Term,
        constructor: &str,
        value: Term,
        depth: usize,
    ) -> Result<Expression, String> {
        let Term::NamedNode(property) = self.required(node, &["onProperty"])? else {
            return Err("owl:onProperty must name a property".to_owned());
        };
        let (quantifier, filler) = match constructor {
            "someValuesFrom" => (Quantifier::Some, self.expression(&value, depth)?),
            "allValuesFrom" => (Quantifier::Only, self.expression(&value, depth)?),
            "hasValue" => {
                if let (Term::NamedNode(object), true) = (&value, property == kb("isTakenFor")) {
                    check_declared("class", object, self.classes)?;
                }
                (Quantifier::Some, one_of(vec![value])?)
            }
            _ => {
                let (property, count) = (name(&property), text(&value));
                let count = count.parse().map_err(|_| {
                    format!(
                        "owl:{constructor} on `{property}` must be a whole number, not `{count}`"
                    )
                })?;
                let quantifier = match &constructor[..3] {
                    "min" => Quantifier::Min(count),
                    "max" => Quantifier::Max(count),
                    _ => Quantifier::Exactly(count),
                };
                if constructor.to_lowercase().contains("qualified") {
                    let filler = self.required(node, &["onClass", "onDataRange"])?;
                    (quantifier, self.expression(&filler, depth)?)
                } else {
                    (quantifier, Expression::Thing)
                }
            }
        };
        Ok(Expression::Restriction(property, quantifier, filler.into()))
    }

    fn range(&mut self, node: &Term, restrictions: Term) -> Result<Expression, String> {
        let datatype = self.required(node, &["onDatatype"])?;
        if !matches!(&datatype, Term::NamedNode(node) if is_number_type(node)) {
            return Err(format!("facets on `{}` are not supported", text(&datatype)));
        }
        let mut facets = Vec::new();
        for restriction in self.list(restrictions)? {
            for (facet, sign) in FACETS {
                for bound in self.graph.objects(&restriction, &iri(XSD, facet)) {
                    let problem = || format!("xsd:{facet} must be a finite number, not {bound}");
                    facets.push((sign, number(&bound).ok_or_else(problem)?));
                }
            }
        }
        if facets.is_empty() {
            return Err("owl:withRestrictions has no facet".to_owned());
        }
        Ok(Expression::Number(facets))
    }

    fn expressions(&mut self, list: Term, depth: usize) -> Result<Vec<Expression>, String> {
        let items = self.list(list)?.into_iter();
        items
            .map(|item| self.expression(&item, depth + 1))
            .collect()
    }

    fn list(&mut self, mut node: Term) -> Result<Vec<Term>, String> {
        let mut items = Vec::new();
        while node != rdf::NIL.into() || items.is_empty() {
            self.count_part()?;
            let [first, rest] = [rdf::FIRST, rdf::REST].map(|link| self.graph.objects(&node, link));
            let ([first], [rest]) = (&first[..], &rest[..]) else {
                let found = text(&node);
                return Err(format!(
                    "expected a list ( … ) of at least one item, not `{found}`"
                ));
            };
            items.push(first.clone());
            node = rest.clone();
        }
        Ok(items)
    }

    /// The property and value, if `node` has exactly one value among the OWL `properties`.
    fn exactly_one<'b>(
        &self,
        node: &Term,
        properties: impl Iterator<Item = &'b str>,
    ) -> Option<(&'b str, Term)> {
        let mut found = properties.flat_map(|property| {
            let values = self.graph.objects(node, &owl(property));
            values.into_iter().map(move |value| (property, value))
        });
        found.next().filter(|_| found.next().is_none())
    }

    fn required(&self, node: &Term, properties: &[&str]) -> Result<Term, String> {
        let names = properties.join(" or owl:");
        let found = self.exactly_one(node, properties.iter().copied());
        let (_, value) = found.ok_or(format!("an expression needs exactly one owl:{names}"))?;
        Ok(value)
    }

    fn count_part(&mut self) -> Result<(), String> {
        self.parts += 1;
        let problem = || format!("its expression has more than {MAX_PARTS} parts, or is a cycle");
        (self.parts <= MAX_PARTS).then_some(()).ok_or_else(problem)
    }
}

fn is_number_type(node: &NamedNode) -> bool {
    let name = node.as_str().strip_prefix(XSD);
    matches!(name, Some("double" | "float" | "decimal" | "integer"))
}

fn one_of(terms: Vec<Term>) -> Result<Expression, String> {
    if terms.iter().any(Term::is_blank_node) {
        return Err("a value without a name is not supported".to_owned());
    }
    Ok(Expression::OneOf(terms))
}
