//! The rules by which an ontology uses what a network saw. `ontologies/seen.ttl` states them for one class.

use oxigraph::model::Literal;

use super::{Ontology, read_rules};
use crate::methods::knowledge::graph::parse_turtle;
use crate::methods::knowledge::terms::name;
use crate::methods::knowledge::{Graph, KnowledgeError};

const TEMPLATE: &str = include_str!("../../../../ontologies/seen.ttl");

impl Ontology {
    /// Adds the rules of `seen.ttl` for each of `classes` that it has a label for.
    pub fn with_score_rules(mut self, classes: &[String]) -> Result<Self, KnowledgeError> {
        for (label, number) in classes.iter().zip(0..) {
            let labelled = self.rules.iter().filter(|rule| rule.labels.contains(label));
            let Some(object) = labelled.filter_map(|rule| rule.object.as_ref()).max() else {
                continue;
            };
            // One object may have several labels, and then needs rules for each.
            let word: String = name(object)
                .chars()
                .filter(char::is_ascii_alphanumeric)
                .collect();
            let turtle = TEMPLATE
                .replace("NAME", &format!("{word}{number}"))
                .replace(":OBJECT", &object.to_string())
                .replace("\"LABEL\"", &Literal::from(label.as_str()).to_string());
            self.triples
                .extend(parse_turtle(turtle.as_bytes(), "seen.ttl")?);
        }
        let graph = Graph::new(&self.origin, self.triples.iter().cloned())?;
        self.rules = read_rules(&graph, |_| &self.origin)?;
        Ok(self)
    }
}
