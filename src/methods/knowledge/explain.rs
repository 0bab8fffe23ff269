//! Explains a segment's class: the conditions that decided it, and then how it fares under every definition.

use oxigraph::model::NamedNode;
use oxigraph::model::vocab::rdf;

use super::error::{KnowledgeError, Result};
use super::graph::Graph;
use super::ontology::{Expression, Rule, read_rules};
use super::terms::{kb, name, segment_node, text};

/// The number of classes that it nearly got.
const MAX_RIVALS: usize = 3;

impl Graph {
    /// The class of `segment`, given by its number or IRI, what decided that, and its result for every defined class.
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
        let rules = read_rules(self, |_| &self.origin)?;
        let mut report = format!("segment {number}, from {algorithm}: {decision}\n");
        report += &self.reasons(&subject, &rules)?;
        report += "\nEvery class:\n";
        for rule in &rules {
            let outcome = outcome(self.holds(&subject, &rule.definition)?);
            report += &format!("\n{}: {outcome}\n", heading(rule));
            report += &self.show_conditions(&subject, rule.definition.conjuncts())?;
        }
        Ok(report)
    }

    /// The conditions of the deciding class, and those that failed of the classes that came nearest to overruling it.
    fn reasons(&self, subject: &NamedNode, rules: &[Rule]) -> Result<String> {
        let lists = |subject: &NamedNode, property, rule: &Rule| {
            self.objects(subject, &kb(property))
                .contains(&rule.class.clone().into())
        };
        let mut report = String::new();
        let winner = rules
            .iter()
            .find(|rule| lists(subject, "isDecidedBy", rule));
        if let Some(winner) = winner {
            report += &format!("\nIt is {} because:\n", heading(winner));
            report += &self.show_conditions(subject, winner.definition.conjuncts())?;
        }
        let mut rivals = Vec::new();
        for rule in rules
            .iter()
            .filter(|rule| lists(&kb("data"), "isSearchedFor", rule))
        {
            if winner.is_none_or(|won| rule.object != won.object && rule.priority >= won.priority) {
                let mut failed = Vec::new();
                for condition in rule.definition.conjuncts() {
                    failed.extend((!self.holds(subject, condition)?).then_some(condition));
                }
                // A class of another geometry is no near miss.
                let is_geometry = |test: &&Expression| test.property() == Some(&kb("consistsOf"));
                if !failed.is_empty() && !failed.iter().any(is_geometry) {
                    rivals.push((rule, failed));
                }
            }
        }
        rivals.sort_by_key(|(_, failed)| failed.len());
        for (rule, failed) in rivals.into_iter().take(MAX_RIVALS) {
            report += &format!("It is not {} because:\n", heading(rule));
            report += &self.show_conditions(subject, failed)?;
        }
        Ok(report)
    }

    fn show_conditions(&self, subject: &NamedNode, conditions: Vec<&Expression>) -> Result<String> {
        let mut lines = String::new();
        for condition in conditions {
            lines += &format!(
                "  {:6} {condition}",
                outcome(self.holds(subject, condition)?)
            );
            if let Some(property) = condition.property().filter(|&p| *p != kb("consistsOf")) {
                lines += &format!("  [has {}]", self.show_values(subject, property));
            }
            lines += "\n";
        }
        Ok(lines)
    }

    fn holds(&self, subject: &NamedNode, test: &Expression) -> Result<bool> {
        Ok(!self.select(&test.query(&subject.to_string()))?.is_empty())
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

fn heading(rule: &Rule) -> String {
    let class = name(&rule.class);
    rule.object.as_ref().map_or_else(
        || class.to_owned(),
        |object| format!("{class} ({}, priority {})", name(object), rule.priority),
    )
}

fn outcome(holds: bool) -> &'static str {
    if holds { "held" } else { "failed" }
}
