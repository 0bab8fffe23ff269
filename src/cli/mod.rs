//! The command line: it parses, calls the library and prints.

mod annotate;
mod bench;
mod browser;
mod check_device;
mod completions;
mod console;
mod data;
mod error;
mod export;
mod help;
mod knowledge;
mod label;
mod methods;
mod options;
mod report;
mod run;
mod score;
mod stages;
mod suggest;
mod train;
mod view;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use self::console::tell;
use crate::engine::Registry;

#[derive(Parser)]
#[command(name = "pointbench", version, about)]
enum Command {
    /// Run experiments, and write their tables, plots and page
    Run(run::Arguments),
    /// Write the tables, plots and page again from stored runs, without running a method
    Report(report::Arguments),
    /// Write a stored run, or a scene with one draw, as a cloud
    Export(export::Arguments),
    /// List the methods, or explain one with its keys
    Methods(methods::Arguments),
    /// List, download and check the scenes
    Data(data::Arguments),
    /// Give each point of your own clouds a class, from a few labelled points or a model
    Label(label::Arguments),
    /// Click points of your own cloud in the browser, and see it labelled as you go
    Annotate(annotate::Arguments),
    /// Show stored runs, or a labelled cloud, in the browser
    View(view::Arguments),
    /// Learn a model from clicks or from classified clouds, for `label --model`
    Train(train::Arguments),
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

/// The whole program, with the methods of `registry`. A library user's `main` can be this one call.
pub fn main(registry: Registry) -> ExitCode {
    main_with(registry, std::env::args_os().collect())
}

/// The same with other `arguments` than those of the process. The first is the name of the program.
pub fn main_with(registry: Registry, arguments: Vec<OsString>) -> ExitCode {
    let matches = help::added_to(Command::command(), &registry).get_matches_from(arguments);
    let result = match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Command::Run(arguments) => run::run(arguments, registry),
        Command::Report(arguments) => report::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Methods(arguments) => methods::run(&arguments, &registry),
        Command::Data(arguments) => data::run(&arguments),
        Command::Label(arguments) => label::run(&arguments, &registry),
        Command::Annotate(arguments) => annotate::run(&arguments, &registry),
        Command::View(arguments) => view::run(&arguments),
        Command::Train(arguments) => train::run(&arguments, &registry),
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
