//! Scores the rounds of a run as they pass.

use std::sync::{Arc, Mutex, PoisonError};

use crate::datasets::{Draw, Scene};
use crate::experiment::store::RoundScores;
use crate::methods::{LabelledPoint, MethodError, Observer, Round};

use super::measure::check;

pub(super) struct Recorder {
    scene: Arc<Scene>,
    labelled: Vec<LabelledPoint>,
    /// Whether to pay for the cut-off curve, and to note when each point was labelled.
    is_traced: bool,
    history: Mutex<History>,
}

#[derive(Default)]
pub(super) struct History {
    pub rounds: Vec<RoundScores>,
    /// As [`crate::experiment::store::Labelled::waited`].
    pub waited: Vec<u16>,
}

impl Recorder {
    pub fn new(scene: &Arc<Scene>, draw: &Draw, is_traced: bool) -> Self {
        Self {
            scene: Arc::clone(scene),
            labelled: draw.task().labelled.to_vec(),
            is_traced,
            history: Mutex::default(),
        }
    }

    pub fn take(&self) -> History {
        std::mem::take(&mut self.history.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Observer for Recorder {
    fn observe(&self, round: Round) -> Result<(), MethodError> {
        let draw = Draw::of(&self.scene, self.labelled.clone());
        let score = |labels: &[_]| {
            check(labels, &draw.task()).map_err(MethodError::failed)?;
            Ok::<_, MethodError>(draw.score(labels))
        };
        let if_stopped = self.is_traced.then(|| score(&(round.if_stopped)()?.labels));
        let scores = RoundScores {
            labelled: round.accepted.iter().flatten().count(),
            accepted: score(round.accepted)?.without_unclassified(),
            if_stopped: if_stopped.transpose()?,
            dropped_k_dist: round.dropped_k_dist,
        };

        let mut history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
        history.rounds.push(scores);
        if self.is_traced {
            history.waited.resize(round.accepted.len(), 0);
            for (waited, label) in history.waited.iter_mut().zip(round.accepted) {
                *waited = waited.saturating_add(label.is_none().into());
            }
        }
        Ok(())
    }
}
