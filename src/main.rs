//! The `pointbench` program.

use std::process::ExitCode;

use pointbench::Registry;

/// It reuses large buffers and asks for huge pages, where the system's allocator would fault every page in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    pointbench::cli::main(Registry::built_in())
}
