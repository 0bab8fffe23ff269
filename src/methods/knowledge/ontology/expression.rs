//! The supported OWL 2 class expressions, as SPARQL and in Manchester syntax.

use std::fmt;

use oxigraph::model::{NamedNode, Term};

use crate::methods::knowledge::terms::{kb, name, text};

/// The properties that lead from one segment to another.
const BETWEEN_SEGMENTS: [&str; 6] = [
    "touches",
    "isAbove",
    "isBelow",
    "leansOn",
    "isNear",
    "hasDistance",
];

/// A class expression or a data range. It is evaluated in a closed world: what the graph does not say is false.
#[derive(Debug, Clone, PartialEq)]
pub enum Expression {
    Anything,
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
    /// The query for those of `subjects`, a list of IRIs, that belong. They come back as `?x0`.
    pub fn query(&self, subjects: &str) -> String {
        format!(
            "SELECT ?x0 {{ VALUES ?x0 {{ {subjects} }} FILTER({}) }}",
            self.test(0)
        )
    }

    /// A SPARQL expression that is true if `?x{depth}` belongs.
    fn test(&self, depth: usize) -> String {
        let x = format!("?x{depth}");
        let join = |parts: Vec<String>, operator: &str| format!("({})", parts.join(operator));
        let tests = |parts: &[Self]| parts.iter().map(|part| part.test(depth)).collect();
        match self {
            Self::Anything => "true".to_owned(),
            Self::Class(class) => format!("EXISTS {{ {x} a {class} }}"),
            Self::And(parts) => join(tests(parts), " && "),
            Self::Or(parts) => join(tests(parts), " || "),
            Self::Not(inner) => format!("(!{})", inner.test(depth)),
            Self::OneOf(terms) => {
                let listed = join(terms.iter().map(Term::to_string).collect(), ", ");
                format!("COALESCE({x} IN {listed}, false)")
            }
            Self::Number(facets) => {
                let facets = facets
                    .iter()
                    .map(|(sign, bound)| format!("{x} {sign} {bound:e}"));
                join(
                    [format!("isNumeric({x})")]
                        .into_iter()
                        .chain(facets)
                        .collect(),
                    " && ",
                )
            }
            Self::Restriction(property, quantifier, filler) => {
                let (y, n) = (format!("?x{}", depth + 1), format!("?n{depth}"));
                let values = |sign| {
                    format!(
                        "{{ {x} {property} {y} FILTER({sign}{}) }}",
                        filler.test(depth + 1)
                    )
                };
                // A subject with no value has no group, so counts that allow zero are put as a denial.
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
                    Quantifier::Min(least) => count(">=", least),
                    Quantifier::Exactly(exact) => count("=", exact),
                    Quantifier::Max(most) => format!("NOT {}", count(">", most)),
                }
            }
        }
    }

    /// The parts that must all hold.
    pub fn conditions(&self) -> Vec<&Self> {
        match self {
            Self::And(parts) => parts.iter().flat_map(Self::conditions).collect(),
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

    /// How many relations away from a segment it looks.
    pub fn reach(&self) -> usize {
        let is_relation = |property: &NamedNode| {
            BETWEEN_SEGMENTS
                .iter()
                .any(|relation| *property == kb(relation))
        };
        let inner = self
            .parts()
            .iter()
            .map(Self::reach)
            .max()
            .unwrap_or_default();
        inner + usize::from(self.property().is_some_and(is_relation))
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

impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nested = |part: &Self| match part.parts() {
            [] => part.to_string(),
            _ => format!("({part})"),
        };
        let join = |word| Vec::from_iter(self.parts().iter().map(nested)).join(word);
        formatter.write_str(&match self {
            Self::Anything => "Thing".to_owned(),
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
