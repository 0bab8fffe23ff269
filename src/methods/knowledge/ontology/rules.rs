//! Defined classes as rules, in the order in which they can be derived.

use std::collections::BTreeSet;

use oxigraph::model::vocab::{rdf, rdfs};
use oxigraph::model::{NamedNode, Term};

use super::expression::{Expression, Quantifier};
use super::parse::parse;
use super::{at_most_one, is_deprecated};
use crate::methods::knowledge::run::in_dependency_order;
use crate::methods::knowledge::terms::{kb, name, number, owl, text};
use crate::methods::knowledge::{Graph, KnowledgeError};

const MAX_CLASSES: usize = 1000;
/// A query's cost multiplies with each relation that it follows.
const FURTHEST_REACH: usize = 3;

/// A class with an `owl:equivalentClass`.
#[derive(Debug, Clone)]
pub struct Rule {
    pub class: NamedNode,
    pub definition: Expression,
    /// The properties and values that its members get: the class, its superclasses, and their `owl:hasValue`s.
    pub gives: Vec<(NamedNode, Term)>,
    /// The nearest of itself and its superclasses that has labels.
    pub object: Option<NamedNode>,
    pub labels: Vec<String>,
    pub priority: f64,
}

impl Rule {
    /// Whether its definition asks for something that `other` gives.
    pub fn depends_on(&self, other: &Self) -> bool {
        self.definition.contains(&|part| {
            other
                .gives
                .iter()
                .any(|(property, value)| match (part, value) {
                    (Expression::Class(class), Term::NamedNode(given)) => {
                        *property == rdf::TYPE && class == given
                    }
                    _ => part.property() == Some(property),
                })
        })
    }
}

/// The rules of `graph`, each after those that it depends on. `origin_of` names the file of a class.
pub fn read_rules<'a>(
    graph: &Graph,
    origin_of: impl Fn(&NamedNode) -> &'a str,
) -> Result<Vec<Rule>, KnowledgeError> {
    let classes = BTreeSet::from_iter(graph.members(&owl("Class")));
    if classes.len() > MAX_CLASSES {
        let problem = format!("an ontology may have at most {MAX_CLASSES} classes");
        return Err(KnowledgeError::invalid(&graph.origin, problem));
    }
    let mut rules = Vec::new();
    for class in &classes {
        rules.extend(read_rule(graph, &classes, class).map_err(|problem| {
            KnowledgeError::invalid(
                origin_of(class),
                format!("class `{}`: {problem}", name(class)),
            )
        })?);
    }
    in_dependency_order(rules, Rule::depends_on, |rule| &rule.class).map_err(|cycle| {
        let advice = "refer to a candidate class, or to the last verdict with kb:isTakenFor";
        KnowledgeError::invalid(
            &graph.origin,
            format!("the definitions of {cycle} form a cycle: {advice}"),
        )
    })
}

/// `class` and its named superclasses, nearest first.
pub fn lineage(graph: &Graph, class: &NamedNode) -> Result<Vec<NamedNode>, String> {
    let (mut lineage, mut next) = (vec![class.clone()], 0);
    while let Some(member) = lineage.get(next) {
        let through = member.clone();
        for parent in graph.objects(&through.clone().into(), rdfs::SUB_CLASS_OF) {
            match parent {
                Term::NamedNode(parent) if parent == *class => {
                    return Err(format!(
                        "rdfs:subClassOf forms a cycle through `{}`",
                        name(&through)
                    ));
                }
                Term::NamedNode(parent) if !lineage.contains(&parent) => lineage.push(parent),
                _ => (),
            }
        }
        next += 1;
    }
    Ok(lineage)
}

fn read_rule(
    graph: &Graph,
    classes: &BTreeSet<NamedNode>,
    class: &NamedNode,
) -> Result<Option<Rule>, String> {
    let (subject, lineage) = (Term::from(class.clone()), lineage(graph, class)?);
    let values = inherited_values(graph, classes, &lineage)?;
    let definition = match &graph.objects(&subject, &owl("equivalentClass"))[..] {
        _ if lineage
            .iter()
            .any(|class| is_deprecated(graph, &class.clone().into())) =>
        {
            return Ok(None);
        }
        [] => return Ok(None),
        [definition] => parse(graph, classes, definition)?,
        _ => return Err("it has more than one owl:equivalentClass; use owl:unionOf".to_owned()),
    };
    if definition.reach() > FURTHEST_REACH {
        return Err(format!(
            "it follows more than {FURTHEST_REACH} relations in a row; name the inner part as a class"
        ));
    }
    // Giving back what every member has already would look like a cycle.
    let required = definition.required_classes();
    let is_news = |given: &&NamedNode| {
        *given == class || (!required.contains(given) && **given != kb("Object"))
    };
    let types = lineage
        .iter()
        .filter(is_news)
        .map(|given| (rdf::TYPE.into(), given.clone().into()));
    let labels = |class: &NamedNode| graph.objects(&class.clone().into(), &kb("label"));
    let object = lineage.iter().find(|class| !labels(class).is_empty());
    let priority = at_most_one(graph, &subject, "priority")?.map(|value| {
        number(&value).ok_or_else(|| format!("its priority must be a number, not {value}"))
    });
    Ok(Some(Rule {
        class: class.clone(),
        gives: types.chain(values).collect(),
        definition,
        labels: object
            .into_iter()
            .flat_map(labels)
            .map(|label| text(&label))
            .collect(),
        object: object.cloned(),
        priority: priority.transpose()?.unwrap_or_default(),
    }))
}

fn inherited_values(
    graph: &Graph,
    classes: &BTreeSet<NamedNode>,
    lineage: &[NamedNode],
) -> Result<Vec<(NamedNode, Term)>, String> {
    let parents = lineage
        .iter()
        .flat_map(|class| graph.objects(&class.clone().into(), rdfs::SUB_CLASS_OF));
    let value = |parent: Term| {
        let expression = parse(graph, classes, &parent)?;
        if let Expression::Restriction(property, Quantifier::Some, filler) = &expression
            && let Expression::OneOf(values) = &**filler
            && let [value] = &values[..]
        {
            return Ok((property.clone(), value.clone()));
        }
        Err(format!(
            "rdfs:subClassOf ({expression}) is not supported; put conditions in owl:equivalentClass"
        ))
    };
    parents.filter(Term::is_blank_node).map(value).collect()
}
