//! Derives the classes of segments with SPARQL, and settles conflicts between them.
//!
//! Negation can undo an earlier result, so a class is derived afresh for every segment whose answer could have
//! changed: one that is as few relations away from a change as the definition looks.

use std::collections::HashSet;

use oxigraph::model::vocab::rdf;
use oxigraph::model::{NamedNode, Term, Triple};
use rayon::prelude::*;

use super::relations::distinct;
use super::segments::{Segment, Segments, fact};
use crate::cloud::Class;
use crate::methods::knowledge::ontology::{Expression, Rule};
use crate::methods::knowledge::terms::{SEEN, kb, text};
use crate::methods::knowledge::{Graph, KnowledgeError};

/// Verdicts that read each other through negation need never settle.
const MAX_PASSES: usize = 30;
/// The segments in one query.
const BATCH: usize = 256;

pub struct Classifier<'a> {
    graph: &'a Graph,
    rules: &'a [Rule],
    /// The scene's class for each rule, if it has a label that the scene has.
    classes: Vec<Option<Class>>,
    /// Whether a rule reads nothing but a segment's own measurements, which never change.
    is_intrinsic: Vec<bool>,
    /// How many segments and how many changes each rule has seen.
    seen: Vec<(usize, usize)>,
}

impl<'a> Classifier<'a> {
    /// Also tells the graph which classes are wanted.
    pub fn new(
        graph: &'a Graph,
        rules: &'a [Rule],
        names: &[String],
    ) -> Result<Self, KnowledgeError> {
        let class =
            |rule: &Rule| Some(names.iter().position(|name| rule.labels.contains(name))? as Class);
        let classes: Vec<_> = rules.iter().map(class).collect();
        if classes.iter().all(Option::is_none) {
            let problem = format!(
                "no defined class has a kb:label among the scene's classes ({})",
                names.join(", ")
            );
            return Err(KnowledgeError::invalid(&graph.origin, problem));
        }
        let wanted = rules
            .iter()
            .zip(&classes)
            // A rule of sight judges the segments that there are, and calls for no algorithm.
            .filter(|(rule, class)| class.is_some() && !rule.class.as_str().starts_with(SEEN));
        graph
            .add(wanted.map(|(rule, _)| {
                Triple::new(kb("data"), kb("isSearchedFor"), rule.class.clone())
            }))?;

        let verdicts = [kb("isTakenFor"), kb("isDecidedBy")];
        let reads_verdict = |part: &Expression| {
            part.property()
                .is_some_and(|property| verdicts.contains(property))
        };
        let mut is_intrinsic = Vec::new();
        for rule in rules {
            let inherits = rules
                .iter()
                .zip(&is_intrinsic)
                .all(|(other, &is)| is || !rule.depends_on(other));
            is_intrinsic.push(
                inherits
                    && rule.definition.reach() == 0
                    && !rule.definition.contains(&reads_verdict),
            );
        }
        Ok(Self {
            graph,
            rules,
            classes,
            is_intrinsic,
            seen: vec![(0, 0); rules.len()],
        })
    }

    pub fn class_of(&self, segment: &Segment) -> Option<Class> {
        self.classes[segment.verdict?]
    }

    /// The segments of `class`, from the number `first` on.
    pub fn members(&self, class: &NamedNode, segments: &Segments, first: usize) -> Vec<u32> {
        let numbers = (first..segments.list.len())
            .filter(|&number| self.has_type(&segments.list[number], class));
        numbers.map(|number| number as u32).collect()
    }

    /// Derives classes and gives verdicts until nothing changes.
    pub fn settle(&mut self, segments: &mut Segments) -> Result<(), KnowledgeError> {
        for _ in 0..MAX_PASSES {
            let mut changed = Vec::new();
            for rule in 0..self.rules.len() {
                changed.extend(self.derive(rule, segments)?);
            }
            if !self.decide(distinct(changed), segments)? {
                break;
            }
        }
        Ok(())
    }

    /// Brings one class up to date, and returns the segments that joined or left it.
    fn derive(&mut self, rule: usize, segments: &mut Segments) -> Result<Vec<u32>, KnowledgeError> {
        let definition = &self.rules[rule].definition;
        let doubtful = self.doubtful(rule, segments);
        let required = definition.required_classes();
        let may_belong = |&number: &u32| {
            let segment = &segments.list[number as usize];
            required.iter().all(|class| self.has_type(segment, class))
        };
        let asked: Vec<_> = doubtful.iter().copied().filter(may_belong).collect();
        let answers = asked.par_chunks(BATCH).map(|batch| {
            let subjects: String = batch
                .iter()
                .map(|number| format!("segment:{number} "))
                .collect();
            let rows = self.graph.select(&definition.query(&subjects))?;
            Ok(rows
                .iter()
                .filter_map(|row| text(&row["x0"]).parse().ok())
                .collect())
        });
        let members = answers.collect::<Result<Vec<Vec<u32>>, KnowledgeError>>()?;
        let members = HashSet::<u32>::from_iter(members.concat());

        let (mut changed, mut added, mut removed) = (Vec::new(), Vec::new(), Vec::new());
        for number in doubtful {
            let segment = &mut segments.list[number as usize];
            let facts = self.rules[rule].gives.iter();
            let triple = |(property, value): &(NamedNode, Term)| {
                fact(number, property.clone(), value.clone())
            };
            match (segment.held.contains(&rule), members.contains(&number)) {
                (false, true) => {
                    segment.held.push(rule);
                    added.extend(facts.map(triple));
                }
                (true, false) => {
                    segment.held.retain(|&other| other != rule);
                    let is_lost = |given: &&(NamedNode, Term)| match &given.1 {
                        Term::NamedNode(class) if given.0 == rdf::TYPE => {
                            !self.has_type(segment, class)
                        }
                        _ => segment
                            .held
                            .iter()
                            .all(|&other| !self.rules[other].gives.contains(given)),
                    };
                    removed.extend(facts.filter(is_lost).map(triple));
                }
                _ => continue,
            }
            changed.push(number);
        }
        self.graph.remove(removed)?;
        self.graph.add(added)?;
        segments.changes.extend(&changed);
        self.seen[rule] = (segments.list.len(), segments.changes.len());
        Ok(changed)
    }

    /// The segments for which the answer of `rule` may have changed since it was last asked.
    fn doubtful(&self, rule: usize, segments: &Segments) -> Vec<u32> {
        let (seen_segments, seen_changes) = self.seen[rule];
        if self.is_intrinsic[rule] {
            return (seen_segments as u32..segments.list.len() as u32).collect();
        }
        let mut doubtful = distinct(segments.changes[seen_changes..].iter().copied());
        for _ in 0..self.rules[rule].definition.reach() {
            let referrers = doubtful
                .iter()
                .flat_map(|&number| &segments.list[number as usize].referrers);
            doubtful = distinct(
                referrers
                    .map(|referrer| referrer.0)
                    .chain(doubtful.iter().copied()),
            );
        }
        doubtful.retain(|&number| !segments.list[number as usize].voxels.is_empty());
        doubtful
    }

    /// Gives each of `changed` the wanted class of the highest priority, and tells whether any verdict is new.
    fn decide(&self, changed: Vec<u32>, segments: &mut Segments) -> Result<bool, KnowledgeError> {
        let (mut added, mut removed, before) = (Vec::new(), Vec::new(), segments.changes.len());
        for number in changed {
            let segment = &mut segments.list[number as usize];
            let wanted = segment
                .held
                .iter()
                .copied()
                .filter(|&rule| self.classes[rule].is_some());
            let verdict = wanted.max_by(|&a, &b| {
                let (a, b) = (&self.rules[a], &self.rules[b]);
                a.priority
                    .total_cmp(&b.priority)
                    .then_with(|| b.class.cmp(&a.class))
            });
            if verdict != segment.verdict {
                removed.extend(self.verdict_facts(number, segment.verdict));
                added.extend(self.verdict_facts(number, verdict));
                segment.verdict = verdict;
                segments.changes.push(number);
            }
        }
        self.graph.remove(removed)?;
        self.graph.add(added)?;
        Ok(segments.changes.len() > before)
    }

    fn verdict_facts(&self, segment: u32, verdict: Option<usize>) -> impl Iterator<Item = Triple> {
        let rule = verdict.map(|rule| &self.rules[rule]);
        let facts = rule.and_then(|rule| {
            Some([
                ("isDecidedBy", rule.class.clone()),
                ("isTakenFor", rule.object.clone()?),
            ])
        });
        facts
            .into_iter()
            .flatten()
            .map(move |(property, class)| fact(segment, kb(property), class))
    }

    fn has_type(&self, segment: &Segment, class: &NamedNode) -> bool {
        let mut given = segment
            .held
            .iter()
            .flat_map(|&rule| &self.rules[rule].gives);
        segment.algorithm.types.contains(class)
            || given.any(|(property, value)| {
                matches!(value, Term::NamedNode(other) if other == class) && *property == rdf::TYPE
            })
    }
}
