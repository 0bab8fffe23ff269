//! Why a segment has its class: each condition of each definition, held or failed.

use oxigraph::model::vocab::rdf;
use oxigraph::model::{NamedNode, Term};

use super::ontology::{Expression, read_rules};
use super::terms::{SEGMENT, iri, kb, name, text};
use super::{Graph, KnowledgeError};

impl Graph {
    /// The verdict on `segment`, which is a number, and how it fares against every defined class, the deciding one first.
    pub fn explain(&self, segment: &str) -> Result<String, KnowledgeError> {
        let missing = || KnowledgeError::NoSegment(segment.to_owned());
        let digits = segment.trim_matches(['<', '>']).rsplit(':').next();
        let number: u32 = digits
            .and_then(|digits| digits.parse().ok())
            .ok_or_else(missing)?;
        let subject = Term::from(iri(SEGMENT, number));
        let types = self.objects(&subject, rdf::TYPE);
        if types.is_empty() {
            return Err(missing());
        }
        let about = |property| self.values(&subject, &kb(property));
        let verdict = if types.contains(&kb("SplitSegment").into()) {
            "taken for nothing and split again; its neighbours may have changed since".to_owned()
        } else {
            format!(
                "taken for {}, as {}",
                about("isTakenFor"),
                about("isDecidedBy")
            )
        };
        let mut lines = vec![format!(
            "segment {number}, from {}: {verdict}",
            about("isGeneratedBy")
        )];
        let mut rules = read_rules(self, |_| &self.origin)?;
        let deciding = self.objects(&subject, &kb("isDecidedBy"));
        rules.sort_by_key(|rule| !deciding.contains(&rule.class.clone().into()));
        for rule in rules {
            let outcome = self.outcome(&subject, &rule.definition)?;
            let rank = rule
                .object
                .as_ref()
                .map(|object| format!(" ({}, priority {})", name(object), rule.priority));
            lines.push(format!(
                "\n{}{}: {outcome}",
                name(&rule.class),
                rank.unwrap_or_default()
            ));
            for condition in rule.definition.conditions() {
                let found = condition
                    .property()
                    .filter(|&property| *property != kb("consistsOf"))
                    .map(|property| format!("  [has {}]", self.values(&subject, property)));
                let outcome = self.outcome(&subject, condition)?;
                lines.push(format!(
                    "  {outcome:6} {condition}{}",
                    found.unwrap_or_default()
                ));
            }
        }
        Ok(lines.join("\n") + "\n")
    }

    fn outcome(&self, subject: &Term, test: &Expression) -> Result<&str, KnowledgeError> {
        let rows = self.select(&test.query(&subject.to_string()))?;
        Ok(if rows.is_empty() { "failed" } else { "held" })
    }

    fn values(&self, subject: &Term, property: &NamedNode) -> String {
        const MAX_SHOWN: usize = 8;
        let values: Vec<_> = self.objects(subject, property).iter().map(text).collect();
        match values.len() {
            0 => "none".to_owned(),
            1..=MAX_SHOWN => values.join(", "),
            count => format!("{count} values"),
        }
    }
}
