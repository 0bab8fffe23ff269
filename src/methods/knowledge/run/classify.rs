//! Derives the classes of segments with SPARQL, and resolves conflicts between them.
//!
//! Negation can undo an earlier result, so a class is derived again for every segment whose result could have
//! changed: one that is no more hops away from a change than the definition follows.

use std::collections::HashSet;

use oxigraph::model::vocab::rdf;
use oxigraph::model::{NamedNode, Term, Triple};
use rayon::prelude::*;

use super::segments::{Segment, Segments, fact};
use crate::cloud::Class;
use crate::methods::knowledge::error::Result;
use crate::methods::knowledge::graph::Graph;
use crate::methods::knowledge::ontology::Rule;
use crate::methods::knowledge::terms::{SEEN, kb, text};
use crate::support::collections::sorted_unique;

/// Decisions that read each other through negation may never converge.
const MAX_PASSES: usize = 30;
/// The fewest and the most segments per query.
const BATCH: [usize; 2] = [64, 256];

pub struct Classifier<'a> {
    graph: &'a Graph,
    rules: &'a [Rule],
    /// The scene's class for each rule, if it has a label that the scene has.
    classes: Vec<Option<Class>>,
    /// Whether a rule reads nothing but a segment's own measurements, which never change.
    is_intrinsic: Vec<bool>,
    /// How many segments and how many changes each rule has processed.
    processed: Vec<(usize, usize)>,
}

impl<'a> Classifier<'a> {
    /// Also records in the graph which classes are wanted.
    pub fn new(graph: &'a Graph, rules: &'a [Rule], names: &[String]) -> Result<Self> {
        let (mut classes, mut is_intrinsic) = (Vec::new(), Vec::new());
        for rule in rules {
            let class = names.iter().position(|name| rule.has_label(name));
            classes.push(class.map(|class| class as Class));
            // A rule on a network's scores classifies existing segments, and selects no algorithm.
            if class.is_some() && !rule.class.as_str().starts_with(SEEN) {
                let wanted = rule.class.clone();
                graph.add([Triple::new(kb("data"), kb("isSearchedFor"), wanted)])?;
            }
            let definition = &rule.definition;
            let reads_decision = definition.reads("isTakenFor") || definition.reads("isDecidedBy");
            let mut earlier = rules.iter().zip(&is_intrinsic);
            let inherits = earlier.all(|(other, &is)| is || !rule.depends_on(other));
            is_intrinsic.push(inherits && definition.hops() == 0 && !reads_decision);
        }
        if classes.iter().all(Option::is_none) {
            return Err(graph.invalid(format!(
                "no defined class has a kb:label among the scene's classes ({})",
                names.join(", ")
            )));
        }
        Ok(Self {
            graph,
            rules,
            classes,
            is_intrinsic,
            processed: vec![(0, 0); rules.len()],
        })
    }

    pub fn class_of(&self, segment: &Segment) -> Option<Class> {
        self.classes[segment.decision?]
    }

    pub fn has_type(&self, segment: &Segment, class: &NamedNode) -> bool {
        let concludes = |&rule: &usize| self.rules[rule].concludes(class);
        segment.algorithm.types.contains(class) || segment.satisfied.iter().any(concludes)
    }

    /// Derives classes and makes decisions until nothing changes.
    pub fn run_to_fixed_point(&mut self, segments: &mut Segments) -> Result<()> {
        for _ in 0..MAX_PASSES {
            let first_change = segments.changes.len();
            for rule in 0..self.rules.len() {
                self.derive(rule, segments)?;
            }
            let changed = sorted_unique(segments.changes[first_change..].to_vec());
            if !self.decide(changed, segments) {
                break;
            }
        }
        Ok(())
    }

    /// Brings one class up to date, and logs the segments that joined or left it.
    fn derive(&mut self, index: usize, segments: &mut Segments) -> Result<()> {
        let (rule, dirty) = (&self.rules[index], self.dirty(index, segments));
        let required = rule.definition.required_classes();
        let is_candidate = |&id: &u32| {
            required
                .iter()
                .all(|class| self.has_type(&segments[id], class))
        };
        let candidates: Vec<_> = dirty
            .par_iter()
            .copied()
            .with_min_len(BATCH[1])
            .filter(is_candidate)
            .collect();

        let batch = candidates.len().div_ceil(4 * rayon::current_num_threads());
        let results = candidates
            .par_chunks(batch.clamp(BATCH[0], BATCH[1]))
            .map(|batch| {
                let subjects: String = batch.iter().map(|id| format!("segment:{id} ")).collect();
                let rows = self.graph.select(&rule.definition.query(&subjects))?;
                Ok(rows.iter().flat_map(|row| text(&row[0]).parse()).collect())
            });
        let members = results.collect::<Result<Vec<Vec<u32>>>>()?;
        let members = HashSet::<u32>::from_iter(members.concat());

        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for id in dirty {
            let segment = &mut segments[id];
            let triple =
                |(property, value): &(NamedNode, Term)| fact(id, property.clone(), value.clone());
            match (segment.satisfied.contains(&index), members.contains(&id)) {
                (false, true) => {
                    segment.satisfied.push(index);
                    added.extend(rule.conclusions.iter().map(triple));
                }
                (true, false) => {
                    segment.satisfied.retain(|&other| other != index);
                    let lost = rule.conclusions.iter().filter(|c| !self.holds(segment, c));
                    removed.extend(lost.map(triple));
                }
                _ => continue,
            }
            segments.changes.push(id);
        }
        self.processed[index] = (segments.list.len(), segments.changes.len());
        self.graph.facts_mut().update(removed, added);
        Ok(())
    }

    /// Whether `conclusion` follows from the algorithm of `segment` or from a rule that it satisfies.
    fn holds(&self, segment: &Segment, conclusion: &(NamedNode, Term)) -> bool {
        let concludes = |&rule: &usize| self.rules[rule].conclusions.contains(conclusion);
        match conclusion {
            (to, Term::NamedNode(class)) if *to == rdf::TYPE => self.has_type(segment, class),
            _ => segment.satisfied.iter().any(concludes),
        }
    }

    /// The segments for which the result of `rule` may have changed since it was last derived.
    fn dirty(&self, rule: usize, segments: &Segments) -> Vec<u32> {
        let (old_segments, old_changes) = self.processed[rule];
        if self.is_intrinsic[rule] {
            return (old_segments as u32..segments.list.len() as u32).collect();
        }
        let mut dirty = sorted_unique(segments.changes[old_changes..].to_vec());
        for _ in 0..self.rules[rule].definition.hops() {
            let referrers = dirty.iter().flat_map(|&id| &segments[id].referrers);
            dirty = sorted_unique(referrers.map(|(id, _)| id).chain(&dirty).copied());
        }
        dirty.retain(|&id| !segments[id].voxels.is_empty());
        dirty
    }

    /// Gives each of `changed` its wanted class of the highest priority, and returns whether any decision is new.
    fn decide(&self, changed: Vec<u32>, segments: &mut Segments) -> bool {
        let (mut added, mut removed, before) = (Vec::new(), Vec::new(), segments.changes.len());
        for id in changed {
            let segment = &mut segments[id];
            let satisfied = segment.satisfied.iter().copied();
            let wanted = satisfied.filter(|&rule| self.classes[rule].is_some());
            let decision = wanted.max_by(|&a, &b| {
                let (a, b) = (&self.rules[a], &self.rules[b]);
                (a.priority.total_cmp(&b.priority)).then_with(|| b.class.cmp(&a.class))
            });
            if decision != segment.decision {
                removed.extend(self.decision_facts(id, segment.decision));
                added.extend(self.decision_facts(id, decision));
                segment.decision = decision;
                segments.changes.push(id);
            }
        }
        self.graph.facts_mut().update(removed, added);
        segments.changes.len() > before
    }

    fn decision_facts(&self, id: u32, decision: Option<usize>) -> impl Iterator<Item = Triple> {
        decision.into_iter().flat_map(move |rule| {
            let Rule { class, object, .. } = &self.rules[rule];
            let taken_for = object.clone().map(|o| fact(id, kb("isTakenFor"), o));
            taken_for
                .into_iter()
                .chain([fact(id, kb("isDecidedBy"), class.clone())])
        })
    }
}
