//! The knowledge-based method of Ponciano et al. 2021, Section 3.3.

use std::fmt::Write;
use std::sync::Arc;

use super::maps;
use crate::methods::knowledge::{KnowledgeError, Ontology, Segmentation, segment};
use crate::methods::{Context, KeptFile, Method, MethodError, Output, Parameter, Params, Task};

const AUTO: &str = "auto";
const ONTOLOGY: Parameter = Parameter::text(
    "ontology",
    AUTO,
    "street, oakland, semantic3d, indoor, or the path of a Turtle file; auto takes the one with the scene's classes",
);

/// The method `knowledge`.
pub struct Knowledge;

impl Method for Knowledge {
    fn name(&self) -> &'static str {
        "knowledge"
    }

    fn summary(&self) -> &'static str {
        "An OWL 2 ontology and SPARQL choose the algorithms and classify their segments; no labels"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![ONTOLOGY]
    }

    fn caveat(&self, _: &Params) -> Option<&'static str> {
        Some("it uses no labelled points, and gives the same labels for every seed")
    }

    fn check_inputs(
        &self,
        params: &Params,
        classes: &[String],
    ) -> Result<Option<String>, MethodError> {
        Ok(Some(ontology(params, classes)?.fingerprint().to_owned()))
    }

    fn own_classes(&self, params: &Params) -> Result<Option<Vec<String>>, MethodError> {
        Ok(Some(ontology(params, &[])?.classes()))
    }

    fn has_files(&self) -> bool {
        true
    }

    fn run(&self, task: &Task, params: &Params, context: &Context) -> Result<Output, MethodError> {
        let found = segmentation(task, params, context)?;
        Ok((0..task.cloud.points.len())
            .map(|point| found.class(point))
            .collect())
    }

    fn files(
        &self,
        task: &Task,
        params: &Params,
        context: &Context,
    ) -> Result<Vec<KeptFile>, MethodError> {
        let found = segmentation(task, params, context)?;
        let mut files = graph_files(task, &found)?;
        files.extend(maps::draw(&task.cloud.points, &found).map_err(MethodError::failed)?);
        Ok(files)
    }
}

/// The segments of the scene and their graph, found once for all seeds.
pub fn segmentation(
    task: &Task,
    params: &Params,
    context: &Context,
) -> Result<Arc<Segmentation>, MethodError> {
    let key = format!("{} for {:?}", params.choice(ONTOLOGY)?, task.classes);
    context.shared(&key, || {
        let ontology = ontology(params, task.classes)?;
        Ok(segment(
            task.cloud,
            task.classes,
            &ontology,
            context.progress(),
        )?)
    })
}

/// The graph, and each point's segment.
pub fn graph_files(task: &Task, found: &Segmentation) -> Result<Vec<KeptFile>, MethodError> {
    Ok(vec![
        ("graph.ttl".to_owned(), found.graph.to_turtle()?),
        (
            "segments.csv".to_owned(),
            segments_sheet(task, found).into_bytes(),
        ),
    ])
}

pub fn ontology(params: &Params, classes: &[String]) -> Result<Ontology, MethodError> {
    Ok(match params.choice(ONTOLOGY)? {
        AUTO => Ontology::covering(classes)?,
        name_or_path => Ontology::find(name_or_path)?,
    })
}

/// Each point with its segment, so that a user can find the one to ask about.
fn segments_sheet(task: &Task, found: &Segmentation) -> String {
    let mut sheet = "x,y,z,segment\n".to_owned();
    for (index, point) in task.cloud.points.iter().enumerate() {
        let [x, y, z] = [0, 1, 2].map(|axis| task.cloud.origin[axis] + f64::from(point[axis]));
        let segment = found.segment(index).map(|number| number.to_string());
        writeln!(
            sheet,
            "{x:.3},{y:.3},{z:.3},{}",
            segment.unwrap_or_default()
        )
        .ok();
    }
    sheet
}

impl From<KnowledgeError> for MethodError {
    fn from(error: KnowledgeError) -> Self {
        match error {
            KnowledgeError::Uncovered(_) => Self::Unsuitable(error.to_string()),
            _ => Self::failed(error),
        }
    }
}
