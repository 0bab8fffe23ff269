//! The `pointbench` program.

use std::process::ExitCode;

use pointbench::methods::Registry;

fn main() -> ExitCode {
    pointbench::cli::main(Registry::built_in())
}
