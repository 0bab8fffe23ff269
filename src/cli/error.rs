//! Why a command failed.

use std::io;

use crate::datasets::DatasetError;
use crate::engine::{MethodError, ParameterError};
use crate::experiment::store::StoreError;
use crate::experiment::{ExperimentError, TooManyLabels};
use crate::labelling::LabelError;
use crate::methods::knowledge::KnowledgeError;
use crate::nn::{Device, DeviceError};
use crate::report::{ReportError, Unavailable};
use crate::support::names::UnknownName;
use crate::viewer::ViewerError;

#[derive(Debug, thiserror::Error)]
pub(super) enum CliError {
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error(transparent)]
    Dataset(#[from] DatasetError),
    #[error(transparent)]
    Draw(#[from] TooManyLabels),
    #[error(transparent)]
    Experiment(#[from] ExperimentError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Report(#[from] ReportError),
    #[error(transparent)]
    Knowledge(#[from] KnowledgeError),
    #[error(transparent)]
    Label(#[from] LabelError),
    #[error(transparent)]
    Viewer(#[from] ViewerError),
    #[error(
        "the model is one of the method `{0}`, which is not built in; give its file with --method {0}.py"
    )]
    ModelMethod(String),
    #[error("--set: {0}")]
    Set(#[from] ParameterError),
    #[error("stage `{0}`: {1}")]
    Stage(&'static str, MethodError),
    #[error("{0} of the runs failed; the notes under the tables say why")]
    Runs(usize),
    #[error("{0} does not agree with the CPU: pass `--device cpu` to other commands")]
    Disagreement(Device),
    #[error("nothing ran; the notes under the tables say why")]
    NothingRan,
    #[error("cannot export that run: {0}")]
    NoSuchRun(String),
    #[error("cannot load the scene as it was run: {0}")]
    Scene(#[from] Unavailable),
    #[error("a scene could not be used, as said at the start; the others ran")]
    DamagedScene,
    #[error(
        "--keep: there are no files to keep for {0}; leave it out, or choose a method that has some, such as `knowledge`"
    )]
    NoArtifacts(String),
    #[error("{0} of the scenes did not pass")]
    Scenes(usize),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("cannot write to standard output: {0}")]
    Output(io::Error),
}
