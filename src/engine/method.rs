//! The trait that every method implements.

use super::config::Config;
use super::context::Context;
use super::error::MethodError;
use super::output::Output;
use super::setup::Setup;
use super::task::Task;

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
    /// Whether it needs labelled points. If not, [`Method::prepare`] names the classes where the scene has none.
    const NEEDS_LABELS: bool = true;
    /// Whether its output has [artifacts](Output::artifacts) when they are asked for.
    const HAS_ARTIFACTS: bool = false;

    /// Its parameters.
    type Config: Config;

    /// Before any run starts: replaces each `auto` in `config` by the value that tables show, and reads, checks and
    /// [hashes](Setup::hash_input) its inputs.
    ///
    /// [`MethodError::Unsuitable`] makes its row "not applicable", and [`MethodError::Absent`] makes it "not run".
    fn prepare(config: &mut Self::Config, setup: &mut Setup) -> Result<Self, MethodError>;

    /// Labels the cloud. On the CPU, one seed must give the same labels with any number of threads.
    fn run(&self, task: &Task, context: &Context) -> Result<Output, MethodError>;
}
