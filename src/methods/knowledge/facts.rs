//! The triples about the segments of a run. They are by far the most, and rules look them up only by subject.
//!
//! oxigraph's store keeps five indices and takes triples on one thread, so these are kept beside it, in one index.

use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::IndexSet;
use oxigraph::model::{NamedNode, NamedOrBlankNode, NamedOrBlankNodeRef, Term, Triple};
use oxigraph::store::{StorageError, Store};
use rayon::prelude::*;
use spareval::{ExpressionTerm, InternalQuad, QueryableDataset};

use super::terms::SEGMENT;

/// Fewer triples than this are not worth another thread.
const SERIAL_TRIPLES: usize = 128;

/// A set of triples, as the numbers of their terms.
#[derive(Default)]
pub(super) struct Facts {
    terms: IndexSet<Term>,
    triples: BTreeSet<[u32; 3]>,
}

impl Facts {
    pub fn is_empty(&self) -> bool {
        self.triples.is_empty()
    }

    /// Removes some triples, and then adds others. Their subjects are in the namespace [`SEGMENT`].
    pub fn update(&mut self, removed: Vec<Triple>, added: Vec<Triple>) {
        for terms in self.look_up(removed) {
            if let [Ok(subject), Ok(predicate), Ok(object)] = terms {
                self.triples.remove(&[subject, predicate, object]);
            }
        }
        for terms in self.look_up(added) {
            let mut number = |new: Box<Term>| self.terms.insert_full(*new).0 as u32;
            self.triples
                .insert(terms.map(|term| term.unwrap_or_else(&mut number)));
        }
    }

    /// Gives these `subjects` their numbers ahead of their triples, which leaves more of an update to all threads.
    pub fn declare(&mut self, subjects: impl Iterator<Item = NamedNode>) {
        self.terms.extend(subjects.map(Term::from));
    }

    pub fn iter(&self) -> impl Iterator<Item = Triple> {
        self.triples.iter().filter_map(|numbers| {
            let [subject, predicate, object] =
                numbers.map(|number| self.terms[number as usize].clone());
            Triple::from_terms(subject, predicate, object).ok()
        })
    }

    /// The values of `property` on `subject`.
    pub fn objects(&self, subject: &Term, property: &Term) -> impl Iterator<Item = Term> {
        let known = self.number(subject).zip(self.number(property));
        let found = known.map(|(subject, property)| {
            self.triples
                .range([subject, property, 0]..=[subject, property, u32::MAX])
        });
        found
            .into_iter()
            .flatten()
            .map(|triple| self.terms[triple[2] as usize].clone())
    }

    /// The number of each term, or the term itself if it is new.
    fn look_up(&self, triples: Vec<Triple>) -> Vec<[Result<u32, Box<Term>>; 3]> {
        let terms = |triple: Triple| {
            [
                triple.subject.into(),
                triple.predicate.into(),
                triple.object,
            ]
        };
        let triples = triples
            .into_par_iter()
            .with_min_len(SERIAL_TRIPLES)
            .map(terms);
        triples
            .map(|terms| terms.map(|term| self.number(&term).ok_or_else(|| Box::new(term))))
            .collect()
    }

    fn number(&self, term: &Term) -> Option<u32> {
        self.terms.get_index_of(term).map(|number| number as u32)
    }
}

/// The store and the facts together, as SPARQL sees them.
#[derive(Clone, Copy)]
pub(super) struct Union<'a>(pub &'a Store, pub &'a Facts);

/// A term in a query.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Id {
    InFacts(u32),
    Other(Rc<Term>),
}

type Pattern<'a> = [Option<&'a Id>; 3];

impl<'a> Union<'a> {
    fn id(self, term: Term) -> Id {
        self.1
            .number(&term)
            .map_or_else(|| Id::Other(Rc::new(term)), Id::InFacts)
    }

    fn term<'b>(self, id: &'b Id) -> &'b Term
    where
        'a: 'b,
    {
        match id {
            Id::InFacts(number) => &self.1.terms[*number as usize],
            Id::Other(term) => term,
        }
    }

    fn in_facts(self, pattern: Pattern) -> Option<impl Iterator<Item = [Id; 3]> + use<'a>> {
        let (mut low, mut high) = ([0; 3], [u32::MAX; 3]);
        for (at, id) in pattern.into_iter().enumerate() {
            match id {
                Some(&Id::InFacts(number)) => (low[at], high[at]) = (number, number),
                Some(Id::Other(_)) => return None,
                None => (),
            }
        }
        let matches =
            move |triple: &&[u32; 3]| (0..3).all(|at| (low[at]..=high[at]).contains(&triple[at]));
        let found = self.1.triples.range(low..=high).filter(matches);
        Some(found.map(|triple| triple.map(Id::InFacts)))
    }

    fn in_store(
        self,
        pattern: Pattern,
    ) -> Option<Box<dyn Iterator<Item = Result<[Id; 3], StorageError>> + 'a>> {
        let [subject, predicate, object] = pattern.map(|id| id.map(|id| self.term(id)));
        if matches!(subject, Some(Term::NamedNode(node)) if node.as_str().starts_with(SEGMENT)) {
            return None;
        }
        let subject = subject
            .cloned()
            .map(NamedOrBlankNode::try_from)
            .transpose()
            .ok()?;
        let predicate = predicate
            .cloned()
            .map(NamedNode::try_from)
            .transpose()
            .ok()?;
        let quads = self.0.quads_for_pattern(
            subject.as_ref().map(NamedOrBlankNodeRef::from),
            predicate.as_ref().map(NamedNode::as_ref),
            object.map(Term::as_ref),
            None,
        );
        Some(Box::new(quads.map(move |quad| {
            let quad = quad?;
            Ok([quad.subject.into(), quad.predicate.into(), quad.object].map(|term| self.id(term)))
        })))
    }
}

impl<'a> QueryableDataset<'a> for Union<'a> {
    type InternalTerm = Id;
    type Error = StorageError;

    fn internal_quads_for_pattern(
        &self,
        subject: Option<&Id>,
        predicate: Option<&Id>,
        object: Option<&Id>,
        graph_name: Option<Option<&Id>>,
    ) -> impl Iterator<Item = Result<InternalQuad<Id>, StorageError>> + use<'a> {
        // There is only the default graph.
        let pattern = (graph_name == Some(None)).then_some([subject, predicate, object]);
        let in_facts = pattern
            .and_then(|pattern| self.in_facts(pattern))
            .into_iter()
            .flatten();
        let in_store = pattern
            .and_then(|pattern| self.in_store(pattern))
            .into_iter()
            .flatten();
        in_facts.map(Ok).chain(in_store).map(|triple| {
            triple.map(|[subject, predicate, object]| InternalQuad {
                subject,
                predicate,
                object,
                graph_name: None,
            })
        })
    }

    fn internalize_term(&self, term: Term) -> Result<Id, StorageError> {
        // As in the store, a number has one form: 0.5e0 is 0.5.
        Ok(self.id(ExpressionTerm::from(term).into()))
    }

    fn externalize_term(&self, id: Id) -> Result<Term, StorageError> {
        Ok(self.term(&id).clone())
    }
}
