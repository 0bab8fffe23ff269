//! The `pointbench` program.

mod allocator;

use std::process::ExitCode;

use pointbench::Registry;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

fn main() -> ExitCode {
    pointbench::cli::main(Registry::built_in())
}
