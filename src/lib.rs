//! A benchmark harness for semantic segmentation of sparsely labelled point clouds.
//!
//! Use this library to add a method of your own, or to run a method on points in memory.
//!
//! - To add a method, declare its parameters with [`config!`] and implement [`Method`]. Then
//!   `pointbench::cli::main(Registry::built_in().with::<Yours>())` is the whole `pointbench` program with your method in
//!   it. `examples/own_method.rs` does that.
//! - To run a method, take it from the [`Registry`], [prepare](MethodEntry::prepare) it and [`execute`] it:
//!
//! ```
//! use pointbench::{Cloud, Context, LabelledPoint, Registry, Resources, SceneInfo, Task, execute};
//!
//! // A floor of 900 points, a pole of 200, and one labelled point on each.
//! let floor = (0..900).map(|i| [i / 30, i % 30, 0].map(f64::from));
//! let pole = (0..200).map(|i| [15, 15, 50 + i].map(f64::from));
//! let cloud = Cloud::from_coordinates(&Vec::from_iter(floor.chain(pole)));
//! let labelled = [(465, 0), (1000, 1)].map(|(index, class)| LabelledPoint { index, class });
//!
//! let registry = Registry::built_in();
//! let crf = registry.get("crf")?;
//! let params = crf.defaults().with([("trees", "50")])?;
//! let crf = crf.prepare(&params, SceneInfo::new(["floor", "pole"]), &Resources::default())?;
//!
//! let task = Task { cloud: &cloud, classes: &crf.classes, labelled: &labelled, suggested: 0 };
//! let labels = execute(&crf, &task, &Context::new(0))?.output.labels;
//! assert_eq!((labels[0], labels[1099]), (Some(0), Some(1)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod algorithms;
pub mod arrays;
pub mod cli;
mod cloud;
mod datasets;
mod engine;
mod experiment;
mod formats;
mod labelling;
mod methods;
mod metrics;
mod nn;
mod report;
mod support;
mod viewer;

pub use algorithms::geometry::{GeometryError, KdTree};
pub use cloud::{Camera, Channel, Class, Cloud, Frame, Point};
pub use engine::{
    Artifact, Config, Context, Domain, Element, Execution, Field, Fitted, LabelledPoint, Method,
    MethodEntry, MethodError, Model, ModelError, Origin, Output, Parameter, ParameterError, Params,
    Prepared, Radius, Reader, Registry, Resources, Round, SceneInfo, Setup, Suspect, Task,
    Training, TrainingSet, Value, Visitor, Weights, execute, fit, with_model,
};
pub use nn::{Device, DeviceChoice, DeviceError};
pub use support::names::UnknownName;
pub use support::progress::Progress;

/// The private modules, for this package's end-to-end tests and peer comparisons. They change without notice.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! expose {
        ($($module:ident),*) => { $(pub mod $module { pub use crate::$module::*; })* };
    }
    expose!(
        algorithms, cloud, datasets, engine, experiment, formats, labelling, methods, metrics, nn,
        report, support
    );
}
