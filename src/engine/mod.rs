//! The contract between a method and the commands that run it.
//!
//! A [`Method`] declares a typed [`Config`]. [`MethodEntry::prepare`] turns settings into a [`Prepared`] method, and
//! [`execute`] runs that on a [`Task`].

mod cache;
mod config;
mod context;
mod error;
mod execute;
mod method;
mod output;
mod parameter;
mod plausibility;
mod registry;
mod setup;
mod shuffle;
mod task;

pub use cache::{Cache, Hashed};
pub use config::{Config, Field, Radius, Reader, Value};
pub use context::{Context, Round};
pub use error::MethodError;
pub use execute::{Execution, execute};
pub use method::Method;
pub use output::{Artifact, Output, save_artifacts};
pub use parameter::{Domain, Parameter, ParameterError, Params, Settings};
pub use registry::{MethodEntry, Prepared, Registry, fingerprint};
pub use setup::{Origin, Resources, SceneInfo, Setup};
pub use task::{LabelledPoint, Task};
