//! The supported OWL 2 class expressions, as SPARQL and in Manchester syntax.

use std::fmt;
use std::iter::once;

use oxigraph::model::{NamedNode, Term};

use crate::methods::knowledge::terms::{CORE, kb, name, text};

/// The properties that lead from one segment straight to another.
const RELATIONS: &str = "touches isAbove isBelow leansOn isNear";

/// A class expression or a data range. It is evaluated in a closed world: what the graph does not assert is false.
#[derive(Debug, Clone, PartialEq)]
pub enum Expression {
    Thing,
    Class(NamedNode),
    And(Vec<Expression>),
    Or(Vec<Expression>),
    Not(Box<Expression>),
    OneOf(Vec<Term>),
    /// A number that passes each comparison.
    Number(Vec<(&'static str, f64)>),
    Restriction(NamedNode, Quantifier, Box<Expression>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Quantifier {
    Some,
    Only,
    Min(u32),
    Max(u32),
    Exactly(u32),
}

impl Expression {
    /// The query that selects its members among `subjects`, a list of IRIs, as `?x0`.
    pub fn query(&self, subjects: &str) -> String {
        format!(
            "SELECT ?x0 {{ VALUES ?x0 {{ {subjects} }} FILTER({}) }}",
            self.filter(0)
        )
    }

    /// A SPARQL expression that is true if `?x{depth}` is a member.
    fn filter(&self, depth: usize) -> String {
        let x = format!("?x{depth}");
        let join = |parts: Vec<String>, operator: &str| format!("({})", parts.join(operator));
        let tests = |parts: &[Self]| parts.iter().map(|part| part.filter(depth)).collect();
        match self {
            Self::Thing => "true".to_owned(),
            Self::Class(class) => format!("EXISTS {{ {x} a {class} }}"),
            Self::And(parts) => join(tests(parts), " && "),
            Self::Or(parts) => join(tests(parts), " || "),
            Self::Not(inner) => format!("(!{})", inner.filter(depth)),
            Self::OneOf(terms) => {
                let listed = join(terms.iter().map(Term::to_string).collect(), ", ");
                format!("COALESCE({x} IN {listed}, false)")
            }
            Self::Number(facets) => {
                let facets = facets
                    .iter()
                    .map(|(sign, bound)| format!("{x} {sign} {bound:e}"));
                let tests = once(format!("isNumeric({x})")).chain(facets);
                join(tests.collect(), " && ")
            }
            Self::Restriction(property, quantifier, filler) => {
                let (y, n) = (format!("?x{}", depth + 1), format!("?n{depth}"));
                let values = |sign| {
                    format!(
                        "{{ {x} {property} {y} FILTER({sign}{}) }}",
                        filler.filter(depth + 1)
                    )
                };
                // A subject with no value has no group, so counts that allow zero are written as a negation.
                let count = |sign, bound| {
                    let counted =
                        format!("SELECT {x} (COUNT({y}) AS {n}) {} GROUP BY {x}", values(""));
                    format!("EXISTS {{ {{ {counted} }} FILTER({n} {sign} {bound}) }}")
                };
                match *quantifier {
                    Quantifier::Min(0) => "true".to_owned(),
                    Quantifier::Some => format!("EXISTS {}", values("")),
                    Quantifier::Only => format!("NOT EXISTS {}", values("!")),
                    Quantifier::Exactly(0) => format!("NOT EXISTS {}", values("")),
                    Quantifier::Min(min) => count(">=", min),
                    Quantifier::Exactly(exact) => count("=", exact),
                    Quantifier::Max(max) => format!("NOT {}", count(">", max)),
                }
            }
        }
    }

    /// The parts that must all hold.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::And(parts) => parts.iter().flat_map(Self::conjuncts).collect(),
            single => vec![single],
        }
    }

    /// The property that it restricts.
    pub fn property(&self) -> Option<&NamedNode> {
        match self {
            Self::Restriction(property, ..) => Some(property),
            _ => None,
        }
    }

    /// The expressions directly inside it.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::And(parts) | Self::Or(parts) => parts,
            Self::Not(inner) | Self::Restriction(_, _, inner) => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    /// Whether it or any expression inside it passes `test`.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.contains(test))
    }

    /// Whether it has a restriction on `kb:{property}`, at any depth.
    pub fn reads(&self, property: &str) -> bool {
        self.contains(&|part| part.property() == Some(&kb(property)))
    }

    /// The length of the longest chain of relations between segments that it follows.
    pub fn hops(&self) -> usize {
        let inner = self.parts().iter().map(Self::hops).max().unwrap_or(0);
        let is_hop = |property: &NamedNode| is_relation(property) || *property == kb("hasDistance");
        inner + usize::from(self.property().is_some_and(is_hop))
    }

    /// Replaces each filler of a relation that itself follows a relation by the class that `define` makes of it,
    /// innermost first.
    ///
    /// A nested query visits every path, and their number is exponential in the depth. A class is derived once per segment.
    pub fn name_nested_hops(&mut self, define: &mut impl FnMut(Self) -> NamedNode) {
        match self {
            Self::And(parts) | Self::Or(parts) => {
                parts
                    .iter_mut()
                    .for_each(|part| part.name_nested_hops(define));
            }
            Self::Not(inner) => inner.name_nested_hops(define),
            Self::Restriction(property, _, filler) => {
                filler.name_nested_hops(define);
                let is_segment = is_relation(property) || *property == kb("assessDistanceOf");
                if is_segment && filler.hops() > 0 {
                    **filler = Self::Class(define(*filler.clone()));
                }
            }
            _ => (),
        }
    }

    /// Named classes that a segment must have in order to belong. A segment consists of itself.
    pub fn required_classes(&self) -> Vec<&NamedNode> {
        match self {
            Self::Class(class) => vec![class],
            Self::And(parts) => parts.iter().flat_map(Self::required_classes).collect(),
            Self::Restriction(property, Quantifier::Some, filler)
                if *property == kb("consistsOf") =>
            {
                filler.required_classes()
            }
            _ => Vec::new(),
        }
    }
}

fn is_relation(property: &NamedNode) -> bool {
    let name = property.as_str().strip_prefix(CORE);
    RELATIONS.split(' ').any(|relation| Some(relation) == name)
}

impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nested = |part: &Self| match part.parts() {
            [] => part.to_string(),
            _ => format!("({part})"),
        };
        let join = |word| Vec::from_iter(self.parts().iter().map(nested)).join(word);
        formatter.write_str(&match self {
            Self::Thing => "Thing".to_owned(),
            Self::Class(class) => name(class).to_owned(),
            Self::And(_) => join(" and "),
            Self::Or(_) => join(" or "),
            Self::Not(inner) => format!("not {}", nested(inner)),
            Self::OneOf(terms) => {
                format!("{{{}}}", Vec::from_iter(terms.iter().map(text)).join(", "))
            }
            Self::Number(facets) => {
                let facets = facets.iter().map(|(sign, bound)| format!("{sign} {bound}"));
                format!("double[{}]", Vec::from_iter(facets).join(", "))
            }
            Self::Restriction(property, quantifier, filler) => {
                let quantifier = format!("{quantifier:?}")
                    .to_lowercase()
                    .replace('(', " ")
                    .replace(')', "");
                format!("{} {quantifier} {}", name(property), nested(filler))
            }
        })
    }
}
