//! The contract between a method and the commands that run it.
//!
//! A [`Method`] declares a typed [`Config`]. [`MethodEntry::prepare`] turns settings into a [`Prepared`] method, and
//! [`execute`] runs that on a [`Task`]. [`fit`] trains it to a [`Model`], with which `execute` can label other clouds.

mod cache;
mod closed;
mod config;
mod context;
mod density;
mod error;
mod execute;
mod method;
mod model;
mod output;
mod parameter;
mod plausibility;
mod registry;
mod setup;
mod shuffle;
mod task;
mod training;
mod weights;

pub use cache::{Cache, Hashed};
pub use config::{Config, Field, Radius, Reader, Value};
pub use context::{Context, Round};
pub use error::MethodError;
pub use execute::{Execution, execute, fit};
pub use method::Method;
pub(crate) use method::Steps;
pub use model::{Fitted, Model, ModelError};
pub use output::{Artifact, Output, Suspect, save_artifacts};
pub use parameter::{Domain, Parameter, ParameterError, Params, Settings};
pub use registry::{MethodEntry, Prepared, Registry, fingerprint, with_model};
pub use setup::{Origin, Resources, SceneInfo, Setup};
pub use task::{LabelledPoint, Task};
pub use training::{Training, TrainingSet, Visitor};
pub use weights::{Element, Weights};
