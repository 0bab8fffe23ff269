//! Reads class expressions from their triples, as the W3C's "OWL 2 Mapping to RDF Graphs" lays them out.

use std::collections::BTreeSet;

use oxigraph::model::vocab::rdf;
use oxigraph::model::{NamedNode, Term};

use super::expression::{Expression, Quantifier};
use super::vocabulary::known;
use crate::methods::knowledge::Graph;
use crate::methods::knowledge::terms::{XSD, iri, kb, name, number, owl, text};

/// These also end expressions and lists that contain themselves.
const DEEPEST: usize = 8;
const MAX_PARTS: usize = 500;

const NUMBER_TYPES: [&str; 4] = ["double", "float", "decimal", "integer"];
const FACETS: [(&str, &str); 4] = [
    ("minInclusive", ">="),
    ("minExclusive", ">"),
    ("maxInclusive", "<="),
    ("maxExclusive", "<"),
];
const CONSTRUCTORS: [&str; 14] = [
    "intersectionOf",
    "unionOf",
    "complementOf",
    "oneOf",
    "withRestrictions",
    "someValuesFrom",
    "allValuesFrom",
    "hasValue",
    "cardinality",
    "minCardinality",
    "maxCardinality",
    "qualifiedCardinality",
    "minQualifiedCardinality",
    "maxQualifiedCardinality",
];

/// The expression that `node` stands for, given the declared `classes`.
pub fn parse(
    graph: &Graph,
    classes: &BTreeSet<NamedNode>,
    node: &Term,
) -> Result<Expression, String> {
    Parser {
        graph,
        classes,
        parts: 0,
    }
    .expression(node, 0)
}

struct Parser<'a> {
    graph: &'a Graph,
    classes: &'a BTreeSet<NamedNode>,
    parts: usize,
}

impl Parser<'_> {
    fn expression(&mut self, node: &Term, depth: usize) -> Result<Expression, String> {
        self.count_part()?;
        if depth > DEEPEST {
            return Err(format!(
                "its expression is nested more than {DEEPEST} deep, or is a cycle"
            ));
        }
        if let Term::NamedNode(named) = node {
            return self.named(named);
        }
        let found = CONSTRUCTORS.iter().flat_map(|&constructor| {
            let values = self.graph.objects(node, &owl(constructor));
            values.into_iter().map(move |value| (constructor, value))
        });
        let Ok([(constructor, value)]) = <[_; 1]>::try_from(Vec::from_iter(found)) else {
            return Err(format!(
                "`{}` needs exactly one of owl:{}",
                text(node),
                CONSTRUCTORS.join(", ")
            ));
        };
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
            Ok(Expression::Anything)
        } else if NUMBER_TYPES.iter().any(|kind| *node == iri(XSD, kind)) {
            Ok(Expression::Number(Vec::new()))
        } else {
            known("class", node, self.classes).map(|()| Expression::Class(node.clone()))
        }
    }

    fn restriction(
        &mut self,
        node: &Term,
        constructor: &str,
        value: Term,
        depth: usize,
    ) -> Result<Expression, String> {
        let Term::NamedNode(property) = self.one(node, &["onProperty"])? else {
            return Err("owl:onProperty must name a property".to_owned());
        };
        let (quantifier, filler) = match constructor {
            "someValuesFrom" => (Quantifier::Some, self.expression(&value, depth)?),
            "allValuesFrom" => (Quantifier::Only, self.expression(&value, depth)?),
            "hasValue" => {
                if let (Term::NamedNode(object), true) = (&value, property == kb("isTakenFor")) {
                    known("class", object, self.classes)?;
                }
                (Quantifier::Some, one_of(vec![value])?)
            }
            _ => {
                let count = text(&value).parse().map_err(|_| {
                    format!(
                        "owl:{constructor} on `{}` must be a whole number, not `{}`",
                        name(&property),
                        text(&value)
                    )
                })?;
                let quantifier = match &constructor[..3] {
                    "min" => Quantifier::Min(count),
                    "max" => Quantifier::Max(count),
                    _ => Quantifier::Exactly(count),
                };
                if constructor.to_lowercase().contains("qualified") {
                    let filler = self.one(node, &["onClass", "onDataRange"])?;
                    (quantifier, self.expression(&filler, depth)?)
                } else {
                    (quantifier, Expression::Anything)
                }
            }
        };
        Ok(Expression::Restriction(property, quantifier, filler.into()))
    }

    fn range(&mut self, node: &Term, restrictions: Term) -> Result<Expression, String> {
        let datatype = self.one(node, &["onDatatype"])?;
        if !NUMBER_TYPES
            .iter()
            .any(|kind| datatype == iri(XSD, kind).into())
        {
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
        let items = self.list(list)?;
        items
            .iter()
            .map(|item| self.expression(item, depth + 1))
            .collect()
    }

    fn list(&mut self, mut node: Term) -> Result<Vec<Term>, String> {
        let mut items = Vec::new();
        while node != rdf::NIL.into() || items.is_empty() {
            self.count_part()?;
            let [first, rest] = [rdf::FIRST, rdf::REST].map(|link| self.graph.objects(&node, link));
            let ([first], [rest]) = (&first[..], &rest[..]) else {
                return Err(format!(
                    "expected a list ( … ) of at least one item, not `{}`",
                    text(&node)
                ));
            };
            items.push(first.clone());
            node = rest.clone();
        }
        Ok(items)
    }

    fn one(&self, node: &Term, properties: &[&str]) -> Result<Term, String> {
        let values = properties
            .iter()
            .flat_map(|property| self.graph.objects(node, &owl(property)));
        let [value] = <[_; 1]>::try_from(Vec::from_iter(values)).map_err(|_| {
            format!(
                "an expression needs exactly one owl:{}",
                properties.join(" or owl:")
            )
        })?;
        Ok(value)
    }

    fn count_part(&mut self) -> Result<(), String> {
        self.parts += 1;
        let problem = || format!("its expression has more than {MAX_PARTS} parts, or is a cycle");
        (self.parts <= MAX_PARTS).then_some(()).ok_or_else(problem)
    }
}

fn one_of(terms: Vec<Term>) -> Result<Expression, String> {
    if terms.iter().any(Term::is_blank_node) {
        return Err("a value without a name is not supported".to_owned());
    }
    Ok(Expression::OneOf(terms))
}
