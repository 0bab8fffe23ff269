//! The knowledge-based method of Ponciano et al. 2021, Section 3.3.

use super::{KnowledgeError, Ontology, Segmentation, maps, segment};
use crate::config;
use crate::engine::{Context, Hashed, Method, MethodError, Output, Setup, Task};

config! {
    /// The keys of `knowledge`.
    pub struct KnowledgeConfig {
        /// street, oakland, semantic3d, indoor, or the path of a Turtle file; auto takes the one with the scene's classes
        ontology: Option<String> = None;
    }
}

impl KnowledgeConfig {
    /// Reads, checks and hashes the ontology.
    pub fn read(&self, setup: &mut Setup) -> Result<Ontology, MethodError> {
        let ontology = match &self.ontology {
            None => Ontology::covering(&setup.scene.classes)?,
            Some(name_or_path) => Ontology::find(name_or_path)?,
        };
        setup.require_z_up();
        setup.require_metres(1.0);
        setup.hash_input("input_hash", ontology.fingerprint());
        Ok(ontology)
    }
}

/// The method `knowledge`.
pub struct Knowledge(Hashed<Ontology>);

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
        let ontology = config.read(setup)?;
        if setup.scene.classes.is_empty() {
            setup.scene.classes = ontology.classes();
        }
        Ok(Self(Hashed::new(
            ontology.fingerprint().to_owned(),
            ontology,
        )))
    }

    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        let key = (self.0.clone(), task.classes.to_vec());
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
        let segments = segments_csv(task, found).map_err(MethodError::failed)?;
        Ok(vec![("segments.csv".to_owned(), segments)])
    })?;
    let labels = (0..task.cloud.points.len()).map(|point| found.class(point));
    Ok(Output {
        artifacts,
        point_tables,
        ..labels.collect()
    })
}

/// Each point with its segment, so that a user can find the one to ask about.
fn segments_csv(task: &Task, found: &Segmentation) -> csv::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["x", "y", "z", "segment"])?;
    for (index, point) in task.cloud.points.iter().enumerate() {
        let coordinate =
            |axis: usize| format!("{:.3}", task.cloud.origin[axis] + f64::from(point[axis]));
        writer.serialize(([0, 1, 2].map(coordinate), found.segment(index)))?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

impl From<KnowledgeError> for MethodError {
    fn from(error: KnowledgeError) -> Self {
        match error {
            KnowledgeError::Uncovered(_) => Self::Unsuitable(error.to_string()),
            _ => Self::failed(error),
        }
    }
}
