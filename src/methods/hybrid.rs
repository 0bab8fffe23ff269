//! The combination that Ponciano et al. 2021 propose in their conclusion. The network's scores become facts about
//! segments, which the ontology weighs against their shapes and extends to what no camera saw.

use super::knowledge::{self, Candidates, Knowledge, KnowledgeConfig, segment_with_scores};
use super::multiview::{Multiview, MultiviewConfig};
use crate::config;
use crate::engine::{Context, Method, MethodError, Output, Setup, Task};

config! {
    pub struct HybridConfig {
        multiview: MultiviewConfig;
        knowledge: KnowledgeConfig;
    }
}

/// The method `hybrid`.
pub struct Hybrid {
    multiview: Multiview,
    ontologies: Candidates,
}

impl Method for Hybrid {
    const NAME: &str = "hybrid";
    const SUMMARY: &str =
        "The scores of `multiview` become facts about the segments that `knowledge` classifies";
    const USES_DEVICE: bool = Multiview::USES_DEVICE;
    const HAS_ARTIFACTS: bool = Knowledge::HAS_ARTIFACTS;
    type Config = HybridConfig;

    fn prepare(config: &mut HybridConfig, setup: &mut Setup) -> Result<Self, MethodError> {
        // The ontology comes first, so that nothing is downloaded for a scene that none covers.
        let ontologies = config.knowledge.read(setup)?;
        Ok(Self {
            ontologies: ontologies.with_score_rules(&setup.scene.classes)?,
            multiview: Multiview::prepare(&mut config.multiview, setup)?,
        })
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        let ontology = self.ontologies.choose(task.cloud, context)?;
        let scores = self.multiview.scores(task, context)?;
        let found = segment_with_scores(
            task.cloud,
            task.classes,
            ontology,
            Some(scores.view()),
            context.progress(),
        )?;
        knowledge::output(task, &found, context)
    }
}
