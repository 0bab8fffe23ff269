//! Explains a segment's class: which conditions of each definition hold and which fail.

use oxigraph::model::NamedNode;
use oxigraph::model::vocab::rdf;

use super::error::{KnowledgeError, Result};
use super::graph::Graph;
use super::ontology::{Expression, read_rules};
use super::terms::{kb, name, segment_node, text};

impl Graph {
    /// The class of `segment`, given by its number or IRI, and its result for every defined class, the deciding one first.
    pub fn explain(&self, segment: &str) -> Result<String> {
        let missing = || KnowledgeError::NoSegment(segment.to_owned());
        let digits = segment.trim_matches(['<', '>']).rsplit(':').next();
        let number = digits.unwrap_or_default().parse().map_err(|_| missing())?;
        let subject = segment_node(number);
        let types = self.objects(&subject, rdf::TYPE);
        if types.is_empty() {
            return Err(missing());
        }
        let [object, class, algorithm] = ["isTakenFor", "isDecidedBy", "isGeneratedBy"]
            .map(|property| self.show_values(&subject, &kb(property)));
        let decision = if types.contains(&kb("SplitSegment").into()) {
            "taken for nothing and split again; its neighbours may have changed since".to_owned()
        } else {
            format!("taken for {object}, as {class}")
        };
        let mut report = format!("segment {number}, from {algorithm}: {decision}\n");
        let mut rules = read_rules(self, |_| &self.origin)?;
        let deciding = self.objects(&subject, &kb("isDecidedBy"));
        rules.sort_by_key(|rule| !deciding.contains(&rule.class.clone().into()));
        for rule in rules {
            report += &format!("\n{}", name(&rule.class));
            if let Some(object) = &rule.object {
                report += &format!(" ({}, priority {})", name(object), rule.priority);
            }
            report += &format!(": {}\n", self.outcome(&subject, &rule.definition)?);
            for condition in rule.definition.conjuncts() {
                report += &format!("  {:6} {condition}", self.outcome(&subject, condition)?);
                if let Some(property) = condition.property().filter(|&p| *p != kb("consistsOf")) {
                    report += &format!("  [has {}]", self.show_values(&subject, property));
                }
                report += "\n";
            }
        }
        Ok(report)
    }

    fn outcome(&self, subject: &NamedNode, test: &Expression) -> Result<&str> {
        let rows = self.select(&test.query(&subject.to_string()))?;
        Ok(if rows.is_empty() { "failed" } else { "held" })
    }

    fn show_values(&self, subject: &NamedNode, property: &NamedNode) -> String {
        const MAX_SHOWN: usize = 8;
        let values: Vec<_> = self.objects(subject, property).iter().map(text).collect();
        match values.len() {
            0 => "none".to_owned(),
            1..=MAX_SHOWN => values.join(", "),
            count => format!("{count} values"),
        }
    }
}
