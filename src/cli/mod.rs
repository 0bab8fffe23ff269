//! The command line: it parses, calls the library and prints.

mod bench;
mod check_device;
mod completions;
mod data;
mod help;
mod knowledge;
mod label;
mod options;
mod report;
mod run;
mod score;
pub mod stages;
mod suggest;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::datasets::DatasetError;
use crate::experiment::ExperimentError;
use crate::experiment::store::StoreError;
use crate::labelling::LabelError;
use crate::methods::knowledge::KnowledgeError;
use crate::methods::{MethodError, ParameterError, Registry};
use crate::nn::{Device, DeviceError};
use crate::report::ReportError;
use crate::support::names::UnknownName;

#[derive(Parser)]
#[command(name = "pointbench", version, about)]
enum Command {
    /// Run experiments, and write their tables, plots and page
    Run(run::Arguments),
    /// Write the tables, plots and page again from stored runs, without running a method
    Report(report::Arguments),
    /// List, download and check the scenes
    Data(data::Arguments),
    /// Give each point of your own cloud a class, from a few labelled points
    Label(label::Arguments),
    /// Name the points of your own cloud that are most worth labelling next
    Suggest(suggest::Arguments),
    /// Score the labels of one file against those of another, in per cent
    Score(score::Arguments),
    /// Ask the graph of the knowledge-based method why a segment has its class
    #[command(subcommand)]
    Knowledge(knowledge::Arguments),
    /// Time single stages, and print `stage,items,seconds`
    Bench(bench::Arguments),
    /// Check that a GPU computes what the CPU does, and print the differences as CSV
    CheckDevice(options::Hardware),
    /// Print a script that completes commands and options in a shell
    Completions(completions::Arguments),
}

#[derive(Debug, thiserror::Error)]
enum CliError {
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error(transparent)]
    Dataset(#[from] DatasetError),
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
    #[error("{0} of the scenes did not pass")]
    Scenes(usize),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("cannot write to standard output: {0}")]
    Output(io::Error),
}

/// The whole program, with the methods of `registry`. A library user's `main` can be this one call.
pub fn main(registry: Registry) -> ExitCode {
    let matches = help::added_to(Command::command(), &registry).get_matches();
    let result = match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Command::Run(arguments) => run::run(arguments, registry),
        Command::Report(arguments) => report::run(&arguments),
        Command::Data(arguments) => data::run(&arguments),
        Command::Label(arguments) => label::run(&arguments, &registry),
        Command::Suggest(arguments) => suggest::run(&arguments, &registry),
        Command::Score(arguments) => score::run(&arguments),
        Command::Knowledge(arguments) => knowledge::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::CheckDevice(hardware) => check_device::run(&hardware),
        Command::Completions(arguments) => completions::run(&arguments, Command::command()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&format!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

/// Prints results. A reader that has had enough, such as `head`, is no reason to stop.
fn print(text: &str) -> Result<(), CliError> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(CliError::Output(error)),
        _ => Ok(()),
    }
}

/// Prints a line of progress or an error. If that fails there is nowhere left to say so.
fn tell(line: &str) {
    writeln!(io::stderr(), "{line}").ok();
}
