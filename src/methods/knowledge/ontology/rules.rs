//! Defined classes as rules, in the order in which they can be derived.

use oxigraph::model::vocab::{rdf, rdfs};
use oxigraph::model::{NamedNode, Term};

use super::expression::{Expression, Quantifier};
use super::order::topological_sort;
use super::parse::Parser;
use crate::formats::asprs;
use crate::methods::knowledge::error::{KnowledgeError, Result};
use crate::methods::knowledge::graph::Graph;
use crate::methods::knowledge::terms::{iri, kb, name, number, owl, text};

const MAX_CLASSES: usize = 1000;

/// A property and its value.
pub type Assertion = (NamedNode, Term);

/// A class with an `owl:equivalentClass`, or a nested part of such a definition.
#[derive(Debug, Clone)]
pub struct Rule {
    pub class: NamedNode,
    pub definition: Expression,
    /// What is asserted of its members: the class, its superclasses, and their `owl:hasValue`s.
    pub conclusions: Vec<Assertion>,
    /// The nearest of itself and its superclasses that has labels.
    pub object: Option<NamedNode>,
    pub labels: Vec<String>,
    pub priority: f64,
}

impl Rule {
    /// Whether it finds the class of this `name`. A number stands for the names of that ASPRS code.
    pub fn has_label(&self, name: &str) -> bool {
        let synonyms = name.parse().map_or(&[][..], asprs::names);
        self.labels
            .iter()
            .any(|label| label == name || synonyms.contains(&label.as_str()))
    }
}

impl Rule {
    /// Whether its members are asserted to belong to `class`.
    pub fn concludes(&self, class: &NamedNode) -> bool {
        let mut conclusions = self.conclusions.iter();
        conclusions
            .any(|(property, value)| value.as_ref() == class.into() && *property == rdf::TYPE)
    }

    /// Whether its definition reads a conclusion of `other`.
    pub fn depends_on(&self, other: &Self) -> bool {
        self.definition.contains(&|part| match part {
            Expression::Class(class) => other.concludes(class),
            Expression::Restriction(read, ..) => other.conclusions.iter().any(|c| c.0 == *read),
            _ => false,
        })
    }

    /// Leaves it with one hop at most, and returns the rules for its nested parts: `CLASS-part1` and so on.
    fn split_off_nested_hops(&mut self) -> Vec<Self> {
        let mut parts = Vec::new();
        self.definition.name_nested_hops(&mut |definition| {
            let class = iri(self.class.as_str(), format!("-part{}", parts.len() + 1));
            parts.push(Self {
                class: class.clone(),
                definition,
                conclusions: vec![(rdf::TYPE.into(), class.clone().into())],
                object: None,
                labels: Vec::new(),
                priority: 0.0,
            });
            class
        });
        parts
    }
}

/// The rules of `graph`, in topological order. `origin_of` names the file of a class.
pub fn read_rules<'a>(
    graph: &Graph,
    origin_of: impl Fn(&NamedNode) -> &'a str,
) -> Result<Vec<Rule>> {
    let classes = graph.instances(&owl("Class"));
    let mut count = classes.len();
    let mut rules = Vec::new();
    for class in &classes {
        if count > MAX_CLASSES {
            break;
        }
        let rule = read_rule(graph, &classes, class).map_err(|problem| {
            let problem = format!("class `{}`: {problem}", name(class));
            KnowledgeError::invalid(origin_of(class), problem)
        })?;
        if let Some(mut rule) = rule {
            let parts = rule.split_off_nested_hops();
            count += parts.len();
            rules.extend(parts.into_iter().chain([rule]));
        }
    }
    if count > MAX_CLASSES {
        return Err(graph.invalid(format!(
            "an ontology may have at most {MAX_CLASSES} classes, counting one for each nested relation"
        )));
    }
    topological_sort(&rules, Rule::depends_on, |rule| &rule.class).map_err(|cycle| {
        let advice = "refer to a candidate class, or to the current decision with kb:isTakenFor";
        graph.invalid(format!("the definitions of {cycle} form a cycle: {advice}"))
    })
}

/// `class` and its named superclasses, nearest first.
pub fn ancestors(graph: &Graph, class: &NamedNode) -> Result<Vec<NamedNode>, String> {
    let (mut ancestors, mut next) = (vec![class.clone()], 0);
    while let Some(child) = ancestors.get(next).cloned() {
        let parents = graph.objects(&child, rdfs::SUB_CLASS_OF);
        for parent in parents.into_iter().flat_map(NamedNode::try_from) {
            if parent == *class {
                let child = name(&child);
                return Err(format!("rdfs:subClassOf forms a cycle through `{child}`"));
            } else if !ancestors.contains(&parent) {
                ancestors.push(parent);
            }
        }
        next += 1;
    }
    Ok(ancestors)
}

fn read_rule(
    graph: &Graph,
    classes: &[NamedNode],
    class: &NamedNode,
) -> Result<Option<Rule>, String> {
    let parse = |node: &Term| Parser::new(graph, classes).expression(node, 0);
    let ancestors = ancestors(graph, class)?;
    let parents = |class| graph.objects(class, rdfs::SUB_CLASS_OF);
    let anonymous = ancestors
        .iter()
        .flat_map(parents)
        .filter(Term::is_blank_node);
    let values = anonymous.map(|parent| has_value(&parse(&parent)?));
    let values = values.collect::<Result<Vec<_>, _>>()?;
    let definition = match &graph.objects(class, &owl("equivalentClass"))[..] {
        _ if ancestors.iter().any(|class| graph.is_deprecated(class)) => return Ok(None),
        [] => return Ok(None),
        [definition] => parse(definition)?,
        _ => return Err("it has more than one owl:equivalentClass; use owl:unionOf".to_owned()),
    };
    // Concluding a class that every member has already would look like a cycle.
    let required = definition.required_classes();
    let is_new = |&to: &&NamedNode| to == class || !(required.contains(&to) || *to == kb("Object"));
    let types = ancestors.iter().filter(is_new);
    let types = types.map(|class| (rdf::TYPE.into(), class.clone().into()));
    let labels =
        |class: &NamedNode| Vec::from_iter(graph.objects(class, &kb("label")).iter().map(text));
    let object = ancestors.iter().find(|class| !labels(class).is_empty());
    let priority = graph.value(class, "priority")?.map(|value| {
        number(&value).ok_or_else(|| format!("its priority must be a number, not {value}"))
    });
    Ok(Some(Rule {
        class: class.clone(),
        conclusions: types.chain(values).collect(),
        definition,
        labels: object.map(labels).unwrap_or_default(),
        object: object.cloned(),
        priority: priority.transpose()?.unwrap_or_default(),
    }))
}

/// The property and value of an anonymous `superclass`, which must be an `owl:hasValue` restriction.
fn has_value(superclass: &Expression) -> Result<Assertion, String> {
    if let Expression::Restriction(property, Quantifier::Some, filler) = superclass
        && let Expression::OneOf(values) = &**filler
        && let [value] = &values[..]
    {
        return Ok((property.clone(), value.clone()));
    }
    Err(format!(
        "rdfs:subClassOf ({superclass}) is not supported; put conditions in owl:equivalentClass"
    ))
}
