//! The labels of a scene as they accumulate.

use super::proximity::Proximity;
use crate::cloud::Class;
use crate::engine::{MethodError, Output};
use crate::nn::{Example, Prediction};

pub(super) struct LabelState<'a> {
    classes: Vec<Option<Class>>,
    /// The confidence with which each label was accepted, and 1 for a given one.
    confidences: Vec<f32>,
    pseudo_labels: Vec<Example>,
    unlabelled: Vec<u32>,
    proximity: Option<Proximity<'a>>,
}

impl<'a> LabelState<'a> {
    /// Starts from the `given` labels. It keeps `proximity` up to date, if there is one.
    pub fn new(
        points: usize,
        given: &[Example],
        proximity: Option<Proximity<'a>>,
    ) -> Result<Self, MethodError> {
        let mut state = Self {
            classes: vec![None; points],
            confidences: vec![1.0; points],
            pseudo_labels: Vec::new(),
            unlabelled: (0..points as u32).collect(),
            proximity,
        };
        state.label(given)?;
        Ok(state)
    }

    pub fn accept(&mut self, selected: &[(Example, f32)]) -> Result<(), MethodError> {
        for (example, confidence) in selected {
            self.confidences[example.point as usize] = *confidence;
        }
        let pseudo_labels = Vec::from_iter(selected.iter().map(|(example, _)| *example));
        self.pseudo_labels.extend(&pseudo_labels);
        self.label(&pseudo_labels)
    }

    /// Labels what is left, from a prediction for each of [`Self::unlabelled`].
    pub fn complete(&self, predictions: &[Prediction]) -> Output {
        let (mut labels, mut confidences) = (self.classes.clone(), self.confidences.clone());
        for (&point, prediction) in self.unlabelled.iter().zip(predictions) {
            labels[point as usize] = Some(prediction.class);
            confidences[point as usize] = prediction.confidence;
        }
        Output {
            labels,
            confidences: Some(confidences),
            ..Output::default()
        }
    }

    pub fn classes(&self) -> &[Option<Class>] {
        &self.classes
    }

    pub fn points(&self) -> usize {
        self.classes.len()
    }

    pub fn labelled(&self) -> usize {
        self.points() - self.unlabelled.len()
    }

    pub fn unlabelled(&self) -> &[u32] {
        &self.unlabelled
    }

    pub fn pseudo_labels(&self) -> &[Example] {
        &self.pseudo_labels
    }

    pub fn proximity(&self) -> Option<&Proximity<'a>> {
        self.proximity.as_ref()
    }

    fn label(&mut self, labels: &[Example]) -> Result<(), MethodError> {
        for label in labels {
            self.classes[label.point as usize] = Some(label.class);
        }
        self.unlabelled
            .retain(|&point| self.classes[point as usize].is_none());
        if let Some(proximity) = &mut self.proximity {
            proximity.add(labels, &self.classes)?;
        }
        Ok(())
    }
}
