//! The combination that Ponciano et al. 2021 propose in their conclusion: the network's scores are facts about
//! segments, which the knowledge weighs against their shapes and carries to what no camera saw.

use std::sync::Arc;

use super::knowledge::{self, Knowledge};
use super::multiview::{self, Multiview};
use super::{
    Context, KeptFile, Method, MethodError, Output, Parameter, Params, Prepared, Supplies, Task,
};
use crate::cloud::Cloud;
use crate::methods::knowledge::{Segmentation, segment_with_scores};

/// The method `hybrid`.
pub struct Hybrid;

impl Method for Hybrid {
    fn name(&self) -> &'static str {
        "hybrid"
    }

    fn summary(&self) -> &'static str {
        "The scores of `multiview` become facts about the segments that `knowledge` classifies"
    }

    fn parameters(&self) -> Vec<Parameter> {
        [Multiview.parameters(), Knowledge.parameters()].concat()
    }

    fn uses_device(&self) -> bool {
        true
    }

    fn caveat(&self, params: &Params) -> Option<&'static str> {
        Multiview.caveat(params)
    }

    fn check_inputs(
        &self,
        params: &Params,
        classes: &[String],
    ) -> Result<Option<String>, MethodError> {
        Knowledge.check_inputs(params, classes)
    }

    fn prepare(
        &self,
        params: &Params,
        cloud: &Cloud,
        classes: &[String],
        supplies: &dyn Supplies,
    ) -> Result<Prepared, MethodError> {
        // Nothing is downloaded for a scene that no ontology covers.
        self.check_inputs(params, classes)?;
        Multiview.prepare(params, cloud, classes, supplies)
    }

    fn run(&self, task: &Task, params: &Params, context: &Context) -> Result<Output, MethodError> {
        let found = segmentation(task, params, context)?;
        Ok((0..task.cloud.points.len())
            .map(|point| found.class(point))
            .collect())
    }

    fn has_files(&self) -> bool {
        true
    }

    fn files(
        &self,
        task: &Task,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<KeptFile>, MethodError> {
        knowledge::graph_files(task, &*segmentation(task, params, context)?)
    }
}

fn segmentation(
    task: &Task,
    params: &Params,
    context: &Context,
) -> Result<Arc<Segmentation>, MethodError> {
    context.shared_for_draw(&format!("hybrid {params:?}"), || {
        let ontology = knowledge::ontology(params, task.classes)?.with_score_rules(task.classes)?;
        let scores = multiview::scores(task, params, context)?;
        Ok(segment_with_scores(
            task.cloud,
            task.classes,
            &ontology,
            Some(scores.view()),
            context.progress(),
        )?)
    })
}
