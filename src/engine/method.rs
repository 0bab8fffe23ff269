//! The trait that every method implements.

use super::config::Config;
use super::context::Context;
use super::error::MethodError;
use super::model::Fitted;
use super::output::Output;
use super::setup::Setup;
use super::task::Task;
use super::training::Training;
use super::weights::Weights;

/// A way to label a whole cloud from a few labelled points.
///
/// A value of the type is the method with its settings resolved and its inputs read. So one method builds on another by
/// including its config, preparing it, and holding the result.
pub trait Method: Sized + Send + Sync + 'static {
    /// Its name on the command line and in tables.
    const NAME: &'static str;
    /// One line for `--help`.
    const SUMMARY: &'static str;
    /// Whether it works on [`Context::device`]. Other methods get the CPU, whatever the user asked for.
    const USES_DEVICE: bool = false;
    /// Whether its runs on a GPU train as one batched model, so that it pays to start many at once.
    const IS_BATCHED: bool = false;
    /// Whether it needs labelled points. If not, [`Method::prepare`] names the classes where the scene has none.
    const NEEDS_LABELS: bool = true;
    /// Whether its output has [artifacts](Output::artifacts) when they are asked for.
    const HAS_ARTIFACTS: bool = false;
    /// Whether it has [`Method::fit`] and [`Method::predict`].
    const HAS_MODEL: bool = false;

    /// Its parameters.
    type Config: Config;

    /// Before any run starts: replaces each `auto` in `config` by the value that tables show, and reads, checks and
    /// [hashes](Setup::hash_input) its inputs.
    ///
    /// [`MethodError::Unsuitable`] makes its row "not applicable", and [`MethodError::Absent`] makes it "not run".
    fn prepare(config: &mut Self::Config, setup: &mut Setup) -> Result<Self, MethodError>;

    /// Labels the cloud. On the CPU, one seed must give the same labels with any number of threads.
    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError>;

    /// Learns from one cloud or many what [`Method::predict`] needs for others.
    fn fit(&self, _training: &Training, _context: &Context) -> Result<Fitted, MethodError> {
        Err(no_model())
    }

    /// Labels a cloud with the weights from [`Method::fit`]. The task's labelled points, if any, are only context.
    fn predict(
        &self,
        _weights: &Weights,
        _task: &Task,
        _context: &Context,
    ) -> Result<Output, MethodError> {
        Err(no_model())
    }
}

/// What a prepared method can do, without its type.
pub(crate) trait Steps: Send + Sync {
    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError>;

    fn fit(&self, _: &Training, _: &Context) -> Result<Fitted, MethodError> {
        Err(no_model())
    }

    fn predict(&self, _: &Weights, _: &Task, _: &Context) -> Result<Output, MethodError> {
        Err(no_model())
    }
}

/// The steps of a [`Method`].
pub(super) struct Typed<M>(pub M);

impl<M: Method> Steps for Typed<M> {
    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        self.0.run(task, context)
    }

    fn fit(&self, training: &Training, context: &Context) -> Result<Fitted, MethodError> {
        self.0.fit(training, context)
    }

    fn predict(
        &self,
        weights: &Weights,
        task: &Task,
        context: &Context,
    ) -> Result<Output, MethodError> {
        self.0.predict(weights, task, context)
    }
}

impl<Run: Fn(&Task, &Context) -> Result<Output, MethodError> + Send + Sync> Steps for Run {
    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError> {
        self(task, context)
    }
}

fn no_model() -> MethodError {
    MethodError::Unsuitable("it has no model that carries over to other clouds".to_owned())
}
