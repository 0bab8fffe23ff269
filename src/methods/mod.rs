//! The methods, and what a method is given and must return.

mod colour;
mod context;
pub mod crf;
pub mod forest;
mod hybrid;
pub mod knowledge;
pub mod multiscale;
pub mod multiview;
mod observer;
mod output;
mod parameter;
mod params;
mod pointnet;
mod pseudo;
mod registry;
pub mod scene_geometry;
pub mod seg_aided;
mod shared;
mod suggest;
mod supplies;

pub use context::Context;
pub use observer::{Observer, Round};
pub use output::Output;
pub use parameter::{Parameter, ParameterError, Value};
pub use params::{Params, SceneDefaults};
pub use registry::Registry;
pub use shared::SharedWork;
pub use suggest::suggest;
pub use supplies::{Annotated, HubModel, Prepared, Supplies};

use crate::cloud::{Class, Cloud};

/// The methods that come with pointbench, in the order in which tables list them.
fn built_in() -> Vec<Box<dyn Method>> {
    vec![
        Box::new(forest::PointwiseForest),
        Box::new(crf::Crf),
        Box::new(seg_aided::SegAided),
        Box::new(pointnet::PointNet),
        Box::new(pseudo::Pseudo::Plain),
        Box::new(pseudo::Pseudo::Distance),
        Box::new(pseudo::Pseudo::DistanceAndColour),
        Box::new(multiview::Multiview),
        Box::new(knowledge::Knowledge),
        Box::new(hybrid::Hybrid),
        Box::new(multiscale::Multiscale),
    ]
}

/// A way to label a whole cloud from a few labelled points.
pub trait Method: Send + Sync {
    /// Its name on the command line and in tables.
    fn name(&self) -> &'static str;

    /// One line for `--help`.
    fn summary(&self) -> &'static str;

    /// Every parameter that it reads.
    fn parameters(&self) -> Vec<Parameter>;

    /// Whether it works on [`Context::device`]. Other methods are given the CPU, whatever was asked for.
    fn uses_device(&self) -> bool {
        false
    }

    /// Whether it reads colour with these settings. On a scene without colour its row is then "not applicable".
    fn needs_colour(&self, _params: &Params) -> bool {
        false
    }

    /// What a reader of its row must know about these settings, such as that a seed does not fix the result.
    fn caveat(&self, _params: &Params) -> Option<&'static str> {
        None
    }

    /// Labels the cloud. On the CPU, one seed must give the same labels with any number of threads.
    fn run(&self, task: &Task, params: &Params, context: &Context) -> Result<Output, MethodError>;

    /// Before any run starts, checks the files that these settings make it read, and gives their hash for the key of
    /// a stored run. [`MethodError::Unsuitable`] makes its row on a scene with these `classes` "not applicable".
    fn check_inputs(
        &self,
        _params: &Params,
        _classes: &[String],
    ) -> Result<Option<String>, MethodError> {
        Ok(None)
    }

    /// Before any run starts, settles what depends on the scene, and fetches and checks the `supplies` that it will
    /// read. [`MethodError::Unsuitable`] and [`MethodError::Absent`] become the status of its row.
    fn prepare(
        &self,
        params: &Params,
        _cloud: &Cloud,
        _classes: &[String],
        _supplies: &dyn Supplies,
    ) -> Result<Prepared, MethodError> {
        Ok(Prepared {
            params: params.clone(),
            hash: None,
        })
    }

    /// The classes that it finds with these settings when it is given no labelled points. None if it needs some.
    fn own_classes(&self, _params: &Params) -> Result<Option<Vec<String>>, MethodError> {
        Ok(None)
    }

    /// Whether it has [`Method::files`].
    fn has_files(&self) -> bool {
        false
    }

    /// Its own files, for `--keep`. This follows [`Method::run`] with the same context, and is not timed.
    fn files(&self, _: &Task, _: &Params, _: &Context) -> Result<Vec<KeptFile>, MethodError> {
        Ok(Vec::new())
    }
}

/// The name and the content of a file that a method offers to keep.
pub type KeptFile = (String, Vec<u8>);

/// All that a method knows about a scene. The truth is not part of it.
#[derive(Debug, Clone, Copy)]
pub struct Task<'a> {
    /// The points to label.
    pub cloud: &'a Cloud,
    /// The name of each [`Class`].
    pub classes: &'a [String],
    /// The few points whose class is given: distinct, and at least one for each class unless those are
    /// [the method's own](Method::own_classes).
    pub labelled: &'a [LabelledPoint],
    /// How many of them were labelled because [`suggest`] named them. The others were picked class by class.
    pub suggested: usize,
}

/// A point whose class is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LabelledPoint {
    /// Its position in [`Cloud::points`].
    pub index: usize,
    /// Its class.
    pub class: Class,
}

/// Why a method gave no labels.
#[derive(Debug, thiserror::Error)]
pub enum MethodError {
    /// The method read a parameter that it does not declare, or read it as another type.
    #[error("the method does not declare `{name}` as {wanted}")]
    Undeclared {
        /// The parameter.
        name: &'static str,
        /// The type that it was read as.
        wanted: &'static str,
    },
    /// The method cannot work on this scene, for the reason given.
    #[error("{0}")]
    Unsuitable(String),
    /// Something that it needs from its [`Supplies`] is not there. The text says how to get it, and names no path.
    #[error("{0}")]
    Absent(String),
    /// Something that the method calls failed.
    #[error(transparent)]
    Failed(Box<dyn std::error::Error + Send + Sync>),
}

impl MethodError {
    /// Wraps the error of something that a method calls: `.map_err(MethodError::failed)`.
    pub fn failed(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Failed(cause.into())
    }
}
