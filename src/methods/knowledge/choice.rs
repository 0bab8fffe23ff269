//! Chooses the ontology of a run: the scene's classes narrow down the built-in ones, and its cloud decides.

use super::acquisition::Acquisition;
use super::error::KnowledgeError;
use super::ontology::Ontology;
use crate::cloud::Cloud;
use crate::engine::{Context, Hashed, MethodError};

/// The ontologies that a run may use.
pub struct Candidates {
    /// At least one.
    ontologies: Vec<Hashed<Ontology>>,
    /// Whether the user left the choice open.
    is_auto: bool,
}

impl Candidates {
    /// The ontology that the user `named`, or else the built-in ones that have all of `classes`.
    pub fn new(named: Option<&str>, classes: &[String]) -> Result<Self, KnowledgeError> {
        let ontologies = match named {
            None => Ontology::covering(classes)?,
            Some(name_or_path) => vec![Ontology::find(name_or_path)?],
        };
        Ok(Self {
            ontologies: ontologies.into_iter().map(hashed).collect(),
            is_auto: named.is_none(),
        })
    }

    /// Adds to each the [rules on a network's scores](Ontology::with_score_rules).
    pub fn with_score_rules(self, classes: &[String]) -> Result<Self, KnowledgeError> {
        let extend = |ontology: &Hashed<Ontology>| {
            Ontology::clone(ontology)
                .with_score_rules(classes)
                .map(hashed)
        };
        Ok(Self {
            ontologies: self
                .ontologies
                .iter()
                .map(extend)
                .collect::<Result<_, _>>()?,
            ..self
        })
    }

    /// A hash of their texts.
    pub fn fingerprint(&self) -> String {
        Vec::from_iter(self.ontologies.iter().map(Hashed::hash)).join("+")
    }

    /// Only the first of them.
    pub fn first(&self) -> Self {
        Self {
            ontologies: self.ontologies[..1].to_vec(),
            ..*self
        }
    }

    /// The classes of the first, for a scene that has none.
    pub fn classes(&self) -> Vec<String> {
        self.ontologies[0].classes()
    }

    /// The one to run on `cloud`. A choice that the cloud made is noted.
    pub fn choose(
        &self,
        cloud: &Cloud,
        context: &Context,
    ) -> Result<&Hashed<Ontology>, MethodError> {
        let first = &self.ontologies[0];
        // The classes of a room leave no doubt.
        if !self.is_auto || first.acquisition == Some(Acquisition::Indoor) {
            return Ok(first);
        }
        let names = || Vec::from_iter(self.ontologies.iter().map(|one| one.name.clone()));
        let Some(found) = acquisition(cloud, context)? else {
            let mut kinds = self.ontologies.iter().map(|one| one.acquisition);
            let is_settled = kinds.all(|kind| kind == first.acquisition);
            return Ok(is_settled
                .then_some(first)
                .ok_or_else(|| KnowledgeError::Unclear(names()))?);
        };
        let (mut ontologies, scene) = (self.ontologies.iter(), found.description());
        let suitable = ontologies.find(|one| one.acquisition == Some(found));
        let chosen =
            suitable.ok_or_else(|| KnowledgeError::OtherScene(scene, first.name.clone()))?;
        context.note(&format!(
            "the cloud looks like {scene}, so the ontology is `{}`; --set ontology=NAME chooses another",
            chosen.name
        ));
        Ok(chosen)
    }

    /// For a scene without classes: the name of the ontology for `cloud`, unless the user has given one.
    pub fn name_for(
        &self,
        cloud: &Cloud,
        context: &Context,
    ) -> Result<Option<String>, MethodError> {
        if self.is_auto {
            return Ok(Some(self.choose(cloud, context)?.name.clone()));
        }
        let given = &self.ontologies[0];
        if let (Some(meant), Some(found)) = (given.acquisition, acquisition(cloud, context)?)
            && meant != found
        {
            let [meant, found] = [meant, found].map(Acquisition::description);
            let name = &given.name;
            context.note(&format!(
                "the ontology `{name}` is for {meant}, but the cloud looks like {found}"
            ));
        }
        Ok(None)
    }
}

fn hashed(ontology: Ontology) -> Hashed<Ontology> {
    Hashed::new(ontology.fingerprint().to_owned(), ontology)
}

fn acquisition(cloud: &Cloud, context: &Context) -> Result<Option<Acquisition>, MethodError> {
    Ok(*context.cached(cloud, (), |(), cloud, _| {
        Ok(Acquisition::of(&cloud.points)?)
    })?)
}
