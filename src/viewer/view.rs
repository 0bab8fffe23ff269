//! `view`: scenes with layers of labels that do not change, from stored runs or from files.

use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde_json::json;

use super::ViewerError;
use super::detail::{Detail, NO_CLASS};
use super::server::{Listener, Reply, Site, number, serve};
use crate::algorithms::geometry::KdTree;
use crate::cloud::{Class, Cloud};
use crate::metrics::Confusion;
use crate::support::palette::class_colours;

/// Where scenes come from.
pub(super) trait Source: Send + Sync {
    type Scene: Layered;
    fn load(&self, scene: usize) -> Result<Self::Scene, ViewerError>;
}

/// A cloud with labels from several origins.
pub(super) trait Layered: Send + Sync {
    fn cloud(&self) -> &Cloud;
    fn classes(&self) -> &[String];
    fn layers(&self) -> &[Layer];
    /// The labels of one of those layers.
    fn labels(&self, layer: usize) -> Result<Arc<Labels>, ViewerError>;
}

/// The labels of the truth, a run or a file, as the page lists them.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Layer {
    pub name: String,
    pub is_truth: bool,
    /// That of a stored run, as text because it may not fit a JavaScript number.
    pub seed: Option<String>,
    pub scores: Option<Scores>,
    /// The position and the class of each point whose label the method was given.
    pub given: Vec<([f32; 3], Class)>,
    /// For each step of the slider, its round and how many points had a label after it.
    pub rounds: Vec<[usize; 2]>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Scores {
    pub mean_f: f64,
    pub accuracy: f64,
    pub confusion: Confusion,
}

/// For each point, its class and the step of the slider at which it got it.
pub(super) type Labels = Vec<[u8; 2]>;

impl Scores {
    pub fn new(confusion: &Confusion) -> Self {
        Self {
            mean_f: confusion.mean_f(),
            accuracy: confusion.overall_accuracy(),
            confusion: confusion.clone(),
        }
    }
}

/// Labels that have no rounds.
pub(super) fn at_once(labels: impl Iterator<Item = Option<Class>>) -> Arc<Labels> {
    Arc::new(labels.map(|label| [label.unwrap_or(NO_CLASS), 0]).collect())
}

struct Indexed<Scene> {
    number: usize,
    scene: Scene,
    tree: KdTree,
    detail: Detail,
}

struct Gallery<S: Source> {
    source: S,
    /// Only the latest scene is kept.
    open: Mutex<Option<Arc<Indexed<S::Scene>>>>,
}

/// Serves the `scenes` of `source`.
pub(super) fn view(
    title: &str,
    scenes: &[String],
    source: impl Source,
    listener: Listener,
) -> Result<(), ViewerError> {
    let overview = json!({ "mode": "view", "title": title, "scenes": scenes });
    let load = || {
        let gallery = Gallery {
            source,
            open: Mutex::default(),
        };
        // Among several scenes, one that is missing is reported on the page.
        if scenes.len() <= 1 {
            gallery.scene(0)?;
        }
        Ok(gallery)
    };
    serve(listener, overview, load, |_| ())
}

impl<S: Source> Gallery<S> {
    fn scene(&self, number: usize) -> Result<Arc<Indexed<S::Scene>>, ViewerError> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        open.take_if(|open| open.number != number);
        if let Some(open) = &*open {
            return Ok(open.clone());
        }
        let scene = self.source.load(number)?;
        let tree = KdTree::new(&scene.cloud().points)?;
        let detail = Detail::new(scene.cloud(), &tree);
        Ok(open
            .insert(Arc::new(Indexed {
                number,
                scene,
                tree,
                detail,
            }))
            .clone())
    }
}

impl<S: Source> Site for Gallery<S> {
    fn answer(&self, path: &[&str], _: Option<&[u8]>) -> Result<Reply, ViewerError> {
        let ["scenes", scene, rest @ ..] = path else {
            return Err(ViewerError::NotFound);
        };
        let Indexed {
            scene,
            tree,
            detail,
            ..
        } = &*self.scene(number(scene)?)?;
        match rest {
            ["cloud"] => Ok(Reply::Json(detail.describe(scene.cloud()))),
            ["points", node] => detail.points(scene.cloud(), tree, node),
            ["layers"] => {
                let classes = scene
                    .classes()
                    .iter()
                    .zip(class_colours(scene.classes()))
                    .enumerate();
                let class =
                    |(id, (name, colour))| json!({ "id": id, "name": name, "colour": colour });
                Ok(Reply::Json(
                    json!({ "classes": Vec::from_iter(classes.map(class)), "layers": scene.layers() }),
                ))
            }
            ["labels", layer, nodes] if number(layer)? < scene.layers().len() => {
                let labels = scene.labels(number(layer)?)?;
                detail.labels(tree, nodes, |point| labels[point])
            }
            _ => Err(ViewerError::NotFound),
        }
    }
}
