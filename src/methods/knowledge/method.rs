//! The knowledge-based method of Ponciano et al. 2021, Section 3.3.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Candidates, KnowledgeError, Segmentation, maps, segment, segment_table};
use crate::config;
use crate::engine::{Context, Method, MethodError, Output, Setup, Task};

config! {
    /// The keys of `knowledge`.
    pub struct KnowledgeConfig {
        /// street, oakland, semantic3d, indoor, aerial, or the path of a Turtle file; auto takes the one that suits the classes and the cloud
        ontology: Option<String> = None;
    }
}

impl KnowledgeConfig {
    /// Reads, checks and hashes the ontologies that it allows.
    pub(crate) fn read(&self, setup: &mut Setup) -> Result<Candidates, MethodError> {
        let candidates = Candidates::new(self.ontology.as_deref(), &setup.scene.classes)?;
        setup.require_z_up();
        setup.require_metres(1.0);
        setup.hash_input("input_hash", &candidates.fingerprint());
        Ok(candidates)
    }
}

/// The method `knowledge`.
pub struct Knowledge(Arc<Candidates>);

impl Method for Knowledge {
    const NAME: &str = "knowledge";
    const SUMMARY: &str =
        "An OWL 2 ontology and SPARQL choose the algorithms and classify their segments; no labels";
    const NEEDS_LABELS: bool = false;
    const HAS_ARTIFACTS: bool = true;
    type Config = KnowledgeConfig;

    fn prepare(config: &mut KnowledgeConfig, setup: &mut Setup) -> Result<Self, MethodError> {
        setup.ignore_labels();
        setup.caveat("it uses no labelled points, and gives the same labels for every seed");
        let mut candidates = Arc::new(config.read(setup)?);
        if setup.scene.classes.is_empty() {
            let all = candidates.clone();
            setup.choose_from_cloud("ontology", move |cloud, context| {
                all.name_for(cloud, context)
            });
            setup.scene.classes = candidates.classes();
            // Unless the caller asks for that choice, it gets these classes, on a cloud that they suit.
            candidates = Arc::new(candidates.first());
        }
        Ok(Self(candidates))
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        let key = (
            self.0.choose(task.cloud, context)?.clone(),
            task.classes.to_vec(),
        );
        let found = context.cached(task.cloud, key, |(ontology, classes), cloud, context| {
            Ok(segment(cloud, classes, ontology, context.progress())?)
        })?;
        let mut output = output(task, &found, context)?;
        let draw_maps = || maps::draw(&task.cloud.points, &found).map_err(MethodError::failed);
        output.artifacts.extend(context.artifacts(draw_maps)?);
        Ok(output)
    }
}

/// The class of each point. Its artifacts are the graph and each point's segment.
pub fn output(task: &Task, found: &Segmentation, context: &Context) -> Result<Output, MethodError> {
    let artifacts =
        context.artifacts(|| Ok(vec![("graph.ttl".to_owned(), found.graph.to_turtle()?)]))?;
    let point_tables = context.artifacts(|| {
        let segments = segment_table::write(task.cloud, found).map_err(MethodError::failed)?;
        Ok(vec![(segment_table::NAME.to_owned(), segments)])
    })?;
    let points = (0..task.cloud.points.len()).into_par_iter();
    Ok(Output {
        labels: points.map(|point| found.class(point)).collect(),
        artifacts,
        point_tables,
        ..Output::default()
    })
}

impl From<KnowledgeError> for MethodError {
    fn from(error: KnowledgeError) -> Self {
        match error {
            KnowledgeError::Uncovered(_)
            | KnowledgeError::OtherScene(..)
            | KnowledgeError::Unclear(_) => Self::Unsuitable(error.to_string()),
            _ => Self::failed(error),
        }
    }
}
