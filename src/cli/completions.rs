//! `pointbench completions`

use clap::Args;
use clap_complete::Shell;

use super::console::print;
use super::error::CliError;

#[derive(Args)]
pub(super) struct Arguments {
    /// The shell that is to load the script
    shell: Shell,
}

pub(super) fn run(arguments: &Arguments, mut program: clap::Command) -> Result<(), CliError> {
    let (name, mut script) = (program.get_name().to_owned(), Vec::new());
    clap_complete::generate(arguments.shell, &mut program, name, &mut script);
    print(&String::from_utf8_lossy(&script))
}
